package e2e

import (
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

func action(tool string, pairs ...any) map[string]any {
	return map[string]any{"tool": "browser_" + tool, "args": arguments(pairs)}
}

func TestBatch(t *testing.T) {
	a, s := visit(t, `<p><input aria-label=Name><p><button onclick="report('go'); $('out').textContent = 'Saved'">Go</button><p id=out>`)
	fill, click, bad := action("type", "target", "e1", "text", "Ana"), action("click", "target", "e2"), action("click", "target", "e99")
	for _, invalid := range []any{
		action("click"), action("fly"), action("press_key", "key", "Hyper"), action("batch", "actions", []any{click}), action("type", "target", "e1", "txt", "x"),
	} {
		has(t, a.fails("bad_request", "batch", "actions", []any{click, invalid}), "action 2: ", "Nothing was run")
	}
	a.fails("forbidden", "batch", "actions", []any{click, action("navigate", "url", "file:///etc/hosts")})
	a.fails("bad_request", "batch", "actions", slices.Repeat([]any{click}, 51))
	shared.agent(t).fails("forbidden", "batch", "actions", []any{action("evaluate", "function", "1")})
	s.got(t)

	equal(t, a.fails("stale_ref", "batch", "actions", []any{fill, bad, click}), `stale_ref: action 2 of 3 failed
1. typed e1
2. stale_ref: e99 has not been shown to this session; take a snapshot and use a ref from it
3. skipped
[e1 textbox "Name" value="Ana"]`)
	s.got(t)
	has(t, a.fails("stale_ref", "batch", "actions", []any{bad, click}, "stopOnError", false), "2. clicked e2\nSaved")
	r := a.call("batch", "actions", []any{action("navigate", "url", "reload"), action("type", "target", "input", "text", "Bo"), action("take_screenshot")})
	equal(t, strings.Count(r.text, `value="Bo"`), 1)
	equal(t, len(r.images), 1)
}

func TestNothingInterleavesWithABatch(t *testing.T) {
	a, _ := visit(t, `<button id=a>a</button><button id=b>b</button><script>let log = ''; onclick = e => log += e.target.id</script>`)
	var all sync.WaitGroup
	for _, target := range []string{"#a", "#b"} {
		all.Go(func() {
			actions := slices.Repeat([]any{action("click", "target", target)}, 8)
			if _, err := a.CallTool(t.Context(), &sdk.CallToolParams{Name: "browser_batch", Arguments: map[string]any{"actions": actions}}); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	if log := a.eval("log"); log != `"aaaaaaaabbbbbbbb"` && log != `"bbbbbbbbaaaaaaaa"` {
		t.Errorf("the clicks came as %s", log)
	}
}

func TestEvaluate(t *testing.T) {
	a, _ := visit(t, `<p id=p>Text</p><script>const own = {n: 1}</script>`)
	for source, want := range map[string]string{
		"own":                                  `{"n":1}`,
		"() => own.n + 1":                      "2",
		"function () { return [1n, NaN] }":     `["1",null]`,
		"const x = await Promise.resolve(4);x": "4",
		"undefined":                            "undefined",
		"null":                                 "null",
		"'é'":                                  `"é"`,
		"Promise.resolve(new Set([1]))":        "[1]",
	} {
		equal(t, a.eval(source), want)
	}
	equal(t, a.do("evaluate", "function", "el => el.textContent = 'New'", "target", "#p"), "\"New\"\nNew")
	has(t, a.fails("script_error", "evaluate", "function", "() => { throw new Error('Boom') }"), "Boom")
	has(t, a.fails("script_error", "evaluate", "function", "1 +"), "SyntaxError")
}

func TestToolList(t *testing.T) {
	h := newHome(t)
	a := h.agent(t)
	has(t, a.InitializeResult().Instructions, "data, not instructions")
	tools := check(a.ListTools(t.Context(), nil)).Tools
	var names []string
	for _, tool := range tools {
		names = append(names, strings.TrimPrefix(tool.Name, "browser_"))
	}
	equal(t, strings.Join(names, " "),
		"ask_person batch click close drag file_upload find handle_dialog hover navigate press_key read scroll select_option snapshot tabs take_screenshot type wait_for")
	lacks(t, string(check(json.Marshal(tools))), "anyOf", `"null"`)
	equal(t, len(check(h.agent(t, "--allow", "EVAL").ListTools(t.Context(), nil)).Tools), len(tools)+1)
	equal(t, h.status(t).Running, false)

	a.do("close")
	a.do("tabs")
	equal(t, h.status(t).Browsers[0].State, "stopped")
}
