package e2e

import (
	"bytes"
	"image"
	"image/color"
	"image/png"
	"testing"
)

func TestClickKinds(t *testing.T) {
	a, s := visit(t, `<button id=b style="position:fixed;left:100px;top:100px;width:80px;height:40px">Go</button><script>
		for (const type of ['click', 'dblclick', 'auxclick', 'contextmenu'])
			$('b').addEventListener(type, e => report([type, e.button, e.isTrusted, e.shiftKey && e.altKey].join()))</script>`)
	a.do("click", "target", "#b", "doubleClick", true)
	a.do("click", "target", "#b", "button", "RIGHT")
	equal(t, a.do("click", "x", 110, "y", 110, "modifiers", []string{"shift", "Option"}), "clicked [e1 button \"Go\"] at 110,110\n(no change)")
	s.got(t, "click,0,true,false", "click,0,true,false", "dblclick,0,true,false", "contextmenu,2,true,false", "auxclick,2,true,false", "click,0,true,true")
	a.fails("bad_request", "click", "x", 5000, "y", 5)
	a.fails("bad_request", "click", "x", 5)
}

func TestClickWaitsForItsTarget(t *testing.T) {
	a, s := visit(t, `<button id=start>Start</button>
		<p><button id=slide onclick="report('slide at ' + getBoundingClientRect().x)" style="position:absolute;left:0;transition:left .9s">Slide</button></p><br>
		<p><button id=late disabled onclick="report('late')">Late</button>
		<button onclick="report('pulse')" style="animation:pulse 1s infinite">Pulse</button><style>@keyframes pulse{50%{scale:1.1}}</style>
		<script>$('start').onclick = () => { $('slide').style.left = '400px'; setTimeout(() => $('late').disabled = false, 1500) }</script>`)
	for _, target := range []string{"#start", "#slide", "#late", a.ref("Pulse")} {
		a.do("click", "target", target)
	}
	s.got(t, "slide at 400", "late", "pulse")
}

func TestClickRefusals(t *testing.T) {
	a, s := visit(t, `<button disabled>Off</button><button aria-disabled=true>Aria</button><button id=gone hidden>Gone</button>
		<button id=trap onpointerover="$('ad').hidden = false">Trap</button>
		<div id=ad role=dialog aria-label=Cookies hidden style="position:fixed;inset:0;background:#fff"><p>We use cookies</div>
		<script>addEventListener('click', e => report(e.target.outerHTML), true); addEventListener('mousedown', () => report('down'), true)</script>`)
	a.fails("disabled", "click", "target", a.ref("Off"))
	a.fails("disabled", "click", "target", a.ref("Aria"))
	a.fails("not_visible", "click", "target", "#gone")
	equal(t, a.fails("obstructed", "click", "target", "e3"), `obstructed: e3 is covered by [e4 dialog "Cookies"]; close that first`)
	s.got(t)
}

func TestClickFindsAFreePoint(t *testing.T) {
	a, s := visit(t, `<div style="position:relative"><button style="width:300px;height:60px" id=half>Half</button>
		<div style="position:absolute;left:0;top:0;width:260px;height:60px"></div></div>
		<p style="width:150px">Some words before <a href=# id=wrapped>a wrapped link</a> and after</p>
		<div id=row style="cursor:pointer;width:300px;text-align:center">Row <button id=inner>Delete</button> end</div>
		<button id=turned style="rotate:45deg;width:200px;margin:80px">Turned</button>
		<div style="width:200px;height:60px;overflow:auto"><div style="padding:900px"><button id=deep>Deep</button></div></div>
		<img usemap=#m width=300 height=90 src="data:image/svg+xml,<svg xmlns='http://www.w3.org/2000/svg'/>"><map name=m><area id=spot href=# alt=Spot shape=circle coords=31,17,5></map>
		<label for=ghost>Ghost</label><input id=ghost type=checkbox hidden>
		<script>addEventListener('click', e => e.target.id && report(e.target.id))</script>`)
	for _, name := range []string{"Half", "a wrapped link", "Row", "Turned", "Deep", "Spot", "Ghost"} {
		a.click(name)
	}
	has(t, a.last(), `checkbox "Ghost" checked`)
	s.got(t, "half", "wrapped", "row", "turned", "deep", "spot", "ghost")
}

