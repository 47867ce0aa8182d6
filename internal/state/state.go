// Package state owns the state folder: where things are in it, and the configuration file.
package state

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/gofrs/flock"
	"github.com/natefinch/atomic"

	"tabmux/internal/fault"
	"tabmux/internal/guard"
)

// Dir is the absolute path of a state folder.
type Dir string

// FromEnv returns TABMUX_HOME, or the OS's usual place. It creates nothing.
func FromEnv() (Dir, error) {
	dir := strings.TrimSpace(os.Getenv("TABMUX_HOME"))
	home, err := os.UserHomeDir()
	if err != nil && (dir == "" || dir[0] == '~') {
		return "", fault.New(fault.BadRequest, "there is no home folder (%v); set TABMUX_HOME to an absolute path", err)
	}
	dir, err = filepath.Abs(cmp.Or(Expand(dir, home), usualPlace(runtime.GOOS, home, os.Getenv)))
	return Dir(dir), err
}

// usualPlace ignores XDG_STATE_HOME: MCP clients drop it, and would then get other logins than the terminal has.
func usualPlace(goos, home string, getenv func(string) string) string {
	switch goos {
	case "darwin":
		return filepath.Join(home, "Library", "Application Support", "tabmux")
	case "windows":
		if local := getenv("LOCALAPPDATA"); local != "" {
			return filepath.Join(local, "tabmux")
		}
		return filepath.Join(home, "AppData", "Local", "tabmux")
	}
	return filepath.Join(home, ".local", "state", "tabmux")
}

// Create makes the folder, and closes it to other users.
func (d Dir) Create() error {
	err := os.MkdirAll(string(d), 0o700)
	if err == nil {
		err = os.Chmod(string(d), 0o700)
	}
	if err != nil {
		return fault.New(fault.BadRequest, "the state folder cannot be used (%v); set TABMUX_HOME to a folder of your own", err)
	}
	return nil
}

// Path names something in the folder.
func (d Dir) Path(parts ...string) string {
	return filepath.Join(string(d), filepath.Join(parts...))
}

// Profile is the user-data folder of the named browser.
func (d Dir) Profile(browser string) string { return d.Path("profiles", browser) }

// Downloads holds the person's downloads, and a folder for those of each session.
func (d Dir) Downloads() string { return d.Path("downloads") }

// Uploads holds the files that agents on other machines have sent, while their tabs may need them.
func (d Dir) Uploads() string { return d.Path("uploads") }

const configVersion = 1

// Config is what the person has decided.
type Config struct {
	Version        int      `json:"version"`
	AllowedOrigins []string `json:"allowedOrigins"`
	// DefaultBrowser is the one that sessions get when they name none.
	DefaultBrowser string `json:"defaultBrowser,omitempty"`
	// Hosts are the user-data folders in which the extension's host is registered.
	Hosts    []string           `json:"hosts,omitempty"`
	Browsers map[string]Browser `json:"browsers,omitempty"`
}

// Browser is what is remembered of a named browser.
type Browser struct {
	Port        int    `json:"port,omitempty"`
	NoToken     bool   `json:"noToken,omitempty"`
	ChromePath  string `json:"chromePath,omitempty"`
	UserDataDir string `json:"userDataDir,omitempty"`
	CopiedFrom  string `json:"copiedFrom,omitempty"`
	Desktop     bool   `json:"desktop,omitempty"`   // it runs on a virtual display of its own
	Extension   string `json:"extension,omitempty"` // the id of the profile that comes through the extension
	Remote      string `json:"remote,omitempty"`    // a CDP endpoint, or auto
	Grid        string `json:"grid,omitempty"`      // the one that a leased browser is on
	Proxy       string `json:"proxy,omitempty"`
	Label       string `json:"label,omitempty"` // a second name
	Note        string `json:"note,omitempty"`
	Rate        string `json:"rate,omitempty"` // off, soft or hard; soft if empty
	RateLimit   int    `json:"rateLimit,omitempty"`
	// PrivateTo is the working folder whose private sessions may lease the browser.
	PrivateTo string `json:"privateTo,omitempty"`
}

