package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"tabmux/internal/chrome"
	"tabmux/internal/connect"
	"tabmux/internal/daemon"
	"tabmux/internal/extension"
	"tabmux/internal/fault"
	"tabmux/internal/hub"
	"tabmux/internal/op"
	"tabmux/internal/state"
)

// oldestChrome is as in the extension's manifest.
const oldestChrome = 140

// Finding is the result of one check. A fault's text has its fix.
type Finding struct {
	Check string `json:"check"`
	State string `json:"state"` // ok, absent (for an optional part) or fault
	Text  string `json:"text"`
}

func found(check, text string, err error) Finding {
	if err != nil {
		return Finding{check, "fault", fault.From(err).Message}
	}
	return Finding{check, "ok", text}
}

// Doctor checks the machine, and the link to another if there is one. It starts no daemon and leaves nothing behind.
// misread is what a session would say of its own settings.
func Doctor(ctx context.Context, client *daemon.Client, link string, misread error) (all []Finding) {
	settings, err := daemon.SettingsFromEnv()
	if err != nil {
		return []Finding{found("settings", "", err)}
	}
	config, _ := client.Dir.Config() // the state folder's check reports a failure
	status, _ := client.Status(ctx)
	all = append(checkChrome(ctx, settings.Chrome), found("state folder", string(client.Dir), checkFolder(client.Dir)),
		checkDaemon(status), checkPort(status, settings.Port), checkHost(client.Dir, config), checkExtension(client.Dir, config, status), checkDesktop(config))
	// Whoever has a browser elsewhere needs none here.
	if _, missing := settings.Chrome.Find(); missing != nil && link != "" && settings.Chrome.Binary == "" {
		all[0].State = "absent"
	}
	if link != "" {
		remote, err := connect.New(link, client.Dir, op.Caller{})
		if err == nil {
			_, err = remote.Rights(ctx)
		}
		all = append(all, found("connect", "the other machine's daemon answers, and knows the token", err))
	}
	if misread != nil {
		all = append(all, found("settings", "", misread))
	}
	return all
}

// checkChrome launches it on a profile of its own: only that shows missing libraries, bad flags and a dead display.
func checkChrome(ctx context.Context, settings chrome.Settings) []Finding {
	display := found("display", "browsers get a window", nil)
	if settings.Headless {
		display = Finding{"display", "absent", "browsers run headless; `tabmux view` shows their tabs"}
	}
	product, err := launch(ctx, settings)
	if err != nil && !settings.Headless {
		settings.Headless = true
		product, err = launch(ctx, settings)
		if display = (Finding{"display", "absent", "it cannot be tried without a browser"}); err == nil {
			display = Finding{"display", "fault", "the browser starts only headless; mend DISPLAY or WAYLAND_DISPLAY, or set TABMUX_HEADLESS=1"}
		}
	}
	path, _ := settings.Find()
	_, version, _ := strings.Cut(product, "/")
	if major, _ := strconv.Atoi(strings.Split(version, ".")[0]); err == nil && major < oldestChrome {
		err = fmt.Errorf("%s is %s, and tabmux is made for %d or later; update it, or set TABMUX_CHROME to another", path, product, oldestChrome)
	}
	return []Finding{found("chrome", product+" at "+path, err), display}
}

func launch(ctx context.Context, settings chrome.Settings) (product string, err error) {
	dir, err := os.MkdirTemp("", "tabmux-doctor")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	process, err := chrome.Launch(ctx, settings, chrome.Profile{Dir: dir})
	if err != nil {
		return "", err
	}
	process.Stop()
	return process.Product, nil
}

func checkFolder(dir state.Dir) error {
	nearest := string(dir)
	info, err := os.Stat(nearest)
	if err == nil && info.IsDir() && info.Mode()&0o077 != 0 && runtime.GOOS != "windows" {
		if entries, _ := os.ReadDir(nearest); len(entries) > 0 { // else the first command closes it
			return fmt.Errorf("other users can enter %s; run `%s`", dir, shellLine([]string{"chmod", "700", nearest}))
		}
	}
	for ; errors.Is(err, fs.ErrNotExist) && nearest != filepath.Dir(nearest); _, err = os.Stat(nearest) {
		nearest = filepath.Dir(nearest)
	}
	probe, err := os.MkdirTemp(nearest, ".tabmux")
	if err != nil {
		return fmt.Errorf("%s cannot be written (%w); set TABMUX_HOME to a folder of your own", dir, errors.Unwrap(err))
	}
	return cmp.Or(os.Remove(probe), dir.Check())
}

func checkDaemon(status daemon.Status) Finding {
	switch {
	case !status.Running:
		return found("daemon", "not running; any page command starts it", nil)
	case status.Version != daemon.Version:
		return found("daemon", "", fmt.Errorf("release %s is running, and this is %s; run `tabmux shutdown`", status.Version, daemon.Version))
	}
	return found("daemon", fmt.Sprintf("running (pid %d)", status.PID), nil)
}

func checkPort(status daemon.Status, port int) Finding {
	if i := slices.IndexFunc(status.Browsers, func(b hub.BrowserStatus) bool { return b.PortError != "" }); i >= 0 {
		return found("port", "", fmt.Errorf("%s with `tabmux start %s --port N`", status.Browsers[i].PortError, status.Browsers[i].Name))
	}
	if status.Port != 0 {
		return found("port", fmt.Sprintf("tabmux listens on %d", status.Port), nil)
	}
	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port))
	if err != nil {
		return found("port", "", fmt.Errorf("%d is taken, so there is no dashboard, HTTP or CDP; end the program that has it, or set TABMUX_PORT to another", port))
	}
	return found("port", map[bool]string{true: "a free one is picked", false: fmt.Sprintf("%d is free", port)}[port == 0], listener.Close())
}

func checkHost(dir state.Dir, config state.Config) Finding {
	if len(config.Hosts) == 0 {
		return Finding{"native host", "absent", "`tabmux setup extension` registers it, for your everyday Chrome"}
	}
	program, err := extension.Registered(dir, config.Hosts)
	if err != nil {
		err = fmt.Errorf("%w; run `tabmux setup extension` again", err)
	}
	return found("native host", program, err)
}

func checkExtension(dir state.Dir, config state.Config, status daemon.Status) Finding {
	if len(config.Hosts) == 0 {
		return Finding{"extension", "absent", "`tabmux setup extension` unpacks it"}
	}
	if !extension.Unpacked(dir.Path("extension"), daemon.Version) {
		return found("extension", "", errors.New("its files are missing, or of another release; run `tabmux setup extension`, and reload it at chrome://extensions"))
	}
	for _, b := range status.Browsers {
		if b.Problem != "" {
			return found("extension", "", errors.New(b.Problem))
		} else if b.Kind == "extension" {
			return found("extension", "connected as the browser "+b.Name, nil)
		}
	}
	return Finding{"extension", "absent", "not connected; open your browser, and see that it is on at chrome://extensions"}
}

func checkDesktop(config state.Config) Finding {
	finding := found("desktop", "`tabmux start --desktop` has its parts", chrome.CheckDesktop())
	for _, b := range config.Browsers {
		if b.Desktop {
			return finding
		}
	}
	finding.State = strings.Replace(finding.State, "fault", "absent", 1)
	return finding
}
