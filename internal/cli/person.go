package cli

import (
	"cmp"
	"errors"
	"fmt"
	"html"
	"os"
	"strings"

	"github.com/pkg/browser"
	"github.com/spf13/cobra"

	"tabmux/internal/daemon"
	"tabmux/internal/fault"
	"tabmux/internal/hub"
	"tabmux/internal/state"
)

// personCommands are for watching the agents, and stepping in.
func personCommands() []*cobra.Command {
	view := &cobra.Command{Use: "view", Short: "Open the dashboard: see the agents, step in, and sign in for them.", Args: cobra.NoArgs, RunE: asOwner(runView)}
	withForwardedPort(view).Flags().Bool("print", false, "only print its link, which works once")
	together := order("together SESSION", "Let a session see what you read and click, until --off.", cobra.MaximumNArgs(1), func(cmd *cobra.Command, args []string) (hub.Command, string) {
		if off, _ := cmd.Flags().GetBool("off"); off {
			return hub.Command{Do: "alone"}, "nobody sees what you do"
		}
		return hub.Command{Do: "together", Name: strings.Join(args, "")}, "the session sees what you read and click"
	})
	together.Example = "  tabmux together mcp-4120\n  tabmux together --off"
	together.Flags().Bool("off", false, "end it")
	pausing := func(verb string) func(*cobra.Command, []string) (hub.Command, string) {
		return func(_ *cobra.Command, args []string) (hub.Command, string) {
			return hub.Command{Do: verb, Name: strings.Join(args, "")}, verb + "d " + cmp.Or(strings.Join(args, ""), "all agents and scripts")
		}
	}
	share := order("share TAB SESSION", "Give a session one of your tabs.", cobra.ExactArgs(2), func(_ *cobra.Command, args []string) (hub.Command, string) {
		return hub.Command{Do: "share", Tab: hub.TabNumber(args[0]), Name: args[1]}, "shared"
	})
	takeBack := order("take-back TAB", "Make a tab yours.", cobra.ExactArgs(1), func(_ *cobra.Command, args []string) (hub.Command, string) {
		return hub.Command{Do: "take-back", Tab: hub.TabNumber(args[0])}, "the tab is yours"
	})
	share.Example, takeBack.Example = "  tabmux share t3 mcp-4120", "  tabmux take-back t3"
	return []*cobra.Command{
		view, together, logCommand(), share, takeBack,
		order("pause [SESSION]", "Pause a session, or all of a browser.", cobra.MaximumNArgs(1), pausing("pause")),
		order("resume [SESSION]", "Undo that.", cobra.MaximumNArgs(1), pausing("resume")),
	}
}

func order(use, short string, count cobra.PositionalArgs, what func(*cobra.Command, []string) (hub.Command, string)) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: count, RunE: asOwner(func(cmd *cobra.Command, client *daemon.Client, args []string) error {
		command, done := what(cmd, args)
		_, err := daemon.Ask[bool](cmd.Context(), client, "obey", daemon.Order{Browser: hub.Name(setting(cmd, "browser")), Command: command})
		if errors.Is(err, daemon.ErrNotRunning) {
			err = fault.New(fault.NotFound, "tabmux is not running, so it has no sessions or tabs")
		}
		if err != nil {
			return err
		}
		return say(cmd, map[string]bool{"ok": true}, done)
	})}
}

func runView(cmd *cobra.Command, client *daemon.Client, _ []string) error {
	settings, err := daemon.SettingsFromEnv()
	forward, wrong := forwarding(cmd)
	if err = cmp.Or(err, wrong); err != nil {
		return err
	}
	link, err := daemon.Ask[string](cmd.Context(), client, "view", daemon.Link{Port: settings.Port, Chrome: settings.Chrome})
	if err != nil {
		return err
	}
	link = forward(link)
	if only, _ := cmd.Flags().GetBool("print"); !only && setting(cmd, "forwarded-port") == "" && !wantsJSON(cmd) && !settings.Chrome.Headless {
		// On a command line, other users could read the link and use it first.
		page := client.Dir.Path("view.html")
		browser.Stdout, browser.Stderr = nil, nil // a pipe would keep this waiting for the browser
		if cmp.Or(state.WriteFile(page, []byte(`<meta http-equiv="refresh" content="0;url=`+html.EscapeString(link)+`">`)), browser.OpenFile(page)) == nil {
			fmt.Fprintln(os.Stderr, "If the dashboard has not opened, use this link. It works once.")
		}
	}
	return say(cmd, map[string]string{"url": link}, link)
}
