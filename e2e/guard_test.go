package e2e

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
)

func TestOnlyWebAddressesOpen(t *testing.T) {
	a, s := visit(t, `<a id=a>Same</a><a id=b target=_blank>Blank</a><button onclick="window.open($('a').href)">Script</button><iframe id=f></iframe>
		<script>$('a').href = $('b').href = $('f').src = location.hash.slice(1)</script>`)
	file := "file://" + filepath.ToSlash(write(t, filepath.Join(t.TempDir(), "private.txt"), "hidden words"))
	for _, url := range []string{file, " FILE:///etc", "fi\tle:///", "chrome://version", "view-source:" + s.URL, "javascript:alert(1)", "data:text/html,x", "about:version", "blob:" + s.URL} {
		a.fails("forbidden", "navigate", "url", url)
		a.fails("forbidden", "tabs", "action", "new", "url", url)
	}
	a.do("navigate", "url", s.URL+"/?#"+file)
	for _, name := range []string{"Same", "Blank", "Script"} {
		a.click(name)
	}
	for _, tab := range tabPattern.FindAllStringSubmatch(a.do("tabs"), -1) {
		a.call("tabs", "action", "select", "tab", tab[1])
	}
	lacks(t, a.told(), "hidden words")
}

func TestFilesAreConfined(t *testing.T) {
	a, s := visit(t, `<input type=file onchange="report(files[0].name)">`)
	outside := write(t, filepath.Join(t.TempDir(), "outside.txt"), "x")
	write(t, filepath.Join(a.dir, ".env"), "x")
	write(t, filepath.Join(a.dir, ".git", "config"), "x")
	for link, to := range map[string]string{"out.txt": outside, "up": filepath.Dir(outside), "env.txt": ".env"} {
		if err := os.Symlink(to, filepath.Join(a.dir, link)); err != nil {
			t.Fatal(err)
		}
	}
	for _, path := range []string{outside, "../absent", "out.txt", "up/outside.txt", "absent/../out.txt", "absent/../up/outside.txt", ".env", "env.txt", ".git/config", filepath.Join(shared.dir, "daemon.log")} {
		a.fails("forbidden", "file_upload", "target", "input", "paths", []string{path})
	}
	a.fails("bad_request", "file_upload", "target", "input", "paths", []string{"."})
	a.fails("forbidden", "take_screenshot", "filename", "up/shot.png")
	s.got(t)

	h := &home{shared.dir, []string{"HOME=" + a.dir, "USERPROFILE=" + a.dir}}
	write(t, filepath.Join(a.dir, "notes.txt"), "x")
	has(t, h.cli(t, a.dir, "upload", "notes.txt").stderr, "forbidden: this session has no working folder")
}

func TestSensitivePagesAreClosed(t *testing.T) {
	const text = `<p>Private words</p><button onclick="report('clicked')">Go</button>`
	s := pages(t, `<p>Home <a href=/login>Sign in</a><button onclick="document.body.append(Object.assign(document.createElement('input'), {type: 'password'}))">Show</button>`,
		"/login", text, "/oauth/authorize", text, "/checkout/review", text,
		"/otp", text, "/a", text+`<input autocomplete=one-time-code>`, "/b", text+`<input name=cardNumber>`,
		"/c", text+`<label>Social security number <input></label>`, "/d", text+`<iframe id=f style="margin-top:3000px"></iframe><script>$('f').src = other('/e')</script>`,
		"/e", text+`<div id=h></div><script>$('h').attachShadow({mode: 'closed'}).innerHTML = '<input type=password>'</script>`,
		"/blog/password-tips", text, "/docs/security", text, "/actions/checkout", text,
		"/hidden", text+`<form hidden><input type=password></form><div style="height:0;overflow:hidden"><input type=password></div><iframe hidden src=/a></iframe>
<form style="transform:translateY(-900px)"><input type=password></form><input placeholder="Search by card number"><label>OTP expiry <input></label>`)
	a := shared.agent(t, "--allow", "eval")
	for _, path := range []string{"/login?code=SECRET", "/oauth/authorize", "/checkout/review", "/a", "/b", "/c", "/d", "/e"} {
		a.fails("sensitive_page", "navigate", "url", s.URL+path)
		for tool, args := range map[string][]any{
			"snapshot": nil, "find": {"text", "words"}, "take_screenshot": nil, "click": {"target", "button"}, "press_key": {"key", "Tab"},
			"scroll": nil, "wait_for": {"text", "words"}, "evaluate": {"function", "1"},
		} {
			a.fails("sensitive_page", tool, args...)
		}
		a.fails("sensitive_page", "click", "x", 20, "y", 60)
		a.do("tabs")
	}
	lacks(t, a.told(), "Private", "SECRET")
	s.got(t)
	for _, path := range []string{"/blog/password-tips", "/docs/security", "/actions/checkout", "/hidden"} {
		has(t, a.do("navigate", "url", s.URL+path), "Private words")
	}
	a.do("navigate", "url", s.URL)
	has(t, a.click("Sign in"), "clicked", "sensitive_page: ", "tabmux allow "+s.URL)
	a.do("navigate", "url", "back")
	has(t, a.click("Show"), "sensitive_page: ")
}

