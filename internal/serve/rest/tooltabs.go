package rest

import (
	"context"
	"strconv"

	"tabmux/internal/cdp"
	"tabmux/internal/hub"
	"tabmux/internal/op"
)

// Specter's tools for tabs and downloads.

// through makes a job of one of our own operations, whose report nobody reads.
func through(c *op.Call, name string, args fields, reply func(context.Context, op.Result) fields) (job, error) {
	data, _ := cdp.Encode(args)
	run, err := c.Prepare(name, data)
	return func(ctx context.Context) (fields, error) {
		result, err := run(ctx)
		if err != nil {
			return nil, err
		}
		return warned(reply(ctx, result), result.Warning), nil
	}, err
}

// target describes the session's current tab. Without one, its id is nil.
func target(ctx context.Context, c *op.Call) (id any, url string) {
	if t := c.Session.Current(); t != nil {
		return t.Number, c.Session.Describe(ctx, t)[0].URL
	}
	return nil, ""
}

func tabName(id *int) string {
	if id == nil {
		return ""
	}
	return "t" + strconv.Itoa(*id)
}

var _ = defineTool(tool{Name: "tab_navigate", Summary: "Open an address in the target tab, and wait for it.", Reply: "url, tabId"},
	func(c *op.Call, in struct {
		URL string `arg:"url,required"`
	},
	) (job, error) {
		return through(c, "browser_navigate", fields{"url": in.URL}, func(ctx context.Context, _ op.Result) fields {
			id, url := target(ctx, c)
			return fields{"tabId": id, "url": url}
		})
	})

var _ = defineTool(tool{Name: "tab_new", Summary: "Open a background tab, which becomes the target.", Reply: "tabId, targetTabId, active, url"},
	func(c *op.Call, in struct {
		URL    string `arg:"url"`
		Active bool   `arg:"active" doc:"without effect: nothing is raised"`
	},
	) (job, error) {
		return through(c, "browser_tabs", fields{"action": "new", "url": in.URL}, func(ctx context.Context, _ op.Result) fields {
			id, url := target(ctx, c)
			return fields{"tabId": id, "targetTabId": id, "active": false, "url": url}
		})
	})

var _ = defineTool(tool{Name: "tab_list", Summary: "List the session's tabs.", Reply: "targetTabId, tabs[id, index, windowId, title, url, active, isTarget]"},
	func(c *op.Call, _ none) (job, error) {
		return through(c, "browser_tabs", fields{}, func(ctx context.Context, result op.Result) fields {
			out, placed := fields{"targetTabId": nil}, map[int]hub.Described{}
			if len(result.Tabs) > 0 {
				if b, err := c.Session.Browser(ctx); err == nil {
					all, _ := b.Tabs(ctx) // without them, the places are 0
					for _, d := range all {
						placed[d.ID] = d
					}
				}
			}
			var tabs []fields
			for _, t := range result.Tabs {
				id := hub.TabNumber(t.ID)
				d := placed[id]
				if tabs = append(tabs, fields{"id": id, "index": d.Index, "windowId": d.Window, "title": t.Title, "url": t.URL, "active": d.Active, "isTarget": t.Current}); t.Current {
					out["targetTabId"] = id
				}
			}
			out["tabs"] = tabs
			return out
		})
	})

var _ = defineTool(tool{Name: "tab_switch", Summary: "Make one of the session's tabs the target.", Reply: "targetTabId"},
	func(c *op.Call, in struct {
		TabID       int  `arg:"tabId,required"`
		FocusWindow bool `arg:"focusWindow" doc:"without effect: nothing is raised"`
	},
	) (job, error) {
		return through(c, "browser_tabs", fields{"action": "select", "tab": tabName(&in.TabID)}, func(context.Context, op.Result) fields {
			return fields{"targetTabId": in.TabID}
		})
	})

var _ = defineTool(tool{Name: "tab_close", Summary: "Close one of the session's tabs.", Reply: "closedTabId, which is null if the person has typed in it"},
	func(c *op.Call, in struct {
		TabID *int `arg:"tabId" doc:"the target, unless it is given"`
	},
	) (job, error) {
		return func(ctx context.Context) (fields, error) {
			t, closed, err := c.Session.CloseTab(ctx, tabName(in.TabID))
			if !closed {
				return fields{"closedTabId": nil}, err
			}
			return fields{"closedTabId": t.Number}, err
		}, nil
	})

var _ = defineTool(tool{Name: "downloads", Summary: "List the session's downloads, newest first.", Reply: "downloads[id, url, filename, state, progress, totalBytes, startTime, endTime, error]"},
	func(c *op.Call, in struct {
		Limit int    `arg:"limit" default:"20" range:"1 100"`
		State string `arg:"state" enum:"in_progress complete interrupted"`
	},
	) (job, error) {
		return func(context.Context) (fields, error) {
			type row struct {
				hub.Download
				Progress float64 `json:"progress"`
			}
			var rows []row
			for _, d := range downloadFilter(in).apply(c.Session.OwnDownloads()) {
				d.URL = c.Mask(nil).Address(d.URL)
				rows = append(rows, row{d, d.Received})
			}
			return fields{"downloads": rows}, nil
		}, nil
	})
