package hub

import (
	"context"

	"github.com/go-json-experiment/json/jsontext"

	"tabmux/internal/extension"
	"tabmux/internal/fault"
)

// HistoryQuery picks visits. The tags declare it as arguments.
type HistoryQuery struct {
	Text       string   `json:"text" arg:"text" doc:"in the title or address"`
	MaxResults int      `json:"maxResults" arg:"maxResults" default:"100" range:"1 10000"`
	StartTime  float64  `json:"startTime" arg:"startTime" doc:"ms since 1970"`
	EndTime    *float64 `json:"endTime,omitzero" arg:"endTime" doc:"ms since 1970"`
}

// History searches the profile's history, newest first.
func (r *Instance) History(ctx context.Context, q HistoryQuery) (jsontext.Value, error) {
	return r.askProfile(ctx, "history", "history.search", q)
}

// Bookmarks searches the profile's bookmarks, or gives their tree.
func (r *Instance) Bookmarks(ctx context.Context, query string, tree bool) (jsontext.Value, error) {
	if tree {
		return r.askProfile(ctx, "bookmarks", "bookmarks.getTree")
	}
	return r.askProfile(ctx, "bookmarks", "bookmarks.search", struct {
		Query string `json:"query,omitempty"`
	}{query})
}

func (r *Instance) askProfile(ctx context.Context, what, api string, args ...any) (jsontext.Value, error) {
	if r.relay == nil {
		return nil, fault.New(fault.Unsupported, "Chrome gives its %s only to an extension, and the browser %s is not reached through one; see `tabmux setup extension`", what, r.browser.name)
	}
	return r.call(ctx, extension.CallParams{API: api, Args: args})
}
