package connect

import (
	"bufio"
	"context"
	"net"
	"sync"
	"time"
)

// gathered sends writes that follow each other closely as one. HTTP/2 writes a request's head and body apart, and
// ssh would hold the second back for a round trip (Nagle's algorithm).
type gathered struct {
	net.Conn
	mu  sync.Mutex
	out *bufio.Writer
}

func dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: 10 * time.Second}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return &gathered{Conn: conn, out: bufio.NewWriterSize(conn, 32<<10)}, nil
}

func (g *gathered) Write(p []byte) (int, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	time.AfterFunc(500*time.Microsecond, func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		_ = g.out.Flush() // the next write and the reader get the error
	})
	return g.out.Write(p)
}
