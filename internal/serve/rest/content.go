package rest

import (
	"cmp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"tabmux/internal/cdp"
	"tabmux/internal/fault"
	"tabmux/internal/hub"
	"tabmux/internal/op"
	"tabmux/internal/page"
)

// The routes that read a page. Their value is at results[0].result.

// ask passes a question on to the page script: in the target's document, or else in the page or all its frames.
func (q *request) ask(name string, target page.Target, arguments any) (fields, error) {
	var all fields
	if data, err := cdp.Encode(arguments); err != nil || cdp.Decode(data, &all) != nil {
		return nil, err
	}
	return q.onPage(func(t *hub.Tab) (fields, error) {
		answers, err := t.Ask(q.ctx, name, page.Scope{Target: target, AllFrames: q.AllFrames}, all)
		return fields{"results": answers}, err
	})
}

// askList is for questions that each document answers with a list. They are one list, unless allFrames is set.
func (q *request) askList(name, selector string, limit int, arguments fields, row func(jsontext.Value) any) (fields, error) {
	arguments["limit"] = limit
	return q.onPage(func(t *hub.Tab) (fields, error) {
		answers, err := t.Ask(q.ctx, name, page.Scope{Selector: selector, ShownFrames: true, AllFrames: q.AllFrames}, arguments)
		var results []fields
		var rows []any
		matched := 0
		for i, a := range answers {
			var list struct {
				Count int              `json:"count"`
				Items []jsontext.Value `json:"items"`
			}
			if err = cmp.Or(err, a.Decode(&list)); i == 0 || q.AllFrames {
				results, rows = append(results, fields{"frameId": a.Frame, "documentId": a.Document}), nil
			}
			for _, item := range list.Items[:min(len(list.Items), limit-len(rows))] {
				rows = append(rows, row(item))
			}
			results[len(results)-1]["result"], matched = rows, matched+list.Count
		}
		return fields{"results": results, "matched": matched}, err
	})
}

func asIs(item jsontext.Value) any { return item }

var _ = define(route{
	Endpoint: "POST /content", Reach: frames, Example: `{"maxText":2000}`, Summary: "Read a page's text, links, images, forms and meta tags.",
	Reply: "title, url, text, html, links, images, forms, meta; truncated names what was cut",
}, func(q *request, in struct {
	MaxText       int  `json:"maxText" arg:"maxText" default:"200000"`
	MaxLinks      int  `json:"maxLinks" arg:"maxLinks" default:"500"`
	MaxImages     int  `json:"maxImages" arg:"maxImages" default:"300"`
	HTML          bool `json:"html" arg:"html"`
	MaxHTML       int  `json:"maxHtml" arg:"maxHtml" default:"500000"`
	IncludeValues bool `json:"includeValues" arg:"includeValues" doc:"of the fields that are not secret"`
},
) (fields, error) {
	return q.ask("content", page.Target{}, in)
})

var _ = define(route{
	Endpoint: "POST /snapshot", Reach: frames, Summary: "Outline the elements that are displayed.", Reply: `title, url, lines (indented tag#id.class role=r "name"), truncated`,
}, func(q *request, in struct {
	MaxNodes int `json:"maxNodes" arg:"maxNodes" default:"300"`
	MaxDepth int `json:"maxDepth" arg:"maxDepth" default:"8" range:"0 1000"`
},
) (fields, error) {
	return q.ask("outline", page.Target{}, in)
})

var _ = define(route{
	Endpoint: "POST /interactive", Reach: frames, Summary: "List the controls that an agent would be shown.",
	Reply: "[selector, tag, type, role, text, href, x, y, width, height], where x, y is the middle",
}, func(q *request, in struct {
	Limit int `arg:"limit" default:"200"`
},
) (fields, error) {
	return q.askList("controls", "", in.Limit, fields{}, func(raw jsontext.Value) any {
		var c page.Item
		_ = cdp.Decode(raw, &c) // the page script wrote it
		return fields{
			"selector": c.Selector, "tag": strings.ToLower(c.Tag), "type": c.Type, "role": c.Role, "text": cmp.Or(c.Text, c.Label), "href": c.Href,
			"x": c.Rect.X + c.Rect.Width/2, "y": c.Rect.Y + c.Rect.Height/2, "width": c.Rect.Width, "height": c.Rect.Height,
		}
	})
})

type storageArea struct {
	Area string `json:"area" arg:"area" enum:"localStorage sessionStorage" default:"localStorage"`
	Key  string `json:"key" arg:"key"`
}

