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
	s.got(t, "acme", "a", "socks")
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
