package hub

import (
	"cmp"
	"crypto/sha256"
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
	"tabmux/internal/page"
)

// download is a file on its way. One with neither a tab nor an access is the person's.
type download struct {
	tab       *Tab
	access    *Access
	rule      DownloadRule
	name      string
	announced bool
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

func (r *instance) catchDownloads(context proto.BrowserContextID) {
	cdp.Start(r.Conn.Root(), cdpbrowser.SetDownloadBehavior, cdpbrowser.SetDownloadBehaviorParams{
		Behavior: "allowAndName", BrowserContextID: context, DownloadPath: r.incoming, EventsEnabled: new(true),
	})
}

// Downloads is the session's folder of downloads. Any goroutine may call it.
func (s *Session) Downloads() string {
	id := s.key
	if !s.lasting {
		id += s.hub.started.String() // the same number is another agent under the next daemon
	}
	return filepath.Join(s.hub.Dir.Downloads(), fmt.Sprintf("%.5x", sha256.Sum256([]byte(id))))
}

func (r *instance) downloadBegan(e *cdpbrowser.EventDownloadWillBegin) {
	d := &download{name: fileName(e.SuggestedFilename)}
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
			d.tab = t
			select {
			case t.downloading <- struct{}{}:
			default:
			}
		}
	}
	r.downloads[e.GUID] = d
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

func (r *instance) downloadProgressed(e *cdpbrowser.EventDownloadProgress) {
	r.hub.mu.Lock()
	d := r.downloads[e.GUID]
	if e.State != "inProgress" {
		delete(r.downloads, e.GUID)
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
func (r *instance) finishDownload(d *download, e *cdpbrowser.EventDownloadProgress) {
	from, dir, name := filepath.Join(r.incoming, filepath.Base(e.GUID)), cmp.Or(d.rule.Dir, r.hub.Dir.Downloads()), d.name
	if d.tab != nil {
		dir = d.tab.owner.Downloads()
	}
	if d.rule.Behavior == "allowAndName" {
		name = e.GUID
	}
	err := errors.New("it was cancelled or cut off")
	if e.State == "completed" && d.rule.Behavior != "deny" {
		e.FilePath, err = moveInto(dir, name, from)
	}
	notice := fmt.Sprintf("downloaded %s (%.0f bytes)", e.FilePath, e.ReceivedBytes)
	if err != nil {
		notice, e.State, e.FilePath = fmt.Sprintf("the download of %s failed: %v", d.name, err), "canceled", ""
	}
	if d.rule.Events {
		d.access.client.Download(cdpbrowser.DownloadProgress.Method, e)
	}
	if d.tab != nil {
		d.tab.owner.notify(notice)
	}
	for _, t := range d.waiters() {
		t.Done(e.GUID)
	}
}

// unfinishedDownloads needs hub.mu.
func (s *Session) unfinishedDownloads() (notices []string) {
	if r := s.running(); r != nil {
		for _, d := range r.downloads {
			if d.tab != nil && d.tab.owner == s && !d.announced {
				d.announced = true
				notices = append(notices, "downloading "+d.name+"; a later reply says when it is whole")
			}
		}
	}
	return notices
}

// fileName makes a page's suggestion one plain name on every OS.
func fileName(suggested string) string {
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

func moveInto(dir, name, from string) (string, error) {
	path, err := NewFile(dir, name)
	if err != nil {
		return "", err
	}
	if os.Rename(from, path) == nil {
		return path, nil
	}
	defer os.Remove(from) // the folder is on another disk
	return path, chrome.CopyFile(from, path)
}
