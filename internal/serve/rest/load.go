package rest

import (
	"sync"

	"tabmux/internal/fault"
)

const (
	maxPending      = 200
	maxPendingBytes = 16 << 20
	maxQueued       = 100 // of one session
)

var errOverloaded = fault.New(fault.Busy, "%d calls are pending; send more when they are answered", maxPending)

// load counts the calls that have not been answered.
type load struct {
	mu      sync.Mutex
	pending int
	bytes   int64
	calls   map[string]int // of /tool, by session
}

// enter admits a call whose body has that length.
func (l *load) enter(bytes int64) (leave func(), err error) {
	if bytes < 0 || bytes > maxBody {
		bytes = 0 // it is unknown, or about to be refused
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.pending >= maxPending {
		return nil, errOverloaded
	}
	if l.bytes+bytes > maxPendingBytes {
		return nil, fault.New(fault.Busy, "%d MB of calls are pending; send more when they are answered", maxPendingBytes>>20)
	}
	l.pending, l.bytes = l.pending+1, l.bytes+bytes
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.pending, l.bytes = l.pending-1, l.bytes-bytes
	}, nil
}

// queue admits a call of a session. One runs, and the others wait.
func (l *load) queue(browser, session string) (leave func(), err error) {
	key := browser + "\x00" + session
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.calls[key] > maxQueued {
		return nil, fault.New(fault.Busy, "%d calls of this session are queued; send more when they are answered", maxQueued)
	}
	if l.calls == nil {
		l.calls = map[string]int{}
	}
	l.calls[key]++
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.calls[key]--; l.calls[key] == 0 {
			delete(l.calls, key)
		}
	}, nil
}

func (l *load) report() fields {
	l.mu.Lock()
	defer l.mu.Unlock()
	queued := 0
	for _, n := range l.calls {
		queued += n - 1
	}
	return fields{"queued": queued, "pending": l.pending, "pendingBytes": l.bytes}
}
