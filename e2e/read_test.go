package e2e

import (
	"regexp"
	"strconv"
	"strings"
	"testing"
)

func TestReadGivesTheMainContentAsMarkdown(t *testing.T) {
	a, s := visit(t, `<nav><a href=/a>Home</a></nav><div class=cookie-bar style="position:fixed;bottom:0">We use cookies</div>
		<main><h1>Trains</h1><p>A <b>fast</b> <a href="/x?a=(1)">link</a> and <code>code</code>.<span hidden>unseen</span><span style="opacity:0">faded</span></p>
		<ol start=3><li>One<ul><li>Inner</li></ul></li><li>Two</li></ol><img alt="A map" src=/none width=50 height=50>
		<table><tr><th>From<th>To<tr><td rowspan=2>a|b<td>c<tr><td>d</table><pre class=language-go>if x {
    y()
}</pre><blockquote>Said</blockquote><div id=host></div><iframe id=frame></iframe></main><footer>Imprint</footer>
		<script>host.attachShadow({mode: 'closed'}).innerHTML = '<h2>Shaded</h2>'; frame.src = other('/framed')</script>`, "/framed", "<p>Framed words")
	a.do("wait_for", "text", "Framed words")
	has(t, a.do("read"), "# Trains\n\nA **fast** [link]("+s.URL+"/x?a=%281%29) and `code`.\n\n3. One\n   - Inner\n4. Two", "![A map]",
		"| From | To |\n|---|---|\n| a\\|b | c |\n| | d |", "```go\nif x {\n    y()\n}\n```", "> Said", "## Shaded", "Framed words")
	lacks(t, a.last(), "Home", "cookies", "Imprint", "unseen", "faded")
	has(t, a.do("read", "target", "body"), "Home", "Imprint", "Trains")
	equal(t, body(a.do("read", "target", "blockquote")), "> Said")
}

func TestReadPagesWithoutLoss(t *testing.T) {
	a, _ := visit(t, `<script>for (let i = 0; i < 500; i++) document.write('<div>段落 ' + i + ' ends.</div>')</script>`)
	all, more := "", regexp.MustCompile(`offset=(\d+)`)
	for m := []string{"", "0"}; m != nil; m = more.FindStringSubmatch(a.last()) {
		all += a.do("read", "maxChars", 1000, "offset", check(strconv.Atoi(m[1])))
		equal(t, len([]rune(a.last())) <= 1000, true)
	}
	for i := range 500 {
		equal(t, strings.Count(all, "段落 "+strconv.Itoa(i)+" ends."), 1)
	}
	a.fails("bad_request", "read", "offset", 1e6)
}
