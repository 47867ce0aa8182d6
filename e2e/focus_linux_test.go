package e2e

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// desktop is a virtual display with a window manager.
type desktop struct {
	t   *testing.T
	env string
}

func (d desktop) start(cmd *exec.Cmd) {
	cmd.Env = append(os.Environ(), d.env)
	if err := cmd.Start(); err != nil {
		d.t.Fatalf("%v; these tests need the packages xvfb, openbox, xdotool and x11-utils", err)
	}
	d.t.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		_ = cmd.Wait()
	})
}

func (d desktop) xdotool(args ...string) string {
	cmd := exec.Command("xdotool", args...)
	cmd.Env = append(os.Environ(), d.env)
	out, _ := cmd.Output()
	return strings.TrimSpace(string(out))
}

func newDesktop(t *testing.T) desktop {
	t.Helper()
	d := desktop{t, "DISPLAY="}
	server := exec.Command("Xvfb", "-displayfd", "1", "-noreset", "-screen", "0", "1400x900x24", "-nolisten", "tcp")
	out := check(server.StdoutPipe())
	d.start(server)
	d.env += ":" + strings.TrimSpace(check(bufio.NewReader(out).ReadString('\n')))
	// Openbox announces itself before it handles windows, and runs this once it does.
	ready := filepath.Join(t.TempDir(), "ready")
	d.start(exec.Command("openbox", "--startup", "touch "+ready))
	eventually(t, "the window manager starts", func() bool { _, err := os.Stat(ready); return err == nil })
	return d
}

func (d desktop) focusedWindow() string { return d.xdotool("getactivewindow", "getwindowname") }

func TestAnAgentTakesNoFocus(t *testing.T) {
	d := newDesktop(t)
	d.start(exec.Command("xev", "-name", "Editor"))
	eventually(t, "the person's window has the focus", func() bool {
		d.xdotool("search", "--name", "^Editor$", "windowmap", "windowactivate")
		return d.focusedWindow() == "Editor"
	})
	s := pages(t, `<input aria-label=Name><select aria-label=Pet><option>Cat</select><a href=/new?link target=_blank>Link</a>
		<button onclick="window.open('/new?script')">Script</button><button onclick="alert('Hi')">Alert</button><input type=file aria-label=File>
		<a href="data:,x" download=x.txt>Save</a><button onclick="window.focus(); report(document.hasFocus() + ' ' + document.visibilityState)">Focus</button>
		<form action=/new target=_blank><button name=form>Form</button></form><iframe id=f></iframe>
		<button onclick="Object.assign(document.createElement('a'), {href: '/new?detached', target: '_blank'}).click()">Detached</button>
		<a href=/new?named target=other>Named</a><form method=post action=/new?post target=_blank><button>Post</button></form>
		<button onclick="window.open('/popup', 'in', 'width=400,height=300')">Popup</button><p style="height:3000px">
		<script>$('f').src = other('/framed'); onmessage = e => report(e.data)</script>`,
		"/first", `<script>document.title = 'First'</script>First`, "/new", `<p>New`, "/framed", `<a href=/new?framed target=_blank>Framed</a>`, "/popup", `<script>opener.postMessage('from popup')</script>`)
	h := newHome(t, d.env, "TABMUX_HEADLESS=")
	a := h.agent(t)
	a.do("navigate", "url", s.URL+"/first")
	equal(t, h.status(t).Browsers[0].Headless, false)
	activeTab := func() string { return d.xdotool("search", "--name", "^(First|Test) - ", "getwindowname") }
	eventually(t, "Chrome has a window", func() bool { return strings.HasPrefix(activeTab(), "First") })
	undisturbed := func(by string) {
		t.Helper()
		if got := d.focusedWindow(); got != "Editor" {
			t.Errorf("after %s the focus is in %q", by, got)
			d.xdotool("search", "--name", "^Editor$", "windowactivate", "--sync")
		}
	}
	undisturbed("the launch")
	a.do("tabs", "action", "new", "url", s.URL)
	has(t, a.fill("Name", "Ana"), `value="Ana"`)
	undisturbed("a new tab")
	for _, name := range []string{"Link", "Script", "Form", "Framed", "Detached", "Named", "Post"} {
		has(t, a.click(name), "a new tab opened", "/new?"+strings.ToLower(name))
		undisturbed(name)
	}
	for _, name := range []string{"Pet", "File", "Save", "Focus", "Alert"} {
		a.click(name)
		undisturbed(name)
	}
	a.do("handle_dialog", "accept", true)
	a.do("click", "target", a.ref("Name"), "button", "right")
	has(t, a.do("scroll"), "scrolled down")
	picture(t, a.call("take_screenshot"))
	c := dial(t, h.url(t, "--ws"))
	id, page := c.open(s.URL)
	c.do(page, "Page.bringToFront")
	c.do("", "Target.activateTarget", "targetId", id)
	c.do("", "Target.createTarget", "url", s.URL, "background", false, "focus", true)
	c.do(page, "Page.captureScreenshot")
	undisturbed("the rest")
	has(t, activeTab(), "First")

	a.click("Popup")
	s.got(t, "true visible", "from popup")
}