func TestClickAvoidsAPartWithItsOwnListener(t *testing.T) {
	a, s := visit(t, `<button onclick="report('open')" style="width:200px;height:60px" aria-label=Card><b onclick="event.stopPropagation(); report('delete')">del</b></button>`)
	a.click("Card")
	s.got(t, "open")
}

func TestAButtonThatMovesUnderThePress(t *testing.T) {
	a, s := visit(t, `<input aria-label=Name onblur="$('e').textContent = 'Looks good'"><p id=e style="line-height:80px"></p><button onclick="report('sent')">Send</button>
		<p><button onmousedown="style.marginLeft = '300px'" onclick="report('shy')">Shy</button>`)
	a.fill("Name", "Ana")
	a.click("Send")
	a.fails("not_accepted", "click", "target", a.ref("Shy"))
	s.got(t, "sent")
}

func TestPointerDrag(t *testing.T) {
	a, s := visit(t, `<div id=card style="cursor:grab;width:90px;touch-action:none">Card</div>
		<section aria-label=Bin id=bin style="margin-top:1500px;height:90px"></section><script>
		let moves = 0;
		$('card').onpointerdown = e => $('card').setPointerCapture(e.pointerId);
		$('card').onpointermove = e => moves += e.buttons;
		$('card').onpointerup = e => report((moves > 2) + ' ' + document.elementFromPoint(e.x, e.y).id)</script>`)
	a.do("drag", "startTarget", a.ref("Card"), "endTarget", a.ref("Bin"))
	s.got(t, "true bin")
}

func TestADropThatIsNotTakenFails(t *testing.T) {
	a, s := visit(t, `<div draggable=true ondragend="report('end')">Card</div><p id=p style="margin-top:99px">No zone</p><button onclick="report('click')">Go</button>`)
	a.fails("not_accepted", "drag", "startTarget", a.ref("Card"), "endTarget", "#p")
	a.click("Go")
	s.got(t, "end", "click")
}

func picture(t *testing.T, r reply) image.Image {
	t.Helper()
	if r.failed || len(r.images) != 1 {
		t.Fatalf("no picture: %s", r.text)
	}
	return check(png.Decode(bytes.NewReader(r.images[0])))
}

func colourAt(img image.Image, x, y int) color.NRGBA {
	return color.NRGBAModel.Convert(img.At(x, y)).(color.NRGBA)
}

func TestScreenshots(t *testing.T) {
	a, _ := visit(t, `<body style="margin:0;height:3000px"><button style="position:absolute;left:100px;top:100px;width:50px;height:50px;border:0;background:#00f"></button>
		<div id=low style="position:absolute;top:2000px;width:60px;height:40px;background:#0f0"></div>`)
	blue, green := color.NRGBA{B: 255, A: 255}, color.NRGBA{G: 255, A: 255}
	view := picture(t, a.call("take_screenshot"))
	equal(t, view.Bounds().Size(), image.Pt(1280, 720))
	equal(t, colourAt(view, 100, 120), blue)
	equal(t, colourAt(picture(t, a.call("take_screenshot", "labels", true)), 100, 120), color.NRGBA{R: 200, B: 90, A: 255})
	full := picture(t, a.call("take_screenshot", "fullPage", true))
	equal(t, full.Bounds().Size(), image.Pt(1280, 3000))
	equal(t, colourAt(full, 5, 2005), green)
	part := picture(t, a.call("take_screenshot", "target", "#low"))
	equal(t, part.Bounds().Size(), image.Pt(60, 40))
	equal(t, [2]color.NRGBA{colourAt(part, 0, 0), colourAt(part, 59, 39)}, [2]color.NRGBA{green, green})
}
