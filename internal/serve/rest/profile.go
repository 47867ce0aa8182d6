package rest

import (
	"cmp"
	stdjson "encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"tabmux/internal/fault"
	"tabmux/internal/hub"
	"tabmux/internal/page"
	"tabmux/internal/state"
)

// ofBrowser makes the handler of a route whose reply has one field.
func ofBrowser[Args, Value any](field string, get func(*request, *hub.Instance, Args) (Value, error)) func(*request, Args) (fields, error) {
	return func(q *request, in Args) (fields, error) {
		b, err := q.browser()
		if err == nil {
			err = b.Await(q.ctx, nil)
		}
		if err != nil {
			return nil, err
		}
		value, err := get(q, b, in)
		if err != nil {
			return nil, err
		}
		return fields{field: value}, nil
	}
}

type downloadFilter struct {
	Limit int    `arg:"limit" default:"1000" range:"1 1000"`
	State string `arg:"state" enum:"in_progress complete interrupted"`
}

func (f downloadFilter) apply(all []hub.Download) []hub.Download {
	all = slices.DeleteFunc(all, func(d hub.Download) bool { return cmp.Or(f.State, d.State) != d.State })
	return all[:min(len(all), f.Limit)]
}

var _ = define(route{Endpoint: "GET /downloads", Reach: browser, Summary: "List the downloads, newest first.", Reply: "downloads[id, url, filename, state, bytesReceived, totalBytes]"},
	ofBrowser("downloads", func(q *request, b *hub.Instance, in downloadFilter) ([]hub.Download, error) {
		all, err := b.Downloads(q.ctx)
		return in.apply(all), err
	}))

var _ = define(route{
	Endpoint: "POST /download", Reach: browser, Example: `{"url":"example.com/report.pdf"}`, Reply: "downloadId",
	Summary: "Start to download an address, with the browser's logins.",
}, ofBrowser("downloadId", func(q *request, b *hub.Instance, in struct {
	URL      string        `arg:"url,required"`
	Filename string        `arg:"filename" doc:"within the folder of downloads"`
	SaveAs   bool          `arg:"saveAs" doc:"true is refused, as the dialog would take the focus"`
	Conflict string        `arg:"conflictAction" enum:"uniquify overwrite" default:"uniquify"`
	Method   string        `arg:"method" enum:"GET POST" default:"GET"`
	Headers  []page.Header `arg:"headers" doc:"each {name, value}"`
	Body     string        `arg:"body"`
},
) (int, error) {
	if in.SaveAs {
		return 0, fault.New(fault.Unsupported, "saveAs would put a dialog in front of the person; give filename instead")
	}
	return b.Save(q.ctx, hub.Save{
		URL: strings.TrimSpace(in.URL), Filename: in.Filename, Overwrite: in.Conflict == "overwrite",
		Request: page.Request{Method: in.Method, Headers: in.Headers, Body: in.Body},
	})
}))

var _ = define(route{Endpoint: "GET /history", Reach: browser, Example: "text=invoice", Summary: "Search the history. It needs the extension.", Reply: "items"},
	ofBrowser("items", func(q *request, b *hub.Instance, in hub.HistoryQuery) (jsontext.Value, error) {
		return b.History(q.ctx, in)
	}))

var _ = define(route{Endpoint: "GET /bookmarks", Reach: browser, Example: "query=recipes", Summary: "Search the bookmarks. It needs the extension.", Reply: "items"},
	ofBrowser("items", func(q *request, b *hub.Instance, in struct {
		Query string `arg:"query"`
		Tree  bool   `arg:"tree" doc:"give all, in their folders"`
	},
	) (jsontext.Value, error) {
		return b.Bookmarks(q.ctx, in.Query, in.Tree)
	}))

