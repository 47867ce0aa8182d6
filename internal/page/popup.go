package page

import (
	"context"
	"strings"
	"time"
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
		origin := strings.Join(strings.SplitN(o.URL, "/", 4)[:3], "/")
		t.rewriteNext(&Request{Method: "POST", Body: *o.Body, Headers: []Header{{"Content-Type", "application/x-www-form-urlencoded"}, {"Origin", origin}}})
	}
	r, _ := t.startLoading(o.URL, o.Referrer).Wait(ctx)
	return r.IsDownload
}

// AwaitFirstPage waits until a popup has something to show. Any goroutine may call it.
func (t *Tab) AwaitFirstPage(ctx context.Context) {
	_, _ = t.await(ctx, timeIn(time.Second), func() bool {
		return t.load.commits > 0 && t.load.parsed || t.dialog != nil || t.ended != nil
	})
}
