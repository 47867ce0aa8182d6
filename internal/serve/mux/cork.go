package mux

import (
	"bufio"
	"net"
	"net/http"
	"sync"
)

// cork stands between the WebSocket library, which flushes every message, and the connection, so that a burst
// of messages takes one system call.
type cork struct {
	http.ResponseWriter
	mu   sync.Mutex
	out  *bufio.Writer
	held bool
}

func (c *cork) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, rw, err := http.NewResponseController(c.ResponseWriter).Hijack()
	if err == nil {
		c.out, rw.Writer = bufio.NewWriterSize(conn, 32<<10), bufio.NewWriter(corked{c})
	}
	return conn, rw, err
}

// hold starts or ends a burst.
func (c *cork) hold(held bool) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.held = held; held {
		return nil
	}
	return c.out.Flush()
}

type corked struct{ *cork }

func (c corked) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	n, err := c.out.Write(p)
	if err == nil && !c.held {
		err = c.out.Flush()
	}
	return n, err
}
