package e2e

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// site is a fixture server, as testdata/cases/README.md describes it. Any path takes ?delay=200ms.
type site struct {
	*httptest.Server
	mux    *http.ServeMux
	signal func()

	mu      sync.Mutex
	reports []string
}

func newSite(t *testing.T, files http.Handler) *site {
	t.Helper()
	signalled, closed := make(chan struct{}), make(chan struct{})
	s := &site{mux: http.NewServeMux(), signal: sync.OnceFunc(func() { close(signalled) })}
	hold := func(r *http.Request, until <-chan struct{}, timer <-chan time.Time) {
		select {
		case <-until:
		case <-timer:
		case <-closed:
		case <-r.Context().Done():
		}
	}
	s.mux.Handle("/", files)
	s.mux.HandleFunc("/hang", func(_ http.ResponseWriter, r *http.Request) { hold(r, nil, nil) })
	s.mux.HandleFunc("/signal", func(w http.ResponseWriter, r *http.Request) {
		hold(r, signalled, nil)
		w.WriteHeader(http.StatusNoContent)
	})
	s.mux.HandleFunc("/report", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.reports = append(s.reports, string(body))
		w.WriteHeader(http.StatusNoContent)
	})
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		if delay, err := time.ParseDuration(r.URL.Query().Get("delay")); err == nil {
			hold(r, nil, time.After(delay))
		}
		if r.URL.Path == "/index.html" {
			r.URL.Path = "/" // a file server would redirect
		}
		s.mux.ServeHTTP(w, r)
	}))
	t.Cleanup(func() {
		close(closed)
		s.CloseClientConnections()
		s.Close()
	})
	return s
}

const prelude = `<!doctype html><meta charset=utf-8><title>Test</title><script>
const report = text => fetch('/report', {method: 'POST', body: text, keepalive: true});
const $ = id => document.getElementById(id);
const other = path => (location.hostname == 'localhost' ? 'http://127.0.0.1:' : 'http://localhost:') + location.port + path;
const signal = then => fetch('/signal').then(() => { then(); report('signalled') });
</script>`

// pages serves HTML: the first at "/", the rest in pairs of path and content.
func pages(t *testing.T, index string, more ...string) *site {
	t.Helper()
	all := map[string]string{"/": index}
	for pair := range slices.Chunk(more, 2) {
		all[pair[0]] = pair[1]
	}
	return newSite(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, ok := all[r.URL.Path]
		if !ok {
			http.NotFound(w, r)
			return
		}
		if strings.HasPrefix(strings.TrimSpace(body), "<") {
			w.Header().Set("Content-Type", "text/html")
			body = prelude + body
		}
		_, _ = io.WriteString(w, body)
	}))
}

func (s *site) received() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.reports)
}

// change has the page do what it passed to signal(), and waits for that.
func (s *site) change(t *testing.T) {
	t.Helper()
	s.signal()
	eventually(t, "the page's change", func() bool { return slices.Contains(s.received(), "signalled") })
}

// got checks that the page has reported exactly these, in any order.
func (s *site) got(t *testing.T, want ...string) {
	t.Helper()
	slices.Sort(want)
	var got []string
	if !within(patience, func() bool {
		got = slices.DeleteFunc(s.received(), func(r string) bool { return r == "signalled" })
		slices.Sort(got)
		return slices.Equal(got, want)
	}) {
		t.Errorf("the page reported %q, want %q", got, want)
	}
}
