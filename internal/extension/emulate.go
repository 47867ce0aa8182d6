package extension

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/chromedp/cdproto/target"
	"github.com/go-json-experiment/json/jsontext"

	"tabmux/internal/cdp"
)

// Call is the relay's own command, for Chrome's extension API and the functions in files/tabs.js. Only the
// connection's own session has it.
const Call = "Tabmux.call"

// CallParams are its parameters. The id of Target's tab goes before Args. It answers {value}.
type CallParams struct {
	API    string    `json:"api"`
	Target target.ID `json:"target,omitempty"`
	Args   []any     `json:"args"`
}

// emulated are the commands that chrome.debugger refuses, or that the relay has to keep track of. They need Relay.mu.
var emulated map[string]func(*Relay, *command)

func init() {
	acknowledge := func(r *Relay, c *command) { r.answer(c, nil, nil) }
	emulated = map[string]func(*Relay, *command){
		Call:                           with(callAPI),
		"Browser.getVersion":           getVersion,
		"Browser.getWindowForTarget":   onTab(getWindowForTarget),
		"Browser.getWindowBounds":      with(getWindowBounds),
		"Browser.setDownloadBehavior":  acknowledge, // the person's setting stands, and the hub finds the files
		"Browser.cancelDownload":       with(cancelDownload),
		"Storage.getCookies":           getCookies,
		"Storage.setCookies":           with(setCookies),
		"Target.attachToBrowserTarget": attachToBrowser,
		"Target.attachToTarget":        onTab(attachToTarget),
		"Target.detachFromTarget":      with(detachFromTarget),
		"Target.setAutoAttach":         with(setAutoAttach),
		"Target.setDiscoverTargets":    with(setDiscoverTargets),
		"Target.getTargets":            with(getTargets),
		"Target.getTargetInfo":         with(getTargetInfo),
		"Target.createTarget":          with(createTarget),
		"Target.closeTarget": onTab(func(r *Relay, c *command, t *tab, _ string) {
			r.call("tabs.remove", func(_ jsontext.Value, err error) { r.answer(c, map[string]bool{"success": true}, err) }, t.ID)
		}),
		"Target.activateTarget": onTab(func(r *Relay, c *command, t *tab, _ string) { r.call("raise", r.answering(c), t.ID) }),
		"Target.getBrowserContexts": func(r *Relay, c *command) {
			r.answer(c, map[string]any{"browserContextIds": []string{}, "defaultBrowserContextId": contextID}, nil)
		},
		"Target.createBrowserContext": func(r *Relay, c *command) {
			r.answer(c, nil, errors.New("tabmux: an everyday Chrome has only its profile's context; use that one, as browser.contexts()[0]"))
		},
	}
}

func with[Params any](handle func(*Relay, *command, Params)) func(*Relay, *command) {
	return func(r *Relay, c *command) {
		var params Params
		if err := cdp.Decode(payload(c.Params), &params); err != nil {
			r.answer(c, nil, &cdp.Error{Code: -32602, Message: "Invalid parameters"})
			return
		}
		handle(r, c, params)
	}
}

var errNoTarget = &cdp.Error{Code: -32602, Message: "No target with given id found"}

type named struct {
	Target target.ID `json:"targetId"`
}

// lookUp finds the target that a command names, or else that of its session.
func (r *Relay) lookUp(c *command, id target.ID) (t *tab, kind string) {
	if id == "" {
		return c.to.tab, c.to.kind
	}
	page, outer := strings.CutPrefix(string(id), "TAB")
	return r.byTarget[target.ID(page)], map[bool]string{true: "tab", false: "page"}[outer]
}

func onTab(handle func(r *Relay, c *command, t *tab, kind string)) func(*Relay, *command) {
	return with(func(r *Relay, c *command, p named) {
		if t, kind := r.lookUp(c, p.Target); t != nil {
			handle(r, c, t, kind)
		} else {
			r.answer(c, nil, errNoTarget)
		}
	})
}

func callAPI(r *Relay, c *command, p CallParams) {
	t := r.byTarget[p.Target]
	if c.to.id != "" || t == nil && p.Target != "" {
		r.answer(c, nil, errNoTarget)
		return
	}
	if t != nil {
		p.Args = slices.Insert(p.Args, 0, any(t.ID))
	}
	r.call(p.API, func(result jsontext.Value, err error) { r.answer(c, map[string]jsontext.Value{"value": result}, err) }, p.Args...)
}

// Product is the browser's name and version, as Browser.getVersion has them.
func (h Hello) Product() string { return regexp.MustCompile(`Chrome/[\d.]+`).FindString(h.UserAgent) }

func getVersion(r *Relay, c *command) {
	if r.version == nil {
		r.version = payload(map[string]string{"protocolVersion": "1.3", "product": r.Product(), "revision": "", "userAgent": r.UserAgent, "jsVersion": ""})
	}
	r.answer(c, r.version, nil)
}

type window struct {
	ID     int    `json:"id,omitzero"`
	Left   int    `json:"left"`
	Top    int    `json:"top"`
	Width  int    `json:"width"`
	Height int    `json:"height"`
	State  string `json:"state,omitempty"`
	Shown  string `json:"windowState"`
}

