package observe

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"tabmux/internal/cdp"
)

const (
	maxEntries = 1000
	maxEvent   = 256 << 10
)

// Log is what one tab has done since its recording began. Any goroutine may call its methods.
type Log struct {
	Inputs Recorder
	feed   *Feed
	tab    int

	mu       sync.Mutex
	channels map[string]*ring[*Event]
	requests requests
}

// NewLog returns an empty log, whose events also go to the feed.
func (f *Feed) NewLog(tab int) *Log {
	l := &Log{feed: f, tab: tab, channels: map[string]*ring[*Event]{}}
	for _, name := range []string{CDP, Network, Console} {
		l.channels[name] = &ring[*Event]{maxItems: maxEntries, maxBytes: 2 << 20}
	}
	l.requests.init()
	return l
}

func channelOf(method string) string {
	switch {
	case strings.HasPrefix(method, "Network."):
		return Network
	case method == "Runtime.consoleAPICalled" || method == "Runtime.exceptionThrown" || method == "Log.entryAdded":
		return Console
	}
	return ""
}

// Add logs an event, and keeps its bytes. private is as in Event.
func (l *Log) Add(e cdp.Event, private string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	event := &Event{l.feed.lastID.Add(1), time.Now().UTC().Truncate(time.Millisecond), l.tab, e.Method, e.Params, private}
	if len(e.Params) > maxEvent {
		event.Params = fmt.Appendf(nil, `{"truncated":true,"bytes":%d}`, len(e.Params))
		if channelOf(e.Method) == Console {
			event.Params = shortened(e)
		}
	} else if len(e.Params) == 0 {
		event.Params = []byte("{}")
	}
	for _, name := range []string{CDP, channelOf(e.Method)} {
		if name != "" {
			l.channels[name].add(event)
			l.feed.add(Entry{name, event})
		}
	}
	l.requests.note(event, e.Params)
}

// Events returns a channel's events, oldest first, and how many it has dropped.
func (l *Log) Events(channel string) ([]*Event, int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.channels[channel].items), l.channels[channel].dropped
}

// Clear empties a channel. The requests go with the network's.
func (l *Log) Clear(channel string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.channels[channel].clear(); channel == Network {
		l.requests.rows.clear()
		clear(l.requests.byID)
	}
}

// Clip cuts a text to a number of characters.
func Clip(text string, limit int) string {
	for i := range text {
		if limit--; limit < 0 {
			return strings.Clone(text[:i])
		}
	}
	return text
}
