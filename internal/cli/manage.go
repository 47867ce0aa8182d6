package cli

import (
	"cmp"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"tabmux/internal/chrome"
	"tabmux/internal/daemon"
	"tabmux/internal/fault"
)

func manageCommands() []*cobra.Command {
	allow := &cobra.Command{
		Use: "allow [ORIGIN]", Short: "Let agents use an origin's sign-in and payment pages; without one, list them.",
		Example: "  tabmux allow localhost\n  tabmux allow --remove https://staging.example.com",
		Args:    cobra.MaximumNArgs(1), RunE: asOwner(runAllow),
	}
	allow.Flags().Bool("remove", false, "close those pages to agents again")
	version := &cobra.Command{Use: "version", Short: "Print the version.", Args: cobra.NoArgs, RunE: running(runVersion)}
	version.Flags().Bool("chrome", false, "also name the browser that would be launched, and fail if there is none")
	foreground := &cobra.Command{
		Use: "daemon", Short: "Run the daemon in the foreground, until SIGTERM or Ctrl+C. Other commands start one by themselves.",
		Args: cobra.NoArgs, PreRunE: running(setEnv), RunE: asOwner(runDaemon),
	}
	foreground.Flags().Bool("on-demand", false, "end when idle")
	foreground.Flags().StringArray("env", nil, "NAME=VALUE, for a service manager that sets no variables")
	return []*cobra.Command{
		allow, foreground,
		withTools(withLeaseFlags(&cobra.Command{Use: "mcp", Short: "Serve an MCP client on stdin and stdout.", Example: "  claude mcp add tabmux -- tabmux mcp", Args: cobra.NoArgs, RunE: running(runMCP)})),
		{Use: "status", Short: "Show the daemon, browsers, sessions and tabs. Starts nothing.", Args: cobra.NoArgs, RunE: asOwner(runStatus)},
		{Use: "shutdown", Short: "End the daemon and its browsers, and wait for that.", Args: cobra.NoArgs, RunE: asOwner(runShutdown)},
		version,
	}
}

func asOwner(run func(*cobra.Command, *daemon.Client, []string) error) func(*cobra.Command, []string) error {
	return running(func(cmd *cobra.Command, args []string) error {
		if cmd.Flag("connect").Changed && cmd.Name() != "doctor" {
			return fault.New(fault.BadRequest, "%s is about this machine's daemon, and --connect reaches only a session; run it beside the browser", cmd.Name())
		}
		client, err := owner()
		if err != nil {
			return err
		}
		defer client.Close()
		return run(cmd, client, args)
	})
}

// say prints a result in the form that was asked for.
func say(cmd *cobra.Command, value any, text string) error {
	if wantsJSON(cmd) {
		return printJSON(cmd.OutOrStdout(), value)
	}
	_, err := io.WriteString(cmd.OutOrStdout(), text+"\n")
	return err
}

func runVersion(cmd *cobra.Command, _ []string) error {
	if asked, _ := cmd.Flags().GetBool("chrome"); !asked {
		return say(cmd, map[string]string{"version": daemon.Version}, "tabmux "+daemon.Version)
	}
	settings, err := chrome.FromEnv()
	if err != nil {
		return err
	}
	path, err := settings.Find()
	if err != nil {
		return err
	}
	return say(cmd, map[string]string{"version": daemon.Version, "chrome": path}, "tabmux "+daemon.Version+"\n"+path)
}

func setEnv(cmd *cobra.Command, _ []string) error {
	pairs, _ := cmd.Flags().GetStringArray("env")
	for _, pair := range pairs {
		if name, value, ok := strings.Cut(pair, "="); !ok || os.Setenv(name, value) != nil {
			return fault.New(fault.BadRequest, "--env takes NAME=VALUE, not %q", pair)
		}
	}
	return nil
}

func runDaemon(cmd *cobra.Command, client *daemon.Client, _ []string) error {
	settings, err := daemon.SettingsFromEnv()
	if err != nil {
		return err
	}
	settings.OnDemand, _ = cmd.Flags().GetBool("on-demand")
	// Whoever started the daemon may have closed its output.
	signal.Ignore(syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	return daemon.Run(ctx, client.Dir, settings, cmd.ErrOrStderr())
}

func runShutdown(cmd *cobra.Command, client *daemon.Client, _ []string) error {
	stopped, err := client.Shutdown(cmd.Context())
	if err != nil {
		return err
	}
	return say(cmd, map[string]bool{"stopped": stopped}, map[bool]string{true: "tabmux has ended", false: "tabmux was not running"}[stopped])
}

func runAllow(cmd *cobra.Command, client *daemon.Client, args []string) error {
	remove, _ := cmd.Flags().GetBool("remove")
	if len(args) == 0 {
		if remove {
			return fault.New(fault.BadRequest, "--remove needs the origin; `tabmux allow` lists them")
		}
		config, err := client.Dir.Config()
		if err != nil {
			return err
		}
		return say(cmd, config.AllowedOrigins, cmp.Or(strings.Join(config.AllowedOrigins, "\n"), "no origin is allowed"))
	}
	entry, now, err := client.Dir.Allow(args[0], remove)
	if err != nil {
		return err
	}
	return say(cmd, now, map[bool]string{false: "agents may use sensitive pages on ", true: "agents may no longer use sensitive pages on "}[remove]+entry)
}
