// Package daemon is the process that owns the browsers, and the client that starts it and talks to it.
package daemon

import (
	"bufio"
	"errors"
	"net"
	"os"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"tabmux/internal/hub"
	"tabmux/internal/op"
	"tabmux/internal/state"
)

// protocol goes up when a client and a daemon of different releases could misread each other. The kinds of
// request for status and shutdown never change, so that an old daemon can always be ended.
const protocol = 3

const maxRequest = 32 << 20

// The socket carries one JSON object a line. Requests may overlap; a response has its request's id.
type request struct {
	ID       int            `json:"id"`
	Kind     string         `json:"kind"` // run, cancel, ping, or one of those in requests.go
	Protocol int            `json:"protocol,omitzero"`
	Caller   op.Caller      `json:"caller,omitzero"`
	Name     string         `json:"name,omitempty"` // of the operation
	Args     jsontext.Value `json:"args,omitzero"`
	hub.Seen
}

type response struct {
	ID       int            `json:"id"`
	Result   op.Result      `json:"result,omitzero"`
	Value    jsontext.Value `json:"value,omitzero"`
	Progress *Progress      `json:"progress,omitzero"` // more follows
}

// The ids of responses to no request.
const (
	pongID    = -1 // also the greeting
	goodbyeID = -2 // the daemon is ending in good order
)

var anyText = jsontext.AllowInvalidUTF8(true)

// link is one end of a connection.
type link struct {
	net.Conn
	lines *bufio.Scanner
	heard atomic.Uint64
	mu    sync.Mutex // for writing
}

func newLink(conn net.Conn, limit int) *link {
	l := &link{Conn: conn, lines: bufio.NewScanner(conn)}
	l.lines.Buffer(make([]byte, 16<<10), limit)
	return l
}

func (l *link) send(message any) error {
	data, err := json.Marshal(message, anyText)
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	_, err = l.Write(append(data, '\n'))
	return err
}

func (l *link) receive(message any) error {
	if !l.lines.Scan() {
		return errors.Join(net.ErrClosed, l.lines.Err())
	}
	l.heard.Add(1)
	return json.Unmarshal(l.lines.Bytes(), message, anyText)
}

const socketName = "daemon.sock"

var workDir sync.Mutex

// atSocket calls use with a path to the socket. The OS takes about 100 bytes, so a deep folder is entered first.
func atSocket[T any](dir state.Dir, use func(path string) (T, error)) (result T, err error) {
	if path := dir.Path(socketName); len(path) <= 100 {
		return use(path)
	}
	workDir.Lock()
	defer workDir.Unlock()
	back, _ := os.Getwd()
	if err := os.Chdir(string(dir)); err != nil {
		return result, err
	}
	defer os.Chdir(back) // every path that we keep is absolute
	return use(socketName)
}
