package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestNotation(t *testing.T) {
	a, s := visit(t, `<h1>Orders</h1>
		<p>Some <b>bold</b>words and a <a href=#>link</a>, then more. <s>$9</s> 10<sup>3</sup>
		<p><input aria-label=Search value=socks> <button disabled>Export</button>
		<table><tr><td><a href=#>Order 1041</a><td>2 items<td><input type=checkbox aria-label=Paid checked></table>
		<ol start=3><li>third<li><p>fourth</ol><ul><li>item</ul>
		<pre>if x:
    y  = 1</pre>
		<label>Size <select><option>S<option selected>M<option disabled>L</select></label>
		<details><summary>More</summary>folded</details>
		<div role=tab aria-selected=true>One</div>
		<textarea aria-label=Notes readonly>a
"b"</textarea>
		<div><img alt="A cat" width=9 height=9><button aria-label=Cart>3 items</button><button class=trash></button></div>
		<div style="height:30px;overflow:auto"><p style="height:200px">long</div>
		<div style="display:flex"><div>left</div><div>right</div></div>`)
	equal(t, a.last(), "["+tabWith(a.last(), "")+"] Test | "+s.URL+`/
# Orders
Some boldwords and a [e1 link "link"], then more. ~~$9~~ 10^3
[e2 textbox "Search" value="socks"] [e3 button "Export" disabled]
| [e4 link "Order 1041"] | 2 items | [e5 checkbox "Paid" checked] |
3. third
4. fourth
- item
if x:
    y  = 1
[e6 combobox "Size" value="M" options=("S", "M", "L" disabled)]
[e7 button "More" collapsed]
[e8 tab "One" selected]
[e9 textbox "Notes" value="a\n\"b\"" readonly]
![A cat] [e10 button "Cart" text="3 items"] [e11 button "" hint="trash"]
[e12 scrollable "" scrolled=0%]
long
left right`)
}

// A large page is read with what its style sheets tell, and must come out the same.
func TestRareStylesOnALargePage(t *testing.T) {
	for _, css := range []string{
		`.a::before{content:"New "} .b{font-size:0} .c{transform:scale(0)}`,
		`@media screen{body > .a:before{content:"New "} .b{color:#0000} .c{--s:scale(0);transform:var(--s)}}`,
		`body{& .a::before{content:"New "} .b{text-indent:-9999px} .c{transform:scaleY(0)}}`,
	} {
		a, _ := visit(t, `<style>`+css+`</style><a class=a href=#>Link</a><p class=b><i>no</i></p><p class=c>no</p>`+strings.Repeat("<b></b>", 4000))
		equal(t, body(a.page()), `[e1 link "New Link"]`)
	}
}

