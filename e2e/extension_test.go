package e2e

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"tabmux/internal/extension"
)

func TestEverythingWorksThroughTheExtension(t *testing.T) {
	h := newHome(t)
	e := withExtension(t, h)
	e.chrome(`chrome.bookmarks.create({title: "Recipes", url: "https://recipes.test/"})`)
	t.Run("cases", func(t *testing.T) { testCases(t, h) })
	t.Run("routes", func(t *testing.T) { testEveryRoute(t, h) })
	t.Run("clients", func(t *testing.T) {
		s := pages(t, `<button onclick="report(location.search)">Go</button><iframe id=f></iframe><script>f.src = other('/framed')</script>`, "/framed", "<p>Framed")
		equal(t, node(t, "everyday.js", h.url(t), h.url(t, "--ws"), s.URL), "done")
		s.got(t, "?playwright", "?puppeteer")
	})
}

func TestLargeMessagesThroughTheExtension(t *testing.T) {
	h := plainHome(t)
	withExtension(t, h)
	a := h.api(t)
	a.open("<p>")
	equal(t, a.eval(`"`+strings.Repeat(`é\"😀`, 400_000)+`".length`), "1600000")
	equal(t, a.do("/cdp?timeoutMs=120000", "method", "Runtime.evaluate", "params", object{"expression": `"😀".repeat(17e6)`}).at("result.result.value") == strings.Repeat("😀", 17e6), true)
}

func TestSetUpAndRemove(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("the folders are Linux's")
	}
	config := t.TempDir()
	h := newHome(t, "XDG_CONFIG_HOME="+config)
	h.must(t, "setup", "extension", "--json")
	manifests := check(filepath.Glob(config + "/*/NativeMessagingHosts/*.json"))
	equal(t, len(manifests)+len(check(filepath.Glob(config+"/*/*/NativeMessagingHosts/*.json"))), 4)
	has(t, string(check(os.ReadFile(manifests[0]))), binary, extension.Origin)
	has(t, h.cli(t, scratch, "chrome-extension://"+strings.Repeat("a", 32)+"/").stderr, "only the tabmux extension")
	equal(t, h.status(t).Running, false)
	h.must(t, "setup", "extension", "--remove")
	equal(t, len(check(filepath.Glob(config+"/*/*/*.json")))+len(check(filepath.Glob(h.dir+"/extension"))), 0)

	first := withExtension(t, h)
	has(t, h.must(t, "setup", "extension", "--user-data-dir", first.dir), "Connected as the browser chrome")
	second := withExtension(t, h)
	equal(t, h.extensions(t)[1].Name, "chrome-2")
	has(t, h.cli(t, scratch, "stop", "chrome").stderr, "never closes")
	second.quit()
	manifest := filepath.Join(h.dir, "extension", "manifest.json")
	write(t, manifest, strings.Replace(string(check(os.ReadFile(manifest))), `"version": "`, `"version": "9.`, 1))
	second.start(t)
	second.shows("run `tabmux setup extension`")
	has(t, h.agent(t, "--browser", "chrome-2").fails("unsupported", "navigate", "url", "about:blank"), "release 9.", "tabmux setup extension")
}

