// Package rest is the HTTP API. It has the routes of Port Tabs, for the owner, and the /tool of Specter, for
// guarded sessions. It translates their shapes, and holds no browser logic.
package rest

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"tabmux/internal/cdp"
	"tabmux/internal/fault"
	"tabmux/internal/hub"
	"tabmux/internal/op"
	"tabmux/internal/page"
	"tabmux/internal/state"
)

// API serves the routes.
type API struct {
	Hub     *hub.Hub
	Version string
	// Caller returns what the owner has given a session of /tool.
	Caller func(browser, session string) op.Caller

	lastID atomic.Int64
	load   load

	storing  sync.Mutex
	sessions map[string]state.Values // each browser's store that lasts as long as the daemon
}

// Door is where a request came in.
type Door struct {
	Browser string
	BaseURL string
	Port    int
	// PortError says why the browser's own port is not open, if it has one.
	PortError string
}

// fields is a JSON object of a reply.
type fields = map[string]any

// What a route takes beside its own arguments.
type reach int

const (
	plain   reach = iota // nothing, and its reply has no envelope
	browser              // timeoutMs
	tab                  // and tabId
	frames               // and world and allFrames
)

// common are those arguments. Scripts send them with any route.
type common struct {
	TimeoutMs *int   `arg:"timeoutMs" range:"1 600000" doc:"the limit for the whole call; 30000, plus a wait's own time"`
	TabID     *int   `arg:"tabId" range:"1 2147483647" doc:"the selected tab, unless it is given"`
	World     string `arg:"world" enum:"MAIN ISOLATED" default:"MAIN" doc:"where /eval runs"`
	AllFrames bool   `arg:"allFrames" doc:"give a result for each frame"`
}

// route is one of the API, declared once. Help, schema, OpenAPI and the reference derive from it.
type route struct {
	Endpoint string   // the method and the path
	Aliases  []string // more of those; {id} is a tabId
	Summary  string
	Example  string // a JSON body, or a query
	Reply    string
	Reach    reach

	params func() []op.Param
	run    func(*request, map[string]jsontext.Value) (fields, error)
}

var routes []*route

func define[Args any](r route, run func(*request, Args) (fields, error)) *route {
	r.params = op.ParamsOf[Args]
	r.run = func(q *request, given map[string]jsontext.Value) (fields, error) {
		var args Args
		if err := op.DecodeFields(r.Endpoint, given, &args); err != nil {
			return nil, err
		}
		return run(q, args)
	}
	routes = append(routes, &r)
	return &r
}

var byEndpoint = sync.OnceValue(func() map[string]*route {
	all := map[string]*route{}
	for _, r := range routes {
		for _, endpoint := range append(r.Aliases, r.Endpoint) {
			all[endpoint] = r
		}
	}
	return all
})

// Endpoints lists every method and path.
func Endpoints() []string { return slices.Sorted(maps.Keys(byEndpoint())) }

// request is one call of a route.
type request struct {
	*API
	Door
	common
	ctx      context.Context
	w        http.ResponseWriter
	r        *http.Request
	limit    *time.Timer
	used     *hub.Tab
	wording  *strings.Replacer
	answered bool // by the route itself
}

// Serve answers a request whose path, without the prefix, is given.
func (a *API) Serve(w http.ResponseWriter, r *http.Request, path string, door Door) {
	door.Browser = cmp.Or(door.Browser, hub.DefaultBrowser)
	q := &request{API: a, Door: door, w: w, r: r, ctx: r.Context()}
	path, id := strings.ToLower("/"+strings.Trim(path, "/")), ""
	if parts := strings.Split(path, "/"); len(parts) == 4 && parts[1] == "tabs" {
		path, id = "/tabs/{id}/"+parts[3], parts[2]
	}
	found := byEndpoint()[r.Method+" "+path]
	if found == nil {
		q.reply(fields{"endpoints": Endpoints()}, unknown(r.Method, path))
		return
	}
	start := time.Now()
	out, err := q.serve(found, id)
	if found.Reach != plain {
		a.Hub.AuditOwner(q.Browser, found.Endpoint, q.used, start, err)
	}
	if q.answered {
		return
	}
	if out == nil {
		out = fields{}
	}
	if found.Reach != plain {
		out["type"], out["id"] = "result", a.lastID.Add(1)
	}
	q.reply(out, err)
}

func unknown(method, path string) error {
	for _, other := range []string{http.MethodGet, http.MethodPost} {
		if byEndpoint()[other+" "+path] != nil {
			return fault.New(fault.NotFound, "%s takes %s, not %s", path, other, page.Plain(method, 20))
		}
	}
	return fault.New(fault.NotFound, "there is no route %s; GET /help lists them, and CDP clients start at /json/version", page.Plain(path, 100))
}

