package rest

import (
	"cmp"
	"fmt"
	"slices"

	"tabmux/internal/fault"
	"tabmux/internal/hub"
	"tabmux/internal/observe"
)

// logged returns the tabs whose logs a request means: the one that it names, or else all that have a log, or
// else the selected one with those that were asked to record. A tab that is named is recorded from then on.
func (q *request) logged(all bool) (tabs []*hub.Tab, err error) {
	b, err := q.browser()
	if err != nil {
		return nil, err
	}
	if q.TabID == nil {
		tabs = b.Recorded(!all)
	}
	t, err := q.tab(false)
	if q.TabID == nil && (fault.Is(err, fault.StaleTab) || slices.Contains(tabs, t)) {
		return tabs, nil
	}
	if err == nil && !t.Recording() {
		_, err = q.visitTab(t, func(*hub.Tab) (fields, error) { return nil, nil })
	}
	return append(tabs, t), err
}

func starter(channel string) *route {
	return define(route{
		Endpoint: "POST /" + channel + "/start", Reach: tab, Reply: "tabId, enabled",
		Summary: "Record a tab's " + channel + ", and keep that up. A tab from /open is recorded from its first request.",
	}, func(q *request, _ none) (fields, error) {
		return q.visit(func(t *hub.Tab) (fields, error) {
			t.Watch()
			return fields{"enabled": true}, nil
		})
	})
}

func events(tabs []*hub.Tab, channel string) (all []*observe.Event, dropped int) {
	for _, t := range tabs {
		some, lost := t.Log().Events(channel)
		all, dropped = append(all, some...), dropped+lost
	}
	slices.SortFunc(all, func(a, b *observe.Event) int { return cmp.Compare(a.ID, b.ID) })
	return all, dropped
}

func reader(path, channel, what string) *route {
	return define(route{
		Endpoint: "GET " + path, Reach: tab, Example: "limit=20", Reply: "events[eventId, time, tabId, method, params], dropped",
		Summary: "Read " + what + ". Without tabId: of the selected tab, and those that a start route or /cdp named.",
	}, func(q *request, in struct {
		Limit int `arg:"limit" default:"1000" doc:"only the newest"`
	},
	) (fields, error) {
		tabs, err := q.logged(false)
		if err != nil {
			return nil, err
		}
		all, dropped := events(tabs, channel)
		return fields{"events": observe.Newest(all, in.Limit), "dropped": dropped}, nil
	})
}

func clearer(path, channel string) *route {
	return define(route{Endpoint: "POST " + path + "/clear", Reach: tab, Summary: "Empty what GET " + path + " would read."},
		func(q *request, _ none) (fields, error) {
			tabs, err := q.logged(channel == observe.Network)
			if err != nil {
				return nil, err
			}
			for _, t := range tabs {
				t.Log().Clear(channel)
			}
			return nil, nil
		})
}

var _ = []*route{
	starter(observe.Network), starter(observe.Console),
	reader("/console", observe.Console, "the console and uncaught errors"), clearer("/console", observe.Console),
	reader("/cdp/events", observe.CDP, "all CDP events"), clearer("/cdp/events", observe.CDP), clearer("/network", observe.Network),
}

var _ = define(route{
	Endpoint: "GET /network", Reach: tab, Example: "status=4xx,5xx&type=fetch", Summary: "List requests, oldest first. Without tabId: of all recorded tabs.",
	Reply: "total, matched, returned, offset, limit, dropped, filters, items; events if raw",
}, func(q *request, in struct {
	observe.Filter
	Limit  int  `arg:"limit" default:"100" range:"1 1000"`
	Offset int  `arg:"offset"`
	Raw    bool `arg:"raw" doc:"add their CDP events"`
},
) (fields, error) {
	matches, err := in.Matcher()
	if err != nil {
		return nil, err
	}
	tabs, err := q.logged(true)
	if err != nil {
		return nil, err
	}
	var rows []observe.Row
	total, dropped := 0, 0
	for _, t := range tabs {
		some, n, lost := t.Log().Rows(matches)
		rows, total, dropped = append(rows, some...), total+n, dropped+lost
	}
	if len(tabs) > 1 {
		slices.SortStableFunc(rows, func(a, b observe.Row) int { return cmp.Compare(a.RawEventIDs[0], b.RawEventIDs[0]) })
	}
	items := rows[min(in.Offset, len(rows)):min(in.Offset+in.Limit, len(rows))]
	out := fields{
		"total": total, "matched": len(rows), "returned": len(items), "offset": in.Offset, "limit": in.Limit, "dropped": dropped, "items": items,
		"filters": struct {
			observe.Filter
			TabID *int `json:"tabId,omitzero"`
		}{in.Filter, q.TabID},
	}
	if in.Raw {
		var raw []*observe.Event
		for _, r := range items {
			raw = append(raw, r.Events...)
		}
		out["events"] = raw
	}
	return out, nil
})