var _ = define(route{Endpoint: "GET /cookies", Reach: browser, Example: "domain=example.com", Summary: "List cookies.", Reply: "cookies"},
	ofBrowser("cookies", func(q *request, b *hub.Instance, in hub.CookieFilter) ([]hub.Cookie, error) {
		return b.Cookies(q.ctx, in)
	}))

var _ = define(route{Endpoint: "POST /cookies", Reach: browser, Example: `{"url":"https://example.com","name":"theme","value":"dark"}`, Summary: "Set a cookie.", Reply: "cookie"},
	ofBrowser("cookie", func(q *request, b *hub.Instance, in hub.NewCookie) (*hub.Cookie, error) {
		return b.SetCookie(q.ctx, in)
	}))

var _ = define(route{Endpoint: "POST /cookies/remove", Reach: browser, Example: `{"url":"https://example.com","name":"theme"}`, Summary: "Delete a cookie.", Reply: "details, which is null if there was none"},
	ofBrowser("details", func(q *request, b *hub.Instance, in struct {
		URL   string `arg:"url,required"`
		Name  string `arg:"name,required"`
		Store string `arg:"storeId" enum:"0"`
	},
	) (any, error) {
		err := b.RemoveCookie(q.ctx, in.URL, in.Name)
		if fault.Is(err, fault.NotFound) {
			return nil, nil
		}
		return fields{"url": in.URL, "name": in.Name, "storeId": "0"}, err
	}))

const maxStore = 10 << 20

type storeArea struct {
	Area string `arg:"area" enum:"local session" default:"local" doc:"local is kept on disk, session until the daemon ends"`
}

// store lets change see a copy of a store, and keeps that if it says so.
func (q *request) store(area string, change func(state.Values) (keep bool)) (err error) {
	q.storing.Lock()
	defer q.storing.Unlock()
	values := state.Values{}
	if maps.Copy(values, q.sessions[q.Browser]); area == "local" {
		values, err = q.Hub.Dir.Store(q.Browser)
	}
	if err != nil || !change(values) {
		return err
	}
	size := 0
	for key, value := range values {
		size += len(key) + len(value)
	}
	switch {
	case size > maxStore:
		return fault.New(fault.TooLarge, "the store would be over %d MB, so nothing was changed; remove something first", maxStore>>20)
	case area == "local":
		return q.Hub.Dir.SetStore(q.Browser, values)
	case q.sessions == nil:
		q.sessions = map[string]state.Values{}
	}
	q.sessions[q.Browser] = values
	return nil
}

var _ = define(route{Endpoint: "GET /chrome-storage", Reach: browser, Example: "keys=cursor", Summary: "Read the browser's key-value store for scripts.", Reply: "area, value"},
	func(q *request, in struct {
		storeArea
		Keys []string `arg:"keys" doc:"all, unless they are given"`
	},
	) (fields, error) {
		value := map[string]jsontext.Value{}
		keys := slices.Concat(in.Keys, strings.Split(strings.Join(in.Keys, ","), ","))
		return fields{"area": in.Area, "value": value}, q.store(in.Area, func(values state.Values) bool {
			for key, held := range values {
				if len(in.Keys) == 0 || slices.Contains(keys, key) {
					value[key] = jsontext.Value(held)
				}
			}
			return false
		})
	})

var _ = define(route{Endpoint: "POST /chrome-storage", Reach: browser, Example: `{"items":{"cursor":42}}`, Summary: "Change that store: clear, then remove, then set items.", Reply: "area"},
	func(q *request, in struct {
		storeArea
		Clear  bool           `arg:"clear"`
		Remove []string       `arg:"remove"`
		Items  jsontext.Value `arg:"items"`
	},
	) (fields, error) {
		return fields{"area": in.Area}, q.store(in.Area, func(values state.Values) bool {
			maps.DeleteFunc(values, func(key string, _ stdjson.RawMessage) bool { return in.Clear || slices.Contains(in.Remove, key) })
			_ = stdjson.Unmarshal(in.Items, &values) // it is an object, or absent
			return true
		})
	})
