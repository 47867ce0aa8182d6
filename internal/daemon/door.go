package daemon

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"net/http"
	"net/url"
	"strings"

	"tabmux/internal/connect"
	"tabmux/internal/fault"
	"tabmux/internal/guard"
	"tabmux/internal/hub"
	"tabmux/internal/serve/mux"
	"tabmux/internal/serve/rest"
)

// mcpPath follows a session's own token.
const mcpPath = "/mcp"

// prefix is the start of a path that carries a token and says what it is for.
func prefix(token, browser string, allTabs bool) string {
	path := "/t/" + token
	if browser != "" && browser != hub.DefaultBrowser {
		path += "/b/" + url.PathEscape(browser)
	}
	if allTabs {
		path += "/all-tabs"
	}
	return path
}

// mint makes a token that is good for one session, until ctx ends.
func (p *ports) mint(ctx context.Context, session string) string {
	token := rand.Text()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.runs[token] = &run{session, ctx}
	context.AfterFunc(ctx, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.runs, token)
	})
	return token
}

// segment takes "/key/value" off the front of a path.
func segment(path, key string) (value, rest string) {
	after, ok := strings.CutPrefix(path, "/"+key+"/")
	if !ok {
		return "", path
	}
	value, rest, _ = strings.Cut(after, "/")
	return value, "/" + rest
}

// serve establishes who asks. It is the only way from TCP to a browser.
func (p *ports) serve(w http.ResponseWriter, r *http.Request, at *port) {
	if at.browser == "" && p.dashboard.Serves(r.URL.Path) && guard.Host(r.Host) == nil {
		p.dashboard.ServeHTTP(w, r)
		return
	}
	if err := guard.Request(r.Host, r.Header.Get("Origin"), r.Header.Get("Sec-Fetch-Site")); err != nil {
		mux.Fail(w, err)
		return
	}
	token, path := segment(r.URL.Path, "t")
	if scheme, bearer, _ := strings.Cut(r.Header.Get("Authorization"), " "); token == "" && strings.EqualFold(scheme, "Bearer") {
		token = strings.TrimSpace(bearer)
	}
	token = cmp.Or(token, strings.TrimSpace(r.Header.Get("X-Specter-Token")))
	browser, path := segment(path, "b")
	path, allTabs := strings.CutPrefix(path, "/all-tabs")
	grant := mux.Grant{Browser: cmp.Or(at.browser, browser, hub.DefaultBrowser), AllTabs: allTabs, Prefix: prefix(token, browser, allTabs)}
	p.mu.Lock()
	held, open := p.runs[token], at.noToken
	p.mu.Unlock()
	plain, forMCP := browser == "" && !allTabs, strings.HasPrefix(path+"/", mcpPath+"/")
	owner := subtle.ConstantTimeCompare([]byte(token), []byte(p.token)) == 1
	if door := p.grants.door(token); door != nil && plain && forMCP {
		switch strings.TrimSuffix(path, "/") {
		case mcpPath:
			door.mcp.ServeHTTP(w, r)
		case mcpPath + connect.Path:
			door.link.ServeHTTP(w, r)
		default:
			http.NotFound(w, r)
		}
		return
	}
	switch {
	case forMCP:
		refuse(w, "MCP needs a session's own token; use the URL that `tabmux url --mcp` prints")
		return
	case owner:
	case held != nil && held.ctx.Err() == nil && plain && at.browser == "" && mux.Serves(path):
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		defer context.AfterFunc(held.ctx, cancel)()
		grant.Session, r = held.session, r.WithContext(ctx)
	case open && plain:
		grant.Prefix = ""
	default:
		refuse(w, "this needs a token that is good for it; use the URL that `tabmux url` prints")
		return
	}
	if mux.Serves(path) {
		p.endpoint.Serve(w, r, path, grant)
		return
	}
	// A reply has the token only if its request's path had it.
	door := rest.Door{Browser: grant.Browser, Port: at.number, BaseURL: "http://" + r.Host + strings.TrimSuffix(strings.TrimSuffix(r.URL.Path, strings.TrimPrefix(path, "/")), "/")}
	_, door.PortError = p.state(grant.Browser)
	p.api.Serve(w, r, path, door)
}

func refuse(w http.ResponseWriter, why string) {
	w.Header().Set("WWW-Authenticate", "Bearer")
	mux.Fail(w, fault.New(fault.Unauthorized, "%s", why))
}