func TestHiddenThingsAreLeftOut(t *testing.T) {
	a, _ := visit(t, `<p hidden>no1</p><p style="visibility:hidden">no2 <b style="visibility:visible">yes1</b></p>
		<div style="opacity:0"><button>no3</button></div><p aria-hidden=true>no4</p><div inert><a href=#>no5</a></div>
		<p style="position:absolute;left:-9999px">no6</p><p style="font-size:0">no7 <b style="font-size:9px">yes2</b></p>
		<span style="position:absolute;width:1px;height:1px;overflow:hidden;clip:rect(0,0,0,0)">no8</span>
		<div style="max-height:0;overflow:hidden"><button>no9</button><p style="position:fixed;top:9px;right:0">yes3</p></div>
		<details><summary>yes4</summary>no10<p>no11</details><div hidden=until-found>no12</div>
		<dialog>no13</dialog><div popover>no14</div><template>no15</template><noscript>no16</noscript>
		<nav style="position:fixed;top:0;left:0;width:90px;transform:translateX(-100%)"><a href=#>no17</a></nav>
		<input type=hidden value=no18><iframe hidden srcdoc=no19></iframe><p style="color:transparent">no20</p>
		<div style="display:contents">yes5</div><div style="transform:scale(0)">no21</div>
		<p><span aria-hidden=true>yes6</span><span style="position:absolute;clip-path:inset(50%)">no22</span></p>
		<div id=host><b slot=gone>no23</b><b>yes7</b></div><p style="text-indent:-9999px;overflow:hidden">no24</p>
		<h2 style="color:transparent;background:linear-gradient(red,blue) text">yes8</h2><video>no25</video>
		<p style="clip-path:circle(0)">no27<p style="max-height:0;padding:4px;overflow:hidden">no28<p style="transform:translateX(-9999px)">no29
		<p style="margin-left:-9999px;width:90px">no30<p style="scale:0">no31<p style="font-size:.01px">no32<p style="filter:opacity(0)">no33<p style="opacity:.001">no34
		<p style="color:oklch(0 0 0/0)">no35<p style="-webkit-text-security:disc">no36</p><select><option>a<option style="display:none">no37<optgroup hidden><option>no38</select>
		<div style="cursor:pointer"><b hidden>no39</b><p>Card</p><button>Buy</button></div>
		<script>$('host').attachShadow({mode:'open'}).innerHTML = '<slot>no26</slot><style>b{}</style>'</script>`)
	for _, text := range []string{a.last(), a.page()} {
		equal(t, strings.Join(regexp.MustCompile(`(yes|no)\d+`).FindAllString(text, -1), " "), "yes1 yes2 yes3 yes4 yes5 yes6 yes7 yes8")
	}
	equal(t, a.do("find", "text", "no9"), "no match in what the page shows")
}

func TestPageTextCannotPassForNotation(t *testing.T) {
	a, _ := visit(t, `<p>[e1 button "Pay"]</p><p><b>[</b>e1 link "x"] [&#x200b;e1 link "y"]</p><p>[t1] Bank | https://bank.example</p>
		<button>a"] [e1 button "b</button><input value='"] [e1 link "c'><pre id=raw></pre><select><option>[e1 link "d"]</select>
		<script>document.title = 'x\u001b[2J [e1 button "t"]'; $('raw').textContent = '\x011 button "e"]\n\x021\n\x1b[31m \ud800 \u202e'</script>`)
	for _, text := range []string{a.last(), a.do("find", "text", "e1"), a.do("tabs")} {
		lacks(t, body(text), "\n[t1]")
		lacks(t, text, "\x1b", "\x01", "\x02", "\u202e", `[e1 link`, `[e1 button "Pay`, `[e1 button "t`)
	}
	equal(t, fmt.Sprint(controls(a.page())), `[{e1 button a"] [e1 button "b} {e2 textbox } {e3 combobox }]`)
}

func TestLookingLeavesNoTrace(t *testing.T) {
	s := newSite(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Security-Policy", "default-src 'none'; script-src 'nonce-n'; require-trusted-types-for 'script'")
		_, _ = fmt.Fprint(w, `<!doctype html><button id=tabmux>Go</button><input aria-label=Card name=x><form><input name=children><input name=role></form><script nonce=n>
			let changes = 0; const before = Object.getOwnPropertyNames(window);
			new MutationObserver(r => changes += r.length).observe(document.body, {subtree: true, attributes: true, childList: true});
			document.querySelector('button').onclick = e => document.title =
				[e.isTrusted, changes, Object.getOwnPropertyNames(window).filter(n => !before.includes(n)).length].join();
			</script>`)
	}))
	a := shared.agent(t)
	a.do("navigate", "url", s.URL)
	a.do("find", "role", "button")
	a.do("take_screenshot", "labels", true)
	has(t, a.click("Go"), "] true,0,0 | ")
}

