package rest

import (
	"cmp"
	"context"
	"encoding/base64"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"tabmux/internal/fault"
	"tabmux/internal/guard"
	"tabmux/internal/hub"
	"tabmux/internal/observe"
	"tabmux/internal/op"
	"tabmux/internal/page"
)

// Specter's tools that read a page.

type inFrame struct {
	FrameID int `arg:"frameId" doc:"0 is the page; tab_snapshot lists the others"`
}

func (f inFrame) scope(selector string) page.Scope {
	return page.Scope{Frame: f.FrameID, Target: page.First(selector, f.FrameID)}
}

// onTarget makes a job for the session's current tab. An input never goes to a tab that has just taken the place
// of a closed one.
func onTarget(c *op.Call, input bool, run func(context.Context, *hub.Tab) (fields, error)) job {
	return func(ctx context.Context) (fields, error) {
		t, err := c.Session.Tab(ctx, page.Target{}, input)
		if err != nil {
			return nil, err
		}
		return run(ctx, t)
	}
}

type viewport struct {
	X      float64 `json:"x"`
	Y      float64 `json:"y"`
	Width  float64 `json:"width"`
	Height float64 `json:"height"`
	Page   float64 `json:"scrollHeight"`
	Ratio  float64 `json:"ratio"`
}

func snapshot(ctx context.Context, c *op.Call, t *hub.Tab, f inFrame, limit int, near bool) (fields, error) {
	items, count, err := t.List(ctx, "controls", f.scope(""), fields{"limit": min(limit, 80), "inViewportOnly": near})
	var view viewport
	var frames []page.Frame
	if err == nil {
		err = t.AskOne(ctx, "viewport", f.scope(""), nil, &view)
	}
	if err == nil {
		frames, err = t.Frames(ctx)
	}
	if err != nil {
		return nil, err
	}
	c.Session.Refs().Number(items)
	var elements []fields
	for i, e := range items {
		r := e.Rect
		elements = append(elements, fields{
			"id": i + 1, "tag": strings.ToLower(e.Tag), "text": cmp.Or(e.Text, e.Label), "selector": e.Selector, "in_viewport": e.InViewport, "href": e.Href,
			"rect": fields{"x": r.X, "y": r.Y, "width": r.Width, "height": r.Height, "page_y": r.Y + view.Y},
		})
	}
	own := frames[max(0, slices.IndexFunc(frames, func(frame page.Frame) bool { return frame.ID == f.FrameID }))]
	return fields{
		"url": own.URL, "title": own.Title, "elements": elements, "total": count, "frames": frames,
		"viewport": fields{"w": view.Width, "h": view.Height, "scrollX": view.X, "scrollY": view.Y, "devicePixelRatio": view.Ratio, "pageHeight": view.Page},
	}, nil
}

var _ = defineTool(tool{Name: "tab_snapshot", Batch: true, Summary: "List the page's controls, with ids for other tools.", Reply: "url, title, viewport, elements[id, tag, text, selector, in_viewport, rect, href], total, frames"},
	func(c *op.Call, in struct {
		inFrame
		Max  int  `arg:"max" default:"80" doc:"80 at most"`
		Near bool `arg:"inViewportOnly"`
	},
	) (job, error) {
		return onTarget(c, false, func(ctx context.Context, t *hub.Tab) (fields, error) {
			return snapshot(ctx, c, t, in.inFrame, in.Max, in.Near)
		}), nil
	})

type shot struct {
	Format  string `arg:"format" enum:"jpeg png" default:"jpeg"`
	Quality int    `arg:"quality" default:"60" doc:"30 to 90"`
}

func (s shot) take(ctx context.Context, t *hub.Tab) (fields, error) {
	data, _, err := t.Screenshot(ctx, page.Shot{Format: s.Format, Quality: min(max(s.Quality, 30), 90)})
	if err != nil {
		return nil, err
	}
	return fields{"dataUrl": "data:image/" + s.Format + ";base64," + base64.StdEncoding.EncodeToString(data), "switched": false}, nil
}

var _ = defineTool(tool{Name: "tab_screenshot", Summary: "Take a picture of the viewport.", Reply: "dataUrl, switched"},
	func(c *op.Call, in shot) (job, error) { return onTarget(c, false, in.take), nil })

