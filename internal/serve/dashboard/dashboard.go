// Package dashboard is the person's page: it shows what the agents do, and lets the person step in.
package dashboard

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"embed"
	"io"
	"io/fs"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"

	"tabmux/internal/chrome"
	"tabmux/internal/hub"
)

//go:embed files
var files embed.FS

// linkLife is how long a link may lie unused.
const linkLife = 10 * time.Minute

// Dashboard serves the page and its sockets. A link has a code that is good once, for a credential. The page keeps
// that in its origin's storage and never in a cookie, which servers on other ports would be sent.
type Dashboard struct {
	hub    *hub.Hub
	place  string // the start of its paths, which nobody can guess
	routes http.Handler

	mu          sync.Mutex
	codes       map[[32]byte]time.Time // by their hashes, so that looking one up tells nothing
	credentials map[[32]byte]bool
}

// New returns a dashboard that nobody has a link to.
func New(h *hub.Hub) *Dashboard {
	d := &Dashboard{hub: h, place: "/view/" + rand.Text(), codes: map[[32]byte]time.Time{}, credentials: map[[32]byte]bool{}}
	page, _ := fs.Sub(files, "files")
	routes := http.NewServeMux()
	routes.Handle("GET /", http.FileServerFS(page))
	routes.Handle("GET /novnc/", http.StripPrefix("/novnc", http.FileServerFS(os.DirFS(chrome.NoVNC))))
	routes.HandleFunc("POST /enter", d.enter)
	routes.HandleFunc("GET /state", d.socket(d.serveState))
	routes.HandleFunc("GET /live/{browser}/{tab}", d.socket(d.serveLive))
	routes.HandleFunc("GET /desktop/{browser}", d.socket(d.serveDesktop))
	d.routes = http.StripPrefix(d.place, routes)
	return d
}

// Link returns the path of a new link. Its code is in the fragment, which is in no request or referrer.
func (d *Dashboard) Link() string {
	code := rand.Text()
	d.mu.Lock()
	defer d.mu.Unlock()
	d.codes[sha256.Sum256([]byte(code))] = time.Now()
	return d.place + "/#" + code
}

// Serves reports whether a path is the dashboard's.
func (d *Dashboard) Serves(path string) bool { return strings.HasPrefix(path, d.place+"/") }

func (d *Dashboard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if origin := r.Header.Get("Origin"); origin != "" && !strings.EqualFold(origin, "http://"+r.Host) {
		http.Error(w, "forbidden: other pages may not use the dashboard", http.StatusForbidden)
		return
	}
	for name, value := range map[string]string{
		"Content-Security-Policy":    "default-src 'self'; img-src 'self' data: blob:; frame-ancestors 'none'; form-action 'none'; base-uri 'none'",
		"Cross-Origin-Opener-Policy": "same-origin", "Cross-Origin-Resource-Policy": "same-origin",
		"Referrer-Policy": "same-origin", "X-Content-Type-Options": "nosniff", "Cache-Control": "no-store",
	} {
		w.Header().Set(name, value)
	}
	d.routes.ServeHTTP(w, r)
}

// enter takes a link's code for a credential, or confirms a credential.
func (d *Dashboard) enter(w http.ResponseWriter, r *http.Request) {
	given, _ := io.ReadAll(io.LimitReader(r.Body, 100))
	key := sha256.Sum256(given)
	d.mu.Lock()
	defer d.mu.Unlock()
	made, known := d.codes[key]
	switch delete(d.codes, key); {
	case d.credentials[key]:
		_, _ = w.Write(given)
	case known && time.Since(made) < linkLife:
		credential := rand.Text()
		d.credentials[sha256.Sum256([]byte(credential))] = true
		_, _ = io.WriteString(w, credential)
	default:
		http.Error(w, "unauthorized: this link has been used, or is too old; run `tabmux view` again", http.StatusUnauthorized)
	}
}

// socket serves a WebSocket whose subprotocol is a credential, as a page can set no other header.
func (d *Dashboard) socket(serve func(context.Context, *websocket.Conn, *http.Request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		credential := r.Header.Get("Sec-WebSocket-Protocol")
		d.mu.Lock()
		known := d.credentials[sha256.Sum256([]byte(credential))]
		d.mu.Unlock()
		if !known {
			http.Error(w, "unauthorized: run `tabmux view`", http.StatusUnauthorized)
			return
		}
		conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{credential}})
		if err != nil {
			return
		}
		defer conn.CloseNow()
		conn.SetReadLimit(8 << 20) // a paste
		defer d.hub.Attend()()
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		if err := serve(ctx, conn, r); err != nil && ctx.Err() == nil {
			_ = send(ctx, conn, map[string]string{"error": message(err)})
		}
	}
}