func getWindowBounds(r *Relay, c *command, p struct {
	Window int `json:"windowId"`
},
) {
	r.call("windows.get", func(result jsontext.Value, err error) {
		var w window
		_ = cdp.Decode(result, &w)
		w.ID, w.State, w.Shown = 0, "", w.State
		r.answer(c, map[string]any{"windowId": p.Window, "bounds": w}, err)
	}, p.Window)
}

func getWindowForTarget(r *Relay, c *command, t *tab, _ string) {
	if c.to.id == "" {
		r.answer(c, map[string]int{"windowId": t.Window}, nil) // the hub asks this of every tab, just after the list
		return
	}
	c.Params = payload(map[string]int{"windowId": t.Window})
	with(getWindowBounds)(r, c)
}

var browserInfo = &target.Info{TargetID: "BROWSER", Type: "browser", Attached: true}

func attachToBrowser(r *Relay, c *command) {
	r.answer(c, map[string]string{"sessionId": r.open(c.to, &session{kind: "browser"}, browserInfo, false).id}, nil)
}

// attachToTarget attaches at once, so that its caller learns why a page cannot be had.
func attachToTarget(r *Relay, c *command, t *tab, kind string) {
	if kind == "tab" {
		r.answer(c, map[string]string{"sessionId": r.openOn(c.to, t, kind).id}, nil)
		return
	}
	r.attach(t.page, func(err error) {
		if err != nil || r.sessions[c.to.id] != c.to {
			r.answer(c, nil, err)
			return
		}
		s := r.openOn(c.to, t, kind)
		s.enabled = map[string]bool{}
		r.answer(c, map[string]string{"sessionId": s.id, "frameId": t.page.frame}, nil)
	})
}

func detachFromTarget(r *Relay, c *command, p struct {
	Session string `json:"sessionId"`
},
) {
	if s := r.sessions[p.Session]; s != nil && s.parent == c.to {
		r.end(s, "")
		r.answer(c, nil, nil)
	} else {
		r.answer(c, nil, &cdp.Error{Code: -32602, Message: "No session with given id"})
	}
}

type filtered struct {
	Attach   bool          `json:"autoAttach"`
	Discover bool          `json:"discover"`
	Filter   target.Filter `json:"filter"`
}

func setAutoAttach(r *Relay, c *command, p filtered) {
	s := c.to
	first := s.attaches == nil
	if s.attaches = &p.Filter; !p.Attach {
		s.attaches = nil
	}
	switch {
	case !p.Attach:
	case s.kind == "page":
		for _, child := range s.link.children {
			r.offer(s, child, false)
		}
		r.forward(c)
		return
	case s.kind == "tab" && first:
		r.openOn(s, s.tab, "page")
	case first:
		for _, t := range r.sortedTabs() {
			r.autoAttach(s, t)
		}
	}
	r.answer(c, nil, nil)
}

func setDiscoverTargets(r *Relay, c *command, p filtered) {
	s := c.to
	first := s.discover == nil
	if s.discover = &p.Filter; !p.Discover || s.kind != "browser" {
		s.discover = nil
	}
	if first && matches(s.discover, "browser") {
		r.emit(s, target.TargetCreated.Method, map[string]any{"targetInfo": browserInfo})
	}
	for _, t := range r.sortedTabs() {
		if first {
			r.announce(s, t, target.TargetCreated.Method)
		}
	}
	r.answer(c, nil, nil)
}

func getTargets(r *Relay, c *command, p filtered) {
	r.call("list", func(_ jsontext.Value, err error) {
		var infos []*target.Info
		for _, t := range r.sortedTabs() {
			for _, kind := range kinds {
				if matches(&p.Filter, kind) {
					infos = append(infos, r.info(t, kind))
				}
			}
		}
		r.answer(c, map[string]any{"targetInfos": infos}, err)
	})
}

func getTargetInfo(r *Relay, c *command, p named) {
	give := func(info *target.Info, err error) { r.answer(c, map[string]any{"targetInfo": info}, err) }
	switch t, kind := r.lookUp(c, p.Target); {
	case kind == "browser" || p.Target == browserInfo.TargetID:
		give(browserInfo, nil)
	case p.Target == "" && kind == "page" && c.to.link.info != nil:
		give(c.to.link.info, nil)
	case t == nil:
		give(nil, errNoTarget)
	default:
		r.call("tabs.get", func(result jsontext.Value, err error) {
			if news := (chromeTab{}); err == nil && cdp.Decode(result, &news) == nil {
				r.changed(news)
			}
			give(r.info(t, kind), nil)
		}, t.ID)
	}
}

func createTarget(r *Relay, c *command, p struct {
	URL string `json:"url"`
},
) {
	r.call("create", func(result jsontext.Value, err error) {
		var made chromeTab
		if _ = cdp.Decode(result, &made); err == nil && r.tabs[made.ID] != nil {
			r.answer(c, named{r.tabs[made.ID].Target}, nil)
		} else {
			r.answer(c, nil, cmp.Or[error](err, errNoTarget))
		}
	}, cmp.Or(p.URL, "about:blank"))
}