func TestSecretsStayHiddenOnAnAllowedOrigin(t *testing.T) {
	h := newHome(t)
	s := pages(t, `<label>Password <input id=p type=password></label><button onclick="$('p').type = 'text'">Reveal</button>
		<button aria-labelledby=p>Named</button><input id=card aria-label=Pan autocomplete=cc-number maxlength=16><p id=echo></p>
		<script>oninput = ({target: f}) => { f.setAttribute('value', f.value); f.dataset.copy = f.value; $('echo').textContent = $('card').value && 'Pan is ' + $('card').value.slice(0, 0) + 'set' }</script>`)
	a := h.agent(t)
	a.fails("sensitive_page", "navigate", "url", s.URL)
	h.must(t, "allow", "LocalHost")

	shot := func(password, card string) []byte {
		a.do("navigate", "url", "reload")
		a.fill("Password", password)
		a.do("type", "target", "#card", "text", card)
		a.click("Reveal")
		return a.call("take_screenshot").images[0]
	}
	if !bytes.Equal(shot("plum-Otter-7731", "4111222233334444"), shot("fig-Walrus-0042", "5500111122223333")) {
		t.Error("a screenshot depends on the secrets")
	}
	has(t, a.page(), `textbox "Password" secret filled`)
	has(t, a.do("type", "target", "#card", "text", "55009999222233339"), "differs")
	equal(t, a.do("find", "text", "Walrus"), "no match in what the page shows")
	for _, selector := range []string{`[value^="f"]`, `[value^="x"]`, `body:has([\76 ALUE*=Wal])`, `[data-copy$="42"]`, `[*|value^=f]`} {
		a.fails("forbidden", "snapshot", "target", selector)
		a.fails("forbidden", "wait_for", "target", selector)
	}
	a.do("click", "target", "input[type=text][id=p]")
	lacks(t, a.told(), "Otter", "Walrus", "4111", "5500")

	h.must(t, "allow", "--remove", "localhost")
	a.fails("sensitive_page", "snapshot")
}

func TestASecretInATextarea(t *testing.T) {
	h := newHome(t)
	s := pages(t, `<textarea aria-label=Code autocomplete=one-time-code>7731</textarea><label>Enter your recovery passphrase <textarea id=words></textarea></label>
		<textarea aria-label=Dots style="-webkit-text-security:disc">0042</textarea><button aria-labelledby=words></button>`,
		"/a", `<label>Card number: <textarea></textarea></label>`, "/b", `<textarea placeholder=请输入支付密码></textarea>`,
		"/about", `<label>Password reset message <textarea>Dear</textarea></label><textarea placeholder="Never share your password"></textarea><textarea placeholder=请勿填写密码></textarea>`)
	a := h.agent(t, "--tools", "debug")
	for _, path := range []string{"/", "/a", "/b"} {
		a.fails("sensitive_page", "navigate", "url", s.URL+path)
	}
	has(t, a.do("navigate", "url", s.URL+"/about"), `value="Dear"`)
	h.must(t, "allow", "127.0.0.1")
	has(t, a.do("navigate", "url", s.URL), `"Code" secret filled`, `"Dots" secret filled`)
	lacks(t, a.do("type", "target", "#words", "text", "plum\nfig"), "differs")
	has(t, a.page(), `passphrase" secret filled`)
	a.do("read")
	a.do("html")
	a.do("query", "selector", "textarea")
	a.do("inspect", "target", "#words")
	lacks(t, a.told(), "7731", "0042", "plum")
}

func TestCopiesOfASecretAreMasked(t *testing.T) {
	h := newHome(t)
	h.must(t, "allow", "127.0.0.1")
	s := pages(t, `<form action=/next><span id=l>Card number</span><input id=c aria-labelledby=l value=4111222233334444>
		<label>Enter your password <input name=pw value="p@ss w0rd!"></label><button>Send</button></form><input aria-label=Note>
		<p>4111 2222 3333 4444</p><button onclick="alert(document.title = document.forms[0].pw.value)">Alert</button>`, "/next", "<p>Next")
	a := h.agent(t)
	a.do("navigate", "url", s.URL)
	a.click("Card number")
	a.do("press_key", "key", "Ctrl+A")
	a.fails("forbidden", "drag", "startTarget", "#c", "endTarget", a.ref("Note"))
	a.click("Alert")
	a.do("tabs")
	a.do("handle_dialog", "accept", true)
	has(t, a.click("Send"), "Next")
	a.do("tabs")
	lacks(t, a.told(), "2222", "w0rd")
}

func TestTheClipboardCannotBePasted(t *testing.T) {
	a, s := visit(t, `<input aria-label=From value=copied><textarea aria-label=To onpaste="report('pasted')"></textarea>`)
	a.click("From")
	a.do("press_key", "key", "Ctrl+A")
	a.click("To")
	for _, key := range []string{"Ctrl+V", "cmd+shift+v", "Shift+Insert"} {
		a.fails("forbidden", "press_key", "key", key)
	}
	a.call("click", "target", a.ref("To"), "button", "middle")
	equal(t, a.eval("document.querySelector('textarea').value"), `""`)
	s.got(t)
}
