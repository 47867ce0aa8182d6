package hub

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A session's folders, and the downloads that go on to another machine. Any goroutine may call these.

func (s *Session) folder() string {
	id := s.key
	if !s.lasting {
		id += s.hub.started.String() // the same number is another agent under the next daemon
	}
	return fmt.Sprintf("%.5x", sha256.Sum256([]byte(id)))
}

// Downloads is the session's folder of downloads.
func (s *Session) Downloads() string { return filepath.Join(s.hub.Dir.Downloads(), s.folder()) }

// Uploads is for the files that the session sends from another machine. Chrome reads one only when the page does,
// so they last as long as the session's tabs.
func (s *Session) Uploads() string { return filepath.Join(s.hub.Dir.Uploads(), s.folder()) }

// Undelivered lists the whole downloads that still lie in the session's folder.
func (s *Session) Undelivered() (paths []string) {
	dir := s.Downloads()
	for _, d := range s.ownDownloads(func(d *download) bool { return d.State == "complete" && !d.delivered }) {
		if strings.HasPrefix(d.Filename, dir) {
			paths = append(paths, d.Filename)
		}
	}
	// An earlier daemon's are on no list. A newer file may be on its way in.
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && !slices.Contains(paths, path) {
			if info, _ := entry.Info(); info != nil && info.ModTime().Before(s.hub.started) {
				paths = append(paths, path)
			}
		}
		return nil
	})
	return paths
}

// Delivered deletes those of them that the session has kept, and records where: by their paths here.
func (s *Session) Delivered(kept map[string]string) {
	for _, here := range s.Undelivered() {
		if there, ok := kept[here]; ok {
			_ = os.Remove(here)
			s.moved(here, there)
		}
	}
}

func (s *Session) moved(here, there string) {
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	if s.browser == nil {
		return
	}
	for _, d := range s.browser.downloads {
		if d.session == s && d.Filename == here && !d.delivered {
			d.Filename, d.delivered = there, true
			s.notices = slices.DeleteFunc(s.notices, func(notice string) bool { return strings.Contains(notice, here+" (") })
		}
	}
}
