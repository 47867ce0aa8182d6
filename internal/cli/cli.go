// Package cli is the command line.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"tabmux/internal/chrome"
	"tabmux/internal/daemon"
	"tabmux/internal/fault"
	"tabmux/internal/guard"
	"tabmux/internal/hub"
	"tabmux/internal/op"
	"tabmux/internal/state"
)

// Main runs the command line and returns the exit status: 1 for a failed operation, 2 for wrong usage.
func Main(args []string) int {
	if len(args) > 0 && strings.HasPrefix(args[0], "chrome-extension://") {
		if err := daemon.Host(context.Background(), args[0], os.Stdin, os.Stdout); err != nil {
			fmt.Fprintln(os.Stderr, err)
			return 1
		}
		return 0
	}
	cobra.EnableCaseInsensitive = true
	root := newRoot(strings.Join(args[:min(len(args), 1)], ""))
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(context.Background())
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	failure, ok := errors.AsType[*failure](err)
	if !ok {
		fmt.Fprintf(os.Stderr, "%s: %s\nSee `%s --help`.\n", fault.BadRequest, strings.TrimSpace(err.Error()), cmd.CommandPath())
		return 2
	}
	fmt.Fprintln(os.Stderr, failure.text)
	if failure.usage {
		return 2
	}
	return 1
}

// failure is an error of a command that ran. Any other error is cobra's, about usage.
type failure struct {
	text  string
	usage bool
}

func (f *failure) Error() string { return f.text }

func running(run func(*cobra.Command, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		err := run(cmd, args)
		_, passedOn := errors.AsType[exitStatus](err)
		if _, ok := errors.AsType[*failure](err); ok || passedOn || err == nil {
			return err
		}
		return &failure{fault.From(err).Error(), fault.Is(err, fault.BadRequest)}
	}
}

// newRoot makes the commands. If the first word is an operation's, only that one is needed, which saves a millisecond or two.
func newRoot(first string) *cobra.Command {
	root := &cobra.Command{
		Use:   "tabmux",
		Short: "Lets agents and scripts share one logged-in Chrome",
		Example: `  tabmux setup claude         give it to an MCP client
  tabmux open example.com     read a page
  tabmux click e1             act on one of its controls
  tabmux view                 watch the agents, and step in`,
		Version:      daemon.Version,
		SilenceUsage: true, SilenceErrors: true,
	}
	root.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		return fmt.Errorf("%w (text that starts with - goes after --)", err)
	})
	root.SetVersionTemplate("tabmux {{.Version}}\n")
	// --max-chars, --maxChars and --max_chars are one flag.
	root.SetGlobalNormalizationFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName { return pflag.NormalizedName(kebab(name)) })
	flags := root.PersistentFlags()
	flags.String("session", "", "the session's name; by default each working folder has one (TABMUX_SESSION)")
	flags.String("browser", "", "the browser's name (TABMUX_BROWSER)")
	flags.StringSlice("allow", nil, fmt.Sprintf("capabilities to add: %v (TABMUX_ALLOW)", guard.Known))
	flags.String("connect", "", "work through the daemon of another machine, with the URL of its 'tabmux url --mcp' (TABMUX_CONNECT)")
	flags.Bool("fallback", false, "with --connect, let a lifecycle start wake this machine's browser in its place (TABMUX_FALLBACK)")
	flags.Bool("json", false, "print the result as JSON")
	root.AddGroup(&cobra.Group{ID: "setup", Title: "Setting up:"}, &cobra.Group{ID: "page", Title: "Pages:"},
		&cobra.Group{ID: op.Debug, Title: "Looking into a page:"}, &cobra.Group{ID: "allow", Title: "With --allow:"},
		&cobra.Group{ID: "person", Title: "Watching and stepping in:"}, &cobra.Group{ID: "manage", Title: "Browsers, sessions and the daemon:"})
	root.SetHelpCommandGroupID("setup")
	root.SetCompletionCommandGroupID("setup")
	if o, _ := op.Find(first); o != nil && o.Command == first {
		root.AddCommand(operationCommand(o))
		return root
	}
	for _, o := range op.All() {
		root.AddCommand(operationCommand(o))
	}
	for group, commands := range map[string][]*cobra.Command{
		"setup": setupCommands(), "person": personCommands(),
		"manage": slices.Concat(manageCommands(), browserCommands(), urlCommands(), []*cobra.Command{runCommand()}),
	} {
		for _, cmd := range commands {
			cmd.GroupID, cmd.Example = group, cmp.Or(cmd.Example, "  tabmux "+cmd.Name())
			root.AddCommand(cmd)
		}
	}
	complete(root)
	refuseUnknownTopics(root)
	return root
}

