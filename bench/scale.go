package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// caller calls any of our tools through one door.
type caller func(tool string, args []byte) (string, error)

type scaleDoor struct {
	contender
	open func(ctx context.Context, s *setup, dir string) (caller, func(), error)
}

var allTools = []string{"--tools", "debug", "--allow", "eval"}

func overMCP(ctx context.Context, d driver, err error) (caller, func(), error) {
	if err != nil {
		return nil, nil, err
	}
	m := d.(interface {
		tool(context.Context, string, []byte) (string, error)
	})
	return func(tool string, args []byte) (string, error) { return m.tool(ctx, "browser_"+tool, args) }, d.close, nil
}

var scaleDoors = []scaleDoor{
	{contender{name: "scale: MCP", ours: true, door: "scale"}, func(ctx context.Context, s *setup, dir string) (caller, func(), error) {
		d, err := connect(ctx, s.command(dir, s.tabmux, append([]string{"mcp"}, allTools...)...), s.command(dir, s.tabmux, "shutdown"), nil)
		return overMCP(ctx, d, err)
	}},
	{contender{name: "scale: CLI", ours: true, door: "scale"}, func(_ context.Context, s *setup, dir string) (caller, func(), error) {
		return func(tool string, args []byte) (string, error) {
			var fields map[string]json.RawMessage
			_ = json.Unmarshal(args, &fields)
			cmd := s.command(dir, s.tabmux, "browser_"+tool, "--allow", "eval")
			for name, value := range fields {
				text := string(value)
				_ = json.Unmarshal(value, &text)
				cmd.Args = append(cmd.Args, "--"+name, text)
			}
			if len(args) > 50_000 { // no OS takes so long an argument
				cmd = s.command(dir, s.tabmux, "batch")
				cmd.Stdin = strings.NewReader(fmt.Sprintf(`[{"tool":%q,"args":%s}]`, tool, args))
			}
			out, err := cmd.CombinedOutput()
			return string(out), err
		}, func() { _ = s.command(dir, s.tabmux, "shutdown").Run() }, nil
	}},
	{contender{name: "scale: /tool", ours: true, door: "scale"}, func(_ context.Context, s *setup, dir string) (caller, func(), error) {
		base, err := s.command(dir, s.tabmux, append([]string{"url"}, allTools...)...).Output()
		return func(tool string, args []byte) (string, error) {
			res, err := http.Post(string(bytes.TrimSpace(base))+"/tool", "", strings.NewReader(fmt.Sprintf(`{"tool":"browser_%s","args":%s}`, tool, args)))
			if err != nil {
				return "", err
			}
			defer res.Body.Close()
			out, err := io.ReadAll(res.Body)
			if res.StatusCode != http.StatusOK {
				err = fmt.Errorf("status %d", res.StatusCode)
			}
			return string(out), err
		}, func() { _ = s.command(dir, s.tabmux, "shutdown").Run() }, err
	}},
	{contender{name: "scale: extension", ours: true, door: "scale"}, func(ctx context.Context, s *setup, dir string) (caller, func(), error) {
		d, err := startEveryday(ctx, s, dir, allTools...)
		return overMCP(ctx, d, err)
	}},
}

// scalePage has some controls, and then as many elements and frames as are asked for.
func scalePage(w http.ResponseWriter, r *http.Request) {
	number := func(name string) int { n, _ := strconv.Atoi(r.FormValue(name)); return n }
	fmt.Fprintf(w, `<!doctype html><title>Scale</title><h1>Scale</h1><button id=add onclick="count.textContent++">Add</button> <b id=count>0</b>
<input id=field aria-label=Field><select id=pick aria-label=Pick><option>One<option>Two</select><textarea id=text aria-label=Text></textarea>
<input id=file type=file aria-label=File onchange="files[0].arrayBuffer().then(b => count.textContent = 'got ' + b.byteLength)">
<p id=card draggable=true>Card<p id=bin ondragover="return false" ondrop="textContent += '.'">Bin<main>`)
	for i := range number("frames") {
		host := []string{r.Host, strings.Replace(r.Host, "127.0.0.1", "localhost", 1)}[i%2]
		fmt.Fprintf(w, `<iframe src="http://%s/pages/counter.html?%d"></iframe>`, host, i)
	}
	for i := range number("elements") / 5 {
		fmt.Fprintf(w, `%s<li><a href="#%d">Item %[2]d</a> <b>%d</b> <span>in <i>stock</i></span>`, map[bool]string{true: "</ul><ul>"}[i%100 == 0], i, i%97)
	}
	_, _ = io.WriteString(w, "</ul><p>The end</main>")
}

