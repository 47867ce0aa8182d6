package e2e

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestDialogs(t *testing.T) {
	a, s := visit(t, `<button onmousedown="alert('Down')">Press</button><button onclick="report(prompt('Name?', 'Ana'))">Ask</button>
		<select aria-label=Pick onchange="alert('Picked')"><option>a<option>b</select><a href=/loud>Loud</a><iframe id=f></iframe>
		<script>$('f').src = '/framed'</script>`,
		"/loud", `<script>alert('At load')</script><p>After`, "/framed", `<button onclick="report(confirm('Framed?'))">Inner</button>`)
	a.fails("bad_request", "handle_dialog", "accept", true)
	has(t, a.click("Press"), `alert "Down"`)
	has(t, a.fails("dialog_open", "snapshot"), `alert "Down"`)
	a.fails("dialog_open", "take_screenshot")
	a.do("handle_dialog", "accept", true)
	a.click("Ask")
	a.do("handle_dialog", "accept", true)
	has(t, a.do("select_option", "target", "select", "values", "b"), `alert "Picked"`)
	has(t, a.do("handle_dialog", "accept", false), `value="b"`)
	a.click("Inner")
	a.do("handle_dialog", "accept", false)
	s.got(t, "Ana", "false")
	has(t, a.click("Loud"), `alert "At load"`)
	has(t, a.do("handle_dialog", "accept", true), "After")
	has(t, a.do("navigate", "url", "reload"), `alert "At load"`)
	has(t, a.do("navigate", "url", s.URL), `button "Press"`)
	a.click("Press")
	equal(t, a.do("close"), "closed 1 tab")
}

func TestLeavingUnsavedChanges(t *testing.T) {
	a, s := visit(t, `<input aria-label=Draft><script>onbeforeunload = e => e.preventDefault()</script>`, "/next", "<p>Left")
	a.fill("Draft", "work")
	has(t, a.do("navigate", "url", s.URL+"/next"), "beforeunload")
	a.do("handle_dialog", "accept", false)
	has(t, a.page(), `value="work"`)
	a.do("navigate", "url", s.URL+"/next")
	has(t, a.do("handle_dialog", "accept", true), "Left")
}

func TestNewTabsBelongToTheOpenersOwner(t *testing.T) {
	a, s := visit(t, `<a href="/new?link" target=_blank onclick="event.stopPropagation()">Link</a><a href="/new?plain">Plain</a>
		<button onclick="window.open('/new?script')">Script</button><form action=/new target=_blank><button name=form>Form</button></form>
		<form action="/new?post" method=post target=_blank><button>Post</button></form>
		<a href="/new?stopped" target=_blank onclick="return false">Stopped</a>`, "/new", `<script>report(location.search + ' ' + !!document.referrer)</script><p>New`)
	for name, query := range map[string]string{"Link": "?link", "Script": "?script", "Form": "?form=", "Post": "?post"} {
		has(t, a.click(name), "a new tab opened", "/new"+query)
	}
	has(t, a.do("click", "target", a.ref("Plain"), "modifiers", "Control"), "/new?plain")
	lacks(t, a.click("Stopped"), "new tab")
	s.got(t, "?link true", "?script true", "?form= true", "?post true", "?plain true")
	equal(t, len(tabPattern.FindAllString(a.do("tabs", "action", "list"), -1)), 6)
	equal(t, a.do("close"), "closed 6 tabs")
}

func TestAFormPostedToANewTabArrivesWhole(t *testing.T) {
	a, s := visit(t, `<form action=/take method=post target=_blank><textarea name="a b">é&
x</textarea><button name=go value=1>Send</button></form><a href=/inner target=pane>Pane</a><iframe name=pane></iframe>`, "/inner", "<p>In the pane")
	s.mux.HandleFunc("POST /take", func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintf(w, "%s from %s", check(io.ReadAll(r.Body)), r.Header.Get("Origin"))
	})
	has(t, a.click("Pane"), "In the pane")
	has(t, a.do("tabs", "action", "select", "tab", tabWith(a.click("Send"), "/take")), "a+b=%C3%A9%26%0D%0Ax&go=1 from "+s.URL)
}

func TestAPopupsDialogHangsNoCall(t *testing.T) {
	a, _ := visit(t, `<button onclick="open('/popup', 'p', 'width=300')">Open</button>`, "/popup", `<script>alert('Hello')</script>`)
	button := a.ref("Open")
	has(t, a.do("click", "target", button), `alert "Hello"`)
	a.fails("dialog_open", "snapshot")
	a.do("handle_dialog", "accept", true)
	has(t, a.page(), `button "Open"`)
}

