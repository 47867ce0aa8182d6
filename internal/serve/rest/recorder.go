package rest

import (
	"math"

	"tabmux/internal/hub"
	"tabmux/internal/observe"
)

type newest struct {
	Limit *int `arg:"limit" doc:"only the newest"`
}

// recorded changes a tab's input recorder, and gives what it then holds.
func (q *request) recorded(in newest, disposed bool, change func(*hub.Tab, *observe.Recorder) error) (fields, error) {
	return q.visit(func(t *hub.Tab) (fields, error) {
		recorder := &t.Log().Inputs
		err := change(t, recorder)
		limit := math.MaxInt
		if in.Limit != nil {
			limit = *in.Limit
		}
		held := recorder.Read(limit)
		if held.Disposed, held.Active = disposed, held.Active && t.RecordsInputs(); disposed {
			recorder.Clear()
		}
		return fields{"results": []fields{{"frameId": 0, "documentId": t.StartTrace().Document, "result": held}}}, err
	})
}

func (q *request) stopRecorder(t *hub.Tab, r *observe.Recorder) error {
	defer r.Stop() // after the page's last events
	return t.RecordInputs(q.ctx, false)
}

const recorderReply = "active, count, dropped, events"

var _ = define(route{
	Endpoint: "POST /recorder/start", Reach: frames, Reply: recorderReply,
	Summary: "Record the pointer, key, input, wheel and scroll events of a tab, across its frames and pages. Keys in secret fields are left out.",
}, func(q *request, in struct {
	Clear     bool `arg:"clear" default:"true"`
	MaxEvents int  `arg:"maxEvents" default:"1000" range:"1 20000"`
},
) (fields, error) {
	return q.recorded(newest{}, false, func(t *hub.Tab, r *observe.Recorder) error {
		if t.Watch(); in.Clear {
			r.Clear()
		}
		r.Start(in.MaxEvents)
		return t.RecordInputs(q.ctx, true)
	})
})

var _ = define(route{Endpoint: "GET /recorder", Reach: frames, Example: "limit=20", Summary: "Read what was recorded.", Reply: recorderReply},
	func(q *request, in newest) (fields, error) {
		return q.recorded(in, false, func(*hub.Tab, *observe.Recorder) error { return nil })
	})

var _ = define(route{Endpoint: "POST /recorder/stop", Reach: frames, Summary: "Stop recording, and keep the events.", Reply: recorderReply},
	func(q *request, in newest) (fields, error) { return q.recorded(in, false, q.stopRecorder) })

var _ = define(route{Endpoint: "POST /recorder/clear", Reach: frames, Summary: "Forget the events.", Reply: recorderReply},
	func(q *request, in newest) (fields, error) {
		return q.recorded(in, false, func(_ *hub.Tab, r *observe.Recorder) error { r.Clear(); return nil })
	})

var _ = define(route{Endpoint: "POST /recorder/dispose", Reach: frames, Summary: "Stop recording, and give the events a last time.", Reply: "active, disposed, events"},
	func(q *request, in newest) (fields, error) { return q.recorded(in, true, q.stopRecorder) })
