// Package chrome finds, launches and stops Chrome on a profile folder.
package chrome

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/mattn/go-shellwords"

	"tabmux/internal/fault"
)

// Settings say how to launch. They come from the environment of the client that needs the browser, not from
// the daemon's, so that a corrected variable takes effect without a restart.
type Settings struct {
	Binary   string   `json:"binary,omitempty"`
	Args     []string `json:"args,omitempty"`
	Headless bool     `json:"headless,omitempty"`
	Proxy    string   `json:"proxy,omitempty"`
	Env      []string `json:"env,omitempty"` // the variables that name the person's desktop
}

// NoVNC is where Debian puts the viewer for a desktop.
const NoVNC = "/usr/share/novnc"

// FromEnv reads the TABMUX_* variables that concern the browser.
func FromEnv() (Settings, error) {
	s := Settings{Binary: strings.Trim(os.Getenv("TABMUX_CHROME"), " \t\r\n\"")}
	var err error
	if s.Binary != filepath.Base(s.Binary) && s.Binary != "" {
		if s.Binary, err = filepath.Abs(s.Binary); err != nil {
			return s, err
		}
	}
	parser := shellwords.NewParser()
	if s.Args, err = parser.Parse(os.Getenv("TABMUX_CHROME_ARGS")); err != nil || parser.Position >= 0 {
		return s, fault.New(fault.BadRequest, "TABMUX_CHROME_ARGS cannot be split as a shell would; close its quotes, and quote any of ; & | < > ( )")
	}
	for _, name := range []string{"DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS"} {
		if value := os.Getenv(name); value != "" {
			s.Env = append(s.Env, name+"="+value)
		}
	}
	if s.Proxy, err = ParseProxy(os.Getenv("TABMUX_PROXY")); err != nil {
		return s, err
	}
	noDisplay := runtime.GOOS != "darwin" && runtime.GOOS != "windows" && os.Getenv("DISPLAY")+os.Getenv("WAYLAND_DISPLAY") == ""
	s.Headless, err = Switch("TABMUX_HEADLESS", os.Getenv("TABMUX_HEADLESS"), noDisplay)
	return s, err
}

// Switch reads a setting that is on or off.
func Switch(name, value string, unset bool) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(value)) {
	case "1", "true", "yes", "on":
		return true, nil
	case "0", "false", "no", "off":
		return false, nil
	case "":
		return unset, nil
	}
	return false, fault.New(fault.BadRequest, "%s is %q; set it to 1 or 0", name, value)
}

// Find returns the browser binary to run.
func (s Settings) Find() (string, error) {
	if s.Binary != "" {
		path, err := exec.LookPath(s.Binary)
		if err != nil {
			return "", fault.New(fault.LaunchFailed, "TABMUX_CHROME does not name a program (%v); point it at the browser's executable, or unset it", err)
		}
		return path, nil
	}
	for _, b := range brands {
		if path := b.installed(); path != "" {
			return path, nil
		}
	}
	install := map[string]string{"darwin": "brew install --cask google-chrome", "windows": "winget install Google.Chrome"}[runtime.GOOS]
	if install == "" {
		install = "sudo apt-get install chromium"
	}
	return "", fault.New(fault.LaunchFailed, "no Chrome, Chromium, Edge or Brave was found; install one (%s) or set TABMUX_CHROME to its executable", install)
}
