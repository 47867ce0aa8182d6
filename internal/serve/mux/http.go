package mux

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/chromedp/cdproto/browser"
	proto "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/target"
	"github.com/coder/websocket"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"tabmux/internal/cdp"
	"tabmux/internal/fault"
	"tabmux/internal/guard"
	"tabmux/internal/hub"
)

// BrowserSocket is the path of the browser-level WebSocket.
const BrowserSocket = "/devtools/browser/proxy"

// Grant is what a request's token is good for.
type Grant struct {
	Browser string
	Session string // for the token of a `tabmux run`
	AllTabs bool
	Prefix  string // what the URLs in replies need before their paths
}

// Endpoint serves the routes of Chrome's debugging port.
type Endpoint struct {
	Hub *hub.Hub

	mu   sync.Mutex
	busy map[target.ID]int // open page sockets
}

// Fail answers with an error and its true status.
func Fail(w http.ResponseWriter, err error) {
	e := fault.From(err)
	if errors.Is(err, errNoTarget) {
		e = &fault.Error{Code: fault.NotFound, Message: "no such target; /json/list has those that this URL reaches"}
	}
	reply(w, e.Status(), map[string]any{"ok": false, "code": e.Code, "error": e.Error()})
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json; charset=UTF-8")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_ = json.MarshalWrite(w, body, jsontext.AllowInvalidUTF8(true), jsontext.WithIndent("  "))
}

// Serves reports whether a path is one of the endpoint's.
func Serves(path string) bool {
	return slices.ContainsFunc([]string{"/json/", "/devtools/browser/", "/devtools/page/", "/proxy/"}, func(start string) bool { return strings.HasPrefix(path+"/", start) })
}

// Serve answers a request whose path, without the prefix, is given.
func (e *Endpoint) Serve(w http.ResponseWriter, r *http.Request, path string, grant Grant) {
	if err := e.serve(w, r, strings.TrimSuffix(path, "/"), grant); err != nil {
		Fail(w, err)
	}
}

func (e *Endpoint) serve(w http.ResponseWriter, r *http.Request, path string, grant Grant) error {
	parts := strings.SplitN(path+"//", "/", 5)
	route, id := strings.TrimSuffix("/"+parts[1]+"/"+parts[2], "/"), target.ID(strings.Trim(strings.Join(parts[3:], "/"), "/"))
	handle := map[string]func(*request) error{
		"/devtools/browser": (*request).browserSocket, "/devtools/page": (*request).pageSocket,
		"/json": (*request).list, "/json/list": (*request).list, "/json/version": (*request).version, "/json/protocol": (*request).protocol,
		"/json/new": (*request).create, "/json/close": (*request).close, "/json/activate": (*request).activate,
	}[route]
	if handle == nil && route != "/proxy/status" {
		return fault.New(fault.NotFound, "there is no such route; this is a CDP endpoint, which starts at /json/version")
	}
	guest := hub.Guest{Session: cmp.Or(grant.Session, hub.HTTPSession), Browser: grant.Browser}
	if route == "/devtools/browser" && grant.Session == "" {
		guest = hub.Guest{Browser: grant.Browser, Door: "cdp"}
	}
	session, err := e.Hub.Join(guest)
	if err != nil {
		return err
	}
	defer session.Leave()
	if handle == nil {
		reply(w, http.StatusOK, session.ProxyStatus())
		return nil
	}
	c := newClient(r.Context())
	if c.access, err = session.Connect(r.Context(), c, grant.AllTabs); err != nil {
		return err
	}
	defer c.close()
	return handle(&request{e, c, w, r, id, "ws://" + r.Host + grant.Prefix})
}

type request struct {
	endpoint *Endpoint
	c        *client
	w        http.ResponseWriter
	r        *http.Request
	id       target.ID
	sockets  string
}

func (q *request) socket(page target.ID) error {
	if err := q.c.open(page); err != nil {
		return err
	}
	// The origin has been checked at the door.
	q.c.cork = &cork{ResponseWriter: q.w}
	if ws, err := websocket.Accept(q.c.cork, q.r, &websocket.AcceptOptions{InsecureSkipVerify: true}); err == nil {
		q.c.serve(ws)
	}
	return nil
}

func (q *request) browserSocket() error { return q.socket("") }

