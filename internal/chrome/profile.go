package chrome

import (
	"bytes"
	"context"
	"errors"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/natefinch/atomic"
	"github.com/shirou/gopsutil/v4/process"

	"tabmux/internal/fault"
)

// Profile is a user-data folder to launch on.
type Profile struct {
	Dir      string
	Name     string // shown in the window, with an avatar to match
	Borrowed bool   // the folder is the person's, and not ours to change
	PIDFile  string // names the browser that was launched on it, until that is seen to exit
}

// CheckBorrowed refuses a folder that --user-data-dir cannot take.
func CheckBorrowed(dir string) error {
	if _, ok := brandOf(dir); ok {
		return fault.New(fault.BadRequest, "%s is the browser's own default folder, on which Chrome refuses to be driven; use --from-profile to copy its logins", dir)
	}
	return nil
}

// inUse reports whether a browser has the folder open. Chrome would hand itself over to that one and exit.
func inUse(dir string) bool {
	// Windows deletes this file when its holder ends.
	if _, err := os.Lstat(filepath.Join(dir, "lockfile")); err == nil && os.PathSeparator == '\\' {
		return true
	}
	holder, _ := os.Readlink(filepath.Join(dir, "SingletonLock")) // host-pid
	return isBrowser(holder[strings.LastIndex(holder, "-")+1:])
}

func isBrowser(id string) bool {
	pid, err := strconv.ParseInt(id, 10, 32)
	if err != nil {
		return false
	}
	p, err := process.NewProcess(int32(pid))
	if err != nil {
		return false
	}
	exe, _ := p.Exe() // none for a zombie; a reused id has another program
	exe = strings.ToLower(exe)
	return strings.Contains(exe, "chrom") || strings.Contains(exe, "edge") || strings.Contains(exe, "brave")
}

// awaitFree gives the browser of a daemon that has just died the time to exit. It sends no event.
func (p Profile) awaitFree(ctx context.Context) error {
	limit := 5 * time.Second
	if p.Borrowed {
		limit = time.Second
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	poll := time.NewTicker(20 * time.Millisecond)
	defer poll.Stop()
	// Chrome gives up its lock before it has written all to the profile.
	last, _ := os.ReadFile(p.PIDFile)
	for inUse(p.Dir) || ctx.Err() == nil && isBrowser(string(last)) {
		select {
		case <-poll.C:
		case <-ctx.Done():
			if !inUse(p.Dir) {
				continue // the id is another browser's by now
			}
			return fault.New(fault.Busy, "%s is in use by a running browser; close that one, or copy its logins with --from-profile", p.Dir)
		}
	}
	return nil
}

func (p Profile) prepare(ctx context.Context) error {
	if err := p.awaitFree(ctx); err != nil {
		return err
	}
	if _, err := os.Stat(p.Dir); errors.Is(err, fs.ErrNotExist) && !p.Borrowed {
		_ = os.Rename(p.sibling("old"), p.Dir) // a refresh was cut off between its two renames
	}
	err := os.MkdirAll(filepath.Join(p.Dir, "Default"), 0o700)
	// --restore-last-session would load the last run's tabs again. The person's own record is set aside, once.
	for _, name := range []string{"Sessions", "Sessions_Encrypted"} {
		record := filepath.Join(p.Dir, "Default", name)
		if p.Borrowed {
			_ = os.Rename(record, record+".before-tabmux")
		}
		err = errors.Join(err, os.RemoveAll(record))
	}
	if p.Name != "" && !p.Borrowed {
		err = errors.Join(err, p.dress())
	}
	if err != nil {
		return fault.New(fault.LaunchFailed, "the profile folder cannot be used: %v", err)
	}
	return nil
}

func (p Profile) sibling(suffix string) string {
	return filepath.Join(filepath.Dir(p.Dir), "."+filepath.Base(p.Dir)+"."+suffix)
}

// Remove deletes the profile, with what a refresh may have left.
func (p Profile) Remove(ctx context.Context) error {
	if err := p.awaitFree(ctx); err != nil {
		return err
	}
	return errors.Join(os.RemoveAll(p.PIDFile), os.RemoveAll(p.sibling("old")), os.RemoveAll(p.sibling("new")), os.RemoveAll(p.Dir))
}

// dress gives the profile its name and one of Chrome's drawn avatars.
func (p Profile) dress() error {
	avatar := 27 + int(crc32.ChecksumIEEE([]byte(p.Name))%29)
	return errors.Join(
		patch(filepath.Join(p.Dir, "Default", "Preferences"), "profile", map[string]any{
			"name": p.Name, "avatar_index": avatar, "using_default_name": false, "using_default_avatar": false,
		}),
		patch(filepath.Join(p.Dir, "Local State"), "profile.info_cache.Default", map[string]any{
			"name": p.Name, "avatar_icon": "chrome://theme/IDR_PROFILE_AVATAR_" + strconv.Itoa(avatar),
			"is_using_default_name": false, "is_using_default_avatar": false,
		}),
	)
}

var anyText = jsontext.AllowInvalidUTF8(true)

// patch sets values in the object at a dotted path of a JSON file. A file that is not JSON is Chrome's to mend.
func patch(file, path string, values map[string]any) error {
	data, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if data, err = patched(data, strings.Split(path, "."), values); err != nil {
		return nil
	}
	return atomic.WriteFile(file, bytes.NewReader(data))
}

func patched(data []byte, path []string, values map[string]any) (_ []byte, err error) {
	object := map[string]jsontext.Value{}
	if len(data) > 0 && string(data) != "null" {
		if err := json.Unmarshal(data, &object, anyText); err != nil {
			return nil, err
		}
	}
	if len(path) > 0 {
		object[path[0]], err = patched(object[path[0]], path[1:], values)
	} else {
		for key, value := range values {
			object[key], _ = json.Marshal(value)
		}
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(object, anyText)
}
