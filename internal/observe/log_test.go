package observe

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"tabmux/internal/cdp"
	"tabmux/internal/seeded"
)

func everyRow(*Row) bool { return true }

func event(kind string, id int, more string) cdp.Event {
	return cdp.Event{Method: "Network." + kind, Params: fmt.Appendf(nil, `{"requestId":"%d"%s}`, id, more)}
}

func TestARingKeepsTheNewestThatFit(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		r := ring[input]{maxItems: rapid.IntRange(1, 9).Draw(t, "items"), maxBytes: rapid.IntRange(1, 50).Draw(t, "bytes")}
		for n, size := range rapid.SliceOf(rapid.IntRange(0, 30)).Draw(t, "sizes") {
			r.add(make(input, size))
			sum := 0
			for _, item := range r.items {
				sum += len(item)
			}
			if len(r.items)+r.dropped != n+1 || sum != r.bytes || len(r.items) > r.maxItems || sum > r.maxBytes && len(r.items) > 1 || len(r.items[len(r.items)-1]) != size {
				t.Fatalf("after %d: %+v", n+1, r)
			}
		}
	})
}

// Chrome's events come from two processes, so in almost any order.
func TestRowsStayInStepInAnyOrderOfEvents(t *testing.T) {
	kinds := [][2]string{
		{"requestWillBeSent", `,"request":{"url":"http://a.test/"}`}, {"requestWillBeSent", `,"request":{"url":"http://b.test/"},"redirectResponse":{"status":302}`},
		{"requestWillBeSentExtraInfo", `,"headers":{"a":"b"}`}, {"responseReceivedExtraInfo", `,"statusCode":302`}, {"responseReceived", ""},
		{"responseReceived", `,"response":{"status":200,"url":"http://c.test/"}`}, {"dataReceived", `,"dataLength":3`}, {"loadingFinished", ""}, {"loadingFailed", ""},
	}
	seeded.Check(t, func(t *rapid.T) {
		l := NewFeed().NewLog(1)
		l.requests.rows.maxItems = 3
		for _, kind := range rapid.SliceOf(rapid.SampledFrom(kinds)).Draw(t, "events") {
			l.Add(event(kind[0], rapid.IntRange(1, 5).Draw(t, "id"), kind[1]), "")
			sum := 0
			for _, r := range l.requests.rows.items {
				sum += r.bytes
			}
			if sum != l.requests.rows.bytes || len(l.requests.byID) > 3 {
				t.Fatalf("%d bytes are counted as %d, with %d ids", sum, l.requests.rows.bytes, len(l.requests.byID))
			}
			rows, _, _ := l.Rows(everyRow)
			for _, r := range rows {
				if len(r.RawEventIDs) == 0 {
					t.Fatalf("%+v has no event", r)
				}
			}
		}
	})
}

func TestEachHopKeepsItsOwnHeaders(t *testing.T) {
	const request = `,"request":{"url":"http://a.test/"}`
	seeded.Check(t, func(t *rapid.T) {
		// Each process keeps its own order.
		from := [2][][2]string{{
			{"requestWillBeSent", request}, {"requestWillBeSent", request + `,"redirectResponse":{"status":302}`},
			{"responseReceived", `,"response":{"status":200}`},
		}, {
			{"responseReceivedExtraInfo", `,"statusCode":302,"headers":{"hop":"first"}`}, {"responseReceivedExtraInfo", `,"statusCode":200,"headers":{"hop":"last"}`},
		}}
		l := NewFeed().NewLog(1)
		for len(from[0])+len(from[1]) > 0 {
			if i := rapid.IntRange(0, 1).Draw(t, "process"); len(from[i]) > 0 {
				l.Add(event(from[i][0][0], 1, from[i][0][1]), "")
				from[i] = from[i][1:]
			}
		}
		if rows, _, _ := l.Rows(everyRow); len(rows) != 2 || rows[0].Header("hop") != "first" || rows[1].Header("hop") != "last" {
			t.Fatalf("the hops are %+v", rows)
		}
	})
}

func TestMemoryIsFlatAfterManyRequests(t *testing.T) {
	l := NewFeed().NewLog(1)
	heapAfter := func(from, to int) uint64 {
		for id := from; id < to; id++ {
			l.Add(event("requestWillBeSent", id, `,"request":{"url":"http://a.test/`+strings.Repeat("x", 100)+`"}`), "")
			l.Add(event("loadingFinished", id, ""), "")
		}
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return stats.HeapAlloc
	}
	if few, many := heapAfter(0, 10_000), heapAfter(10_000, 100_000); many > few+few/5 {
		t.Errorf("the heap grew from %d to %d", few, many)
	}
	if rows, total, dropped := l.Rows(everyRow); total != 1000 || dropped != 99_000 || rows[999].RequestID != "99999" {
		t.Errorf("%d rows are kept, and %d dropped", total, dropped)
	}
}

// A filter is refused or works, and one of a row's own address finds it.
func FuzzFilter(f *testing.F) {
	f.Add("404, 5XX", "JS", "https://例.example/%E4%BE%8B?a=İ", 404)
	f.Fuzz(func(t *testing.T, status, kind, address string, code int) {
		row := &Row{URL: address, Status: code, Type: kind}
		if match, err := (Filter{Status: []string{status}, Type: []string{kind}, Search: address}).Matcher(); err == nil {
			match(row)
		}
		if match, _ := (Filter{URL: address}).Matcher(); !match(row) {
			t.Fatalf("%q does not find itself", address)
		}
	})
}
