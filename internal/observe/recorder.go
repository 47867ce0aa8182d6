package observe

import (
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

type input jsontext.Value

func (i input) size() int { return len(i) }

// Recorder keeps the input that a tab's pages got, as the page script describes it.
type Recorder struct {
	mu     sync.Mutex
	active bool
	events ring[input]
}

// Start has it keep the last maxEvents events.
func (r *Recorder) Start(maxEvents int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.active, r.events.maxItems, r.events.maxBytes = true, maxEvents, 8<<20
	r.events.grow(0)
}

// Stop ends the recording, and keeps it.
func (r *Recorder) Stop() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.active = false
}

// Clear forgets the events.
func (r *Recorder) Clear() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.events.clear()
}

// Add keeps an event, while the recording is on.
func (r *Recorder) Add(event []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.active {
		r.events.add(event)
	}
}

// Recording is what a Recorder holds.
type Recording struct {
	Active   bool             `json:"active"`
	Count    int              `json:"count"`
	Dropped  int              `json:"dropped"`
	Disposed bool             `json:"disposed,omitzero"`
	Events   []jsontext.Value `json:"events"`
}

// Read returns the newest events.
func (r *Recorder) Read(limit int) Recording {
	r.mu.Lock()
	defer r.mu.Unlock()
	all := Recording{Active: r.active, Count: len(r.events.items), Dropped: r.events.dropped}
	for _, e := range Newest(r.events.items, limit) {
		all.Events = append(all.Events, jsontext.Value(e))
	}
	return all
}
