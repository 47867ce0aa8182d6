package guard

import (
	"net/url"
	"path/filepath"
	"strings"

	"tabmux/internal/fault"
)

// Files is where a session may read and write. Every path in it, and every path given to it, is absolute and
// has its links resolved.
type Files struct {
	Work      string // the session's working folder
	Downloads string // the session's downloads, inside State
	State     string
	Home      string // the person's home folder
	Any       bool   // the session has the capability for all but State
}

// Check refuses a path outside the session's folders.
func (f Files) Check(path string) error {
	if _, ok := below(f.Downloads, path); ok {
		return nil
	}
	// Most volumes on macOS ignore letter case, so another spelling must not get in.
	if _, ok := below(strings.ToLower(f.State), strings.ToLower(path)); ok {
		return fault.New(fault.Forbidden, "%s is in tabmux's state folder, which is closed to agents", path)
	}
	if f.Any {
		return nil
	}
	if _, holdsHome := below(f.Work, f.Home); holdsHome || f.Work == "" || filepath.Dir(f.Work) == f.Work {
		return fault.New(fault.Forbidden, "this session has no working folder, as a home folder or a root does not count; start it in a project's folder")
	}
	rest, ok := below(f.Work, path)
	if !ok {
		return fault.New(fault.Forbidden, "%s is outside the working folder %s; ask the person to put the file there", path, f.Work)
	}
	if rest != "." && strings.Contains("/"+filepath.ToSlash(rest), "/.") {
		return fault.New(fault.Forbidden, "%s is a dot-file or lies in a dot-folder, and those are closed to agents", path)
	}
	return nil
}

// FilePath returns the path that a file: address names, and whether it is one.
func FilePath(address string) (string, bool) {
	if len(address) < 5 || !strings.EqualFold(address[:5], "file:") {
		return "", false
	}
	path := address[5:]
	if end := strings.IndexAny(path, "?#"); end >= 0 {
		path = path[:end]
	}
	if plain, err := url.PathUnescape(path); err == nil {
		path = plain
	}
	path = "/" + strings.TrimLeft(strings.TrimPrefix(path, "//localhost/"), `/\`)
	if filepath.VolumeName(path[1:]) != "" {
		path = path[1:]
	}
	return filepath.Clean(path), true
}

// below returns the part of path under dir.
func below(dir, path string) (string, bool) {
	rest, err := filepath.Rel(dir, path)
	return rest, dir != "" && err == nil && filepath.IsLocal(rest)
}
