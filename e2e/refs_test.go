package e2e

import "testing"

// Each page has a "Pay" for the row that the agent means, and then rewrites that row in place.
func TestARefDoesNotFollowItsNodeToAnotherRow(t *testing.T) {
	const pay = `<button onclick="report('paid')">Pay</button>`
	for name, html := range map[string]string{
		"table":           `<table><tr><td id=x>Ana<td>` + pay + `<tr><td>Bo<td>` + pay + `</table>`,
		"only row":        `<ul><li><span id=x>Ana</span>` + pay + `</ul>`,
		"only line":       `<div><span id=x>Ana</span>` + pay + `</div>`,
		"cards":           `<div><h3 id=x>Ana</h3><ul><li>` + pay + `</ul></div><div><h3>Bo</h3><ul><li>` + pay + `</ul></div>`,
		"flat grid":       `<div style="display:grid"><b id=x>Ana</b>` + pay + `<b>Bo</b>` + pay + `</div>`,
		"number":          `<ul><li>Invoice <b id=x data-to=1043>1003</b>` + pay + `<li>Invoice <b>1004</b>` + pay + `</ul>`,
		"amount":          `<ul><li>Ana <b id=x data-to=4000>40</b>` + pay + `<li>Bo <b>5</b>` + pay + `</ul>`,
		"longer name":     `<ul><li><b id=x data-to="report copy">report</b>` + pay + `<li>Bo ` + pay + `</ul>`,
		"field":           `<div><input id=x value=Ana>` + pay + `</div><div><input value=Bo>` + pay + `</div>`,
		"reused dialog":   `<dialog open><h2>Confirm</h2><p id=x>Pay Ana?</p>` + pay + `</dialog>`,
		"detail pane":     `<div><h2 id=x data-to="Invoice 2077">Invoice 1041</h2><p>Ana</p><p>Total 20</p><div>` + pay + `</div></div>`,
		"long dialog":     `<dialog open><button>×</button><h2>Confirm</h2><p>Really pay <b id=x>Ana</b>?</p>` + pay + `</dialog>`,
		"added text":      `<ul><li>report<i id=x data-to=.bak></i>` + pay + `<li>Bo ` + pay + `</ul>`,
		"key in the data": `<ul><li id=x data-id=1>Ana ` + pay + `<li data-id=2>Ana ` + pay + `</ul>`,
	} {
		t.Run(name, func(t *testing.T) {
			a, s := visit(t, html+`<button id=change style="display:block;margin-top:200px">Change</button><script>$('change').onclick = () => {
				const x = $('x'); if (x.dataset.id) x.dataset.id = 3; else x[x.localName == 'input' ? 'value' : 'textContent'] = x.dataset.to ?? 'Cy' }</script>`)
			old := a.ref("Pay")
			a.click("Change")
			a.fails("stale_ref", "click", "target", old)
			fresh := a.ref("Pay")
			a.fails("stale_ref", "click", "target", old)
			s.got(t)
			a.do("click", "target", fresh)
			s.got(t, "paid")
		})
	}
}

func TestTheAgentsOwnActionExcusesNoLaterRewrite(t *testing.T) {
	a, s := visit(t, `<table><tr><td id=a>Order 1041<td><input aria-label=Note><td><button onclick="report('save')">Save</button></table>
		<div><b id=b>Bo</b> <button>Next</button> <button onclick="report('delete')">Delete</button></div><a id=c href=#one>Get</a>
		<div><b id=d>Job 1</b> <button onclick="report('stop')">Stop</button></div><script>
		signal(() => { $('a').textContent = 'Order 2077'; $('b').textContent = 'Cy'; $('c').href = '#two'; let n = 1;
			(function next() { $('d').textContent = 'Job ' + ++n; setTimeout(next, 100) })() })</script>`)
	view := a.last()
	a.fill("Note", "x")
	a.click("Next")
	s.change(t)
	for _, name := range []string{"Save", "Next", "Delete", "Get", "Stop"} {
		a.fails("stale_ref", "click", "target", named(view, "", name)[0])
	}
	s.got(t)
}

func TestARowRewrittenAsThePointerArrives(t *testing.T) {
	for _, event := range []string{"pointerover", "mousedown"} {
		a, s := visit(t, `<ul><li><b id=x>Ana</b> <button onclick="report($('x').textContent)" on`+event+`="$('x').textContent = 'Cy'">Pay</button><li>Bo <button>Pay</button></ul>`)
		has(t, a.fails("stale_ref", "click", "target", a.ref("Pay")), `"Cy Pay"`)
		s.got(t)
	}
}

func TestARefSurvivesHarmlessChanges(t *testing.T) {
	a, s := visit(t, `<table><tr><td>ACME<td id=price>1.5<td><button onclick="report('acme')">Buy</button><tr><td>Zed<td>2<td><button>Buy</button></table>
		<div><button onclick="$('n').textContent++">More</button> <b id=n>0</b></div>
		<ul><li onmouseenter="this.append(' (hovered)')">a.txt <button onclick="report('a')">Open</button><li>b.txt <button>Open</button></ul>
		<ul><li>Socks <input aria-label=Count value=1 oninput="$('sum').textContent = 3 * value"> <b id=sum>3</b> <button onclick="report('socks')">Save</button>
		<li>Shoes <input aria-label=Count> <button>Save</button></ul>
		<table><tr><td>Ana<td><input type=checkbox aria-label=Paid onchange="$('due').textContent = 'Paid'; $('age').textContent = '1 minute ago'"><td id=due>Unpaid<td><button onclick="report('ana')">Keep</button></table>
		<ul><li>Post <i id=age>just now</i> <button onclick="report('post')">Like</button></ul>
		<script>setInterval(() => $('price').textContent = +$('price').textContent + 1, 60)</script>`)
	view := a.last()
	ref := func(name string) string { return named(view, "", name)[0] }
	a.do("click", "target", ref("Buy"))
	for range 3 {
		a.do("click", "target", ref("More"))
	}
	has(t, a.last(), "] 3")
	a.do("click", "target", ref("Open"))
	a.do("type", "target", ref("Count"), "text", "4")
	a.do("click", "target", ref("Save"))
	for _, name := range []string{"Paid", "Keep", "Like"} {
		a.do("click", "target", ref(name))
	}
	s.got(t, "acme", "a", "socks", "ana", "post")
}

func TestRefsNameTheirPageAndTab(t *testing.T) {
	a, s := visit(t, `<button onclick="report(location.search)">Go</button>`)
	first, tab := a.ref("Go"), tabWith(a.last(), "")
	a.do("tabs", "action", "new", "url", s.URL+"?second")
	second := a.ref("Go")
	has(t, a.do("click", "target", first), "["+tab+"]")
	a.do("navigate", "url", "reload")
	a.fails("stale_ref", "click", "target", first)
	a.fails("stale_ref", "click", "target", "e999")
	a.do("click", "target", " @"+second+" ")
	s.got(t, "", "?second")

	stranger := shared.agent(t)
	stranger.fails("stale_ref", "click", "target", second)
	stranger.fails("stale_tab", "tabs", "action", "select", "tab", tab)
	stranger.fails("stale_tab", "tabs", "action", "close", "tab", tab)
	equal(t, stranger.do("tabs"), "no tab is open")
}
