package e2e

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// api is a script that calls the HTTP API.
type api struct {
	t       *testing.T
	base    string
	headers []string // in pairs
	called  *sync.Map
}

func (h *home) api(t *testing.T, args ...string) *api {
	t.Helper()
	return &api{t: t, base: h.url(t, args...), called: new(sync.Map)}
}

func (a *api) in(t *testing.T) *api { return &api{t, a.base, a.headers, a.called} }

type answer struct {
	status int
	header http.Header
	body   string
}

// at follows a path like "tabs.0.id", and gives text as it is and all else as JSON. What is not there is "".
func (r answer) at(path string) string {
	var value any
	if json.Unmarshal([]byte(r.body), &value) != nil {
		return ""
	}
	for key := range strings.SplitSeq(path, ".") {
		var ok bool
		switch v := value.(type) {
		case map[string]any:
			value, ok = v[key]
		case []any:
			i, err := strconv.Atoi(key)
			if ok = key == "#" || err == nil && i < len(v); key == "#" {
				value = len(v)
			} else if ok {
				value = v[i]
			}
		}
		if !ok {
			return ""
		}
	}
	if text, ok := value.(string); ok {
		return text
	}
	return string(check(json.Marshal(value)))
}

// result is at for a page route.
func (r answer) result(path string) string {
	return r.at(strings.TrimSuffix("results.0.result."+path, "."))
}

func (r answer) number(path string) int { return int(check(strconv.ParseFloat(r.at(path), 64))) }

var tabInPath = regexp.MustCompile(`^/tabs/\d+/`)

func (a *api) send(method, path, body string, headers ...string) answer {
	req := check(http.NewRequestWithContext(a.t.Context(), method, a.base+path, strings.NewReader(body)))
	for pair := range slices.Chunk(slices.Concat(a.headers, headers), 2) {
		req.Header.Set(pair[0], pair[1])
	}
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		return answer{body: err.Error()}
	}
	defer res.Body.Close()
	route, _, _ := strings.Cut(path, "?")
	a.called.Store(method+" "+tabInPath.ReplaceAllString(route, "/tabs/{id}/"), true)
	return answer{res.StatusCode, res.Header, string(check(io.ReadAll(res.Body)))}
}

// call takes "GET /path?query", or a path to POST to with its arguments in pairs.
func (a *api) call(path string, pairs ...any) answer {
	if path, ok := strings.CutPrefix(path, "GET "); ok {
		return a.send(http.MethodGet, path, "")
	}
	return a.send(http.MethodPost, path, string(check(json.Marshal(arguments(pairs)))))
}

func (a *api) do(path string, pairs ...any) answer {
	a.t.Helper()
	r := a.call(path, pairs...)
	if r.status != http.StatusOK || r.at("ok") == "false" {
		a.t.Fatalf("%s %.200v: %d %.1000s", path, fmt.Sprint(arguments(pairs)), r.status, r.body)
	}
	return r
}

func (a *api) fails(status int, code, path string, pairs ...any) answer {
	a.t.Helper()
	r := a.call(path, pairs...)
	if r.status != status || r.at("code") != code || r.at("ok") != "false" || r.at("stack") != "" {
		a.t.Errorf("%s %.200v: want %d %s, got %d %.1000s", path, fmt.Sprint(arguments(pairs)), status, code, r.status, r.body)
	}
	return r
}

func (a *api) eval(code string) string {
	a.t.Helper()
	return a.do("/eval", "code", code).result("value")
}

// open serves pages, as pages does, and opens the first in the selected tab.
func (a *api) open(index string, more ...string) (*site, int) {
	a.t.Helper()
	s := pages(a.t, index, more...)
	id := a.do("/open", "url", s.URL).number("tabId")
	a.t.Cleanup(func() { _, _ = http.Post(fmt.Sprintf("%s/tabs/%d/close", a.base, id), "", nil) }) //nolint:bodyclose // the test is over
	a.loaded()
	return s, id
}

// stream follows server-sent events for up to a minute.
func (a *api) stream(path, query string) io.Reader {
	ctx, cancel := context.WithTimeout(a.t.Context(), time.Minute)
	a.t.Cleanup(cancel)
	res := check(http.DefaultClient.Do(check(http.NewRequestWithContext(ctx, http.MethodGet, a.base+path+query, nil)))) //nolint:bodyclose // the context does
	a.called.Store("GET "+path, true)
	return res.Body
}

func (a *api) launched() bool { return a.do("GET /health").at("kind") == "launched" }

func (a *api) loaded() {
	a.t.Helper()
	a.eval(`document.readyState == "complete" || new Promise(done => addEventListener("load", () => done(true)))`)
}

// tool calls /tool, and needs it to succeed.
func (a *api) tool(name string, pairs ...any) answer {
	a.t.Helper()
	return a.do("/tool", "tool", name, "args", arguments(pairs))
}

func (a *api) toolFails(status int, code, name string, pairs ...any) answer {
	a.t.Helper()
	return a.fails(status, code, "/tool", "tool", name, "args", arguments(pairs))
}

// session is a /tool session of the test's own.
func (a *api) session(name string) *api {
	return &api{a.t, a.base, []string{"X-Tabmux-Session", name}, a.called}
}

type object = map[string]any

// scanFor reports whether a line of a stream starts with the text.
func scanFor(stream io.Reader, text string) bool {
	for lines := bufio.NewReader(stream); ; {
		if line, err := lines.ReadString('\n'); err != nil || strings.HasPrefix(line, text) {
			return err == nil
		}
	}
}

// node runs one of the scripts in clients/, and returns what it printed.
func node(t *testing.T, script string, args ...string) string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), "node", append([]string{"clients/" + script}, args...)...).CombinedOutput()
	if err != nil {
		t.Errorf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}