func TestThePersonStaysInCharge(t *testing.T) {
	h := newHome(t, "TABMUX_IDLE=90s")
	e := withExtension(t, h)
	s := pages(t, `<h1>Agent's</h1><a href=/new target=_blank>New</a><button onclick="report('own')">Go</button>`, "/new", "<p>new",
		"/mine", `<h1>Private</h1><button onclick="report('shared')">Go</button>`)
	mine, a := e.browse(s.URL+"/mine"), h.agent(t, "--session", "helper")
	equal(t, a.do("tabs"), "no tab is open")
	lacks(t, a.do("snapshot"), "Private")
	goRef := named(a.do("navigate", "url", s.URL), "", "Go")[0]
	has(t, a.click("New"), "a new tab opened")
	own := e.tabAt(s.URL + "/")
	e.inGroup(own, "helper")
	e.inGroup(e.tabAt(s.URL+"/new"), "helper")
	equal(t, e.chrome(`chrome.tabs.get(%s).then(tab => tab.active)`, mine), "true")
	equal(t, e.driven(mine), false)
	has(t, h.agent(t, "--allow", "all-tabs").do("tabs"), "/mine")

	// Neither a tab that the person opens beside the agent's, nor one that they drag into its group, is the agent's.
	beside := e.chrome(`chrome.tabs.get(%s).then(t => chrome.tabs.create({url: %q, openerTabId: t.id, windowId: t.windowId, active: false})).then(t => t.id)`, own, s.URL+"/mine?beside")
	e.chrome(`chrome.tabs.get(%s).then(tab => chrome.tabs.group({tabIds: %s, groupId: tab.groupId}))`, own, beside)
	e.inGroup(beside, "")
	lacks(t, a.do("tabs"), "/mine")

	eventually(t, "the debugger leaves an idle tab", func() bool { return !e.driven(own) })
	a.do("click", "target", goRef)

	e.press(mine, "Share")
	e.inGroup(mine, "helper")
	shared := tabWith(a.do("tabs"), "/mine")
	has(t, a.last(), "the person has shared "+shared)
	e.press(mine, "Lock the agent to this tab")
	e.shows("which can use no other tab")
	a.fails("stale_tab", "click", "target", "button")
	a.do("click", "target", "button")
	for _, action := range []string{"unlock", "new", "close"} {
		a.fails("forbidden", "tabs", "action", action)
	}
	a.fails("forbidden", "click", "target", goRef)
	a.fails("forbidden", "close")
	e.press(mine, "Unlock")

	for _, pause := range []string{"helper", "all"} {
		e.press(mine, "Pause "+pause)
		e.shows("Resume")
		a.fails("person_active", "click", "target", "button")
		if pause == "all" {
			h.api(t).fails(409, "person_active", "GET /history")
		}
		e.press(mine, "Resume "+pause)
		a.do("snapshot")
	}
	e.press(mine, "Take back")
	e.inGroup(mine, "")
	a.fails("stale_tab", "tabs", "action", "select", "tab", shared)
	e.chrome(`chrome.tabs.ungroup(%s)`, own)
	eventually(t, "a tab that is dragged out is taken back", func() bool { return !strings.Contains(a.do("tabs"), s.URL+"/\n") && strings.Count(a.last(), "[t") == 1 })
	e.press(mine, "Share")
	e.inGroup(mine, "helper")
	has(t, a.do("close"), "closed 1 tab", "who had shared it")
	e.inGroup(mine, "")
	s.got(t, "own", "shared")
}

func TestThePopupsSettings(t *testing.T) {
	h := newHome(t)
	e := withExtension(t, h)
	taken := check(net.Listen("tcp", "127.0.0.1:0"))
	port := fmt.Sprint(taken.Addr().(*net.TCPAddr).Port)
	e.shows("Connected as chrome")
	save := func() {
		e.chrome(`(Object.entries({label: "Büro <b>", note: "Shop", port: %s, rate: "hard", rateLimit: 7}).forEach(([name, value]) => settings.elements[name].value = value),
			settings.oninput(), settings.requestSubmit())`, port)
	}
	save()
	e.shows("is taken")
	equal(t, h.extensions(t)[0].Note, "")
	_ = taken.Close()
	save()
	e.shows("Connected as Büro <b>")
	a := h.api(t, "büro <B>")
	has(t, a.base, ":"+port+"/")
	health, b := a.do("GET /health"), h.extensions(t)[0]
	equal(t, fmt.Sprint(health.at("profileName"), health.at("profileNote"), b.Rate, b.RateLimit), "Büro <b>Shophard7")
}

func TestThePopupInTheDarkAndByKeyboard(t *testing.T) {
	h := newHome(t)
	e := withExtension(t, h)
	h.must(t, "tabs", "--session", "helper")
	e.shows("helper")
	for scheme, dark := range map[string]bool{"light": false, "dark": true} {
		e.do(e.popup, "Emulation.setEmulatedMedia", "features", []object{{"name": "prefers-color-scheme", "value": scheme}})
		e.until("the popup is "+scheme, `["backgroundColor", "color"].map(name => getComputedStyle(document.body)[name].match(/\d+/) < 128).join() == "%t,%t"`, dark, !dark)
	}
	press := func(key, text string, code int) {
		for _, kind := range []string{"keyDown", "keyUp"} {
			e.do(e.popup, "Input.dispatchKeyEvent", "type", kind, "key", key, "text", text, "windowsVirtualKeyCode", code)
		}
	}
	e.do(e.popup, "Emulation.setFocusEmulationEnabled", "enabled", true)
	eventually(t, "Tab reaches the session's button", func() bool {
		press("Tab", "", 9)
		return e.chrome(`document.activeElement.ariaLabel`) == "Pause helper"
	})
	// The list is made anew after each press.
	for _, next := range []string{"Resume helper", "Pause helper"} {
		press("Enter", "\r", 13)
		e.until("the focus is on "+next, `document.activeElement.ariaLabel == %q`, next)
	}
}

