package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"tabmux/internal/chrome"
	"tabmux/internal/extension"
	"tabmux/internal/hub"
)

// everyday is a Chrome that the person has started, with none of tabmux's flags. The test acts as the person
// through its debugging port.
type everyday struct {
	*socket
	h     *home
	dir   string
	flags []string
	env   []string
	port  string
	cmd   *exec.Cmd
	popup string // a session on the popup's page, in a window of its own
}

func newEveryday(t *testing.T, h *home, env ...string) *everyday {
	t.Helper()
	e := &everyday{h: h, dir: check(os.MkdirTemp(scratch, "everyday")), env: env, flags: []string{"--no-first-run", "--remote-debugging-port=0", "--window-size=1280,860"}}
	if env == nil {
		e.flags = append(e.flags, "--headless", "--screen-info={1400x1000}")
	}
	if os.Geteuid() == 0 {
		e.flags = append(e.flags, "--no-sandbox")
	}
	write(t, filepath.Join(e.dir, "Default", "Preferences"), fmt.Sprintf(`{"download": {"default_directory": %q}}`, t.TempDir()))
	t.Cleanup(e.quit)
	return e
}

// withExtension sets the extension up in a new Chrome, which sessions then get by default.
func withExtension(t *testing.T, h *home, env ...string) *everyday {
	t.Helper()
	e := newEveryday(t, h, env...)
	var made struct{ ExtensionDir string }
	_ = json.Unmarshal([]byte(h.must(t, "setup", "extension", "--user-data-dir", e.dir, "--json")), &made)
	e.flags = append(e.flags, "--load-extension="+made.ExtensionDir)
	before := len(h.extensions(t))
	e.start(t)
	eventually(t, "the extension connects", func() bool { return len(h.extensions(t)) > before })
	h.must(t, "use", "chrome")
	return e
}

func (h *home) extensions(t *testing.T) []hub.BrowserStatus {
	return slices.DeleteFunc(h.status(t).Browsers, func(b hub.BrowserStatus) bool { return b.Kind != "extension" })
}

func (e *everyday) start(t *testing.T) {
	t.Helper()
	announced := filepath.Join(e.dir, "DevToolsActivePort")
	_ = os.Remove(announced)
	e.cmd = exec.Command(check(check(chrome.FromEnv()).Find()), append(e.flags, "--user-data-dir="+e.dir, "about:blank")...)
	e.cmd.Env = slices.Concat(os.Environ(), e.env, []string{"GORACE=atexit_sleep_ms=0 log_path=" + filepath.Join(scratch, "race")})
	if err := e.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	var parts []string
	eventually(t, "Chrome starts", func() bool {
		written, _ := os.ReadFile(announced)
		parts = strings.Fields(string(written))
		return len(parts) == 2
	})
	e.port, e.socket, e.popup = parts[0], dial(t, "ws://127.0.0.1:"+parts[0]+parts[1]), ""
}

func (e *everyday) quit() {
	if e.cmd != nil {
		_ = e.cmd.Process.Signal(os.Interrupt)
		_ = e.cmd.Wait()
		e.cmd = nil
	}
}

// chrome evaluates in the popup's page, which has the extension's API, and gives the value as text or JSON.
func (e *everyday) chrome(format string, args ...any) string {
	e.t.Helper()
	if e.popup == "" {
		id := e.do("", "Target.createTarget", "url", extension.Origin+"popup.html", "newWindow", true, "background", true)["targetId"]
		e.popup = e.do("", "Target.attachToTarget", "targetId", id, "flatten", true)["sessionId"].(string)
		eventually(e.t, "the popup loads", func() bool {
			return e.eval(e.popup, `!!document.querySelector("h1") && document.readyState == "complete"`) == true
		})
	}
	value := e.eval(e.popup, fmt.Sprintf(`(async () => { const value = await (`+format+`); return typeof value == "string" ? value : JSON.stringify(value) })()`, args...))
	text, _ := value.(string)
	return text
}

// browse has the person open a page in front, in their own window, and returns Chrome's id of the tab.
func (e *everyday) browse(url string) string {
	e.t.Helper()
	id := e.chrome(`chrome.tabs.query({}).then(([first]) => chrome.tabs.create({url: %q, windowId: first.windowId})).then(tab => tab.id)`, url)
	e.until("the page loads", `chrome.tabs.get(%s).then(tab => tab.status == "complete")`, id)
	return id
}

func (e *everyday) until(what, format string, args ...any) {
	e.t.Helper()
	eventually(e.t, what, func() bool { return e.chrome(format, args...) == "true" })
}

// press opens the popup over a tab, and presses the button with that text or label.
func (e *everyday) press(tab, label string) {
	e.t.Helper()
	e.chrome(`(globalThis.query ??= chrome.tabs.query, chrome.tabs.query = q => q.active ? chrome.tabs.get(%s).then(tab => [tab]) : query(q))`, tab)
	e.until("the popup offers "+label, `(async () => {
		const { show } = await import("./popup.js"); await show();
		const button = [...document.querySelectorAll("button")].find(b => b.checkVisibility() && (b.ariaLabel ?? b.textContent) == %q);
		button?.click(); return !!button })()`, label)
}

func (e *everyday) shows(text string) {
	e.t.Helper()
	e.until("the popup shows "+text, `document.body.innerText.includes(%q)`, text)
}

// tabAt is Chrome's id of the tab at an address.
func (e *everyday) tabAt(url string) string {
	return e.chrome(`chrome.tabs.query({}).then(all => all.find(tab => tab.url == %q)?.id)`, url)
}

func (e *everyday) inGroup(tab, title string) {
	e.t.Helper()
	e.until("the tab is in the group "+title, `chrome.tabs.get(%s).then(async tab => (tab.groupId < 0 ? "" : (await chrome.tabGroups.get(tab.groupId)).title) == %q)`, tab, title)
}

// driven reports whether the extension's debugger is on a tab, which brings up Chrome's bar.
func (e *everyday) driven(tab string) bool {
	return e.chrome(`chrome.debugger.getTargets().then(all => all.some(target => target.tabId == %s && target.attached))`, tab) == "true"
}
