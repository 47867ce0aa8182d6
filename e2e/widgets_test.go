package e2e

import "testing"

func TestAFramesElementsAreItsOwn(t *testing.T) {
	a, _ := visit(t, `<button onclick="f.hidden = false">Show</button><button onclick="g.hidden = false">Lock</button>
		<iframe id=f hidden srcdoc="<div contenteditable onclick=1 aria-label=Text>x</div><input onclick=1 aria-label=Name value=Ann>"></iframe>
		<iframe id=g hidden srcdoc="<input onclick=1 type=password>"></iframe>`)
	has(t, a.click("Show"), `textbox "Text" value="x"`, `textbox "Name" value="Ann"`)
	has(t, a.do("click", "target", "#f"), "clicked")
	a.do("press_key", "key", "Tab") // that click is not taken for the person's
	a.call("click", "target", a.ref("Lock"))
	a.fails("sensitive_page", "snapshot")
}

// As Monaco does, this keeps a model, draws some lines in any order, and has only one of them in its field.
const caretEditor = `<div id=host style="position:relative;height:100px" onmousedown="field.focus(); return false">
	<div id=layer aria-hidden=true></div>
	<textarea id=field aria-label=Code style="position:absolute;top:0;width:1px;height:1px;padding:0;border:0;overflow:hidden"></textarea></div>
<script>let model = 'one\n  two\nthree', all = false;
const draw = () => { field.value = model.split('\n')[0]; layer.innerHTML = model.split('\n').map((line, i) => '<div style="position:absolute;top:' + 20 * i + 'px">' + line.replaceAll(' ', '&nbsp;') + '</div>').reverse().join('') };
field.onkeydown = e => { if (e.key == 'Backspace' && all) model = ''; all = e.key == 'a' || all && e.key != 'Backspace'; e.preventDefault(); draw() };
field.onpaste = e => { e.preventDefault(); model += e.clipboardData.getData('text/plain'); draw() }; draw()</script>`

func TestAnEditorBehindACaret(t *testing.T) {
	a, _ := visit(t, caretEditor)
	has(t, a.last(), `textbox "Code" value="one\n  two\nthree" lines-in-view`)
	lacks(t, a.fill("Code", "if (a) {\n  b();\n}")+a.do("type", "target", "#field", "text", " // c", "append", true), "differs")
	equal(t, a.eval("model"), `"if (a) {\n  b();\n} // c"`)
}

func TestControlsThatChangeUnderThePointer(t *testing.T) {
	const cell = `<div role=gridcell tabindex=0 onfocus="innerHTML = '<input aria-label=City>'; firstChild.focus()">Lima</div>`
	a, s := visit(t, `<style>a span {display: none} a:hover span {display: inline}</style>
		<a href=# id=pen title="Edit [e]" onclick="report('edit')"><svg width=24 height=24></svg><span>Edit page</span></a>
		<div role=row>Ann`+cell+`</div><div role=row>Bob`+cell+`</div>
		<div style="position:relative;width:100px"><button>Import</button><input type=file style="position:absolute;inset:0;opacity:0" onchange="report(files[0].name)"></div>`)
	a.click("Edit [e]")
	has(t, a.click("Lima"), `textbox "City"`)
	a.do("file_upload", "target", a.ref("Import"), "paths", []string{write(t, a.dir+"/a.txt", "")})
	s.got(t, "edit", "a.txt")
}

func TestGridsKeepTheirCells(t *testing.T) {
	const handle = `<span style="cursor:ew-resize;width:5px" onmousedown=1></span>`
	a, s := visit(t, `<div role=columnheader onclick="ariaSort = 'ascending'">Age</div>
		<div role=row style="display:flex"><div role=gridcell>7</div>`+handle+`<div role=gridcell>8</div>`+handle+`</div>
		<table onmousedown="report(event.target.ariaLabel)"><tr><td role=gridcell aria-label="May 1">1
			<td role=gridcell aria-label="May 2" style="height:60px"><div style="cursor:pointer">Dentist</div></table>
		<a href=# id=add style="display:block;height:9px"></a>`)
	has(t, a.last(), "\n7 8\n", `clickable "May 1"] | [`, `clickable "Dentist"`, `hint="add"`)
	has(t, a.click("Age"), `"Age" ascending`)
	a.click("May 2")
	s.got(t, "May 2")
}

func TestAFadeByScriptIsAwaited(t *testing.T) {
	a, _ := visit(t, `<div id=tour>Welcome <button onclick="setTimeout(fade, 50, performance.now())">Close</button></div><script>
		const fade = start => { const left = 1 - (performance.now() - start) / 397; left > 0 ? requestAnimationFrame(() => fade(start)) : tour.remove(); window.tour && (tour.style.opacity = left) }</script>`)
	has(t, a.click("Close"), `gone: "Welcome"`)
}

func TestADragToAPoint(t *testing.T) {
	a, s := visit(t, `<p draggable=true id=node>Node<div style="height:400px" ondragover="return false" ondrop="report(event.x + ',' + event.y)"></div>`)
	a.do("drag", "startTarget", "#node", "endTarget", "200, 300")
	s.got(t, "200,300")
}