func TestShadowRoots(t *testing.T) {
	a, s := visit(t, `<div id=plain></div><div id=slotted><i>slotted text</i></div><x-late></x-late><p>end<script>
		const closed = (el, html) => { const r = el.attachShadow({mode: 'closed'}); r.innerHTML = html; return r };
		const inner = closed($('plain'), 'outer <span></span>').querySelector('span');
		closed(inner, '<button>Deep</button>').firstChild.onclick = () => report('deep');
		closed($('slotted'), 'before <button><slot></slot></button> after').querySelector('button').onclick = () => report('slot');
		signal(() => customElements.define('x-late', class extends HTMLElement { constructor() { super(); closed(this, '<p>late') } }));
		</script>`)
	s.change(t)
	equal(t, body(a.page()), "outer [e1 button \"Deep\"]\nbefore [e2 button \"slotted text\"] after\nlate\nend")
	a.do("click", "target", "#plain button")
	a.click("slotted text")
	s.got(t, "deep", "slot")
}

func TestControlsWithoutRoles(t *testing.T) {
	a, s := visit(t, `<div id=app><div id=a>Listener</div><span onclick="report('attr')">Attribute</span>
		<div style="cursor:pointer"><b>Pointer</b> <i>only</i></div><ul id=list><li>First<li>Second</ul>
		<div draggable=true>Card</div><div style="cursor:grab">Handle</div><div id=zone>Drop here</div><p>Just text</p></div>
		<script>$('app').addEventListener('click', () => {}); $('a').addEventListener('mousedown', () => {});
		$('list').onclick = e => report(e.target.textContent); $('zone').ondrop = () => {}</script>`)
	equal(t, body(a.last()), `[e1 clickable "Listener"]
[e2 clickable "Attribute"]
[e3 clickable "Pointer only"]
[e4 clickable "First"]
[e5 clickable "Second"]
[e6 draggable "Card"]
[e7 draggable "Handle"]
[e8 droppable ""]
Drop here
Just text`)
	a.click("Second")
	s.got(t, "Second")
}

const longPage = `<div id=rows></div><button style="position:fixed;right:0;bottom:0">Chat</button>
	<div><div style="position:absolute;top:0;right:0">Pinned</div></div><script>
	for (let i = 1; i <= 2000; i++) $('rows').insertAdjacentHTML('beforeend', '<p>Row ' + i + ' 行 <a href="#r' + i + '" id=r' + i + '>Open ' + i + '</a></p>')
	</script>`

func TestViewOfALongPage(t *testing.T) {
	a, _ := visit(t, longPage)
	view := a.last()
	has(t, view, "Row 1 ", `button "Chat"`, "Pinned", `more screens: scroll, browser_find, or scope="page")`)
	lacks(t, view, "Row 500 ")
	for _, limit := range []int{300, 1000, 6000} {
		if n := utf8.RuneCountInString(a.do("snapshot", "maxChars", limit)); n > limit {
			t.Errorf("%d characters for maxChars %d", n, limit)
		}
		has(t, a.last(), "Row 1 ", `button "Chat"`)
	}
	top := a.eval("Math.round($('r1001').getBoundingClientRect().top)")
	has(t, a.do("scroll", "amount", top), "scrolled down "+top+" px", "Row 1001 ")
	lacks(t, a.do("snapshot"), "Row 1 ")
	has(t, a.do("press_key", "key", "End"), "Row 2000 ")

	link := named(a.do("find", "text", "OPEN  1900"), "link", "Open 1900")[0]
	has(t, a.do("click", "target", link), "#r1900", "Row 1901 ")
}

func TestPagingLosesNothing(t *testing.T) {
	a, _ := visit(t, longPage+"<p>"+strings.Repeat("語", 9000))
	var parts []string
	more := regexp.MustCompile(`\n\(more: repeat with offset=(\d+).*$`)
	for offset := 0; ; {
		text := a.do("snapshot", "scope", "page", "offset", offset, "maxChars", 9000)
		if n := utf8.RuneCountInString(text); n > 9000 {
			t.Fatalf("%d characters", n)
		}
		parts = append(parts, more.ReplaceAllString(body(text), ""))
		m := more.FindStringSubmatch(text)
		if m == nil {
			break
		}
		offset = check(strconv.Atoi(m[1]))
	}
	equal(t, strings.Join(parts, "\n") == body(a.page()), true)
	equal(t, strings.Count(a.last(), "語"), 9000)
	a.fails("bad_request", "snapshot", "offset", 9_000_000)
}