var _ = defineTool(tool{Name: "tab_visual_snapshot", Summary: "Take a picture of the viewport, and list the controls in it.", Reply: "dataUrl, switched, snapshot"},
	func(c *op.Call, in struct {
		shot
		inFrame
		Max int `arg:"max" default:"80" doc:"80 at most"`
	},
	) (job, error) {
		return onTarget(c, false, func(ctx context.Context, t *hub.Tab) (out fields, err error) {
			if out, err = in.take(ctx, t); err == nil {
				out["snapshot"], err = snapshot(ctx, c, t, in.inFrame, in.Max, true)
			}
			return out, err
		}), nil
	})

// words pick controls by what a person reads.
type words struct {
	Text  string `arg:"text"`
	Label string `arg:"label"`
	Role  string `arg:"role"`
}

func (w words) given() bool { return strings.TrimSpace(w.Text+w.Label+w.Role) != "" }

func (w words) find(ctx context.Context, t *hub.Tab, f inFrame, limit int) ([]page.Item, int, error) {
	return t.List(ctx, "controls", f.scope(""), fields{"text": w.Text, "label": w.Label, "role": strings.ToLower(strings.TrimSpace(w.Role)), "limit": limit})
}

func listed(items []page.Item, count int, err error) (fields, error) {
	var rows []fields
	for i, e := range items {
		row := fields{"index": i, "tag": strings.ToLower(e.Tag), "text": e.Text, "selector": e.Selector, "rect": e.Rect}
		if rows = append(rows, row); e.Role != "" {
			row["role"], row["label"], row["in_viewport"] = e.Role, e.Label, e.InViewport
		}
	}
	return fields{"count": count, "items": rows}, err
}

var _ = defineTool(tool{Name: "tab_find", Batch: true, Summary: "Find controls by text, label or role. Exact matches displace others.", Reply: "count, items[index, tag, role, text, label, selector, rect, in_viewport]"},
	func(c *op.Call, in struct {
		words
		inFrame
		Max int `arg:"max" default:"20" doc:"50 at most"`
	},
	) (job, error) {
		if !in.given() {
			return nil, fault.New(fault.BadRequest, "tab_find needs text, label or role")
		}
		return onTarget(c, false, func(ctx context.Context, t *hub.Tab) (fields, error) {
			return listed(in.find(ctx, t, in.inFrame, min(in.Max, 50)))
		}), nil
	})

type bySelector struct {
	Selector string `arg:"selector,required"`
	inFrame
}

func (s bySelector) query(ctx context.Context, t *hub.Tab, everywhere bool) ([]page.Item, int, error) {
	return t.List(ctx, "query", page.Scope{Selector: s.Selector, Frame: s.FrameID, ShownFrames: everywhere}, fields{"limit": 20})
}

var _ = defineTool(tool{Name: "tab_query", Batch: true, Summary: "Count what a selector matches, and list the first 20.", Reply: "count, items[index, tag, text, rect, selector]"},
	func(c *op.Call, in bySelector) (job, error) {
		_, err := selected(in.Selector, 0)
		return onTarget(c, false, func(ctx context.Context, t *hub.Tab) (fields, error) { return listed(in.query(ctx, t, false)) }), err
	})

type ofPart struct {
	Selector string `arg:"selector" doc:"the whole page, unless it is given"`
	inFrame
}

var _ = defineTool(tool{Name: "tab_get_text", Batch: true, Summary: "Get the text, up to 50,000 characters.", Reply: "text, truncated"},
	func(c *op.Call, in ofPart) (job, error) {
		return onTarget(c, false, func(ctx context.Context, t *hub.Tab) (fields, error) {
			var part op.Excerpt
			err := t.AskOne(ctx, "text", in.scope(in.Selector), fields{"limit": 50_000}, &part)
			return fields{"text": part.Text, "truncated": part.Length > 50_000}, err
		}), nil
	})

var _ = defineTool(tool{Name: "tab_get_html", Batch: true, Summary: "Get the HTML, up to 200,000 characters.", Reply: "html, truncated"},
	func(c *op.Call, in ofPart) (job, error) {
		return onTarget(c, false, func(ctx context.Context, t *hub.Tab) (fields, error) {
			html, left, err := c.HTML(ctx, t, in.scope(in.Selector), 0, 200_000)
			return fields{"html": html, "truncated": left > 0}, err
		}), nil
	})

var _ = defineTool(tool{Name: "tab_stats", Batch: true, Summary: "Count the page's parts.", Reply: "links, images, headings, words"},
	func(c *op.Call, in inFrame) (job, error) {
		return onTarget(c, false, func(ctx context.Context, t *hub.Tab) (out fields, err error) {
			err = t.AskOne(ctx, "stats", in.scope(""), nil, &out)
			return out, err
		}), nil
	})

