package rest

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"tabmux/internal/cdp"
	"tabmux/internal/fault"
	"tabmux/internal/hub"
	"tabmux/internal/page"
	"tabmux/internal/state"
)

// command sends a CDP command with more of its parameters laid over. Others may use the tab meanwhile, as it may
// wait for them.
func (q *request) command(t *hub.Tab, method string, params fields, more jsontext.Value) (fields, error) {
	var over map[string]jsontext.Value
	_ = cdp.Decode(more, &over) // it is an object, or absent
	for name, value := range over {
		params[name] = value
	}
	var result jsontext.Value
	var note string
	var err error
	t.Aside(func() { result, note, err = t.Send(q.ctx, method, params) })
	if err != nil {
		return nil, err
	}
	out := fields{"tabId": t.Number, "method": method, "result": result}
	if note != "" {
		out["note"] = note
	}
	return out, nil
}

const commandReply = "tabId, method, result"

var _ = define(route{
	Endpoint: "POST /cdp", Aliases: []string{"POST /devtools/send"}, Reach: tab, Example: `{"method":"Page.getLayoutMetrics"}`, Reply: commandReply,
	Summary: "Send a CDP command to a tab. Its events go to the logs.",
}, func(q *request, in struct {
	Method string         `arg:"method,required"`
	Params jsontext.Value `arg:"params"`
},
) (fields, error) {
	return q.visit(func(t *hub.Tab) (fields, error) {
		t.Watch()
		return q.command(t, strings.TrimSpace(in.Method), fields{}, in.Params)
	})
})

var _ = define(route{Endpoint: "POST /devtools/evaluate", Reach: tab, Example: `{"expression":"1+1"}`, Summary: "Send Runtime.evaluate.", Reply: commandReply},
	func(q *request, in struct {
		Expression    string         `arg:"expression,required" alias:"code"`
		AwaitPromise  bool           `arg:"awaitPromise" default:"true"`
		ReturnByValue bool           `arg:"returnByValue" default:"true"`
		Params        jsontext.Value `arg:"params"`
	},
	) (fields, error) {
		return q.onPage(func(t *hub.Tab) (fields, error) {
			out, err := q.command(t, "Runtime.evaluate", fields{"expression": in.Expression, "awaitPromise": in.AwaitPromise, "returnByValue": in.ReturnByValue}, in.Params)
			if err == nil {
				err = page.Thrown(out["result"].(jsontext.Value))
			}
			return out, err
		})
	})

type picture struct {
	Format   string `arg:"format" enum:"png jpeg webp jpg" doc:"png, or as path ends"`
	Quality  *int   `arg:"quality" range:"0 100" doc:"of jpeg and webp"`
	Path     string `arg:"path" doc:"save it there; a relative one starts in the folder of downloads"`
	OmitData *bool  `arg:"omitData" doc:"true with a path, and else false"`
}

func (p picture) format() string {
	byName := map[string]string{".jpg": "jpeg", ".jpeg": "jpeg", ".webp": "webp"}[strings.ToLower(filepath.Ext(p.Path))]
	return strings.Replace(cmp.Or(p.Format, byName, "png"), "jpg", "jpeg", 1)
}

// deliver puts a picture in the reply, in a file, or both.
func (q *request) deliver(out fields, p picture, data []byte) (fields, error) {
	if out["result"] = (fields{"data": data}); *cmp.Or(p.OmitData, new(p.Path != "")) {
		out["result"] = fields{}
	}
	if p.Path == "" {
		return out, nil
	}
	home, _ := os.UserHomeDir()
	path := state.Expand(p.Path, home)
	if !filepath.IsAbs(path) {
		if !filepath.IsLocal(path) {
			return nil, fault.New(fault.BadRequest, "path leads out of the folder of downloads; give an absolute one")
		}
		path = filepath.Join(q.Hub.Dir.Downloads(), path)
	}
	if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), state.WriteFile(state.RealPath(path), data)); err != nil {
		return nil, fault.New(fault.BadRequest, "path cannot be written (%v); give another", err)
	}
	out["savedPath"] = filepath.Clean(path)
	return out, nil
}

var _ = define(route{
	Endpoint: "POST /screenshot", Reach: tab, Example: `{"path":"/tmp/page.png"}`, Reply: commandReply + " with data in base64, savedPath",
	Summary: "Take a picture of the whole page, or of the viewport.",
}, func(q *request, in struct {
	picture
	Beyond      bool           `arg:"captureBeyondViewport" default:"true"`
	FromSurface bool           `arg:"fromSurface" default:"true"`
	Params      jsontext.Value `arg:"params" doc:"more for Page.captureScreenshot, such as clip"`
},
) (fields, error) {
	params := fields{"format": in.format(), "captureBeyondViewport": in.Beyond, "fromSurface": in.FromSurface, "optimizeForSpeed": true}
	if in.Quality != nil && in.format() != "png" {
		params["quality"] = in.Quality
	}
	return q.onPage(func(t *hub.Tab) (fields, error) {
		// Chrome takes the page's size from its last layout, which this brings up to date.
		if in.Beyond {
			if _, err := q.command(t, "Page.getLayoutMetrics", fields{}, nil); err != nil {
				return nil, err
			}
		}
		out, err := q.command(t, "Page.captureScreenshot", params, in.Params)
		if fault.Is(err, fault.BadRequest) && strings.Contains(err.Error(), "too large") {
			err = fault.New(fault.BadRequest, "the page is too large for one picture; set captureBeyondViewport to false, or give a clip in params")
		}
		if err != nil || in.Path == "" && in.OmitData == nil {
			return out, err
		}
		var shot struct {
			Data []byte `json:"data"`
		}
		if err := cdp.Decode(out["result"].(jsontext.Value), &shot); err != nil {
			return nil, err
		}
		return q.deliver(out, in.picture, shot.Data)
	})
})

var _ = define(route{
	Endpoint: "POST /element/screenshot", Reach: tab, Example: `{"selector":"#chart"}`, Reply: "tabId, element, result with data in base64, savedPath",
	Summary: "Take a picture of an element.",
}, func(q *request, in struct {
	place
	picture
},
) (fields, error) {
	target, err := in.target()
	if err != nil {
		return nil, err
	}
	return q.onPage(func(t *hub.Tab) (fields, error) {
		var element jsontext.Value
		if err := t.AskOne(q.ctx, "element", page.Scope{Target: target}, nil, &element); err != nil {
			return nil, err
		}
		data, _, err := t.Screenshot(q.ctx, page.Shot{Target: target, Format: in.format(), Quality: *cmp.Or(in.Quality, new(0))})
		if err != nil {
			return nil, err
		}
		return q.deliver(fields{"element": element}, in.picture, data)
	})
})
