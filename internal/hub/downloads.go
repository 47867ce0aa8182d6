package hub

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	proto "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/target"

	"tabmux/internal/cdp"
	"tabmux/internal/chrome"
	"tabmux/internal/observe"
	"tabmux/internal/page"
)

// Download is one in the shape of Chrome's extension API.
type Download struct {
	ID       int       `json:"id"`
	URL      string    `json:"url"`
	Filename string    `json:"filename"` // its path, once it is whole
	State    string    `json:"state"`    // in_progress, complete or interrupted
	Received float64   `json:"bytesReceived"`
	Total    float64   `json:"totalBytes"`
	Start    time.Time `json:"startTime"`
	End      time.Time `json:"endTime,omitzero"`
	Error    string    `json:"error,omitempty"`
}

// download is a file on its way, or that was. One with neither a session nor an access is the person's.
type download struct {
	Download
	tab       *Tab
	session   *Session
	access    *Access
	rule      DownloadRule
	name      string
	overwrite bool
	announced bool
	delivered bool // to an agent on another machine
	ended     chan struct{}
}

// fail needs hub.mu.
func (d *download) fail(why string) {
	if d.State == "in_progress" {
		d.State, d.Error, d.End = "interrupted", why, time.Now().UTC()
	}
}

// DownloadRule is what a CDP client has asked to have done with its own downloads.
type DownloadRule struct {
	Behavior string `json:"behavior"`
	Dir      string `json:"downloadPath"`
	Events   bool   `json:"eventsEnabled"`
}

// SetDownloadRule takes the place of Browser.setDownloadBehavior, which would apply to everybody's downloads.
func (a *Access) SetDownloadRule(rule DownloadRule) {
	a.hub.mu.Lock()
	defer a.hub.mu.Unlock()
	a.saveTo = &rule
}

// OwnsDownload reports whether a download is the client's.
func (a *Access) OwnsDownload(guid string) bool {
	a.hub.mu.Lock()
	defer a.hub.mu.Unlock()
	return a.downloads[guid] != nil && a.downloads[guid].access == a
}

// catchDownloads has them saved where only tabmux looks. In the person's own browser they go where they always do.
func (r *Instance) catchDownloads(context proto.BrowserContextID) {
	params := cdpbrowser.SetDownloadBehaviorParams{Behavior: "default", BrowserContextID: context, EventsEnabled: new(true)}
	if r.process != nil {
		params.Behavior, params.DownloadPath = "allowAndName", r.incoming
	}
	cdp.Start(r.Conn.Root(), cdpbrowser.SetDownloadBehavior, params)
}

func (r *Instance) downloadBegan(e *cdpbrowser.EventDownloadWillBegin) {
	d := &download{name: FileName(e.SuggestedFilename), ended: make(chan struct{})}
	d.Download = Download{URL: observe.Clip(e.URL, 8000), Filename: d.name, State: "in_progress", Start: time.Now().UTC()}
	defer func() {
		if d.rule.Events {
			d.access.client.Download(cdpbrowser.DownloadWillBegin.Method, e)
		}
		if d.rule.Behavior == "deny" {
			cdp.Start(r.Conn.Root(), cdpbrowser.CancelDownload, cdpbrowser.CancelDownloadParams{GUID: e.GUID})
		}
	}()
	r.hub.mu.Lock()
	defer r.hub.mu.Unlock()
	for a := range r.accesses {
		if tab := r.raw[target.ID(e.FrameID)]; a.saveTo != nil && (a.frames[e.FrameID] || tab != nil && tab.owner == a.session) {
			d.access, d.rule = a, *a.saveTo
		}
	}
	for _, t := range r.tabs {
		if t.HasFrame(e.FrameID) {
			if d.tab, d.session = t, t.driver; t.saving != nil {
				d.name, d.overwrite, d.session = cmp.Or(t.saving.Filename, d.name), t.saving.Overwrite, t.saving.by
			}
			select {
			case t.downloading <- d:
			default:
			}
		}
	}
	b := r.browser
	b.lastDownload++
	d.ID, r.downloads[e.GUID], b.downloads = b.lastDownload, d, append(observe.Newest(b.downloads, 999), d)
	for _, t := range d.waiters() {
		t.Expect(e.GUID, time.Minute)
		t.Done(page.Download)
	}
}

// waiters are the tabs whose actions may have set the download off.
func (d *download) waiters() []*Tab {
	switch {
	case d.tab == nil:
		return nil
	case d.tab.opener == nil:
		return []*Tab{d.tab}
	}
	return []*Tab{d.tab, d.tab.opener}
}

