package e2e

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/accessibility"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/target"

	"tabmux/internal/cdp"
	"tabmux/internal/chrome"
)

func pythonDocs(t *testing.T) *site {
	t.Helper()
	dir := cmp.Or(os.Getenv("PYTHON_DOCS"), "/usr/share/doc/python3.11/html")
	if _, err := os.Stat(dir); err != nil {
		t.Fatalf("%v; install python3.11-doc, or set PYTHON_DOCS to Python 3.11's HTML documentation", err)
	}
	return newSite(t, http.FileServer(http.Dir(dir)))
}

var bundle = sync.OnceValues(func() (string, error) {
	dir := filepath.Join(scratch, "apps")
	args := append([]string{"--no", "--", "esbuild", "--bundle", "--jsx=automatic", "--outdir=" + dir}, check(filepath.Glob("apps/*"))...)
	if out, err := exec.Command("npx", args...).CombinedOutput(); err != nil {
		return "", fmt.Errorf("the apps need `npm ci`: %w\n%s", err, out)
	}
	return dir, nil
})

// apps serves each of apps/ at /app/NAME.
func apps(t *testing.T) *site {
	t.Helper()
	dir, err := bundle()
	if err != nil {
		t.Fatal(err)
	}
	s := newSite(t, http.FileServer(http.Dir(dir)))
	s.mux.HandleFunc("/app/{name}", func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintf(w, `<!doctype html><meta charset=utf-8><link rel=stylesheet href=/%s.css><div id=app></div><script src=/%[1]s.js></script>`, r.PathValue("name"))
	})
	return s
}

func openApp(t *testing.T, name string) (*agent, *site) {
	t.Helper()
	a, s := shared.agent(t, "--allow", "eval"), apps(t)
	a.do("navigate", "url", s.URL+"/app/"+name)
	return a, s
}

func TestPythonDocs(t *testing.T) {
	a := shared.agent(t)
	a.do("navigate", "url", pythonDocs(t).URL+"/tutorial/")
	has(t, a.click("5.5. Dictionaries"), "datastructures.html#dictionaries", "## 5.5. Dictionaries", ">>> tel = {'jack': 4098, 'sape': 4139}\n")
	a.do("type", "target", a.ref("Quick search"), "text", "removeprefix", "submit", true)
	a.do("wait_for", "text", "Search finished", "time", 30)
	has(t, a.click("str.removeprefix"), "stdtypes.html", "If the string starts with the prefix string")
	for range 3 { // a snapshot of a page this size goes through several garbage collections
		has(t, a.page(), "Truth Value Testing", "you should therefore provide a singleton tuple")
	}
	has(t, a.do("click", "target", controls(a.do("find", "text", "Report a Bug", "role", "link"))[0].ref), "# Dealing with Bugs")
}

func TestReact(t *testing.T) {
	a, _ := openApp(t, "react")
	a.fill("Due", "2031-03-09")
	a.do("select_option", "target", a.ref("Level"), "values", "High")
	has(t, a.do("type", "target", a.ref("Task"), "text", "Buy 茶", "submit", true), "Buy 茶 (High, 2031-03-09)")
	second := a.nth("Remove", 2)
	a.click("Remove")
	has(t, a.fails("stale_ref", "click", "target", second), "Call Bo")
	has(t, a.fill("Search", "Pay"), "1 found")
	has(t, a.click("Details"), "Unfolded")
}

func TestQuill(t *testing.T) {
	a, _ := openApp(t, "quill")
	lacks(t, a.do("type", "target", ".ql-editor", "text", "1. Héllo 世界\n\nsecond"), "differs")
	a.do("type", "target", ".ql-editor", "text", " part", "append", true)
	equal(t, a.eval("editor.getText()"), `"1. Héllo 世界\n\nsecond part\n"`)
	a.do("press_key", "key", "Ctrl+A")
	has(t, a.click("bold"), `button "bold" pressed`)
	equal(t, a.eval("editor.getFormat(0, 5).bold"), "true")
	lacks(t, a.do("type", "target", ".ql-editor", "text", manyLines), "differs")
	equal(t, a.eval("editor.getText().length"), strconv.Itoa(len(manyLines)+1))
}

func TestCodeMirror(t *testing.T) {
	a, _ := openApp(t, "codemirror")
	lacks(t, a.do("type", "target", ".cm-content", "text", "!", "append", true), "differs")
	equal(t, a.eval("editor.state.doc.toString().slice(-11)"), `"\nline 2999!"`)
	lacks(t, a.do("type", "target", ".cm-content", "text", "if (a) {\n  b(\"c\");\n}"), "differs")
	equal(t, a.eval("editor.state.doc.toString()"), `"if (a) {\n  b(\"c\");\n}"`)
	lacks(t, a.do("type", "target", ".cm-content", "text", manyLines), "differs")
	equal(t, a.eval("editor.state.doc.length"), strconv.Itoa(len(manyLines)))
}

func TestShoelace(t *testing.T) {
	a, s := openApp(t, "shoelace")
	lacks(t, a.last(), "Advanced text", "Terms text", "Second", "Review", "Send")
	a.fill("Name", "Ana")
	a.do("type", "target", "sl-textarea", "text", "a\nb")
	has(t, a.click("Floor"), `option "Second"`)
	has(t, a.click("Second"), `value="Second"`)
	has(t, a.click("Pets"), "checked")
	a.click("Lift")
	a.click("Large")
	a.fill("Rooms", "4")
	has(t, a.click("Advanced"), "Advanced text")
	has(t, a.click("Terms"), "Terms text")
	has(t, a.click("Fig"), `treeitem "Fig" selected`)
	a.click("Actions")
	has(t, a.click("Review"), `dialog "Send it?"`)
	has(t, a.fails("obstructed", "click", "target", a.ref("Pets")), `dialog "Send it?"`)
	a.click("Send")
	s.got(t, `{"name":"Ana","notes":"a\nb","floor":"2","pets":"on","lift":"on","size":"l","rooms":"4"}`)
}