func (q *request) serve(r *route, id string) (fields, error) {
	if _, err := q.Hub.Feed(q.Browser); err != nil {
		return nil, err
	}
	if r.Reach != plain || r == toolRoute {
		leave, err := q.load.enter(q.r.ContentLength)
		if err != nil {
			return nil, err
		}
		defer leave()
	}
	given, err := q.arguments(r)
	if err != nil {
		return nil, err
	}
	if id != "" {
		given["tabId"], _ = jsontext.AppendQuote(nil, id)
	}
	if err := q.takeCommon(r, given); err != nil || r.Reach == plain {
		if err != nil {
			return nil, err
		}
		return r.run(q, given)
	}
	q.wording = forScripts
	ctx, cancel := context.WithCancelCause(q.ctx)
	defer cancel(nil)
	q.ctx, q.limit = ctx, time.AfterFunc(time.Duration(*cmp.Or(q.TimeoutMs, new(30_000)))*time.Millisecond, func() {
		cancel(fault.New(fault.Timeout, "%s did not finish in time, and what it had sent to the page stays done; raise timeoutMs", r.Endpoint))
	})
	defer q.limit.Stop()
	return r.run(q, given)
}

// takeCommon takes the common arguments out of those given.
func (q *request) takeCommon(r *route, given map[string]jsontext.Value) error {
	taken := map[string]jsontext.Value{}
	for name, value := range given {
		if slices.ContainsFunc(op.ParamsOf[common](), func(p op.Param) bool { return p.Is(name) }) {
			if n := hub.TabNumber(strings.Trim(string(value), `"`)); n > 0 {
				value = strconv.AppendInt(nil, int64(n), 10) // t3, as agents say
			}
			taken[name] = value
			delete(given, name)
		}
	}
	return op.DecodeFields(r.Endpoint, taken, &q.common)
}

// The engine's errors name the agents' tools. These name the caller's instead.
var (
	forScripts = strings.NewReplacer(
		"browser_handle_dialog", "POST /dialog", "browser_tabs lists", "GET /tabs lists", "take a snapshot and use a ref", "POST /interactive lists selectors",
		"navigate to start afresh in a new tab", "POST /reload or /goto revives it", "use browser_select_option", "use POST /fill", "; browser_find looks for text", "",
		"is neither a ref like e12 nor", "is not", "answer it with browser_file_upload", "DOM.setFileInputFiles over /cdp gives files",
	)
	forSpecter = strings.NewReplacer(
		"browser_tabs lists those it has, as t1, t2", "tab_list has them", "take a snapshot and use a ref", "tab_snapshot lists selectors",
		"; browser_find looks for text", "", "is neither a ref like e12 nor", "is not",
	)
)

func (q *request) reply(out fields, err error) {
	if errors.Is(err, cdp.ErrClosed) {
		err = fault.New(fault.BrowserLost, "the browser ended during the call, so its outcome is unknown; the next call starts it again")
	}
	status := http.StatusOK
	if out["ok"] = err == nil; err != nil {
		e := fault.From(err)
		status, out["code"], out["error"] = e.Status(), e.Code, e.Error()
		if q.wording != nil {
			out["error"] = q.wording.Replace(e.Error())
		}
		if errors.Is(err, errOverloaded) {
			status = http.StatusServiceUnavailable
		}
	}
	wait := int64(1000)
	if blocked, ok := errors.AsType[*hub.RateWarning](err); ok {
		wait, out["blocked"], out["warning"] = blocked.RetryAfterMs, true, blocked
	}
	if status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable {
		q.w.Header().Set("Retry-After", strconv.FormatInt((wait+999)/1000, 10))
	}
	q.send(status, out)
}

var encoding = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true), json.Deterministic(true))

func (q *request) send(status int, body any) {
	data, err := json.Marshal(body, encoding)
	if err != nil {
		q.reply(fields{}, err)
		return
	}
	q.write(status, "application/json", append(data, '\n'))
}

func (q *request) write(status int, kind string, body []byte) {
	q.answered = true
	q.headers(kind)
	q.w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	q.w.WriteHeader(status)
	_, _ = q.w.Write(body) // nobody is left to tell
}

func (q *request) headers(kind string) {
	q.w.Header().Set("Content-Type", kind+"; charset=utf-8")
	q.w.Header().Set("X-Content-Type-Options", "nosniff")
	q.w.Header().Set("Cache-Control", "no-store")
}

func (q *request) browser() (*hub.Instance, error) { return q.Hub.Wake(q.ctx, q.Browser) }

// tab finds the tab that the request means. With open, a browser without a selected one gets a blank one.
func (q *request) tab(open bool) (*hub.Tab, error) {
	b, err := q.browser()
	if err != nil {
		return nil, err
	}
	q.used, err = b.Find(q.ctx, *cmp.Or(q.TabID, new(0)), open)
	return q.used, err
}

// visit runs a route in its tab's turn.
func (q *request) visit(run func(*hub.Tab) (fields, error)) (fields, error) {
	t, err := q.tab(true)
	if err != nil {
		return nil, err
	}
	return q.visitTab(t, run)
}

func (q *request) visitTab(t *hub.Tab, run func(*hub.Tab) (fields, error)) (out fields, err error) {
	q.used = t
	if err = t.Visit(q.ctx); err == nil {
		defer t.Leave()
		out, err = run(t)
	}
	if out == nil {
		out = fields{}
	}
	news := t.News()
	for i := range news {
		news[i], out["notes"] = forScripts.Replace(news[i]), news
	}
	out["tabId"] = t.Number
	return out, err
}
