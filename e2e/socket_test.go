package e2e

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
)

// socket is a bare CDP client that reads only while it waits for a reply.
type socket struct {
	t *testing.T
	*websocket.Conn
	lastID int
	heard  strings.Builder
}

type cdpReply struct {
	ID     int
	Method string
	Result map[string]any
	Error  *struct {
		Code    int
		Message string
	}
}

func dial(t *testing.T, url string) *socket {
	t.Helper()
	conn, _, err := websocket.Dial(t.Context(), url, nil) //nolint:bodyclose // the library closes it
	if err != nil {
		t.Fatal(err)
	}
	conn.SetReadLimit(-1)
	t.Cleanup(func() { _ = conn.CloseNow() })
	return &socket{t: t, Conn: conn}
}

func (h *home) url(t *testing.T, args ...string) string {
	t.Helper()
	return strings.TrimSuffix(h.must(t, append([]string{"url"}, args...)...), "\n")
}

func (s *socket) post(session, method string, pairs ...any) error {
	s.lastID++
	return s.Write(s.t.Context(), websocket.MessageText, check(json.Marshal(map[string]any{"id": s.lastID, "method": method, "params": arguments(pairs), "sessionId": session})))
}

func (s *socket) next() (reply cdpReply, err error) {
	ctx, cancel := context.WithTimeout(s.t.Context(), time.Minute)
	defer cancel()
	_, data, err := s.Read(ctx)
	if err != nil {
		return reply, err
	}
	s.heard.Write(data[:min(len(data), 10_000)])
	return reply, json.Unmarshal(data, &reply)
}

func (s *socket) call(session, method string, pairs ...any) cdpReply {
	s.t.Helper()
	for err := s.post(session, method, pairs...); ; {
		var reply cdpReply
		if err == nil {
			reply, err = s.next()
		}
		if err != nil {
			s.t.Fatalf("%s: %v", method, err)
		}
		if reply.ID == s.lastID {
			return reply
		}
	}
}

func (s *socket) do(session, method string, pairs ...any) map[string]any {
	s.t.Helper()
	reply := s.call(session, method, pairs...)
	if reply.Error != nil {
		s.t.Fatalf("%s: %s", method, reply.Error.Message)
	}
	return reply.Result
}

func (s *socket) refused(session, method string, pairs ...any) {
	s.t.Helper()
	if s.call(session, method, pairs...).Error == nil {
		s.t.Errorf("%s %v was let through", method, pairs)
	}
}

// open makes a tab on the address.
func (s *socket) open(url string) (id, session string) {
	s.t.Helper()
	id = s.do("", "Target.createTarget", "url", "about:blank")["targetId"].(string)
	session = s.do("", "Target.attachToTarget", "targetId", id, "flatten", true)["sessionId"].(string)
	s.do(session, "Page.navigate", "url", url)
	// That is answered before the page commits.
	eventually(s.t, "the page is parsed", func() bool { return s.eval(session, `document.readyState != "loading"`) == true })
	return id, session
}

func (s *socket) eval(session, source string) any {
	s.t.Helper()
	return s.do(session, "Runtime.evaluate", "expression", source, "awaitPromise", true)["result"].(map[string]any)["value"]
}

// get returns the status and the body. Headers come in pairs.
func get(t *testing.T, url string, headers ...string) (int, string) {
	t.Helper()
	req := check(http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil))
	for i := 0; i < len(headers); i += 2 {
		if req.Header.Set(headers[i], headers[i+1]); headers[i] == "Host" {
			req.Host = headers[i+1]
		}
	}
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		return 0, err.Error()
	}
	defer res.Body.Close()
	return res.StatusCode, string(check(io.ReadAll(res.Body)))
}

func statusOf(code int, _ string) int { return code }

func bodyOf(_ int, body string) string { return body }
