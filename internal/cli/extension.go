package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"tabmux/internal/chrome"
	"tabmux/internal/daemon"
	"tabmux/internal/extension"
	"tabmux/internal/fault"
	"tabmux/internal/hub"
	"tabmux/internal/setup"
	"tabmux/internal/state"
)

const connectLimit = 10 * time.Minute

func extensionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "extension", Short: "Let agents work in the Chrome, Chromium, Edge or Brave that you have open.",
		Example: "  tabmux setup extension\n  tabmux setup extension --remove", Args: cobra.NoArgs, RunE: asOwner(runSetupExtension),
	}
	cmd.Flags().String("user-data-dir", "", "register the native host only in this folder of a browser")
	return cmd
}

func runSetupExtension(cmd *cobra.Command, client *daemon.Client, _ []string) error {
	dir, folders := client.Dir.Path("extension"), chrome.EverydayDirs()
	if given := setting(cmd, "user-data-dir"); given != "" {
		given, err := folder(given)
		if folders = []string{given}; err != nil {
			return err
		}
	}
	if remove, _ := cmd.Flags().GetBool("remove"); remove {
		return removeExtension(cmd, client.Dir, dir, folders)
	}
	self, err := setup.Self(client.Dir)
	if _, wrong := daemon.SettingsFromEnv(); cmp.Or(err, wrong) != nil {
		return cmp.Or(err, wrong)
	}
	env := map[string]string{}
	for _, name := range daemon.HostSettings {
		env[name] = os.Getenv(name)
	}
	env["TABMUX_HOME"] = string(client.Dir)
	if err := client.Dir.Update(func(config *state.Config) error {
		config.Hosts = slices.Compact(slices.Sorted(slices.Values(append(config.Hosts, folders...))))
		return cmp.Or(extension.Unpack(dir, daemon.Version, env), extension.Register(client.Dir, folders, self.Command))
	}); err != nil {
		return fault.New(fault.BadRequest, "the extension could not be set up (%s); check those folders", fault.From(err).Message)
	}
	if wantsJSON(cmd) {
		return printJSON(cmd.OutOrStdout(), map[string]string{"extensionDir": dir, "extensionId": extension.ID})
	}
	fmt.Fprintf(os.Stderr, `In your browser:
  1. Open chrome://extensions, and switch on "Developer mode".
  2. Press "Load unpacked", and choose this folder. You can paste its path (on macOS, after Cmd+Shift+G).
       %s
If the extension is there already, press its reload arrow instead.
Waiting for it to connect...
`, dir)
	b, err := awaitExtension(cmd.Context(), client)
	if err != nil {
		return err
	}
	text := "Connected as the browser " + b.Name + ". "
	if b.Default || term.IsTerminal(int(os.Stdin.Fd())) && confirm(cmd, text+"Give it to sessions that name no browser?") {
		return cmp.Or(use(client.Dir, b.Name), say(cmd, nil, text+"New sessions get it; `tabmux use default` undoes that."))
	}
	return say(cmd, nil, text+"Use it with --browser "+b.Name+", or make it the default with `tabmux use "+b.Name+"`.")
}

// awaitExtension returns the first browser that comes through the extension.
func awaitExtension(ctx context.Context, client *daemon.Client) (hub.BrowserStatus, error) {
	if _, err := daemon.Ask[bool](ctx, client, "wake", nil); err != nil {
		return hub.BrowserStatus{}, err
	}
	told := ""
	for start, tick := time.Now(), time.Tick(200*time.Millisecond); time.Since(start) < connectLimit; <-tick {
		status, err := client.Status(ctx)
		if err != nil {
			return hub.BrowserStatus{}, err
		}
		for _, b := range status.Browsers {
			if b.Kind == "extension" {
				return b, nil
			}
			if b.Problem != "" && b.Problem != told {
				told = b.Problem
				fmt.Fprintln(os.Stderr, strings.ToUpper(told[:1])+told[1:]+".")
			}
		}
	}
	return hub.BrowserStatus{}, fault.New(fault.Timeout, "the extension has not connected within %s; its popup says why. Snap and Flatpak browsers cannot start a native host: "+
		"use `tabmux start NAME --remote auto` with those", connectLimit)
}

func removeExtension(cmd *cobra.Command, home state.Dir, dir string, folders []string) error {
	if err := home.Update(func(config *state.Config) error {
		if setting(cmd, "user-data-dir") == "" {
			folders = append(folders, config.Hosts...)
		}
		config.Hosts = slices.DeleteFunc(config.Hosts, func(host string) bool { return slices.Contains(folders, host) })
		if err := extension.Unregister(home, folders); err != nil || len(config.Hosts) > 0 {
			return err
		}
		if config.Browsers[config.DefaultBrowser].Extension != "" {
			config.DefaultBrowser = ""
		}
		return os.RemoveAll(dir)
	}); err != nil {
		return err
	}
	return say(cmd, map[string]bool{"removed": true}, "The native host is removed. Remove tabmux at chrome://extensions too: it stays connected until then.")
}