// refuseUnknownTopics makes wrong usage of what cobra's own commands would answer with help and success.
func refuseUnknownTopics(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	help, _, _ := root.Find([]string{"help"})
	help.Args = func(_ *cobra.Command, args []string) error {
		_, _, err := root.Find(args)
		return err
	}
	completion, _, _ := root.Find([]string{"completion"})
	completion.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
}

func kebab(name string) string {
	var out strings.Builder
	for i, r := range name {
		if i > 0 && 'A' <= r && r <= 'Z' && 'a' <= name[i-1] && name[i-1] <= 'z' {
			out.WriteByte('-')
		}
		out.WriteRune(r)
	}
	return strings.ReplaceAll(strings.ToLower(out.String()), "_", "-")
}

// setting returns a flag's value, or else that of its TABMUX_ variable.
func setting(cmd *cobra.Command, name string) string {
	flag := cmd.Flag(name)
	if !flag.Changed {
		return strings.TrimSpace(os.Getenv(variable(name)))
	}
	if list, ok := flag.Value.(pflag.SliceValue); ok {
		return strings.Join(list.GetSlice(), ",")
	}
	return strings.TrimSpace(flag.Value.String())
}

// isOn reads a setting that is a switch.
func isOn(cmd *cobra.Command, name string) (bool, error) {
	return chrome.Switch(variable(name), setting(cmd, name), false)
}

func variable(flag string) string {
	return "TABMUX_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

func withTools(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().StringSlice("tools", nil, fmt.Sprintf("sets of tools to add: %v (TABMUX_TOOLS)", op.Sets))
	return cmd
}

// owner returns a client for the commands that belong to no session.
func owner() (*daemon.Client, error) {
	dir, err := state.FromEnv()
	return &daemon.Client{Dir: dir}, err
}

// agent returns a client for a guarded session.
func agent(cmd *cobra.Command) (*daemon.Client, error) {
	client, err := owner()
	if err != nil {
		return nil, err
	}
	settings, err := daemon.SettingsFromEnv()
	if err != nil {
		return nil, err
	}
	if cmd.Flag("proxy") != nil {
		if settings.Chrome.Proxy, err = chrome.ParseProxy(setting(cmd, "proxy")); err != nil {
			return nil, err
		}
	}
	caller := &client.Caller
	caller.Guest = hub.Guest{Session: setting(cmd, "session"), Browser: hub.Name(setting(cmd, "browser")), PID: os.Getpid(), Chrome: &settings.Chrome}
	caller.Home, _ = os.UserHomeDir()
	// Without a working folder, the session has no files.
	if dir, err := os.Getwd(); err == nil {
		caller.WorkDir, _ = filepath.EvalSymlinks(dir)
	}
	if caller.Allow, err = guard.ParseSet("--allow", setting(cmd, "allow"), guard.Known); err != nil {
		return nil, err
	}
	if caller.Tools, err = guard.ParseSet("--tools", setting(cmd, "tools"), op.Sets); err != nil {
		return nil, err
	}
	caller.Private, err = lease(cmd, caller.Guest)
	return client, err
}

func wantsJSON(cmd *cobra.Command) bool { return cmd.Flag("json").Value.String() == "true" }

func printJSON(out io.Writer, value any) error {
	data, err := json.Marshal(value, jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true))
	if err == nil {
		_, err = fmt.Fprintf(out, "%s\n", data)
	}
	return err
}
