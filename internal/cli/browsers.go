package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"tabmux/internal/chrome"
	"tabmux/internal/daemon"
	"tabmux/internal/fault"
	"tabmux/internal/hub"
	"tabmux/internal/state"
)

const (
	fromProfileUsage = "copy the logins of this browser profile, once; auto finds your everyday one (TABMUX_FROM_PROFILE)"
	proxyUsage       = "send all of a launched browser's traffic through this proxy, such as socks5://127.0.0.1:1080 (TABMUX_PROXY)"
)

func browserCommands() []*cobra.Command {
	start := &cobra.Command{
		Use: "start [NAME]", Short: "Start a browser that stays up until it is stopped. Its settings are remembered.",
		Example: "  tabmux start work --from-profile auto\n  tabmux start scripts --port 9222 --no-token",
		Args:    cobra.MaximumNArgs(1), RunE: asOwner(runStart),
	}
	start.Flags().String("port", "", "a port of its own; 0 gives it up")
	start.Flags().Bool("no-token", false, "open that port to every program and user of this machine (TABMUX_NO_TOKEN)")
	start.Flags().String("from-profile", "", fromProfileUsage)
	start.Flags().Bool("refresh", false, "copy again, replacing this browser's logins; it is restarted")
	start.Flags().String("user-data-dir", "", "use this folder as its profile (TABMUX_USER_DATA_DIR)")
	start.Flags().String("chrome-path", "", "its browser program (TABMUX_CHROME_PATH)")
	start.Flags().Bool("desktop", false, "run it with a window on a virtual display, which the dashboard shows (TABMUX_DESKTOP)")
	start.Flags().String("remote", "", "attach to this CDP endpoint; auto is your own Chrome, with chrome://inspect/#remote-debugging on (TABMUX_REMOTE)")
	start.Flags().String("proxy", "", proxyUsage)
	start.Flags().String("note", "", "what it is for, as /health and status show it (TABMUX_NOTE)")
	start.Flags().String("rate", "", "what happens when tabs are opened or reloaded too fast: off, soft (a warning; the default) or hard (TABMUX_RATE)")
	start.Flags().String("rate-limit", "", "how many in 30 seconds are not too fast; 5 by default (TABMUX_RATE_LIMIT)")
	remove := &cobra.Command{Use: "remove NAME", Short: "Delete a browser and its logins, after asking.", Example: "  tabmux remove work", Args: cobra.ExactArgs(1), RunE: asOwner(runRemove)}
	remove.Flags().BoolP("yes", "y", false, "do not ask")
	return []*cobra.Command{
		start, remove,
		{Use: "use [NAME]", Short: "Choose the browser that sessions get when they name none, or show it.", Args: cobra.MaximumNArgs(1), RunE: asOwner(runUse)},
		{Use: "stop [NAME]", Short: "Stop a browser. Its logins are kept.", Args: cobra.MaximumNArgs(1), RunE: asOwner(runStop)},
	}
}

func browserName(cmd *cobra.Command, args []string) string {
	return hub.Name(cmp.Or(strings.TrimSpace(strings.Join(args, "")), setting(cmd, "browser"), hub.DefaultBrowser))
}

// given returns a setting, or nil if neither its flag nor its variable is there.
func given(cmd *cobra.Command, name string) *string {
	if value := setting(cmd, name); value != "" || cmd.Flag(name).Changed {
		return &value
	}
	return nil
}

// folder makes a typed path absolute, with "~" and its links resolved.
func folder(path string) (string, error) {
	home, _ := os.UserHomeDir()
	path, err := filepath.Abs(state.Expand(path, home))
	return state.RealPath(path), err
}

// source reads --from-profile.
func source(cmd *cobra.Command) (_ *chrome.Source, err error) {
	from := setting(cmd, "from-profile")
	switch {
	case from == "":
		return nil, nil
	case strings.EqualFold(from, "auto"):
		from = "auto"
	default:
		if from, err = folder(from); err != nil {
			return nil, err
		}
	}
	found, err := chrome.FindSource(from)
	return &found, err
}

func startRequest(cmd *cobra.Command, name string) (want daemon.Start, err error) {
	settings, err := daemon.SettingsFromEnv()
	if err != nil {
		return want, err
	}
	want.Start = hub.Start{Name: name, Chrome: settings.Chrome, ChromePath: given(cmd, "chrome-path"), UserDataDir: given(cmd, "user-data-dir")}
	want.Refresh, _ = cmd.Flags().GetBool("refresh")
	if cmd.Flag("port").Changed { // TABMUX_PORT is the daemon's
		port, err := daemon.ParsePort(setting(cmd, "port"))
		if want.Port = &port; err != nil {
			return want, err
		}
	}
	for name, into := range map[string]**bool{"desktop": &want.Desktop, "no-token": &want.NoToken} {
		on, err := isOn(cmd, name)
		if err != nil {
			return want, err
		}
		if given(cmd, name) != nil {
			*into = &on
		}
	}
	if want.Proxy, want.Chrome.Proxy = given(cmd, "proxy"), ""; want.Proxy != nil {
		if *want.Proxy, err = chrome.ParseProxy(*want.Proxy); err != nil {
			return want, err
		}
	}
	want.Note, want.Rate = given(cmd, "note"), given(cmd, "rate")
	if value := given(cmd, "rate-limit"); value != nil {
		limit, _ := strconv.Atoi(*value) // the hub refuses 0
		want.RateLimit = &limit
	}
	if path := want.ChromePath; path != nil && *path != "" {
		if *path, err = exec.LookPath(*path); err != nil {
			return want, fault.New(fault.BadRequest, "--chrome-path does not name a program (%v); give the browser's executable", err)
		}
		*path, _ = filepath.Abs(*path)
	}
	if want.Remote = given(cmd, "remote"); want.Remote != nil {
		if *want.Remote, err = chrome.ParseRemote(*want.Remote); err != nil {
			return want, err
		}
	}
	if dir := want.UserDataDir; dir != nil && *dir != "" {
		if *dir, err = folder(*dir); err == nil && setting(cmd, "remote") == "" {
			err = chrome.CheckBorrowed(*dir)
		}
		if err != nil {
			return want, err
		}
	}
	want.From, err = source(cmd)
	return want, err
}