var _ = defineTool(tool{Name: "tab_eval", Summary: "Run JavaScript. The owner must have given the session eval.", Reply: "value"},
	func(c *op.Call, in struct {
		Code      string `arg:"code,required"`
		AllowEval bool   `arg:"allowEval,required" doc:"true"`
	},
	) (job, error) {
		if !in.AllowEval {
			return nil, fault.New(fault.BadRequest, "tab_eval needs allowEval to be true")
		}
		if !c.Caller.Allow.Has(guard.Eval) {
			return nil, fault.New(fault.Forbidden, "tab_eval needs the capability eval, which the person gives with `tabmux url --session %s --allow eval`", page.Plain(c.Caller.Session, 200))
		}
		return onTarget(c, true, func(ctx context.Context, t *hub.Tab) (fields, error) {
			answers, err := t.Run(ctx, in.Code, false, page.Scope{})
			if err != nil {
				return nil, err
			}
			var result struct {
				Value jsontext.Value `json:"value"`
			}
			err = answers[0].Decode(&result)
			return fields{"value": result.Value}, err
		}), nil
	})

var _ = defineTool(tool{Name: "wait", Batch: true, Summary: "Pause."},
	func(c *op.Call, in struct {
		Ms int `arg:"ms,required" range:"0 30000"`
	},
	) (job, error) {
		return through(c, "browser_wait_for", fields{"time": float64(in.Ms) / 1000}, func(context.Context, op.Result) fields { return nil })
	})

func millis(ms int) time.Duration { return time.Duration(min(ms, 30_000)) * time.Millisecond }

var _ = defineTool(tool{Name: "wait_for", Batch: true, Summary: "Wait until a selector matches.", Reply: "found, count, waitedMs"},
	func(c *op.Call, in struct {
		bySelector
		TimeoutMs int `arg:"timeoutMs" default:"10000" doc:"30000 at most"`
	},
	) (job, error) {
		target, err := selected(in.Selector, in.FrameID)
		return onTarget(c, false, func(ctx context.Context, t *hub.Tab) (fields, error) {
			start, count := time.Now(), 0
			err := t.Wait(ctx, page.Condition{Target: target, OrHidden: true}, millis(in.TimeoutMs))
			if err == nil {
				_, count, err = in.query(ctx, t, in.FrameID == 0)
			}
			return fields{"found": err == nil, "count": count, "waitedMs": time.Since(start).Milliseconds()}, err
		}), err
	})

var _ = defineTool(tool{Name: "wait_for_network_idle", Batch: true, Summary: "Wait until the tab has no request open.", Reply: "waitedMs, inFlight, timedOut"},
	func(c *op.Call, in struct {
		FrameID   int `arg:"frameId" doc:"without effect: the log is the tab's"`
		IdleMs    int `arg:"idleMs" default:"500"`
		TimeoutMs int `arg:"timeoutMs" default:"15000" doc:"30000 at most"`
	},
	) (job, error) {
		return onTarget(c, false, func(ctx context.Context, t *hub.Tab) (fields, error) {
			start := time.Now()
			open, err := c.AwaitIdle(ctx, t, millis(in.IdleMs), millis(in.TimeoutMs))
			return fields{"waitedMs": time.Since(start).Milliseconds(), "inFlight": open, "timedOut": fault.Is(err, fault.Timeout)}, err
		}), nil
	})

var _ = defineTool(tool{Name: "console_logs", Batch: true, Summary: "Read the last 100 messages of the console.", Reply: "count, logs[type, timestamp, text], dropped"},
	func(c *op.Call, in struct {
		FrameID int      `arg:"frameId" doc:"without effect: the log is the tab's"`
		Types   []string `arg:"types" doc:"log, info, warn, error, debug"`
		Clear   bool     `arg:"clear"`
	},
	) (job, error) {
		types, err := guard.ParseSet("types", strings.Join(in.Types, ","), strings.Fields("log info warn warning error debug"))
		return onTarget(c, false, func(ctx context.Context, t *hub.Tab) (fields, error) {
			l, err := c.OpenLogs(ctx, t)
			if err != nil {
				return nil, err
			}
			messages, dropped := l.Console()
			var logs []fields
			for _, m := range messages {
				if short := strings.TrimSuffix(m.Level, "ing"); types == nil || slices.Contains(types, short) || slices.Contains(types, m.Level) {
					logs = append(logs, fields{"type": short, "timestamp": m.Time.UnixMilli(), "text": m.Text})
				}
			}
			if in.Clear {
				l.Clear(observe.Console)
			}
			return fields{"count": len(logs), "logs": observe.Newest(logs, 100), "dropped": dropped}, nil
		}), err
	})
