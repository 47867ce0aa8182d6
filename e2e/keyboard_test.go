package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

func TestTypingAnyText(t *testing.T) {
	for _, listener := range []string{"", "<script>addEventListener('keydown', e => e.key == 'Enter' && report('enter'))</script>"} {
		a, s := visit(t, `<form onsubmit="report('sent'); return false"><input aria-label=Line value=old></form>
			<textarea aria-label=Lines>old</textarea><div contenteditable aria-label=Rich><p>old<p>text</div>`+listener)
		for _, text := range []string{`Aa "q" \ <b> ~!`, "مرحبا שלום 你好 👩🏽‍💻 é e\u0301", strings.Repeat("long ", 50) + "end"} {
			for _, name := range []string{"Line", "Lines", "Rich"} {
				reply := a.fill(name, text)
				lacks(t, reply, "differs", "formatted")
				has(t, reply, "value="+strings.NewReplacer(`\u003c`, "<", `\u003e`, ">").Replace(string(check(json.Marshal(text)))))
			}
		}
		has(t, a.fill("Lines", "a\r\n\tb\r\n"), `value="a\n\tb\n"`)
		has(t, a.fill("Rich", "a\r\nb"), `value="a\nb"`)
		has(t, a.fill("Line", "a\r\nb\r\n"), "spaces for line breaks", `value="a b"`)
		for _, name := range []string{"Line", "Rich"} {
			has(t, a.do("type", "target", a.ref(name), "text", " more", "append", true), ` more"`)
			lacks(t, a.fill(name, ""), "value=", ";")
		}
		s.got(t)
	}
}

func TestTypingIsReadBack(t *testing.T) {
	a, s := visit(t, `<form onsubmit="report(short.value); return false"><input aria-label=Short name=short maxlength=4></form>
		<input aria-label=Upper oninput="value = value.toUpperCase()"><input aria-label=Number type=number>
		<input aria-label=Zero value=7 oninput="value = +value" onkeydown=0>
		<input aria-label=Stubborn value=x oninput="setTimeout(() => value = 'x')"><input aria-label=Off disabled><button>Go</button>`)
	has(t, a.fill("Short", "abcdef"), `differs from what was given: the field holds "abcd"`)
	has(t, a.fails("not_accepted", "type", "target", a.ref("Short"), "text", "uvwxyz", "submit", true), "Enter was not pressed")
	has(t, a.do("type", "target", a.ref("Short"), "text", "ok", "submit", true), "pressed Enter")
	s.got(t, "ok")
	has(t, a.fill("Upper", "abc"), `formatted it as "ABC"`)
	has(t, a.fill("Number", "-1.5"), `value="-1.5"`)
	has(t, a.fill("Zero", "12"), `value="12"`)
	a.fails("not_accepted", "type", "target", a.ref("Number"), "text", "abc")
	a.fails("not_accepted", "type", "target", a.ref("Stubborn"), "text", "y")
	a.fails("not_editable", "type", "target", a.ref("Off"), "text", "y")
	a.fails("not_editable", "type", "target", a.ref("Go"), "text", "y")
}

func TestALostSignOrPointIsNoFormatting(t *testing.T) {
	a, _ := visit(t, `<input aria-label=Amount oninput="value = value.replace(/\D/g, '')"><input aria-label=Cents oninput="value += '00'">`)
	has(t, a.fill("Amount", "12.50"), "differs")
	for _, text := range []string{"-7", "1,234.50", "$12.50"} {
		has(t, a.fill("Amount", text), "differs")
	}
	has(t, a.fill("Amount", "(202) 555-0143"), "formatted")
	has(t, a.fill("Cents", "7"), "differs")
}

func TestTypingNeverGoesToAnotherField(t *testing.T) {
	a, s := visit(t, `<input aria-label=Shy onfocus="$('thief').focus()"><input aria-label=Robbed onkeyup="$('thief').focus()">
		<input id=thief aria-label=Thief oninput="report(value)">`)
	has(t, a.fails("not_editable", "type", "target", a.ref("Shy"), "text", "abc"), `textbox "Thief"`)
	has(t, a.fails("not_editable", "type", "target", a.ref("Robbed"), "text", "abc"), "the rest of the text")
	s.got(t)
}

func TestFieldsInUnusualPlaces(t *testing.T) {
	a, s := visit(t, `<p><input aria-label=Cell onkeydown="if (event.key == 'Enter') { report(value); parentNode.textContent = value }"></p>
		<div style="position:relative"><input aria-label=Busy><div style="position:absolute;inset:0;background:#fff">Saving</div></div>
		<div style="width:200px;height:30px" onmousedown="report('opened')"><input role=combobox aria-label=Tiny style="opacity:0;scale:.01"></div>
		<select aria-label=Stubborn onchange="selectedIndex = 0"><option>A<option>B</select><input type=file webkitdirectory aria-label=Folder>
		<iframe sandbox srcdoc="<input aria-label=Scriptless>"></iframe><iframe srcdoc="<body aria-label=Design><script>document.designMode = 'on'</script>old"></iframe>`)
	a.do("type", "target", a.ref("Cell"), "text", "new", "submit", true)
	a.fails("obstructed", "type", "target", a.ref("Busy"), "text", "x")
	a.click("Tiny")
	a.fails("not_accepted", "select_option", "target", a.ref("Stubborn"), "values", "B")
	a.fails("not_accepted", "file_upload", "target", a.ref("Folder"), "paths", write(t, filepath.Join(a.dir, "a.txt"), "a"))
	has(t, a.fill("Scriptless", "abc"), `value="abc"`)
	has(t, a.fill("Design", "abc"), `value="abc"`)
	s.got(t, "new", "opened")
}