func (r *Instance) downloadProgressed(e *cdpbrowser.EventDownloadProgress) {
	r.hub.mu.Lock()
	d := r.downloads[e.GUID]
	if e.State != "inProgress" {
		delete(r.downloads, e.GUID)
	}
	if d != nil {
		d.Received, d.Total = e.ReceivedBytes, e.TotalBytes
	}
	r.hub.mu.Unlock()
	switch {
	case d == nil:
	case e.State != "inProgress":
		r.hub.jobs.Go(func() { r.finishDownload(d, e) })
	case d.rule.Events:
		d.access.client.Download(cdpbrowser.DownloadProgress.Method, e)
	}
}

// finishDownload moves a file to whose it is, and tells them.
func (r *Instance) finishDownload(d *download, e *cdpbrowser.EventDownloadProgress) {
	from, dir, name := filepath.Join(r.incoming, filepath.Base(e.GUID)), cmp.Or(d.rule.Dir, r.hub.Dir.Downloads()), d.name
	if d.session != nil {
		dir = d.session.Downloads()
	}
	if d.rule.Behavior == "allowAndName" {
		name = e.GUID
	}
	err := errors.New("it was cancelled or cut off")
	// Another machine's path may name another file here.
	info, _ := os.Stat(e.FilePath)
	switch here := info != nil && float64(info.Size()) == e.ReceivedBytes; {
	case e.State != "completed" || d.rule.Behavior == "deny":
	case r.process != nil:
		e.FilePath, err = moveInto(filepath.Join(dir, name), from, d.overwrite)
	case !here && d.session != nil:
		e.FilePath, err = e.FilePath+" on the browser's machine", nil
	case d.session == nil && d.rule.Dir == "":
		err = nil
	default: // the person's folder keeps its file, and Chrome's list stays true
		if from = e.FilePath; here {
			if e.FilePath, err = NewFile(filepath.Split(filepath.Join(dir, name))); err == nil {
				err = chrome.CopyFile(from, e.FilePath)
			}
		}
	}
	notice := fmt.Sprintf("downloaded %s (%.0f bytes)", e.FilePath, e.ReceivedBytes)
	if err != nil {
		notice, e.State, e.FilePath = fmt.Sprintf("the download of %s failed: %v", d.name, err), "canceled", ""
	}
	if d.rule.Events {
		d.access.client.Download(cdpbrowser.DownloadProgress.Method, e)
	}
	r.hub.mu.Lock()
	defer r.hub.mu.Unlock()
	if d.session != nil {
		d.session.addNotice(notice)
	}
	for _, t := range d.waiters() {
		t.Done(e.GUID)
	}
	if err != nil {
		d.fail(err.Error())
	} else {
		d.State, d.Filename, d.End = "complete", e.FilePath, time.Now().UTC()
	}
	d.tab, d.access = nil, nil
	close(d.ended)
}

// unfinishedDownloads needs hub.mu.
func (s *Session) unfinishedDownloads() (notices []string) {
	if r := s.running(); r != nil {
		for _, d := range r.downloads {
			if d.session == s && !d.announced {
				d.announced = true
				notices = append(notices, "downloading "+d.name+"; a later reply says when it is whole")
			}
		}
	}
	return notices
}

// FileName makes a page's suggestion one plain name on every OS.
func FileName(suggested string) string {
	name := strings.Trim(strings.Map(func(r rune) rune {
		if strings.ContainsRune(`/\:*?"<>|[]`, r) {
			return '_'
		}
		return r
	}, page.Plain(suggested, 255)), ". ")
	if ext := filepath.Ext(name); len(name) > 200 {
		name = strings.ToValidUTF8(name[:180]+ext[:min(len(ext), 20)], "")
	}
	if !filepath.IsLocal(name) {
		return "download" + name
	}
	return name
}

// NewFile creates an empty file in dir. If the name is taken, it gets a number.
func NewFile(dir, name string) (path string, err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	ext := filepath.Ext(name)
	path = filepath.Join(dir, name)
	for n := 2; ; n++ {
		f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
		if err == nil {
			return path, f.Close()
		}
		if !errors.Is(err, fs.ErrExist) {
			return "", err
		}
		path = filepath.Join(dir, fmt.Sprintf("%s-%d%s", strings.TrimSuffix(name, ext), n, ext))
	}
}

func moveInto(path, from string, overwrite bool) (_ string, err error) {
	if _, missing := os.Stat(path); missing != nil || !overwrite {
		if path, err = NewFile(filepath.Split(path)); err != nil {
			return "", err
		}
	}
	if err := os.Chmod(from, 0o600); err != nil || os.Rename(from, path) == nil {
		return path, err
	}
	defer os.Remove(from) // the folder is on another disk
	return path, chrome.CopyFile(from, path)
}
