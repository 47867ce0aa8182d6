package page

import (
	"context"
	"strings"
	"time"

	proto "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/fetch"

	"tabmux/internal/cdp"
)

// Opening is a new tab that a page asked for, and that the page script has kept it from opening in front.
type Opening struct {
	URL      string  `json:"url"`
	Referrer string  `json:"referrer"`
	Body     *string `json:"body"` // a form to post to the page's own origin
}

// Fulfil loads an opening in a new tab, and reports whether it turned out to be a download. Any goroutine may call it.
func (t *Tab) Fulfil(ctx context.Context, o Opening) (download bool) {
	if o.Body != nil {
		// CDP navigates only by GET, so the request is rewritten on its way out.
		t.update(func() { t.opening = &o })
		cdp.Start(t.session, fetch.Enable, fetch.EnableParams{Patterns: []*fetch.RequestPattern{{ResourceType: "Document"}}})
	}
	r, _ := t.startLoading(o.URL, o.Referrer).Wait(ctx)
	return r.IsDownload
}

func (t *Tab) post(e *fetch.EventRequestPaused) {
	next := fetch.ContinueRequestParams{RequestID: e.RequestID}
	if o := locked(t, func() (o *Opening) { o, t.opening = t.opening, nil; return o }); o != nil {
		origin := strings.Join(strings.SplitN(o.URL, "/", 4)[:3], "/")
		next.Method, next.PostData = "POST", []byte(*o.Body)
		next.Headers = []*fetch.HeaderEntry{{Name: "Content-Type", Value: "application/x-www-form-urlencoded"}, {Name: "Origin", Value: origin}}
		for name, value := range e.Request.Headers {
			if text, ok := value.(string); ok {
				next.Headers = append(next.Headers, &fetch.HeaderEntry{Name: name, Value: text})
			}
		}
	}
	cdp.Start(t.session, fetch.ContinueRequest, next)
	cdp.Start(t.session, fetch.Disable, proto.Empty{})
}

// AwaitFirstPage waits until a popup has something to show. Any goroutine may call it.
func (t *Tab) AwaitFirstPage(ctx context.Context) {
	_, _ = t.await(ctx, timeIn(time.Second), func() bool {
		return t.load.commits > 0 && t.load.parsed || t.dialog != nil || t.ended != nil
	})
}