func TestFieldsThatNeedKeys(t *testing.T) {
	a, _ := visit(t, `<p id=boxes><input aria-label=Digit maxlength=1><input maxlength=1><input maxlength=1></p>
		<input aria-label=Slow id=slow><script>
		$('boxes').oninput = e => e.target.nextElementSibling?.focus();
		// A mask that puts its caret right only a frame later.
		$('slow').onkeydown = () => {};
		$('slow').oninput = ({target: f}) => { f.value = f.value.replace(/-/g, '').replace(/(..)(?=.)/g, '$1-'); f.setSelectionRange(0, 0);
			requestAnimationFrame(() => f.setSelectionRange(99, 99)) }</script>`)
	has(t, a.fill("Digit", "123"), "spread", `value="1"`, `value="2"`, `value="3"`)
	has(t, a.fill("Slow", "123456"), `value="12-34-56"`)
}

func TestWholeValues(t *testing.T) {
	a, _ := visit(t, `<input aria-label=Day type=date value=2030-01-01><input aria-label=When type=datetime-local>
		<input aria-label=Level type=range max=10><input aria-label=Ink type=color>`)
	has(t, a.fails("bad_request", "type", "target", a.ref("Day"), "text", "03/09/2031"), "like 2031-03-09")
	a.fails("bad_request", "type", "target", a.ref("Day"), "text", "2031-02-30")
	has(t, a.page(), `value="2030-01-01"`)
	has(t, a.fill("Day", " ２０３１-3-9 "), `value="2031-03-09"`)
	has(t, a.fill("When", "2031-03-09 7:05"), `value="2031-03-09T07:05"`)
	has(t, a.fill("Level", "70"), `differs`, `value="10"`)
	has(t, a.fill("Ink", "#FF8800"), `value="#ff8800"`)
}

func TestSelect(t *testing.T) {
	a, s := visit(t, `<select aria-label=One onchange="report(value)"><option value=a>Ärzte<option value=b>Big&nbsp; cat<option disabled>Sold</select>
		<select aria-label=Many multiple><option>x<option selected>y<option>z</select><div role=combobox aria-label=Drawn>x</div>`)
	equal(t, a.do("select_option", "target", "e1", "values", []string{"big cat"}), "selected e1\n[e1 combobox \"One\" value=\"Big cat\"]")
	a.do("select_option", "target", "e1", "values", "a")
	has(t, a.fails("not_found", "select_option", "target", "e1", "values", []string{"Dog"}), `"Ärzte"`)
	a.fails("not_editable", "select_option", "target", "e1", "values", []string{"Sold"})
	a.fails("bad_request", "select_option", "target", "e1", "values", []string{"a", "b"})
	a.fails("bad_request", "select_option", "target", "e3", "values", []string{"x"})
	has(t, a.do("select_option", "target", "e2", "values", []string{"x", "z"}), `value="x, z"`)
	s.got(t, "a", "b")
	a.do("click", "target", "e1")
	has(t, a.do("press_key", "key", "down"), `value="Big cat"`)
}

func TestKeys(t *testing.T) {
	a, s := visit(t, `<input aria-label=Field value=old><button onclick="report('button')">Next</button>
		<script>onkeydown = e => { if (e.key == 'Enter' && e.metaKey) report('meta enter') }</script>`)
	for _, all := range []string{"Ctrl+A", "control+a", "Cmd + a"} {
		a.fill("Field", "old")
		a.do("press_key", "key", all)
		has(t, a.do("press_key", "key", "Shift+1"), `value="!"`)
	}
	has(t, a.do("press_key", "key", "é"), `value="!é"`)
	a.do("press_key", "key", "Cmd+Enter")
	a.do("press_key", "key", "tab")
	a.do("press_key", "key", "Space")
	s.got(t, "meta enter", "button")
	a.fails("bad_request", "press_key", "key", "Hyper+Q")
}

var manyLines = strings.Repeat("  a <b> &amp; line\n\n", 1500) + "end"

func TestManyLinesGoInAtOnce(t *testing.T) {
	a, _ := visit(t, `<textarea id=box oninput="window.inputs = (window.inputs ?? 0) + event.isTrusted">old</textarea><textarea id=short maxlength=10></textarea>
		<div id=rich contenteditable style="height:99px;overflow:auto"></div>`)
	lacks(t, a.do("type", "target", "#box", "text", manyLines)+a.do("type", "target", "#box", "text", manyLines, "append", true), "differs")
	equal(t, a.eval("[box.value.length, inputs]"), fmt.Sprintf("[%d,3]", 2*len(manyLines)))
	has(t, a.do("type", "target", "#short", "text", manyLines), "differs")
	lacks(t, a.do("type", "target", "#rich", "text", manyLines), "differs")
	equal(t, a.eval(`[rich.innerText.length, rich.querySelector("b")]`), fmt.Sprintf("[%d,null]", len(manyLines)))
}