// pageSteps are timed on each page: a name, a tool, its arguments, and what the reply must have.
var pageSteps = [][4]string{
	{"snapshot", "snapshot", `{}`, "Add"},
	{"snapshot, whole", "snapshot", `{"scope":"page","maxChars":100000000}`, "The end"},
	{"find", "find", `{"text":"The end"}`, "The end"},
	{"read", "read", `{"maxChars":100000000}`, "The end"},
	{"click", "click", `{"target":"#add"}`, "clicked"},
	{"type", "type", `{"target":"#field","text":"socks"}`, "socks"},
	{"press", "press_key", `{"key":"x"}`, "socksx"},
	{"select", "select_option", `{"target":"#pick","values":"Two"}`, "Two"},
	{"hover", "hover", `{"target":"#card"}`, "hover"},
	{"drag", "drag", `{"startTarget":"#card","endTarget":"#bin"}`, "Bin."},
	{"wait", "wait_for", `{"text":"The end"}`, "wait is over"},
	{"screenshot", "take_screenshot", `{"output":"shot.png"}`, "saved"},
	{"eval", "evaluate", `{"function":"6*7"}`, "42"},
	{"query", "query", `{"selector":"#bin"}`, "Bin"},
	{"html", "html", `{}`, "Scale"},
	{"inspect", "inspect", `{"target":"#add"}`, "button"},
	{"network", "network_requests", `{}`, "200"},
	{"scroll", "scroll", `{"direction":"down"}`, "scroll"},
}

// measureScale times every kind of operation on usual inputs, and on ones ten times that.
func measureScale(ctx context.Context, s *setup, door scaleDoor, record samples) error {
	dir, _ := os.MkdirTemp(s.scratch, "")
	call, end, err := door.open(ctx, s, dir)
	if err != nil {
		return err
	}
	defer end()
	t := &trial{setup: s, ctx: ctx, record: record}
	step := func(name, tool, args, want string) {
		do := func() {
			text, err := call(tool, []byte(args))
			if err != nil {
				t.check(fmt.Errorf("%s: %w: %.300s", name, err, text))
			}
			t.expect(text, want)
		}
		if name == "" {
			do()
		} else if err := attempt(func() { t.timed(name, false, do) }); err != nil {
			log.Print(name, ": ", err) // and its cell stays empty
		}
	}
	open := func(name, query string) {
		step(name, "navigate", fmt.Sprintf(`{"url":"%sscale?%s"}`, s.site, query), "Scale")
	}
	return attempt(func() {
		open("", "")
		for _, query := range []string{"elements=100", "elements=35000", "elements=350000", "frames=5", "frames=50"} {
			kind, size, _ := strings.Cut(query, "=")
			open(size+" "+kind+": navigate", query)
			step("", "wait_for", `{"text":"The end","time":120}`, "wait is over")
			for _, p := range pageSteps {
				step(size+" "+kind+": "+p[0], p[1], p[2], p[3])
			}
			open("", "")
		}
		for _, size := range []int{1, 10} {
			open("", "")
			step(fmt.Sprintf("type %d KB", 100*size), "type", fmt.Sprintf(`{"target":"#text","text":%q}`, strings.Repeat("Nine words make one line of this long plain text.\n", 2000*size)), "typed")
			open("", "")
			t.check(os.WriteFile(filepath.Join(dir, "upload.bin"), make([]byte, size*10<<20), 0o600))
			step(fmt.Sprintf("upload %d MB", 10*size), "file_upload", `{"target":"#file","paths":"upload.bin"}`, "upload.bin")
			step("", "wait_for", fmt.Sprintf(`{"text":"got %d"}`, size*10<<20), "wait is over")
		}
		for tabs := 2; tabs <= 200; tabs++ {
			name := func(what string) string {
				return map[bool]string{true: fmt.Sprint(tabs, " tabs: ", what)}[tabs == 20 || tabs == 200]
			}
			if step(name("new"), "tabs", fmt.Sprintf(`{"action":"new","url":"%sscale"}`, s.site), "Scale"); name("") != "" {
				step(name("list"), "tabs", `{}`, "Scale")
				step(name("click"), "click", `{"target":"#add"}`, "clicked")
			}
		}
		step("200 tabs: close all", "close", `{}`, "closed 200")
	})
}
