package hub

import (
	"crypto/sha256"
	"fmt"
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
func (s *Session) Undelivered() []Download {
	return s.ownDownloads(func(d *download) bool {
		return d.State == "complete" && !d.delivered && strings.HasPrefix(d.Filename, s.Downloads())
	})
}

// Delivered records where the session has put a download on its own machine, and returns where it lies here.
func (s *Session) Delivered(id int, path string) (here string) {
	s.ownDownloads(func(d *download) bool {
		if d.ID == id && d.State == "complete" && !d.delivered && strings.HasPrefix(d.Filename, s.Downloads()) {
			here, d.Filename, d.delivered = d.Filename, path, true
			s.notices = slices.DeleteFunc(s.notices, func(notice string) bool { return strings.Contains(notice, here+" (") })
		}
		return false
	})
	return here
}
