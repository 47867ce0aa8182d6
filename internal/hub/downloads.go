package hub

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"

	"tabmux/internal/page"
)

// download is a file on its way. One without a tab is the person's.
type download struct {
	tab       *Tab
	name      string
	announced bool
}

// incoming is where a browser writes downloads, under names of its own, until they are whole.
func (h *Hub) incoming(browser string) string { return h.dir.Path("incoming", browser) }

// Downloads is the session's folder of downloads. Any goroutine may call it.
func (s *Session) Downloads() string {
	id := s.key
	if !s.named {
		id += s.hub.started.String() // the same number is another agent under the next daemon
	}
	return filepath.Join(s.hub.dir.Downloads(), fmt.Sprintf("%.5x", sha256.Sum256([]byte(id))))
}

func (r *instance) downloadBegan(e *cdpbrowser.EventDownloadWillBegin) {
	r.hub.mu.Lock()
	defer r.hub.mu.Unlock()
	d := &download{name: fileName(e.SuggestedFilename)}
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

func (r *instance) downloadProgressed(incoming string, e *cdpbrowser.EventDownloadProgress) {
	r.hub.mu.Lock()
	defer r.hub.mu.Unlock()
	d := r.downloads[e.GUID]
	if d == nil || e.State == "inProgress" {
		return
	}
	delete(r.downloads, e.GUID)
	r.hub.jobs.Go(func() {
		dir := r.hub.dir.Downloads()
		if d.tab != nil {
			dir = d.tab.owner.Downloads()
		}
		notice := fmt.Sprintf("the download of %s failed", d.name)
		if e.State == "completed" {
			if path, err := moveInto(dir, d.name, filepath.Join(incoming, filepath.Base(e.GUID))); err != nil {
				notice += ": " + err.Error()
			} else {
				notice = fmt.Sprintf("downloaded %s (%.0f bytes)", path, e.ReceivedBytes)
			}
		}
		if d.tab != nil {
			d.tab.owner.notify(notice)
		}
		for _, t := range d.waiters() {
			t.Done(e.GUID)
		}
	})
}

// unfinishedDownloads needs hub.mu.
func (s *Session) unfinishedDownloads() (notices []string) {
	if r := s.browser.running; r != nil {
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
	return path, os.Rename(from, path)
}
