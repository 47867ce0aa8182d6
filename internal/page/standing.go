package page

import (
	"context"

	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"

	"tabmux/internal/cdp"
)

// standing is a call to the page script that every new document gets too, whoever has the tab's turn.
type standing struct {
	part, call string
	arguments  args
	lasts      bool // otherwise it undoes the one before it
	inFrames   bool

	installed map[*cdp.Session]cdppage.ScriptIdentifier
}

// stand replaces the standing call of that name.
func (t *Tab) stand(name string, call standing) {
	t.mu.Lock()
	defer t.mu.Unlock()
	old := t.standing[name]
	if old == nil && !call.lasts {
		return
	}
	if delete(t.standing, name); old != nil {
		old.lasts = false
		old.uninstall()
	}
	if call.installed = map[*cdp.Session]cdppage.ScriptIdentifier{}; call.lasts {
		t.standing[name] = &call
	}
	if t.awake {
		for _, s := range t.sessions() {
			t.install(&call, s)
		}
	}
}

// install needs t.mu.
func (t *Tab) install(call *standing, s *cdp.Session) {
	if !call.inFrames && s != t.session() {
		return
	}
	arguments, _ := cdp.Encode(call.arguments)
	added := cdp.Start(s, cdppage.AddScriptToEvaluateOnNewDocument, cdppage.AddScriptToEvaluateOnNewDocumentParams{
		Source:    script() + ";" + scripts()[call.part] + `;tabmux.call("` + call.call + `",` + string(arguments) + ")",
		WorldName: world, RunImmediately: new(true),
	})
	bind(s)
	go func() {
		if r, err := added.Wait(context.Background()); err == nil {
			t.update(func() {
				if call.installed[s] = r.Identifier; !call.lasts {
					call.uninstall()
				}
			})
		}
	}()
}

func (call *standing) uninstall() {
	for s, id := range call.installed {
		cdp.Start(s, cdppage.RemoveScriptToEvaluateOnNewDocument, cdppage.RemoveScriptToEvaluateOnNewDocumentParams{Identifier: id})
	}
	clear(call.installed)
}

// bind lets the page script reach the daemon. Without Runtime.enable, which pages pay for, a binding reaches only
// the worlds that exist.
func bind(s *cdp.Session) {
	cdp.Start(s, runtime.AddBinding, runtime.AddBindingParams{Name: binding, ExecutionContextName: world})
}

// Standing reports whether the tab shows or observes something that needs it attached. Any goroutine may call it.
func (t *Tab) Standing() bool { return locked(t, func() bool { return len(t.standing) > 0 }) }

// ShowQuestion shows an agent's question with Done and Decline, or for "" takes it away. Any goroutine may call it.
func (t *Tab) ShowQuestion(text, color string) {
	t.stand("ask", standing{part: company, call: "notice", arguments: args{"id": "ask", "text": text, "color": color}, lasts: text != ""})
}

// Together observes what the person does, under a sign that says so. "" ends both. Any goroutine may call it.
func (t *Tab) Together(sign, color string) {
	t.stand("sign", standing{part: company, call: "notice", arguments: args{"id": "sign", "text": sign, "color": color}, lasts: sign != ""})
	t.stand("together", standing{part: company, call: "together", arguments: args{"on": sign != ""}, lasts: sign != ""})
}
