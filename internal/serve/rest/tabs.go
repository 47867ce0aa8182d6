package rest

import (
	"cmp"
	"strings"

	cdpbrowser "github.com/chromedp/cdproto/browser"

	"tabmux/internal/guard"
	"tabmux/internal/hub"
)

type none struct{}

var _ = define(route{Endpoint: "GET /tabs", Reach: browser, Summary: "List every tab: yours, the agents' and the CDP clients'.", Reply: "tabs"},
	func(q *request, _ none) (fields, error) {
		b, err := q.browser()
		if err != nil {
			return nil, err
		}
		tabs, err := b.Tabs(q.ctx)
		return fields{"tabs": tabs}, err
	})

func (q *request) described(t *hub.Tab, failure string) (fields, error) {
	d, err := t.Describe(q.ctx)
	if d.Error = cmp.Or(failure, d.Error); err != nil {
		return nil, err
	}
	return fields{"tabId": t.Number, "tab": d}, nil
}

var _ = define(route{Endpoint: "GET /tab", Reach: tab, Summary: "Describe the selected tab.", Reply: "tabId, tab"},
	func(q *request, _ none) (fields, error) {
		t, err := q.tab(true)
		if err != nil {
			return nil, err
		}
		return q.described(t, "")
	})

var _ = define(route{Endpoint: "GET /windows", Reach: browser, Summary: "List the windows.", Example: "populate=true", Reply: "windows"},
	func(q *request, in struct {
		Populate bool `arg:"populate" doc:"with their tabs"`
	},
	) (fields, error) {
		b, err := q.browser()
		if err != nil {
			return nil, err
		}
		windows, err := b.Windows(q.ctx)
		for i := range windows {
			if !in.Populate {
				windows[i].Tabs = nil
			}
		}
		return fields{"windows": windows}, err
	})

func address(typed string) (string, error) {
	return guard.AddressOrFile(cmp.Or(strings.TrimSpace(typed), guard.Blank))
}

func (q *request) goTo(t *hub.Tab, where string) (fields, error) {
	run := func(t *hub.Tab) (fields, error) {
		failure, err := t.Go(q.ctx, where)
		if err != nil {
			return nil, err
		}
		return q.described(t, failure)
	}
	if t.Revive(q.ctx) && strings.HasPrefix(where, "reload") {
		return q.visitTab(t, func(t *hub.Tab) (fields, error) { return q.described(t, "") })
	}
	out, err := q.visitTab(t, run)
	if strings.Contains(where, ":") && t.Escape(q.ctx, err) {
		return q.visitTab(t, run)
	}
	return out, err
}

func warned(out fields, warning *hub.RateWarning) fields {
	if out != nil && warning != nil {
		out["warning"] = warning
	}
	return out
}

var _ = define(route{
	Endpoint: "POST /open", Aliases: []string{"POST /tabs/open", "GET /tabs/open"}, Reach: browser, Example: `{"url":"example.com"}`,
	Summary: "Open a tab and select it, without raising it. It does not wait for the page.", Reply: "tabId, tab (with error, if the address failed at once), warning",
}, func(q *request, in struct {
	URL      string `arg:"url" doc:"http, https, file or about:blank"`
	Active   bool   `arg:"active" default:"true" doc:"select it"`
	WindowID int    `arg:"windowId"`
},
) (fields, error) {
	where, err := address(in.URL)
	if err != nil {
		return nil, err
	}
	b, err := q.browser()
	if err != nil {
		return nil, err
	}
	warning, err := b.Count(hub.NewTab, where)
	if err != nil {
		return nil, err
	}
	t, err := b.Open(q.ctx, in.Active, cdpbrowser.WindowID(in.WindowID))
	if err != nil {
		return nil, err
	}
	var out fields
	if where == guard.Blank {
		out, err = q.described(t, "")
	} else {
		out, err = q.goTo(t, where)
	}
	return warned(out, warning), err
})

var _ = define(route{
	Endpoint: "POST /goto", Aliases: []string{"POST /tabs/{id}/navigate"}, Reach: tab, Example: `{"url":"example.com"}`,
	Summary: "Go to an address. It does not wait for the page.", Reply: "tabId, tab (with error, if the address failed at once)",
}, func(q *request, in struct {
	URL string `arg:"url" doc:"http, https, file or about:blank"`
},
) (fields, error) {
	where, err := address(in.URL)
	if err != nil {
		return nil, err
	}
	t, err := q.tab(true)
	if err != nil {
		return nil, err
	}
	return q.goTo(t, where)
})

var _ = define(route{
	Endpoint: "POST /activate", Aliases: []string{"POST /tabs/{id}/activate"}, Reach: tab, Example: `{"tabId":2}`,
	Summary: "Select a tab, and raise it with its window.", Reply: "tabId, tab",
}, func(q *request, _ none) (fields, error) {
	t, err := q.tab(false)
	if err == nil {
		err = t.Activate(q.ctx)
	}
	if err != nil {
		return nil, err
	}
	return q.described(t, "")
})

var _ = define(route{
	Endpoint: "POST /reload", Aliases: []string{"POST /tabs/{id}/reload"}, Reach: tab, Summary: "Reload a tab.", Reply: "tabId, tab, warning",
}, func(q *request, in struct {
	BypassCache bool `arg:"bypassCache"`
},
) (fields, error) {
	t, err := q.tab(false)
	if err != nil {
		return nil, err
	}
	warning, err := t.CountReload(q.ctx)
	if err != nil {
		return nil, err
	}
	out, err := q.goTo(t, map[bool]string{false: "reload", true: "reload!"}[in.BypassCache])
	return warned(out, warning), err
})

func move(where string) func(*request, none) (fields, error) {
	return func(q *request, _ none) (fields, error) {
		t, err := q.tab(false)
		if err != nil {
			return nil, err
		}
		return q.goTo(t, where)
	}
}

var (
	_ = define(route{Endpoint: "POST /back", Reach: tab, Summary: "Go back in a tab's history.", Reply: "tabId, tab"}, move("back"))
	_ = define(route{Endpoint: "POST /forward", Reach: tab, Summary: "Go forward in a tab's history.", Reply: "tabId, tab"}, move("forward"))
)

var _ = define(route{Endpoint: "POST /close", Aliases: []string{"POST /tabs/{id}/close"}, Reach: tab, Summary: "Close a tab.", Reply: "tabId"},
	func(q *request, _ none) (fields, error) {
		t, err := q.tab(false)
		if err != nil {
			return nil, err
		}
		return fields{"tabId": t.Number}, t.Close(q.ctx)
	})

var _ = define(route{Endpoint: "GET /frames", Reach: tab, Summary: "List a tab's frames. The page itself is 0.", Reply: "tabId, frames[frameId, parentFrameId, url]"},
	func(q *request, _ none) (fields, error) {
		return q.onPage(func(t *hub.Tab) (fields, error) {
			frames, err := t.Frames(q.ctx)
			return fields{"frames": frames}, err
		})
	})

var _ = define(route{
	Endpoint: "POST /dialog", Reach: tab, Example: `{"accept":true}`, Summary: "Answer an alert, confirm or prompt. Page routes fail with dialog_open until then.", Reply: "tabId",
}, func(q *request, in struct {
	Accept     bool    `arg:"accept,required"`
	PromptText *string `arg:"promptText"`
},
) (fields, error) {
	return q.visit(func(t *hub.Tab) (fields, error) {
		_, err := t.Answer(q.ctx, in.Accept, in.PromptText)
		return nil, err
	})
})