type requestID struct {
	ID string `arg:"requestId,required"`
}

func (q *request) row(id string) (*hub.Tab, observe.Row, error) {
	tabs, err := q.logged(true)
	for _, t := range tabs {
		if err != nil {
			break
		}
		if rows, _, _ := t.Log().Rows(func(r *observe.Row) bool { return r.RequestID == id }); len(rows) > 0 {
			return t, rows[len(rows)-1], nil
		}
	}
	return nil, observe.Row{}, cmp.Or(err, fault.New(fault.NotFound, "no log has that requestId; GET /network lists those that are kept"))
}

var _ = define(route{Endpoint: "GET /network/detail", Reach: tab, Example: "requestId=1234.5", Summary: "Show one request with its CDP events.", Reply: "item, events, bodyHint"},
	func(q *request, in requestID) (fields, error) {
		_, row, err := q.row(in.ID)
		if err != nil {
			return nil, err
		}
		return fields{"item": row, "events": row.Events, "bodyHint": row.BodyHint}, nil
	})

var _ = define(route{Endpoint: "GET /network/body", Reach: tab, Example: "requestId=1234.5", Summary: "Get a response's body.", Reply: "tabId, method, result{body, base64Encoded}"},
	func(q *request, in requestID) (fields, error) {
		t, row, err := q.row(in.ID)
		if err != nil {
			return nil, err
		}
		body, err := t.Body(q.ctx, row)
		if err != nil {
			return nil, err
		}
		return fields{"tabId": t.Number, "method": "Network.getResponseBody", "result": body}, nil
	})

type channel struct {
	Channel string `arg:"channel" enum:"all cdp network console" default:"all"`
}

// feed returns the merged log, and the test of what the request wants of it.
func (q *request) feed(c channel) (*observe.Feed, func(observe.Entry) bool) {
	feed, _ := q.Hub.Feed(q.Browser) // every request has asked for it once
	return cmp.Or(feed, observe.NewFeed()), func(e observe.Entry) bool {
		return (c.Channel == "all" || c.Channel == e.Channel) && (q.TabID == nil || *q.TabID == e.Tab)
	}
}

var _ = define(route{Endpoint: "GET /events", Example: "channel=console", Summary: "Read the merged log of all recorded tabs, closed ones too, or of tabId.", Reply: "events, each with its channel; dropped"},
	func(q *request, in struct {
		channel
		Limit int `arg:"limit" default:"500" doc:"only the newest"`
	},
	) (fields, error) {
		feed, wants := q.feed(in.channel)
		all, dropped := feed.Entries()
		return fields{"events": observe.Newest(slices.DeleteFunc(all, func(e observe.Entry) bool { return !wants(e) }), in.Limit), "dropped": dropped}, nil
	})

var _ = define(route{Endpoint: "POST /events/clear", Summary: "Empty the merged log."},
	func(q *request, _ none) (fields, error) {
		feed, _ := q.feed(channel{})
		feed.Clear()
		return nil, nil
	})

var _ = define(route{
	Endpoint: "GET /events/stream", Example: "channel=console", Summary: "Follow the merged log as server-sent events.",
	Reply: "ready, then one event for each, named by its channel; dropped, with a count, if the reader fell behind",
}, func(q *request, in channel) (fields, error) {
	feed, wants := q.feed(in)
	follower := feed.Follow(wants)
	defer follower.Close()
	emit, flush := q.stream()
	emit("ready", fields{"ok": true, "channel": in.Channel, "baseUrl": q.BaseURL})
	for flush() {
		select {
		case <-follower.Wake:
		case <-q.ctx.Done():
		}
		entries, dropped := follower.Take()
		if dropped > 0 {
			emit("dropped", fields{"count": dropped})
		}
		for _, e := range entries {
			emit(fmt.Sprintf("%s\nid: %d", e.Channel, e.ID), e)
		}
	}
	return nil, nil
})
