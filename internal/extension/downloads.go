package extension

import (
	"slices"
	"strings"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/go-json-experiment/json/jsontext"

	"tabmux/internal/cdp"
)

// item is a download as chrome.downloads has it.
type item struct {
	ID       int       `json:"id"`
	URL      string    `json:"finalUrl"` // its start
	Path     string    `json:"filename"`
	State    string    `json:"state"`
	Received float64   `json:"bytesReceived"`
	Total    float64   `json:"totalBytes"`
	Start    time.Time `json:"startTime"`
}

// downloads pairs what a page says, which names the frame, with what chrome.downloads says, which names the file.
// They have only the address in common, and come in either order. It needs Relay.mu.
type downloads struct {
	begun []*begun
	items []item // that no page has claimed
}

type begun struct {
	GUID string `json:"guid"`
	URL  string `json:"url"`
	item int
}

func (d *downloads) begin(r *Relay, params jsontext.Value) {
	b := new(begun)
	if cdp.Decode(params, b) != nil || slices.ContainsFunc(d.begun, func(other *begun) bool { return other.GUID == b.GUID }) {
		return
	}
	d.begun = append(d.begun, b)
	r.emit(r.sessions[""], browser.DownloadWillBegin.Method, params)
	early := d.items
	d.items = nil
	for _, it := range early {
		d.progress(r, it)
	}
}

func (d *downloads) progress(r *Relay, it item) {
	fresh := func(it item) bool { return time.Since(it.Start) < 10*time.Second }
	i := slices.IndexFunc(d.begun, func(b *begun) bool { return b.item == it.ID })
	if i < 0 && fresh(it) {
		i = slices.IndexFunc(d.begun, func(b *begun) bool { return b.item == 0 && strings.HasPrefix(b.URL, it.URL) })
	}
	d.items = slices.DeleteFunc(d.items, func(old item) bool { return old.ID == it.ID || !fresh(old) })
	if i < 0 {
		d.items = append(d.items, it)
		return
	}
	d.begun[i].item = it.ID
	state := map[string]string{"in_progress": "inProgress", "complete": "completed", "interrupted": "canceled"}[it.State]
	r.emit(r.sessions[""], browser.DownloadProgress.Method, map[string]any{
		"guid": d.begun[i].GUID, "state": state, "receivedBytes": it.Received, "totalBytes": max(it.Total, 0), "filePath": it.Path,
	})
	if state != "inProgress" {
		d.begun = slices.Delete(d.begun, i, i+1)
	}
}

func cancelDownload(r *Relay, c *command, p begun) {
	if i := slices.IndexFunc(r.downloads.begun, func(b *begun) bool { return b.GUID == p.GUID && b.item != 0 }); i >= 0 {
		r.call("downloads.cancel", r.answering(c), r.downloads.begun[i].item)
	} else {
		r.answer(c, nil, &cdp.Error{Code: -32602, Message: "No download item found for the given GUID"})
	}
}