var _ = define(route{Endpoint: "GET /storage", Reach: frames, Example: "key=theme", Summary: "Read a page's storage.", Reply: "an object of keys and values"},
	func(q *request, in storageArea) (fields, error) { return q.ask("storage", page.Target{}, in) })

var _ = define(route{
	Endpoint: "POST /storage", Reach: frames, Example: `{"key":"theme","value":"dark"}`, Reply: "ok",
	Summary: "Change a page's storage: clear, then remove, then set key, then set items.",
}, func(q *request, in struct {
	storageArea
	Clear  bool           `arg:"clear"`
	Remove []string       `arg:"remove"`
	Value  op.Any         `arg:"value" doc:"what is not text is stored as JSON"`
	Items  jsontext.Value `arg:"items"`
},
) (fields, error) {
	items := map[string]jsontext.Value{}
	if (in.Key == "") != (in.Value == nil) {
		return nil, fault.New(fault.BadRequest, "key and value go together; remove deletes a key")
	} else if in.Key != "" {
		items[in.Key] = jsontext.Value(in.Value)
	}
	_ = cdp.Decode(in.Items, &items) // it is an object, or absent
	texts := map[string]string{}
	for key, value := range items {
		var text string
		if value.Kind() != '"' || cdp.Decode(value, &text) != nil {
			_ = value.Compact()
			text = string(value)
		}
		texts[key] = text
	}
	return q.ask("storage", page.Target{}, fields{"area": in.Area, "clear": in.Clear, "remove": in.Remove, "items": texts})
})

var _ = define(route{
	Endpoint: "POST /shadow/query", Reach: frames, Example: `{"selector":"button","text":"Save"}`, Reply: "a list of elements",
	Summary: "Find elements, in shadow roots and frames too.",
}, func(q *request, in struct {
	Selector string `arg:"selector"`
	Text     string `arg:"text" doc:"only those that have it; without a selector, the innermost"`
	Visible  bool   `arg:"visible" default:"true" doc:"only those that can be seen"`
	Limit    int    `arg:"limit" default:"100"`
},
) (fields, error) {
	return q.askList("query", strings.TrimSpace(in.Selector), in.Limit, fields{"text": in.Text, "visible": in.Visible, "full": true}, asIs)
})

var _ = define(route{Endpoint: "POST /shadow/snapshot", Reach: frames, Summary: "List the shadow roots.", Reply: "[root, childElementCount, text]"},
	func(q *request, in struct {
		Limit   int `arg:"limit" default:"100"`
		MaxText int `arg:"maxText" default:"500"`
	},
	) (fields, error) {
		return q.askList("shadowRoots", "", in.Limit, fields{"maxText": in.MaxText}, asIs)
	})

func (q *request) askAbout(name string, p place, arguments any) (fields, error) {
	target, err := p.target()
	if err != nil {
		return nil, err
	}
	return q.ask(name, target, arguments)
}

const elementReply = "an element: selector, root, chain, tag, id, className, attrs, text, rect, viewport, style, visible, elementFromCenter"

var _ = define(route{Endpoint: "POST /element/inspect", Reach: frames, Example: `{"selector":"my-app >>> button"}`, Summary: "Describe an element.", Reply: elementReply},
	func(q *request, in place) (fields, error) { return q.askAbout("element", in, none{}) })

type point struct {
	X float64 `json:"x" arg:"x,required"`
	Y float64 `json:"y" arg:"y,required"`
}

var _ = define(route{Endpoint: "POST /element/from-point", Reach: frames, Example: `{"x":200,"y":120}`, Summary: "Describe the innermost element at a point.", Reply: "an element"},
	func(q *request, in point) (fields, error) { return q.ask("element", page.At(in.X, in.Y), none{}) })

var _ = define(route{Endpoint: "POST /element/highlight", Reach: frames, Example: `{"selector":"#save"}`, Summary: "Draw a box around an element for a while.", Reply: "ok, rect"},
	func(q *request, in struct {
		place
		Duration    int     `arg:"duration" default:"2500" range:"0 3600000"`
		Color       string  `arg:"color" default:"#ff3b30"`
		BorderWidth float64 `arg:"borderWidth" default:"3" range:"0 1000"`
		Fill        string  `arg:"fill" doc:"a colour"`
	},
	) (fields, error) {
		return q.askAbout("highlight", in.place, fields{"duration": in.Duration, "color": in.Color, "borderWidth": in.BorderWidth, "fill": in.Fill})
	})
