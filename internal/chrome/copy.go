package chrome

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"tabmux/internal/fault"
)

// logins is what holds a profile's logins. The files of one group change together. Caches, history, saved
// passwords, extensions and open tabs are left behind.
var logins = [][]string{
	{"Cookies", "Cookies-journal", "Cookies-wal"}, {"Network"}, {"Local Storage"}, {"IndexedDB"}, {"Preferences"},
}

// Source is a profile to copy logins from.
type Source struct {
	Dir    string `json:"dir"`              // such as .../google-chrome/Default
	Binary string `json:"binary,omitempty"` // of the same brand, which alone can read its cookies
}

type localState struct {
	Key     jsontext.Value `json:"os_crypt,omitzero"`
	Profile struct {
		LastUsed string `json:"last_used,omitempty"`
	} `json:"profile,omitzero"`
}

func readLocalState(dir string) (state localState) {
	data, _ := os.ReadFile(filepath.Join(dir, "Local State"))
	_ = json.Unmarshal(data, &state, anyText)
	return state
}

// FindSource takes "auto", a user-data folder, or one profile in such a folder.
func FindSource(given string) (Source, error) {
	if runtime.GOOS == "windows" {
		return Source{}, fault.New(fault.BadRequest, "on Windows, Chrome's cookies cannot be read from another folder, so a copy would have no logins; "+
			"run `tabmux start NAME` and sign in there once, or give --user-data-dir a folder that you have signed in with")
	}
	folders := []string{given}
	if given == "auto" {
		folders = EverydayDirs()
	}
	var found Source
	var latest time.Time
	for _, folder := range folders {
		for _, dir := range []string{filepath.Join(folder, filepath.Base(cmp.Or(readLocalState(folder).Profile.LastUsed, "Default"))), folder} {
			for _, proof := range []string{"Preferences", "Cookies"} {
				if info, err := os.Stat(filepath.Join(dir, proof)); err == nil && info.ModTime().After(latest) {
					found, latest = Source{Dir: dir}, info.ModTime()
				}
			}
		}
	}
	if found.Dir == "" {
		return found, fault.New(fault.NotFound, "no browser profile was found in %q; give the \"Profile Path\" that chrome://version shows", folders)
	}
	if b, ok := brandOf(found.Dir); ok {
		found.Binary = b.installed()
	}
	return found, nil
}

// InUse reports whether the source's browser is running, and so may hold logins that are not on disk yet.
func (s Source) InUse() bool { return inUse(filepath.Dir(s.Dir)) }

type stamp struct{ size, modified int64 }

// list returns the plain files of a group, by their paths inside the profile.
func (s Source) list(group []string) (files map[string]stamp, size int64, err error) {
	files = map[string]stamp{}
	for _, name := range group {
		err = errors.Join(err, fs.WalkDir(os.DirFS(s.Dir), name, func(path string, entry fs.DirEntry, err error) error {
			var info fs.FileInfo
			if err == nil && entry.Type().IsRegular() {
				if info, err = entry.Info(); err == nil {
					files[path] = stamp{info.Size(), info.ModTime().UnixNano()}
					size += info.Size()
				}
			}
			if errors.Is(err, fs.ErrNotExist) {
				return nil
			}
			return err
		}))
	}
	return files, size, err
}

// Stage copies the source's logins to beside the profile, which it leaves as it is. Commit puts them in place.
func (p Profile) Stage(ctx context.Context, s Source, progress func(done, total int64)) error {
	staged := filepath.Join(p.sibling("new"), "Default")
	err := errors.Join(os.RemoveAll(p.sibling("new")), os.MkdirAll(staged, 0o700))
	var done, total int64
	for _, group := range logins {
		_, size, _ := s.list(group)
		total += size
	}
	for _, group := range logins {
		if err == nil {
			err = s.copyGroup(ctx, group, staged, func(n int64) { done += n; progress(min(done, total), total) })
		}
	}
	if err == nil {
		// Of the browser's own state, only the key to the cookies comes along.
		data, _ := json.Marshal(localState{Key: readLocalState(filepath.Dir(s.Dir)).Key})
		err = os.WriteFile(filepath.Join(p.sibling("new"), "Local State"), data, 0o600)
	}
	if err != nil {
		_ = os.RemoveAll(p.sibling("new"))
		return fault.New(fault.LaunchFailed, "%s could not be copied (%v); nothing has changed", s.Dir, err)
	}
	progress(total, total)
	return nil
}

// copyGroup copies again what the source's browser has written to meanwhile, so that no database is torn.
func (s Source) copyGroup(ctx context.Context, group []string, to string, advance func(int64)) error {
	copied := map[string]stamp{}
	for range 20 {
		files, _, err := s.list(group)
		if err != nil || maps.Equal(files, copied) {
			return err
		}
		for path := range copied {
			if _, still := files[path]; !still {
				_ = os.Remove(filepath.Join(to, path))
			}
		}
		for path, now := range files {
			if old, ok := copied[path]; ok && old == now {
				continue
			}
			if err := cmp.Or(ctx.Err(), CopyFile(filepath.Join(s.Dir, path), filepath.Join(to, path))); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
			advance(now.size)
		}
		copied = files
	}
	return errors.New(group[0] + " keeps changing; close that browser for a moment")
}

// CopyFile copies a file to one that only this user can read.
func CopyFile(from, to string) error {
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	out, err := os.OpenFile(to, os.O_CREATE|os.O_TRUNC|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close())
}

// Commit replaces the profile with what Stage has copied. No browser may have it open.
func (p Profile) Commit() error {
	if _, err := os.Stat(p.Dir); err == nil {
		if err := errors.Join(os.RemoveAll(p.sibling("old")), os.Rename(p.Dir, p.sibling("old"))); err != nil {
			return err
		}
	}
	if err := os.Rename(p.sibling("new"), p.Dir); err != nil {
		return err
	}
	return os.RemoveAll(p.sibling("old"))
}
