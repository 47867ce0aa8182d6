package op

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/natefinch/atomic"

	"tabmux/internal/fault"
	"tabmux/internal/guard"
	"tabmux/internal/hub"
)

const maxUploads = 500

// realPath resolves the links in as much of an absolute path as exists.
func realPath(path string) string {
	if path == "" {
		return ""
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	dir, name := filepath.Split(path)
	if dir = strings.TrimRight(filepath.FromSlash(dir), string(filepath.Separator)); len(dir) <= len(filepath.VolumeName(dir)) {
		return filepath.Clean(path)
	}
	joined := filepath.Join(realPath(dir), name)
	// A ".." can lead out of what is missing and onto a link.
	if resolved, err := filepath.EvalSymlinks(joined); err == nil {
		return resolved
	}
	return joined
}

// guarded resolves a path that the caller gave, and asks the guard. Whether a closed path exists is not revealed.
func (c *Call) guarded(given string) (string, error) {
	home := c.Caller.Home
	path := given
	if rest, ok := strings.CutPrefix(filepath.ToSlash(path), "~/"); ok {
		path = filepath.Join(home, rest)
	} else if !filepath.IsAbs(path) {
		path = c.Caller.WorkDir + string(filepath.Separator) + path // Join would take ".." before the links
	}
	files := guard.Files{Work: realPath(c.Caller.WorkDir), Downloads: realPath(c.Session.Downloads()), State: realPath(string(c.Dir)), Home: realPath(home)}
	path = realPath(path)
	return path, files.Check(path)
}

func (c *Call) readable(given []string) (paths []string, err error) {
	if len(given) == 0 || len(given) > maxUploads {
		return nil, fault.New(fault.BadRequest, "paths needs 1 to %d files, not %d", maxUploads, len(given))
	}
	for _, name := range given {
		path, err := c.guarded(name)
		if err != nil {
			return nil, err
		}
		// A folder would bring its dot-files and links along.
		switch info, err := os.Stat(path); {
		case errors.Is(err, fs.ErrNotExist):
			return nil, fault.New(fault.NotFound, "there is no file %q; paths start from %s", name, c.Caller.WorkDir)
		case err != nil:
			return nil, fault.New(fault.BadRequest, "%q cannot be read: %v", name, err)
		case !info.Mode().IsRegular():
			return nil, fault.New(fault.BadRequest, "%q is not a plain file; give each file by itself", name)
		}
		paths = append(paths, path)
	}
	return paths, nil
}

// pictureSaver checks where a PNG is to go, and returns what writes it there.
func (c *Call) pictureSaver(given string) (func([]byte) (string, error), error) {
	var path string
	if given != "" {
		var err error
		if path, err = c.guarded(given); err != nil {
			return nil, err
		}
		if !strings.EqualFold(filepath.Ext(path), ".png") {
			return nil, fault.New(fault.BadRequest, "screenshots are PNG; give a name that ends in .png, not %q", given)
		}
	}
	return func(picture []byte) (_ string, err error) {
		if path == "" {
			path, err = hub.NewFile(c.Session.Downloads(), "screenshot.png")
		}
		if err == nil {
			err = atomic.WriteFile(path, bytes.NewReader(picture))
		}
		if err != nil {
			return "", fault.New(fault.BadRequest, "the screenshot could not be saved (%v); give a name in a folder that exists", err)
		}
		return path, nil
	}, nil
}