func TestSortable(t *testing.T) {
	for _, mode := range []string{"html5", "pointer"} {
		a, _ := openApp(t, "sortable?"+mode)
		a.do("drag", "startTarget", a.ref("One"), "endTarget", a.ref("Three"))
		a.do("drag", "startTarget", a.ref("Two"), "endTarget", a.ref("Done"))
		equal(t, a.eval(`[...document.querySelectorAll('ul')].map(l => l.textContent).join()`), `"ThreeOne,Two"`)
	}
}

var controlRoles = regexp.MustCompile(`^(button|link|checkbox|radio|switch|tab|option|menuitem\w*|treeitem|textbox|searchbox|combobox|spinbutton|slider)$`)

// chromeControls counts the controls of Chrome's own accessibility tree, by role and name.
func chromeControls(t *testing.T, root *cdp.Session, url string) map[string]int {
	t.Helper()
	ctx := t.Context()
	id := check(cdp.Do(ctx, root, target.CreateTarget, target.CreateTargetParams{URL: "about:blank"})).TargetID
	s := root.Child(check(cdp.Do(ctx, root, target.AttachToTarget, target.AttachToTargetParams{TargetID: id, Flatten: new(true)})).SessionID)
	check(cdp.Do(ctx, s, emulation.SetDeviceMetricsOverride, emulation.SetDeviceMetricsOverrideParams{Width: 1280, Height: 720}))
	check(cdp.Do(ctx, s, page.Navigate, page.NavigateParams{URL: url}))
	check(cdp.Do(ctx, s, runtime.Evaluate, runtime.EvaluateParams{AwaitPromise: new(true), Expression: `new Promise(done => {
		const drawn = () => requestAnimationFrame(() => requestAnimationFrame(done));
		document.readyState == "complete" ? drawn() : addEventListener("load", drawn) })`}))
	counts := map[string]int{}
	nodes := check(cdp.Do(ctx, s, accessibility.GetFullAXTree, accessibility.GetFullAXTreeParams{})).Nodes
	byID := map[accessibility.NodeID]*accessibility.Node{}
	for _, n := range nodes {
		byID[n.NodeID] = n
	}
	text := func(v *accessibility.Value) (s string) {
		if v != nil {
			_ = cdp.Decode(v.Value, &s)
		}
		return strings.Join(strings.Fields(s), " ")
	}
	for _, n := range nodes {
		// Chrome has roles of its own for these, and lists the parts of a date field or a select, which tabmux
		// shows as one control.
		role := cmp.Or(map[string]string{"DisclosureTriangle": "button", "Date": "textbox", "doc-noteref": "link", "doc-backlink": "link"}[text(n.Role)], text(n.Role))
		editor := slices.ContainsFunc(n.Properties, func(p *accessibility.Property) bool { return p.Name == "multiline" })
		if role == "generic" && editor {
			role = "textbox" // Chrome gives a contenteditable no role
		}
		part := false
		for up := byID[n.ParentID]; up != nil; up = byID[up.ParentID] {
			part = part || text(up.Role) == "Date" || text(up.Role) == "MenuListPopup"
		}
		if !n.Ignored && !part && controlRoles.MatchString(role) {
			counts[role+" "+text(n.Name)]++
		}
	}
	check(cdp.Do(ctx, root, target.CloseTarget, target.CloseTargetParams{TargetID: id}))
	return counts
}

func TestRolesAndNamesAgreeWithChrome(t *testing.T) {
	settings := check(chrome.FromEnv())
	settings.Headless = true
	oracle := check(chrome.Launch(t.Context(), settings, chrome.Profile{Dir: t.TempDir()}))
	defer oracle.Stop()
	docs, app, a := pythonDocs(t).URL, apps(t).URL+"/app/", shared.agent(t)
	names := newSite(t, http.FileServer(http.Dir("testdata"))).URL + "/names.html"
	// The documentation's thousands of links must not hide faults elsewhere.
	for group, urls := range map[string][]string{
		"documentation": {docs + "/", docs + "/tutorial/", docs + "/library/stdtypes.html", docs + "/py-modindex.html", docs + "/search.html"},
		"apps":          {app + "react", app + "quill", app + "codemirror", app + "shoelace", names},
	} {
		var agreed, total int
		for _, url := range urls {
			theirs := chromeControls(t, oracle.Conn.Root(), url)
			a.do("navigate", "url", url)
			var extra, missing []string
			for _, c := range controls(a.page()) {
				switch key := c.role + " " + c.name; {
				case theirs[key] > 0:
					theirs[key]--
					agreed++
					total++
				case controlRoles.MatchString(c.role):
					extra = append(extra, key)
				}
			}
			for key, n := range theirs {
				for range n {
					missing = append(missing, key)
				}
			}
			if total += max(len(extra), len(missing)); len(extra)+len(missing) > 0 {
				t.Logf("%s: only tabmux has %q; only Chrome has %q", url, extra, missing)
			}
		}
		t.Logf("%s: %d of %d controls agree", group, agreed, total)
		if total < 100 || agreed*100 < total*99 {
			t.Errorf("%s: under 99%% agree", group)
		}
	}
}