// Kind says how the browser is reached.
func (b Browser) Kind() string {
	switch {
	case b.Extension != "":
		return "extension"
	case b.Remote != "":
		return "remote"
	case b.Grid != "":
		return "grid"
	}
	return "launched"
}

// Config reads the configuration. A missing file is an empty one.
func (d Dir) Config() (Config, error) {
	var config Config
	err := d.read("config.json", &config, &config.Version)
	if config.Browsers == nil {
		config.Browsers = map[string]Browser{}
	}
	return config, err
}

// read fills in a file's content, of which version is the format. A missing file changes nothing else.
func (d Dir) read(name string, into any, version *int) error {
	*version = configVersion
	data, err := os.ReadFile(d.Path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		err = json.Unmarshal(bytes.TrimPrefix(data, []byte("\uFEFF")), into)
	}
	if err != nil {
		return fault.New(fault.BadRequest, "%s cannot be read (%v); mend it or delete it", d.Path(name), err)
	}
	if *version > configVersion {
		return fault.New(fault.BadRequest, "%s has format %d, which needs a newer tabmux; upgrade", d.Path(name), *version)
	}
	return nil
}

func (d Dir) write(name string, value any) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return WriteFile(d.Path(name), append(data, '\n'))
}

// WriteFile replaces a file atomically, with one that only this user can read.
func WriteFile(path string, data []byte) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return errors.New(path + " is not a plain file")
	}
	_ = os.Chmod(path, 0o600) // the new file takes the old one's mode
	return atomic.WriteFile(path, bytes.NewReader(data))
}

// Expand puts the home folder in place of a leading "~". Flags and variables do not always pass through a shell.
func Expand(path, home string) string {
	if path == "~" || strings.HasPrefix(filepath.ToSlash(path), "~/") {
		return home + path[1:]
	}
	return path
}

// RealPath resolves the links in as much of an absolute path as exists.
func RealPath(path string) string {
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
	joined := filepath.Join(RealPath(dir), name)
	// A ".." can lead out of what is missing and onto a link.
	if resolved, err := filepath.EvalSymlinks(joined); err == nil {
		return resolved
	}
	return joined
}

// Check reads the files that a daemon needs, and writes none.
func (d Dir) Check() error {
	_, config := d.Config()
	_, grants := d.Grants()
	_, slots := d.Slots()
	return cmp.Or(config, grants, slots, d.read("token.json", new(struct{}), new(int)))
}

// Token returns the owner's token, which is made at first need. Only the daemon calls it.
func (d Dir) Token() (string, error) {
	var file struct {
		Version int    `json:"version"`
		Token   string `json:"token"`
	}
	if err := d.read("token.json", &file, &file.Version); err != nil || file.Token != "" {
		return file.Token, err
	}
	file.Token = rand.Text()
	return file.Token, d.write("token.json", file)
}

// Allow adds an origin to those on which the guard is lifted, or removes it. It returns its entry, and all.
func (d Dir) Allow(typed string, remove bool) (entry string, now []string, err error) {
	if entry, err = guard.Allowance(typed); err != nil {
		return "", nil, err
	}
	err = d.Update(func(config *Config) error {
		now = slices.DeleteFunc(slices.Clone(config.AllowedOrigins), func(e string) bool { return e == entry })
		if !remove {
			now = append(now, entry)
		} else if len(now) == len(config.AllowedOrigins) {
			return fault.New(fault.NotFound, "%s is not among the allowed origins; `tabmux allow` lists them", entry)
		}
		config.AllowedOrigins = now
		return nil
	})
	return entry, now, err
}

// AuditLog is the path of the audit log. Its older parts lie beside it, with their times in their names.
func (d Dir) AuditLog() string { return d.Path("audit.log") }

// Update changes the configuration atomically, one process at a time.
func (d Dir) Update(change func(*Config) error) error {
	if err := d.Create(); err != nil {
		return err
	}
	lock := flock.New(d.Path("config.lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	config, err := d.Config()
	if err != nil {
		return err
	}
	if err := change(&config); err != nil {
		return err
	}
	return d.write("config.json", config)
}
