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

var errFarFile = fault.New(fault.Forbidden, "the browser is on another machine, whose files are closed; browser_file_upload sends one of yours")

// opensFiles reports whether the caller may have file: pages.
func (c *Call) opensFiles() bool { return c.Caller.Allow.Has(guard.AnyFile) && c.Sent == nil }

func (c *Call) downloads() string {
	if c.plan != nil {
		return c.plan.downloads
	}
	return c.Session.Downloads()
}

// guarded resolves a path that the caller gave, and asks the guard. Whether a closed path exists is not revealed.
func (c *Call) guarded(given string) (string, error) {
	home := c.Caller.Home
	path := state.Expand(given, home)
	if !filepath.IsAbs(path) {
		path = c.Caller.WorkDir + string(filepath.Separator) + path // Join would take ".." before the links
	}
	files := guard.Files{
		Work: state.RealPath(c.Caller.WorkDir), Downloads: state.RealPath(c.downloads()), State: state.RealPath(string(c.Dir)),
		Home: state.RealPath(home), Any: c.Caller.Allow.Has(guard.AnyFile),
	}
	if c.plan != nil {
		files.Any = c.plan.anyFile
	}
	path = state.RealPath(path)
	return path, files.Check(path)
}

func (c *Call) readable(given []string) (paths []string, err error) {
	if len(given) == 0 || len(given) > maxUploads {
		return nil, fault.New(fault.BadRequest, "paths needs 1 to %d files, not %d", maxUploads, len(given))
	}
	for _, name := range given {
		if c.Sent != nil && c.plan == nil {
			if c.Sent[name] == "" {
				return nil, errFarFile
			}
			paths = append(paths, c.Sent[name])
			continue
		}
		path, err := c.guarded(name)
		if err != nil {
			return nil, err
		}
		// A folder would bring its dot-files and links along.
		switch info, err := os.Stat(path); {
		case errors.Is(err, fs.ErrNotExist) && (strings.HasPrefix(name, "#") || strings.HasPrefix(name, "input")):
			return nil, fault.New(fault.NotFound, "there is no file %q; a selector goes in target (--target)", name)
		case errors.Is(err, fs.ErrNotExist):
			return nil, fault.New(fault.NotFound, "there is no file %q; paths start from %s", name, c.Caller.WorkDir)
		case err != nil:
			return nil, fault.New(fault.BadRequest, "%q cannot be read: %v", name, err)
		case !info.Mode().IsRegular():
			return nil, fault.New(fault.BadRequest, "%q is not a plain file; give each file by itself", name)
		}
		if paths = append(paths, path); c.plan != nil {
			c.plan.Uploads[name] = path
		}
	}
	return paths, nil
}

// saver writes a PNG, and adds to its caption where.
type saver func(caption string, picture []byte) (Result, error)

// pictureSaver checks where a PNG is to go.
func (c *Call) pictureSaver(given string) (saver, error) {
	if c.Sent != nil && c.plan == nil {
		return func(caption string, picture []byte) (Result, error) {
			return Result{Did: caption, Path: given, Unsaved: picture}, nil
		}, nil
	}
	var wanted string
	if given != "" {
		var err error
		if wanted, err = c.guarded(given); err != nil {
			return nil, err
		}
		if !strings.EqualFold(filepath.Ext(wanted), ".png") {
			return nil, fault.New(fault.BadRequest, "screenshots are PNG; give a name that ends in .png, not %q", given)
		}
	}
	save := func(caption string, picture []byte) (_ Result, err error) {
		path := wanted
		if path == "" {
			path, err = hub.NewFile(c.downloads(), "screenshot.png")
		}
		if err == nil {
			err = state.WriteFile(path, picture)
		}
		if err != nil {
			return Result{}, fault.New(fault.BadRequest, "the screenshot could not be saved (%v); give a name in a folder that exists", err)
		}
		return Result{Did: caption + ", saved as " + path, Path: path}, nil
	}
	if c.plan != nil {
		c.plan.savers[given] = save
	}
	return save, nil
}
