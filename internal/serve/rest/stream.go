package rest

import (
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
)

// stallLimit is how long a reader of a stream may take nothing before it is cut off.
const stallLimit = time.Minute

// stream answers with server-sent events. flush reports whether the reader is still there.
func (q *request) stream() (emit func(head string, data any), flush func() bool) {
	q.answered = true
	q.headers("text/event-stream")
	control := http.NewResponseController(q.w)
	return func(head string, data any) {
		body, _ := json.Marshal(data, encoding)
		_ = control.SetWriteDeadline(time.Now().Add(stallLimit))
		_, _ = fmt.Fprintf(q.w, "event: %s\ndata: %s\n\n", head, body) // flush has the error
	}, func() bool { return q.ctx.Err() == nil && control.Flush() == nil }
}

type sequence struct {
	After int `arg:"after" doc:"a sequence number"`
}

var _ = define(route{Endpoint: "GET /together", Example: "after=12", Summary: "Read what the person has done while browsing together. Only they can switch that on.", Reply: "watch, session, events, latestSequence"},
	func(q *request, in struct {
		sequence
		Limit int `arg:"limit" default:"20" range:"1 50"`
	},
	) (fields, error) {
		c := q.Hub.Company(q.ctx, q.Browser, in.After, in.Limit, 0)
		return fields{"watch": c.Watch, "session": c.Session, "events": c.Events, "latestSequence": c.Latest}, nil
	})

var _ = define(route{
	Endpoint: "GET /together/stream", Summary: "Follow that as server-sent events. Last-Event-ID counts as after.",
	Reply: "watch, at first and at each switch; then each event, named by its type",
}, func(q *request, in sequence) (fields, error) {
	if last, err := strconv.Atoi(q.r.Header.Get("Last-Event-ID")); err == nil {
		in.After = last
	}
	emit, flush := q.stream()
	var told *string
	for wait := time.Duration(0); flush(); wait = 5 * time.Second {
		c := q.Hub.Company(q.ctx, q.Browser, in.After, 50, wait)
		if told == nil || *told != c.Session {
			told = &c.Session
			emit("watch", fields{"watch": c.Watch, "session": c.Session})
		}
		for _, e := range c.Events {
			in.After = e.Sequence
			emit(fmt.Sprintf("%s\nid: %d", e.Type, e.Sequence), e)
		}
	}
	return nil, nil
})
