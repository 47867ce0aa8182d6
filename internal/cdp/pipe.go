package cdp

import (
	"bufio"
	"errors"
	"io"
)

// Transport carries whole CDP messages. One goroutine reads and one writes.
type Transport interface {
	// Read returns the next message, which the caller then owns.
	Read() ([]byte, error)
	Write(messages [][]byte) error
	Close() error
}

// pipe is the framing of --remote-debugging-pipe: a NUL byte ends each message.
type pipe struct {
	in     *bufio.Reader
	out    *bufio.Writer
	closer [2]io.Closer
}

// Pipe frames messages on the two ends of Chrome's debugging pipe.
func Pipe(from io.ReadCloser, to io.WriteCloser) Transport {
	const size = 64 << 10 // what an OS pipe holds
	return &pipe{bufio.NewReaderSize(from, size), bufio.NewWriterSize(to, size), [2]io.Closer{to, from}}
}

func (p *pipe) Read() ([]byte, error) {
	message, err := p.in.ReadBytes(0)
	if err != nil {
		return nil, err
	}
	return message[:len(message)-1], nil
}

func (p *pipe) Write(messages [][]byte) error {
	// A bufio.Writer keeps its first error for Flush.
	for _, message := range messages {
		_, _ = p.out.Write(message)
		_ = p.out.WriteByte(0)
	}
	return p.out.Flush()
}

func (p *pipe) Close() error { return errors.Join(p.closer[0].Close(), p.closer[1].Close()) }
