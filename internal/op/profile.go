package op

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"tabmux/internal/cdp"
	"tabmux/internal/fault"
	"tabmux/internal/guard"
	"tabmux/internal/hub"
	"tabmux/internal/observe"
	"tabmux/internal/page"
)

// The tools that come with a capability, and reach past the page into the profile.

func (c *Call) onBrowser(run func(context.Context, *hub.Instance) (Result, error)) Step {
	return func(ctx context.Context) (Result, error) {
		browser, err := c.Session.Browser(ctx)
		if err == nil {
			err = browser.Await(ctx, c.Session)
		}
		if err != nil {
			return Result{}, err
		}
		return run(ctx, browser)
	}
}

func cookieLine(k hub.Cookie) string {
	line := fmt.Sprintf("%s=%s; domain=%s; path=%s", k.Name, k.Value, k.Domain, k.Path)
	if !k.Session {
		line += "; expires=" + time.Unix(int64(k.Expires), 0).UTC().Format(time.RFC3339)
	}
	line += map[bool]string{true: "; secure"}[k.Secure] + map[bool]string{true: "; httpOnly"}[k.HTTPOnly]
	return page.Plain(line, 5000)
}

var _ = define(Op{
	Name: "browser_cookies", Command: "cookies", Positional: "action name value", Example: "--allow cookies set theme dark", Needs: guard.Cookies,
	Summary: "List, set or remove the cookies of url, or of the current page.",
}, func(c *Call, in struct {
	Action   string   `arg:"action" enum:"list set remove" default:"list"`
	Name     string   `arg:"name"`
	Value    string   `arg:"value"`
	URL      string   `arg:"url"`
	Domain   string   `arg:"domain" doc:"with its subdomains"`
	Path     string   `arg:"path,unlisted"`
	Expires  *float64 `arg:"expirationDate" doc:"seconds since 1970"`
	Secure   bool     `arg:"secure,unlisted"`
	HTTPOnly bool     `arg:"httpOnly,unlisted"`
	SameSite string   `arg:"sameSite,unlisted" enum:"unspecified no_restriction lax strict"`
},
) (Step, error) {
	if in.Action != "list" && in.Name == "" {
		return nil, fault.New(fault.BadRequest, "action %q needs name", in.Action)
	}
	return c.onBrowser(func(ctx context.Context, browser *hub.Instance) (result Result, err error) {
		address := in.URL
		if tab := c.Session.Current(); address == "" && tab != nil && (in.Domain == "" || in.Action != "list") {
			address, _ = tab.Address(ctx) // without it, one must be given
		}
		if address = strings.TrimPrefix(address, guard.Blank); address == "" && (in.Domain == "" || in.Action != "list") {
			return result, fault.New(fault.BadRequest, "no page is open, so give url")
		}
		switch in.Action {
		case "remove":
			return Result{Did: "removed the cookie"}, browser.RemoveCookie(ctx, address, in.Name)
		case "set":
			k, err := browser.SetCookie(ctx, hub.NewCookie{
				URL: address, Name: in.Name, Value: in.Value, Domain: in.Domain, Path: cmp.Or(in.Path, "/"), Expires: in.Expires,
				Secure: in.Secure, HTTPOnly: in.HTTPOnly, SameSite: in.SameSite,
			})
			if k == nil {
				return Result{Did: "that date has passed, so there is no such cookie now"}, err
			}
			return Result{Did: "set " + cookieLine(*k)}, nil
		}
		all, err := browser.Cookies(ctx, hub.CookieFilter{URL: address, Domain: in.Domain, Name: in.Name})
		var lines []string
		for _, k := range all {
			lines = append(lines, cookieLine(k))
		}
		return Result{Output: cmp.Or(strings.Join(lines, "\n"), "no cookies")}, err
	}), nil
})

var _ = define(Op{
	Name: "browser_storage", Command: "storage", Positional: "action key value", Example: "--allow storage get theme", Needs: guard.Storage,
	Summary: "Read or change the page's localStorage or sessionStorage.",
}, func(c *Call, in struct {
	Action string  `arg:"action" enum:"get set remove clear" default:"get"`
	Key    string  `arg:"key"`
	Value  *string `arg:"value"`
	Area   string  `arg:"area" enum:"local session" default:"local"`
},
) (Step, error) {
	arguments := map[string]any{"area": in.Area + "Storage", "key": in.Key, "clear": in.Action == "clear"}
	switch {
	case in.Action == "set" && in.Key != "" && in.Value != nil:
		arguments["items"] = map[string]string{in.Key: *in.Value}
	case in.Action == "remove" && in.Key != "":
		arguments["remove"] = []string{in.Key}
	case in.Action == "set" || in.Action == "remove" || in.Action == "clear" && in.Key != "" || in.Value != nil:
		return nil, fault.New(fault.BadRequest, "set takes key and value, remove a key, and clear neither")
	}
	return c.onTab(page.Target{}, func(ctx context.Context, tab *hub.Tab) (Result, error) {
		var items map[string]any
		err := tab.AskOne(ctx, "storage", page.Scope{}, arguments, &items)
		if err == nil && in.Action == "remove" && items["removed"] == 0.0 {
			err = fault.New(fault.NotFound, "%sStorage has no such key; get lists those that it has", in.Area)
		}
		if err != nil || in.Action != "get" {
			return Result{Did: "changed " + in.Area + "Storage"}, err
		}
		limit := map[bool]int{true: 300, false: page.PageChars}[in.Key == ""]
		var lines []string
		for _, key := range slices.Sorted(maps.Keys(items)) {
			if value, ok := items[key].(string); ok {
				lines = append(lines, page.Quote(key, 300)+": "+page.Quote(value, limit))
			}
		}
		return Result{Output: listing(lines, 200, 0, "nothing is stored there")}, nil
	}), nil
})

