package cli

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"tabmux/internal/daemon"
	"tabmux/internal/fault"
	"tabmux/internal/guard"
	"tabmux/internal/op"
	"tabmux/internal/page"
	"tabmux/internal/setup"
)

const loginWays = `To give agents your logins, do one of these:
  tabmux setup extension              they work in the Chrome that you have open
  tabmux start --from-profile auto    they get a copy of its logins
  tabmux view                         you sign in once, in tabmux's own browser`

func setupCommands() []*cobra.Command {
	parent := &cobra.Command{
		Use: "setup", Short: "Set tabmux up in an MCP client, in your browser, or as a service.",
		Example: "  tabmux setup claude\n  tabmux setup cursor --print\n  tabmux setup extension",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return cmd.Help()
			}
			var names []string
			for _, known := range cmd.Commands() {
				names = append(names, known.Name())
			}
			return fmt.Errorf("setup knows %s, and not %q; give any other MCP client the command `tabmux mcp`", strings.Join(names, ", "), args[0])
		},
	}
	parent.PersistentFlags().Bool("remove", false, "undo the set-up")
	printing := func(cmd *cobra.Command) *cobra.Command {
		parent.AddCommand(cmd)
		cmd.Flags().Bool("print", false, "change nothing, and print what would be added")
		return cmd
	}
	for _, c := range setup.Clients() {
		withTools(printing(&cobra.Command{
			Use: c.Name, Short: "Add tabmux to the MCP servers of " + c.Title + ".", Args: cobra.NoArgs,
			Example: fmt.Sprintf("  tabmux setup %s\n  tabmux setup %[1]s --tools debug", c.Name),
			RunE: asOwner(func(cmd *cobra.Command, client *daemon.Client, _ []string) error {
				return runSetupClient(cmd, client, c)
			}),
		}))
	}
	printing(&cobra.Command{
		Use: "service", Short: "Have the daemon run whenever you are logged in.", Example: "  tabmux setup service\n  tabmux setup service --remove",
		Args: cobra.NoArgs, RunE: asOwner(runSetupService),
	})
	parent.AddCommand(extensionCommand())
	return []*cobra.Command{
		parent,
		{Use: "doctor", Short: "Check this machine, and give the fix for each fault.", Args: cobra.NoArgs, RunE: asOwner(runDoctor)},
		{
			Use: "skill", Short: "Print a skill file for agents that use these commands.", Args: cobra.NoArgs,
			Example: "  mkdir -p ~/.claude/skills/tabmux && tabmux skill > ~/.claude/skills/tabmux/SKILL.md",
			RunE: running(func(cmd *cobra.Command, _ []string) error {
				return say(cmd, map[string]string{"skill": setup.Skill}, strings.TrimSpace(setup.Skill))
			}),
		},
	}
}

// mode reads --print and --remove.
func mode(cmd *cobra.Command) (show, remove bool, err error) {
	show, _ = cmd.Flags().GetBool("print")
	if remove, _ = cmd.Flags().GetBool("remove"); show && remove {
		err = fault.New(fault.BadRequest, "give --print or --remove, not both")
	}
	return show, remove, err
}

func runSetupClient(cmd *cobra.Command, client *daemon.Client, c setup.Client) error {
	args := []string{"mcp"}
	for _, name := range []string{"browser", "session", "allow", "tools"} {
		if cmd.Flag(name).Changed {
			args = append(args, "--"+name, setting(cmd, name))
		}
	}
	_, badAllow := guard.ParseSet("--allow", setting(cmd, "allow"), guard.Known)
	_, badTools := guard.ParseSet("--tools", setting(cmd, "tools"), op.Sets)
	_, badSettings := daemon.SettingsFromEnv()
	self, noSelf := setup.Self(client.Dir, args...)
	show, remove, err := mode(cmd)
	if err = cmp.Or(err, badAllow, badTools, badSettings, noSelf); err != nil {
		return err
	}
	var did, more string
	switch {
	case show:
		fmt.Fprintln(os.Stderr, c.Advice(self))
		return say(cmd, self, c.Entry(self))
	case remove:
		did, err = c.Remove(cmd.Context())
	default:
		did, err = c.Add(cmd.Context(), self)
		more = "\n\n" + loginWays
	}
	if err != nil {
		return &failure{text: fault.From(err).Error()}
	}
	return say(cmd, map[string]any{"client": c.Name, "registered": !remove, "text": did}, did+more)
}

func runSetupService(cmd *cobra.Command, client *daemon.Client, _ []string) error {
	settings, badSettings := daemon.SettingsFromEnv()
	self, noSelf := setup.Self(client.Dir, "daemon")
	show, remove, err := mode(cmd)
	if err = cmp.Or(err, badSettings, noSelf); err != nil {
		return err
	}
	service := setup.NewService(runtime.GOOS, client.Dir, self, !settings.Chrome.Headless)
	if show {
		fmt.Fprintln(os.Stderr, "This would be "+service.File+":")
		return say(cmd, map[string]string{"file": service.File, "text": service.Text}, strings.TrimSpace(service.Text))
	}
	if remove {
		was, err := service.Remove(cmd.Context())
		if err != nil {
			return err
		}
		return say(cmd, map[string]bool{"removed": was}, map[bool]string{true: "The service is removed.", false: "There was no service."}[was])
	}
	// A daemon that runs has sessions, which are not for a set-up to end.
	before, _ := client.Status(cmd.Context())
	if err := service.Install(cmd.Context(), !before.Running); err != nil {
		return err
	}
	text := "A daemon is running already, and is left alone. To change over now, run `tabmux shutdown` and this again."
	if !before.Running {
		text = "Its daemon has not answered yet; `tabmux status` says when it does, and `tabmux doctor` what may be wrong."
		for start, tick := time.Now(), time.Tick(50*time.Millisecond); time.Since(start) < 3*time.Second; <-tick {
			if status, _ := client.Status(cmd.Context()); status.Running {
				text = "Its daemon is running."
				break
			}
		}
	}
	text = "The service starts whenever you log in (" + service.File + ").\n" + text
	if runtime.GOOS == "linux" && settings.Chrome.Headless {
		text += "\nTo keep it up while you are logged out, run `loginctl enable-linger`."
	}
	return say(cmd, map[string]string{"file": service.File, "text": text}, text)
}

// checkSessionSettings reads the variables as `tabmux mcp` would, and then as it would with --private.
func checkSessionSettings(cmd *cobra.Command) error {
	mcp, _, _ := cmd.Root().Find([]string{"mcp"})
	client, err := agent(mcp)
	if err == nil {
		_, err = newRoute(mcp, client)
	}
	if err == nil && mcp.Flags().Set("private", "true") == nil {
		_, err = agent(mcp)
	}
	return err
}

func runDoctor(cmd *cobra.Command, client *daemon.Client, _ []string) error {
	findings := setup.Doctor(cmd.Context(), client, setting(cmd, "connect"), checkSessionSettings(cmd))
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, f := range findings {
		fmt.Fprintf(table, "%s\t%s\t%s\n", strings.Replace(f.State, "fault", "FAULT", 1), f.Check, page.Plain(f.Text, 2000))
	}
	_ = table.Flush()
	ok := !slices.ContainsFunc(findings, func(f setup.Finding) bool { return f.State == "fault" })
	if err := say(cmd, map[string]any{"ok": ok, "checks": findings}, strings.TrimSpace(out.String())); err != nil || ok {
		return err
	}
	return exitStatus(1)
}
