package observe

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// The channels. Every event is on CDP, and some are on one of the others too.
const (
	CDP     = "cdp"
	Network = "network"
	Console = "console"
)

// Event is one notification of a tab. It does not change once it is logged.
type Event struct {
	ID     int64          `json:"eventId"`
	Time   time.Time      `json:"time"`
	Tab    int            `json:"tabId"`
	Method string         `json:"method"`
	Params jsontext.Value `json:"params"`
	// Private is the address of the page, if that was sensitive at the time.
	Private string `json:"-"`
}

func (e *Event) size() int { return len(e.Params) + 200 }

// Entry is an event on one channel.
type Entry struct {
	Channel string `json:"channel"`
	*Event
}

// Feed is the merged log of a browser's tabs.
type Feed struct {
	lastID atomic.Int64

	mu      sync.Mutex
	merged  ring[Entry]
	readers map[*Reader]bool
}

// NewFeed returns an empty one.
func NewFeed() *Feed {
	return &Feed{merged: ring[Entry]{maxItems: 5000, maxBytes: 8 << 20}, readers: map[*Reader]bool{}}
}

func (f *Feed) add(e Entry) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.merged.add(e)
	for r := range f.readers {
		if r.wants(e) {
			r.queue.add(e)
			select {
			case r.Wake <- struct{}{}:
			default:
			}
		}
	}
}

// Entries returns the merged log, and how many entries it has dropped.
func (f *Feed) Entries() ([]Entry, int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.merged.items), f.merged.dropped
}

// Clear empties the merged log, and leaves the tabs' own.
func (f *Feed) Clear() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.merged.clear()
}

// Reader follows a feed. One that falls behind loses its oldest entries, and holds nobody up.
type Reader struct {
	Wake  chan struct{}
	feed  *Feed
	wants func(Entry) bool
	queue ring[Entry]
}

// Follow starts a reader of the entries to come.
func (f *Feed) Follow(wants func(Entry) bool) *Reader {
	r := &Reader{make(chan struct{}, 1), f, wants, ring[Entry]{maxItems: 10_000, maxBytes: 8 << 20}}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.readers[r] = true
	return r
}

// Take returns what has come since the last call, and how much before that was lost.
func (r *Reader) Take() (entries []Entry, dropped int) {
	r.feed.mu.Lock()
	defer r.feed.mu.Unlock()
	defer r.queue.clear()
	return r.queue.items, r.queue.dropped
}

// Close ends the reader.
func (r *Reader) Close() {
	r.feed.mu.Lock()
	defer r.feed.mu.Unlock()
	delete(r.feed.readers, r)
}