func TestTabsThatThePersonMayWantStayOpen(t *testing.T) {
	d, s := newDesktop(t), pages(t, `<input oninput="report(value)"><script>document.title = 'Draft'</script>`)
	h := newHome(t, d.env, "TABMUX_HEADLESS=0")
	a := h.agent(t)
	a.do("navigate", "url", s.URL)
	eventually(t, "the person turns to the window", func() bool {
		d.xdotool("search", "--name", "^Draft - ", "windowactivate", "--sync", "mousemove", "--window", "%1", "400", "500", "click", "1")
		return strings.HasPrefix(d.focusedWindow(), "Draft - ")
	})
	eventually(t, "the person has paused", func() bool { return !a.call("click", "target", "input").failed })
	d.xdotool("type", "x")
	s.got(t, "x")
	has(t, a.do("close"), "closed 0 tabs", "left open for the person")
	d.xdotool("type", "y")
	s.got(t, "x", "xy")
	equal(t, a.do("tabs"), "no tab is open")
}

func TestTheEverydayChromeIsUndisturbed(t *testing.T) {
	d, h := newDesktop(t), newHome(t)
	e := withExtension(t, h, d.env)
	s := pages(t, `<a href=/new?link target=_blank>Link</a><button onclick="window.open('/new?script')">Script</button><input aria-label=Name>
		<button onclick="window.open('').document.write('x')">Written</button>`, "/new", "<p>New",
		"/film", `<canvas id=c></canvas><video id=v muted autoplay onpause="report('paused')"></video><script>document.title = 'Film';
			setInterval(() => c.getContext('2d').fillRect(0, 0, 9, 9), 50); v.srcObject = c.captureStream();
			v.onplaying = () => { report('playing'); document.onvisibilitychange = () => report('hidden') }</script>`)
	film := e.browse(s.URL + "/film")
	eventually(t, "the person watches", func() bool {
		d.xdotool("search", "--name", "^Film - ", "windowactivate", "--sync")
		return strings.HasPrefix(d.focusedWindow(), "Film - ") && len(s.received()) > 0
	})
	height := func() string { return e.chrome(`chrome.tabs.get(%s).then(tab => tab.height)`, film) }
	without := height()
	a := h.agent(t)
	a.do("navigate", "url", s.URL)
	for _, name := range []string{"Link", "Script"} {
		has(t, a.click(name), "a new tab opened")
	}
	has(t, a.fill("Name", "Ana"), `value="Ana"`)
	picture(t, a.call("take_screenshot"))
	h.api(t).do("/open", "url", s.URL+"/new")
	has(t, d.focusedWindow(), "Film - ")
	s.got(t, "playing")
	a.click("Written") // Chrome shows this one
	e.until("the person's tab is in front again", `chrome.tabs.get(%s).then(tab => tab.active)`, film)

	eventually(t, "Chrome shows its bar", func() bool { return height() != without })
	eventually(t, "closing the bar pauses the agents", func() bool {
		place := strings.Fields(e.chrome(`chrome.tabs.get(%s).then(async tab => {
			const w = await chrome.windows.get(tab.windowId); return [w.width - 28, w.height - tab.height - 30].join(" ") })`, film))
		d.xdotool("search", "--name", "^Film - ", "mousemove", "--window", "%1", place[0], place[1], "click", "1")
		return h.extensions(t)[0].Paused
	})
	a.fails("person_active", "snapshot")
	h.api(t).fails(409, "person_active", "/eval", "code", "1")
	eventually(t, "the bar stays away", func() bool { return height() == without })
	e.press(film, "Resume all")
	has(t, a.do("snapshot"), `value="Ana"`)

	follower := h.agent(t, "--allow", "all-tabs")
	e.browse(s.URL + "/new?front")
	has(t, follower.do("snapshot"), "/new?front")
}

func TestADiscardedTabTakesInputInAWindow(t *testing.T) {
	h := newHome(t)
	e, s := withExtension(t, h, newDesktop(t).env), pages(t, `<button onclick="report('clicked')">Go</button>`)
	a := h.agent(t)
	a.do("navigate", "url", s.URL)
	e.chrome(`chrome.tabs.discard(%s)`, e.tabAt(s.URL+"/"))
	eventually(t, "it has loaded again", func() bool { return strings.Contains(a.call("snapshot").text, "Go") })
	a.click("Go")
	s.got(t, "clicked")
	picture(t, a.call("take_screenshot"))
	equal(t, e.chrome(`chrome.tabs.get(%s).then(tab => tab.active)`, e.tabAt(s.URL+"/")), "false")
}