func runStart(cmd *cobra.Command, client *daemon.Client, args []string) error {
	want, err := startRequest(cmd, browserName(cmd, args))
	if err != nil {
		return err
	}
	if want.Remote != nil && *want.Remote == chrome.Auto {
		fmt.Fprintln(os.Stderr, "If Chrome asks whether to allow remote debugging, press Allow.")
	}
	copied, tenth := false, int64(-1)
	live := term.IsTerminal(int(os.Stderr.Fd()))
	client.OnProgress = func(p daemon.Progress) {
		share := (p.Done + 1) * 100 / (p.Total + 1)
		if copied || !live && share/10 == tenth {
			return
		}
		copied, tenth = share == 100, share/10
		end := map[bool]string{true: "\r", false: "\n"}[live && !copied]
		fmt.Fprintf(os.Stderr, "copying logins [%-20s] %3d%% of %.1f MB%s", strings.Repeat("#", int(share/5)), share, float64(p.Total)/(1<<20), end)
	}
	config, err := daemon.Ask[state.Browser](cmd.Context(), client, "start", want)
	if err != nil {
		return err
	}
	if copied && (chrome.Source{Dir: config.CopiedFrom}).InUse() {
		fmt.Fprintln(os.Stderr, "That browser is running, so a login of the last 30 seconds may be missing; --refresh copies again.")
	} else if !copied && want.From != nil {
		fmt.Fprintln(os.Stderr, "The logins were copied before, and are kept; --refresh copies again.")
	}
	text := want.Name + " is ready"
	if config.Port != 0 {
		text += " on port " + strconv.Itoa(config.Port)
	}
	if config.Desktop {
		text += "; `tabmux view` shows its desktop"
	}
	if config.NoToken {
		text += ", without a token: every program and user of this machine can use its logins"
	}
	return say(cmd, struct {
		Name string `json:"name"`
		state.Browser
	}{want.Name, config}, text)
}

// known returns a browser's status without starting anything.
func known(cmd *cobra.Command, client *daemon.Client, name string) (hub.BrowserStatus, error) {
	status, err := client.Status(cmd.Context())
	for _, b := range status.Browsers {
		if b.Name == name || b.Label != "" && hub.Name(b.Label) == name {
			return b, err
		}
	}
	return hub.BrowserStatus{}, cmp.Or(err, hub.Unknown(name))
}

func runUse(cmd *cobra.Command, client *daemon.Client, args []string) error {
	config, err := client.Dir.Config()
	name := cmp.Or(config.DefaultBrowser, hub.DefaultBrowser)
	if len(args) > 0 && err == nil {
		var b hub.BrowserStatus
		if b, err = known(cmd, client, hub.Name(args[0])); err == nil && b.PrivateTo != "" {
			err = fault.New(fault.BadRequest, "%s is a private browser; choose another", b.Name)
		}
		if name = b.Name; err == nil {
			err = use(client.Dir, name)
		}
	}
	if err != nil {
		return err
	}
	return say(cmd, map[string]string{"default": name}, "new sessions get the browser "+name)
}

func use(dir state.Dir, name string) error {
	return dir.Update(func(config *state.Config) error { config.DefaultBrowser = name; return nil })
}

// confirm asks on stderr, and reports whether the answer is yes.
func confirm(cmd *cobra.Command, question string) bool {
	fmt.Fprintf(os.Stderr, "%s [y/N] ", question)
	answer, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n')
	return slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.Trim(answer, "\uFEFF \t\r\n")))
}

func runStop(cmd *cobra.Command, client *daemon.Client, args []string) error {
	name := browserName(cmd, args)
	stopped, err := daemon.Ask[bool](cmd.Context(), client, "stop", name)
	if errors.Is(err, daemon.ErrNotRunning) {
		_, err = known(cmd, client, name)
	}
	if err != nil {
		return err
	}
	did := "stopped " + name
	if config, _ := client.Dir.Config(); config.Browsers[name].Remote != "" {
		did = "disconnected from " + name + ", which goes on running"
	}
	return say(cmd, map[string]bool{"stopped": stopped}, map[bool]string{true: did, false: name + " was not running"}[stopped])
}

func runRemove(cmd *cobra.Command, client *daemon.Client, args []string) error {
	b, err := known(cmd, client, hub.Name(args[0]))
	if err != nil {
		return err
	}
	question, done := fmt.Sprintf("Delete the browser %s, with its logins in %s?", b.Name, b.Profile), "removed "+b.Name
	if b.Kind != "launched" {
		question = "Forget the browser " + b.Name + "? Nothing in it is changed."
	} else if b.UserDataDir != "" {
		question, done = fmt.Sprintf("Forget the browser %s? Its folder %s is kept.", b.Name, b.Profile), done+"; "+b.Profile+" is kept"
	}
	if yes, _ := cmd.Flags().GetBool("yes"); !yes && !confirm(cmd, question) {
		return fault.New(fault.Cancelled, "%s was kept; answer y, or give --yes", b.Name)
	}
	if _, err := daemon.Ask[bool](cmd.Context(), client, "remove", b.Name); err != nil {
		return err
	}
	return say(cmd, map[string]string{"removed": b.Name}, done)
}