func TestTheExtensionLasts(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	e := withExtension(t, h)
	s := pages(t, `<button onclick="report('click'); fetch('/hang')">Go</button><button onclick="report('again')">Again</button>`)
	a := h.agent(t)
	again := named(a.do("navigate", "url", s.URL), "", "Again")[0]
	_, worker := e.open("about:blank")
	e.do(worker, "ServiceWorker.enable")
	clicked := make(chan reply)
	go func() { clicked <- a.call("click", "target", "button:first-of-type") }()
	s.got(t, "click")
	e.do(worker, "ServiceWorker.stopAllWorkers")
	has(t, (<-clicked).text, "browser_lost", "outcome is unknown")
	a.do("click", "target", again)

	_ = check(os.FindProcess(h.status(t).PID)).Kill()
	eventually(t, "the host starts the daemon again", func() bool { return len(h.extensions(t)) == 1 })
	a.fails("browser_lost", "snapshot")
	e.inGroup(e.tabAt(s.URL+"/"), "")
	a.do("navigate", "url", s.URL)

	h.must(t, "shutdown")
	e.shows("was shut down")
	equal(t, h.status(t).Running, false)
	a.do("navigate", "url", s.URL)

	h.must(t, "pause")
	e.shows("Resume")
	e.quit()
	e.start(t)
	eventually(t, "Chrome connects again", func() bool { return len(h.extensions(t)) == 1 })
	equal(t, h.extensions(t)[0].Paused, true)
	h.must(t, "resume")
	e.shows("Pause")

	e.quit()
	has(t, a.fails("browser_lost", "snapshot")+a.fails("browser_lost", "navigate", "url", s.URL), "not connected")
	e.start(t)
	eventually(t, "Chrome connects again", func() bool { return len(h.extensions(t)) == 1 })
	a.do("navigate", "url", s.URL)
	s.got(t, "click", "again")
}

// It runs alone, as its 200 tabs would starve the others.
func TestAwkwardTabsInTheEverydayChrome(t *testing.T) {
	h, manager := newHome(t), t.TempDir()
	write(t, filepath.Join(manager, "manifest.json"), `{"manifest_version": 3, "name": "Manager", "version": "1", "content_scripts": [{"matches": ["<all_urls>"], "js": ["menu.js"]}],
		"web_accessible_resources": [{"resources": ["menu.html"], "matches": ["<all_urls>"]}]}`)
	write(t, filepath.Join(manager, "menu.html"), "Fill in?")
	write(t, filepath.Join(manager, "menu.js"), `document.querySelector("#user")?.addEventListener("focus", () => {
		const menu = document.body.appendChild(Object.assign(document.createElement("iframe"), {src: chrome.runtime.getURL("menu.html")}));
		fetch("/signal").then(() => menu.remove()) })`)
	e := withExtension(t, h)
	e.quit()
	e.flags[len(e.flags)-1] += "," + manager
	e.start(t)
	s := pages(t, `<h1>Page</h1><input id=user><button onclick="setTimeout(() => report('late'))">Go</button>`)
	a, owner := h.agent(t, "--allow", "all-tabs"), h.api(t)

	a.do("tabs", "action", "new", "url", s.URL)
	a.call("click", "target", "#user")
	eventually(t, "the cause is named", func() bool { return strings.Contains(a.call("snapshot").text, "password manager") })
	has(t, a.do("navigate", "url", s.URL), "# Page")
	a.call("click", "target", "#user")
	s.signal()
	eventually(t, "the tab can be used again", func() bool { return !a.call("snapshot").failed })

	for state, bring := range map[string]func(tab string){
		"discarded": func(tab string) { e.chrome(`chrome.tabs.discard(%s)`, tab) },
		"frozen": func(tab string) {
			id := e.chrome(`chrome.debugger.getTargets().then(all => all.find(t => t.tabId == %s).id)`, tab)
			page := e.do("", "Target.attachToTarget", "targetId", id, "flatten", true)["sessionId"].(string)
			e.do(page, "Page.setWebLifecycleState", "state", "frozen")
		},
	} {
		tab := e.browse(s.URL + "/?" + state)
		e.browse("chrome://version")
		id := tabWith(a.do("tabs"), "?"+state)
		bring(tab)
		has(t, a.do("tabs", "action", "select", "tab", id), "# Page")
		a.click("Go")
	}
	s.got(t, "late", "late")
	internal := tabWith(a.do("tabs"), "chrome://version")
	has(t, a.fails("unsupported", "tabs", "action", "select", "tab", internal), "browser's own pages")
	owner.do("/goto", "tabId", internal, "url", s.URL)
	owner.do("/wait", "tabId", internal, "text", "Page")

	e.chrome(`Promise.all(Array.from({length: 200}, () => chrome.tabs.create({url: "about:blank", active: false})))`)
	equal(t, owner.do("GET /tabs").number("tabs.#") > 200, true)
	has(t, a.do("tabs", "action", "new", "url", s.URL), "# Page")
	equal(t, e.chrome(`chrome.debugger.getTargets().then(all => all.filter(t => t.attached).length < 15)`), "true")
}

