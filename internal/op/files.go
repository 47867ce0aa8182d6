package op

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"tabmux/internal/fault"
	"tabmux/internal/guard"
	"tabmux/internal/hub"
	"tabmux/internal/state"
)

const maxUploads = 500

// guarded resolves a path that the caller gave, and asks the guard. Whether a closed path exists is not revealed.
func (c *Call) guarded(given string) (string, error) {
	home := c.Caller.Home
	path := state.Expand(given, home)
	if !filepath.IsAbs(path) {
		path = c.Caller.WorkDir + string(filepath.Separator) + path // Join would take ".." before the links
	}
	files := guard.Files{
		Work: state.RealPath(c.Caller.WorkDir), Downloads: state.RealPath(c.Session.Downloads()), State: state.RealPath(string(c.Dir)),
		Home: state.RealPath(home), Any: c.Caller.Allow.Has(guard.AnyFile),
	}
	path = state.RealPath(path)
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
			err = state.WriteFile(path, picture)
		}
		if err != nil {
			return "", fault.New(fault.BadRequest, "the screenshot could not be saved (%v); give a name in a folder that exists", err)
		}
		return path, nil
	}, nil
}