// places renders history items or bookmarks.
func places(found jsontext.Value, err error) (Result, error) {
	var items []struct {
		Title string `json:"title"`
		URL   string `json:"url"`
	}
	if err == nil {
		err = cdp.Decode(found, &items)
	}
	var lines []string
	for _, item := range items {
		if end := strings.IndexAny(item.URL, "?#"); end >= 0 && guard.SensitiveAddress(item.URL) != "" {
			item.URL, item.Title = item.URL[:end], ""
		}
		if item.URL != "" {
			lines = append(lines, page.Plain(item.Title, 120)+" | "+page.Plain(item.URL, 300))
		}
	}
	return Result{Output: listing(lines, 200, 0, "nothing matches")}, err
}

var _ = define(Op{
	Name: "browser_history", Command: "history", Positional: "text", Example: "--allow history invoice", Needs: guard.History, ReadOnly: true,
	Summary: "Search the person's history, newest first, or their bookmarks.",
}, func(c *Call, in struct {
	Text      string `arg:"text"`
	Bookmarks bool   `arg:"bookmarks"`
	Limit     int    `arg:"limit" default:"30" range:"1 200"`
},
) (Step, error) {
	return c.onBrowser(func(ctx context.Context, browser *hub.Instance) (Result, error) {
		if in.Bookmarks {
			return places(browser.Bookmarks(ctx, in.Text, false))
		}
		return places(browser.History(ctx, hub.HistoryQuery{Text: in.Text, MaxResults: in.Limit}))
	}), nil
})

var _ = define(Op{
	Name: "browser_download", Command: "download", Positional: "url filename", Example: "--allow files example.com/report.pdf", Needs: guard.AnyFile,
	Summary: "Save an address among your downloads, with the browser's logins.",
}, func(c *Call, in struct {
	URL      string `arg:"url,required"`
	Filename string `arg:"filename"`
},
) (Step, error) {
	return func(ctx context.Context) (Result, error) {
		if allowed, err := c.Session.Allowed(); guard.SensitiveAddress(in.URL) != "" && !allowed(in.URL) {
			return Result{}, cmp.Or(err, guard.Closed("that address", in.URL, guard.Sensitivity(in.URL, "")))
		}
		return Result{}, c.Session.Save(ctx, hub.Save{URL: in.URL, Filename: in.Filename})
	}, nil
})

var _ = define(Op{
	Name: "browser_cdp", Command: "cdp", Positional: "method params", Example: `--allow cdp Emulation.setCPUThrottlingRate '{"rate":4}'`, Needs: guard.CDP,
	Summary: "Send a Chrome DevTools Protocol command to the current tab.",
}, func(c *Call, in struct {
	Method string         `arg:"method,required"`
	Params jsontext.Value `arg:"params"`
},
) (Step, error) {
	in.Method = strings.TrimSpace(in.Method)
	if in.Params == nil {
		in.Params = jsontext.Value("{}")
	}
	var named struct {
		URL   string   `json:"url"`
		Files []string `json:"files"`
		Data  struct {
			Files []string `json:"files"`
		} `json:"data"`
	}
	_ = cdp.Decode(in.Params, &named) // other commands have other fields of these names
	if guard.BrowserWide(in.Method) || slices.Contains([]string{"Page.setDownloadBehavior", "Network.clearBrowserCookies", "Tracing.start"}, in.Method) {
		return nil, fault.New(fault.Forbidden, "%s reaches beyond this session's tab; send a command for the page", page.Plain(in.Method, 100))
	}
	if in.Method == "Page.close" || in.Method == "Page.crash" {
		return nil, fault.New(fault.Forbidden, "%s could lose what the person has in the tab; use browser_close", in.Method)
	}
	for _, path := range append(named.Files, named.Data.Files...) {
		if c.Sent != nil {
			return nil, errFarFile
		}
		if _, err := c.readable([]string{path}); err != nil || !filepath.IsAbs(path) {
			return nil, cmp.Or(err, fault.New(fault.BadRequest, "Chrome takes only absolute paths"))
		}
	}
	return c.onTab(page.Target{}, func(ctx context.Context, tab *hub.Tab) (Result, error) {
		err := tab.Admit(ctx)
		if named.URL != "" && (in.Method == "Page.navigate" || in.Method == "Network.loadNetworkResource") {
			_, refused := c.address(named.URL)
			err = cmp.Or(err, refused, c.Session.Admit(named.URL))
		}
		if err != nil {
			return Result{}, err
		}
		ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
		defer cancel()
		answer, note, err := tab.Send(ctx, in.Method, in.Params)
		if strings.HasPrefix(in.Method, "Input.") {
			tab.HandBack() // the page cannot tell it from the person's
		}
		text := string(tab.RedactJSON(answer))
		if len(text) > page.PageChars {
			text = fmt.Sprintf("%s\n(cut from %d bytes: ask for less)", observe.Clip(text, page.PageChars), len(text))
		}
		return Result{Did: note, Output: page.Block(text)}, err
	}), nil
})