func TestInputIsNotSentToTheTabThatTookAnothersPlace(t *testing.T) {
	a, s := visit(t, `<button onclick="open('/popup', 'p', 'width=300')">Open</button><script>onkeydown = () => report('key')</script>`,
		"/popup", `<script>fetch('/signal').then(() => close())</script>`)
	popup := tabWith(a.click("Open"), "/popup")
	a.do("tabs", "action", "select", "tab", popup)
	s.signal()
	eventually(t, "the popup closes", func() bool { return !strings.Contains(shared.must(t, "status"), "["+popup+"]") })
	a.fails("stale_tab", "press_key", "key", "Enter")
	has(t, a.do("snapshot"), `button "Open"`)
	s.got(t)
}

func TestTabLock(t *testing.T) {
	a, s := visit(t, `<button>Go</button>`)
	first, ref := tabWith(a.last(), ""), a.ref("Go")
	second := tabWith(a.do("tabs", "action", "new", "url", s.URL), "")
	has(t, a.do("tabs", "action", "lock"), "(locked to "+second+")")
	a.fails("forbidden", "tabs", "action", "select", "tab", first)
	a.fails("forbidden", "tabs", "action", "close", "tab", first)
	a.fails("forbidden", "click", "target", ref)
	a.do("tabs", "action", "unlock")
	equal(t, a.do("tabs", "action", "close"), "closed "+second+"\n["+first+"] Test | "+s.URL+"/")
}

func TestDownloads(t *testing.T) {
	a, s := visit(t, `<a href=/file>Link</a><a href=/file target=_blank>Blank</a><input type=file aria-label=Back onchange="files[0].text().then(report)">
		<button onclick="Object.assign(document.createElement('a'), {href: window.URL.createObjectURL(new Blob(['content'])), download: '../.made.txt'}).click()">Blob</button>`)
	s.mux.HandleFunc("/file", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Disposition", `attachment; filename*=UTF-8''r%C3%A9sum%C3%A9.txt`)
		_, _ = io.WriteString(w, "content")
	})
	saved := func(reply string) string {
		t.Helper()
		m := regexp.MustCompile(`downloaded (.*) \(7 bytes\)`).FindStringSubmatch(reply)
		if m == nil {
			t.Fatalf("no download in: %s", reply)
		}
		equal(t, string(check(os.ReadFile(m[1]))), "content")
		return m[1]
	}
	first := saved(a.click("Link"))
	equal(t, filepath.Base(first), "résumé.txt")
	equal(t, filepath.Base(saved(a.do("navigate", "url", s.URL+"/file"))), "résumé-2.txt")
	equal(t, filepath.Dir(saved(a.click("Blob"))), filepath.Dir(first))
	saved(a.click("Blank"))
	equal(t, len(tabPattern.FindAllString(a.do("tabs"), -1)), 1)

	a.do("file_upload", "target", a.ref("Back"), "paths", []string{first})
	s.got(t, "content")
	stranger := shared.agent(t)
	stranger.fails("forbidden", "file_upload", "paths", []string{first})
}

func TestUploads(t *testing.T) {
	a, s := visit(t, `<input id=many type=file multiple hidden><button onclick="$('many').click()">Choose</button><button>Nothing</button><iframe id=f></iframe>
		<script>$('f').src = other('/framed'); onchange = e => report([...e.target.files].map(f => f.name).join())</script>`,
		"/framed", `<input type=file aria-label=One onchange="report('framed ' + files[0].name)">`)
	write(t, filepath.Join(a.dir, "a b.txt"), "a")
	write(t, filepath.Join(a.dir, "sub", "名.txt"), "b")
	both := []string{"a b.txt", "sub/名.txt"}
	a.fails("bad_request", "file_upload", "paths", both)
	a.do("file_upload", "target", a.ref("Choose"), "paths", both)
	a.do("file_upload", "target", "#many", "paths", both[1:])
	a.fails("not_accepted", "file_upload", "target", a.ref("Nothing"), "paths", both)
	has(t, a.click("One"), "file chooser")
	a.fails("bad_request", "file_upload", "paths", both)
	a.fails("not_found", "file_upload", "paths", "absent.txt")
	has(t, a.do("file_upload", "paths", both[:1]), `value="a b.txt"`)
	s.got(t, "a b.txt,名.txt", "名.txt", "framed a b.txt")
}
