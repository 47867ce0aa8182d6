package op

import (
	"context"
	"fmt"
	"strings"

	"tabmux/internal/fault"
	"tabmux/internal/guard"
	"tabmux/internal/hub"
	"tabmux/internal/page"
)

func (c *Call) navigate(ctx context.Context, tab *hub.Tab, where string) (Result, error) {
	if err := c.Session.Admit(where); err != nil {
		return Result{}, err
	}
	err := tab.Navigate(ctx, where)
	return Result{acted: err == nil}, err
}

var _ = define(Op{
	Name: "browser_navigate", Command: "open", Positional: "url", Example: "example.com",
	Summary: "Open an address in the current tab and read it.",
}, func(c *Call, in struct {
	URL     string `arg:"url" doc:"or back, forward, reload"`
	Back    bool   `arg:"back,unlisted"`
	Forward bool   `arg:"forward,unlisted"`
	Reload  bool   `arg:"reload,unlisted"`
},
) (step, error) {
	moves := map[string]bool{"back": in.Back, "forward": in.Forward, "reload": in.Reload}
	var wheres []string
	for move, asked := range moves {
		if asked {
			wheres = append(wheres, move)
		}
	}
	if word := strings.ToLower(strings.TrimSpace(in.URL)); word != "" {
		if _, isMove := moves[word]; !isMove {
			var err error
			if word, err = guard.Address(in.URL); err != nil {
				return nil, err
			}
		}
		wheres = append(wheres, word)
	}
	if len(wheres) != 1 {
		return nil, fault.New(fault.BadRequest, "browser_navigate needs one url: an address, back, forward or reload")
	}
	return c.onTab(page.Target{}, func(ctx context.Context, tab *hub.Tab) (Result, error) { return c.navigate(ctx, tab, wheres[0]) }), nil
})

var _ = define(Op{
	Name: "browser_tabs", Command: "tabs", Positional: "action tab", Example: "select t2",
	Summary: "Manage your tabs. lock confines you to one.",
}, func(c *Call, in struct {
	Action string `arg:"action" enum:"list new select close lock unlock"`
	Tab    string `arg:"tab" doc:"e.g. t2"`
	URL    string `arg:"url"`
},
) (step, error) {
	if in.Action == "new" && in.URL == "" {
		in.URL, in.Tab = in.Tab, "" // as in `tabmux tabs new example.com`
	}
	address := guard.Blank
	switch {
	case in.URL != "" && in.Action != "new":
		return nil, fault.New(fault.BadRequest, `url goes with action "new"; browser_navigate opens one in the current tab`)
	case in.Action == "select" && in.Tab == "":
		return nil, fault.New(fault.BadRequest, `action "select" needs tab, such as t2`)
	case in.URL != "":
		var err error
		if address, err = guard.Address(in.URL); err != nil {
			return nil, err
		}
	}
	s := c.Session
	return func(ctx context.Context) (result Result, err error) {
		var tab *hub.Tab
		switch in.Action {
		case "new":
			if tab, err = s.NewTab(ctx, c.Caller.Chrome); err != nil || address == guard.Blank {
				return Result{acted: err == nil}, err
			}
			return c.navigate(ctx, tab, address)
		case "select":
			if tab, err = s.Select(in.Tab); err != nil {
				return result, err
			}
			tab.Forget()
			return Result{Did: "selected " + tab.ID, acted: true}, nil
		case "close":
			var closed bool
			if tab, closed, err = s.CloseTab(ctx, in.Tab); closed {
				result.Did = "closed " + tab.ID
			}
		case "lock":
			if _, err = s.Select(in.Tab); err == nil {
				s.Lock(true)
			}
		case "unlock":
			s.Lock(false)
		}
		if err == nil {
			result.Tabs = s.Tabs(ctx)
		}
		return result, err
	}, nil
})

var _ = define(Op{
	Name: "browser_close", Command: "close",
	Summary: "Close your tabs. Logins are kept.",
}, func(c *Call, _ struct{}) (step, error) {
	return func(ctx context.Context) (Result, error) {
		n, err := c.Session.Close(ctx)
		if n == 1 {
			return Result{Did: "closed 1 tab"}, err
		}
		return Result{Did: fmt.Sprintf("closed %d tabs", n)}, err
	}, nil
})
