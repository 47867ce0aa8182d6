package op

import (
	"context"
	"fmt"
	"strings"

	"tabmux/internal/fault"
	"tabmux/internal/guard"
	"tabmux/internal/hub"
)

// address checks one that the caller has typed.
func (c *Call) address(typed string) (string, error) {
	if c.opensFiles() {
		return guard.AddressOrFile(typed)
	}
	if _, file := guard.FilePath(strings.TrimSpace(typed)); file && c.Sent != nil {
		return "", errFarFile
	}
	return guard.Address(typed)
}

// navigate goes somewhere in the current tab, or in a new one. Opening and reloading count for the rate control.
func (c *Call) navigate(ctx context.Context, where string, inNew bool) (result Result, err error) {
	s := c.Session
	if err := s.Admit(where); err != nil {
		return result, err
	}
	var tab *hub.Tab
	if !inNew {
		if tab, err = s.Existing(ctx); strings.Contains(where, ":") && tab.Escape(ctx, err) {
			tab, err = s.Existing(ctx)
		}
	}
	switch {
	case err != nil:
	case tab == nil:
		var browser *hub.Instance
		if browser, err = s.Browser(ctx); err == nil {
			result.Warning, err = browser.Count(hub.NewTab, where)
		}
		if err == nil {
			tab, err = s.NewTab(ctx)
		}
	case where == "reload":
		result.Warning, err = tab.CountReload(ctx)
	}
	if err == nil && (!inNew || where != guard.Blank) {
		err = tab.Navigate(ctx, where)
	}
	result.acted = err == nil
	return result, err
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
) (Step, error) {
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
			if word, err = c.address(in.URL); err != nil {
				return nil, err
			}
		}
		wheres = append(wheres, word)
	}
	if len(wheres) != 1 {
		return nil, fault.New(fault.BadRequest, "browser_navigate needs one url: an address, back, forward or reload")
	}
	return func(ctx context.Context) (Result, error) { return c.navigate(ctx, wheres[0], false) }, nil
})

var _ = define(Op{
	Name: "browser_tabs", Command: "tabs", Positional: "action tab", Example: "select t2",
	Summary: "Manage your tabs. lock confines you to one.",
}, func(c *Call, in struct {
	Action string `arg:"action" enum:"list new select close lock unlock"`
	Tab    string `arg:"tab" doc:"e.g. t2"`
	URL    string `arg:"url"`
},
) (Step, error) {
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
		if address, err = c.address(in.URL); err != nil {
			return nil, err
		}
	}
	s := c.Session
	return func(ctx context.Context) (result Result, err error) {
		var tab *hub.Tab
		switch in.Action {
		case "new":
			return c.navigate(ctx, address, true)
		case "select":
			if tab, err = s.Select(ctx, in.Tab); err != nil {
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
			if _, err = s.Select(ctx, in.Tab); err == nil {
				err = s.Lock(true)
			}
		case "unlock":
			err = s.Lock(false)
		}
		if err == nil {
			result.Tabs, err = s.Reachable(ctx)
		}
		return result, err
	}, nil
})

var _ = define(Op{
	Name: "browser_close", Command: "close",
	Summary: "Close your tabs. Logins are kept.",
}, func(c *Call, _ struct{}) (Step, error) {
	return func(ctx context.Context) (Result, error) {
		n, err := c.Session.Close(ctx)
		if n == 1 {
			return Result{Did: "closed 1 tab"}, err
		}
		return Result{Did: fmt.Sprintf("closed %d tabs", n)}, err
	}, nil
})