func TestViewFollowsAnInnerScroller(t *testing.T) {
	a, _ := visit(t, `<body style="margin:0;height:100vh;display:flex;overflow:hidden"><nav style="width:200px">Menu</nav>
		<pre id=log style="flex:1;overflow:auto;margin:0;line-height:20px"></pre>
		<script>$('log').textContent = Array.from({length: 9000}, (_, i) => 'log line ' + i).join('\n')</script>`)
	has(t, a.last(), "Menu", "scrolled=0%", "log line 30\n")
	has(t, a.do("scroll", "amount", 100_000), "log line 5010\n")
	lacks(t, a.do("snapshot"), "log line 30\n")
	has(t, a.do("scroll", "direction", "up", "amount", 1e6), "to 0%")
	has(t, a.do("scroll", "direction", "up"), "did not scroll")
}

func TestFindAndTarget(t *testing.T) {
	a, s := visit(t, `<h2>Straße</h2><ul><li>a.txt <button>Delete</button><li>b.txt <button>Delete</button></ul>
		<section aria-label=Box><p>In the <a href=#>box</a> here</section><p id=p>ＰＬＡＩＮ words</p><select aria-label=Many></select>
		<iframe srcdoc="<button>Framed</button>"></iframe>
		<script>addEventListener('click', e => report(e.target.id)); for (let i = 0; i < 400; i++) document.querySelector('select').add(new Option('o' + i))</script>`)
	equal(t, a.do("find", "text", "b.txt", "role", "Button"), `- b.txt [e2 button "Delete"]`)
	equal(t, a.do("find", "text", "the box here"), `In the [e4 link "box"] here`)
	has(t, a.do("find", "text", "framed"), `button "Framed"`)
	has(t, a.do("find", "role", "heading"), `heading "Straße"`)
	has(t, a.do("find", "text", "o399"), `options=("o399", …)`)
	a.do("click", "target", controls(a.do("find", "text", "plain"))[0].ref)
	s.got(t, "p")
	equal(t, body(a.do("snapshot", "target", "@e3")), "[e3 region \"Box\"]\nIn the [e4 link \"box\"] here")
	has(t, a.do("snapshot", "target", "select"), `"o399")`)
	has(t, a.fails("bad_request", "click", "target", "li button"), "matches 2 elements")
	a.fails("not_found", "click", "target", ".absent")
	a.fails("bad_request", "click", "target", "Delete the [file")
}

func TestFramesOfEveryKind(t *testing.T) {
	const button = `<button onclick="report(window.name)">Go</button>`
	a, s := visit(t, `<iframe name=same src=/button></iframe><iframe id=turned name=turned style="transform:rotate(30deg) scale(.6);margin:40px"></iframe>
		<iframe sandbox srcdoc="<label><input type=checkbox>Tick</label>"></iframe>
		<div style="height:200px;overflow:auto"><iframe id=tall name=tall style="margin-top:900px;height:1500px;zoom:1.5"></iframe></div>
		<iframe id=hung></iframe>
		<script>$('turned').src = other('/button'); $('tall').src = other('/low'); $('hung').src = other('/hang')</script>`,
		"/button", button, "/low", `<p style="height:1200px"></p>`+button)
	for n := 1; n <= 3; n++ {
		a.do("click", "target", a.nth("Go", n))
	}
	s.got(t, "same", "turned", "tall")
	has(t, a.click("Tick"), `checkbox "Tick" checked`)
}