func TestUploadsWithFileAccessOff(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	e := withExtension(t, h)
	_, settings := e.open("chrome://extensions")
	eventually(t, "file access is switched off", func() bool {
		return e.eval(settings, fmt.Sprintf(`chrome.developerPrivate?.updateProfileConfiguration({inDeveloperMode: true})
			.then(() => chrome.developerPrivate.updateExtensionConfiguration({extensionId: %q, fileAccess: false})).then(() => true)`, extension.ID)) == true
	})
	eventually(t, "the extension is back", func() bool {
		return bytes.Count(check(os.ReadFile(filepath.Join(h.dir, "daemon.log"))), []byte("extension connected")) == 2
	})
	equal(t, e.chrome(`chrome.extension.isAllowedFileSchemeAccess()`), "false")
	testUpload(t, h.agent(t))
}

func testUpload(t *testing.T, a *agent) {
	s := pages(t, `<input type=file multiple onchange="[...files].map(async f => report([f.name, f.size, f.type, (await f.text()).slice(-3)].join()))">`)
	a.do("navigate", "url", s.URL)
	a.do("file_upload", "target", "input", "paths", []string{write(t, filepath.Join(a.dir, "größe.html"), strings.Repeat("x", 5e6)+"end"), write(t, filepath.Join(a.dir, "empty"), "")})
	s.got(t, "größe.html,5000003,text/html,end", "empty,0,,")
}

func TestARemoteBrowser(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	e := newEveryday(t, h)
	e.start(t)
	s := pages(t, "<h1>Theirs</h1>")
	e.open(s.URL)
	has(t, h.cli(t, scratch, "start", "mine", "--remote", "auto", "--user-data-dir", t.TempDir()).stderr, "chrome://inspect/#remote-debugging")
	for name, flags := range map[string][]string{"port": {"--remote", e.port}, "auto": {"--remote", "AUTO", "--user-data-dir", e.dir}} {
		h.must(t, append([]string{"start", name}, flags...)...)
		a, b := h.agent(t, "--browser", name), h.agent(t, "--browser", name)
		lacks(t, a.do("snapshot"), "Theirs")
		testUpload(t, b)
		has(t, h.api(t, name).do("GET /tabs").body, s.URL)
		has(t, h.must(t, "status"), "remote ")
		has(t, h.must(t, "stop", name), "goes on running")
	}
	h.must(t, "start", "port")
	h.must(t, "shutdown")
	has(t, fmt.Sprint(e.do("", "Target.getTargets")), s.URL)

	// Any CDP endpoint will do, tabmux's own too.
	other := newHome(t)
	url := other.url(t)
	h.must(t, "start", "far", "--remote", url)
	has(t, h.agent(t, "--browser", "far").do("navigate", "url", s.URL), "# Theirs")
	lacks(t, h.must(t, "status", "--json"), filepath.Base(url))
}