func (q *request) pageSocket() error {
	e := q.endpoint
	count := func(n int) {
		e.mu.Lock()
		defer e.mu.Unlock()
		if e.busy == nil {
			e.busy = map[target.ID]int{}
		}
		if e.busy[q.id] += n; e.busy[q.id] == 0 {
			delete(e.busy, q.id)
		}
	}
	if q.id == "" {
		return errNoTarget
	}
	count(1)
	defer count(-1)
	return q.socket(q.id)
}

func (q *request) root() (context.Context, *cdp.Session) { return q.c.ctx, q.c.access.Conn.Root() }

func (q *request) version() error {
	ctx, root := q.root()
	v, err := cdp.Do(ctx, root, browser.GetVersion, proto.Empty{})
	if err == nil {
		reply(q.w, http.StatusOK, map[string]string{
			"Browser": v.Product, "Protocol-Version": v.ProtocolVersion, "User-Agent": v.UserAgent, "V8-Version": v.JsVersion,
			"WebKit-Version": "537.36 (" + v.Revision + ")", "webSocketDebuggerUrl": q.sockets + BrowserSocket,
		})
	}
	return err
}

func (q *request) protocol() error {
	text, err := q.c.access.Protocol()
	if err == nil {
		q.w.Header().Set("Content-Type", "application/json; charset=UTF-8")
		_, _ = q.w.Write(text)
	}
	return err
}

type listed struct {
	*target.Info
	ID          target.ID `json:"id"`
	Description string    `json:"description"`
	Socket      string    `json:"webSocketDebuggerUrl"`
}

func (q *request) entry(info *target.Info) listed {
	return listed{Info: info, ID: info.TargetID, Socket: q.sockets + "/devtools/page/" + string(info.TargetID)}
}

// list has a page without a socket first, and makes one if need be: clients take the first for their own.
func (q *request) list() error {
	infos, err := q.c.access.Targets(q.c.ctx)
	if err != nil {
		return err
	}
	rank := func(info *target.Info) int {
		if info.Type != "page" || q.endpoint.busy[info.TargetID] > 0 {
			return 1
		}
		return 0
	}
	q.endpoint.mu.Lock()
	slices.SortStableFunc(infos, func(a, b *target.Info) int { return rank(a) - rank(b) })
	free := len(infos) > 0 && rank(infos[0]) == 0
	q.endpoint.mu.Unlock()
	if !free {
		blank, err := q.open(guard.Blank)
		if err != nil {
			return err
		}
		infos = slices.Insert(infos, 0, blank)
	}
	entries := make([]listed, len(infos))
	for i, info := range infos {
		entries[i] = q.entry(info)
	}
	reply(q.w, http.StatusOK, entries)
	return nil
}

func (q *request) open(address string) (*target.Info, error) {
	if err := checkAddress(address); err != nil {
		return nil, fault.New(fault.Forbidden, "%v", err)
	}
	claim, err := q.c.access.Opening()
	if err != nil {
		return nil, err
	}
	ctx, root := q.root()
	made, err := cdp.Do(context.WithoutCancel(ctx), root, target.CreateTarget, target.CreateTargetParams{URL: address, Background: new(true)})
	if claim(made.TargetID); err != nil {
		return nil, err
	}
	return &target.Info{TargetID: made.TargetID, Type: "page", URL: address}, nil
}

func (q *request) create() error {
	address, err := url.PathUnescape(q.r.URL.RawQuery)
	if err != nil {
		address = q.r.URL.RawQuery
	}
	info, err := q.open(cmp.Or(address, guard.Blank))
	if err == nil {
		reply(q.w, http.StatusOK, q.entry(info))
	}
	return err
}

func (q *request) close() error {
	if q.id == "" || q.c.reach(q.id) != nil {
		return errNoTarget
	}
	ctx, root := q.root()
	_, err := cdp.Do(ctx, root, target.CloseTarget, target.CloseTargetParams{TargetID: q.id})
	if err == nil {
		_, _ = q.w.Write([]byte("Target is closing"))
	}
	return err
}

// activate raises nothing: the page behaves as if it were in front already.
func (q *request) activate() error {
	if q.id == "" || q.c.reach(q.id) != nil {
		return errNoTarget
	}
	_, _ = q.w.Write([]byte("Target activated"))
	return nil
}
