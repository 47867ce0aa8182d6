package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// agent is an MCP client with a `tabmux mcp` of its own.
type agent struct {
	t *testing.T
	*sdk.ClientSession
	dir     string
	pid     int
	replies []string
}

func (h *home) agent(t *testing.T, flags ...string) *agent {
	t.Helper()
	return h.agentIn(t, t.TempDir(), flags...)
}

func (h *home) agentIn(t *testing.T, dir string, flags ...string) *agent {
	t.Helper()
	return agentOf(t, h.command(dir, append([]string{"mcp"}, flags...)...))
}

func agentOf(t *testing.T, server *exec.Cmd) *agent {
	t.Helper()
	a, transport := &agent{t: t, dir: server.Dir}, &sdk.CommandTransport{Command: server}
	server.Stderr = os.Stderr // a crash would else be a bare EOF
	a.ClientSession = check(sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil))
	a.pid = transport.Command.Process.Pid
	t.Cleanup(func() { _ = a.Close() })
	return a
}

// visit serves pages, as pages does, and opens the first.
func visit(t *testing.T, index string, more ...string) (*agent, *site) {
	t.Helper()
	s, a := pages(t, index, more...), shared.agent(t, "--allow", "eval")
	a.do("navigate", "url", s.URL)
	return a, s
}

type reply struct {
	text   string
	images [][]byte
	failed bool
}

func arguments(pairs []any) map[string]any {
	args := map[string]any{}
	for pair := range slices.Chunk(pairs, 2) {
		args[pair[0].(string)] = pair[1]
	}
	return args
}

// call takes the tool without "browser_", and its arguments in pairs.
func (a *agent) call(tool string, pairs ...any) reply {
	a.t.Helper()
	ctx, cancel := context.WithTimeout(a.t.Context(), 40*time.Second)
	defer cancel()
	start := time.Now()
	result, err := a.CallTool(ctx, &sdk.CallToolParams{Name: "browser_" + tool, Arguments: arguments(pairs)})
	if err != nil {
		a.t.Fatalf("%s %.200s: %v", tool, fmt.Sprint(arguments(pairs)), err)
	}
	r := reply{failed: result.IsError}
	for _, content := range result.Content {
		switch c := content.(type) {
		case *sdk.TextContent:
			r.text += c.Text
		case *sdk.ImageContent:
			r.images = append(r.images, c.Data)
		}
	}
	if !utf8.ValidString(r.text) {
		a.t.Errorf("%s gave invalid Unicode: %q", tool, r.text)
	}
	a.t.Logf("%s %.200s (%d ms)\n%.900s", tool, fmt.Sprint(arguments(pairs)), time.Since(start).Milliseconds(), r.text)
	a.replies = append(a.replies, r.text)
	return r
}

// do makes a call that has to succeed.
func (a *agent) do(tool string, pairs ...any) string {
	a.t.Helper()
	r := a.call(tool, pairs...)
	if r.failed {
		a.t.Fatalf("%s failed: %s", tool, r.text)
	}
	return r.text
}

// fails makes a call that has to fail with the code.
func (a *agent) fails(code, tool string, pairs ...any) string {
	a.t.Helper()
	r := a.call(tool, pairs...)
	if !r.failed || !strings.HasPrefix(r.text, code+": ") {
		a.t.Fatalf("%s: want %s, got: %s", tool, code, r.text)
	}
	return r.text
}

// told is all that it has been told, but for port numbers, which could match anything.
func (a *agent) told() string {
	return regexp.MustCompile(`(127\.0\.0\.1|localhost):\d+`).ReplaceAllString(strings.Join(a.replies, "\n"), "$1")
}

func (a *agent) last() string { return a.replies[len(a.replies)-1] }

func (a *agent) page() string {
	a.t.Helper()
	return a.do("snapshot", "scope", "page", "maxChars", 10_000_000)
}

func (a *agent) click(name string) string { a.t.Helper(); return a.do("click", "target", a.ref(name)) }

func (a *agent) fill(name, text string) string {
	a.t.Helper()
	return a.do("type", "target", a.ref(name), "text", text)
}

func (a *agent) eval(source string) string {
	a.t.Helper()
	value, _, _ := strings.Cut(a.do("evaluate", "function", source), "\n")
	return value
}

// ref returns that of the first control with the name, in a fresh snapshot.
func (a *agent) ref(name string) string { a.t.Helper(); return a.nth(name, 1) }

func (a *agent) nth(name string, n int) string {
	a.t.Helper()
	refs := named(a.page(), "", name)
	if len(refs) < n {
		a.t.Fatalf("no control %q number %d in:\n%.3000s", name, n, a.last())
	}
	return refs[n-1]
}

type control struct{ ref, role, name string }

var controlPattern = regexp.MustCompile(`\[(e\d+) (\S+) ("(?:[^"\\]|\\.)*")`)

func controls(text string) (all []control) {
	for _, m := range controlPattern.FindAllStringSubmatch(text, -1) {
		c := control{ref: m[1], role: m[2]}
		if err := json.Unmarshal([]byte(m[3]), &c.name); err != nil {
			panic("a name is not a JSON string: " + m[0])
		}
		all = append(all, c)
	}
	return all
}

func named(text, role, name string) (refs []string) {
	for _, c := range controls(text) {
		if c.name == name && (role == "" || c.role == role) {
			refs = append(refs, c.ref)
		}
	}
	return refs
}

// body drops a view's tab line.
func body(view string) string {
	_, rest, _ := strings.Cut(view, "\n")
	return rest
}

var tabPattern = regexp.MustCompile(`(?m)^\[(t\d+)\] .*$`)

// tabWith returns the tab whose line holds the text, or "".
func tabWith(list, text string) string {
	for _, m := range tabPattern.FindAllStringSubmatch(list, -1) {
		if strings.Contains(m[0], text) {
			return m[1]
		}
	}
	return ""
}
