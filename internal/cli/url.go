package cli

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"tabmux/internal/daemon"
	"tabmux/internal/fault"
	"tabmux/internal/guard"
	"tabmux/internal/hub"
	"tabmux/internal/page"
	"tabmux/internal/serve/mux"
	"tabmux/internal/serve/rest"
	"tabmux/internal/state"
)

func urlCommands() []*cobra.Command {
	url := withTools(withForwardedPort(&cobra.Command{
		Use: "url [NAME]", Short: "Print the URL of a browser's HTTP API and CDP endpoint, with its token.",
		Long: "Print the URL of a browser's HTTP API and CDP endpoint, with its token.\n\n" +
			"--mcp prints instead the URL of one guarded session, whose token carries --allow, --tools and this working folder.\n" +
			"Without it, --allow or --session gives those to a session of POST /tool, until `tabmux revoke`.",
		Example: `  curl "$(tabmux url)/tabs"` + "\n" + `  chromium.connectOverCDP("$(tabmux url)")` + "\n  tabmux url --mcp --tools debug\n  tabmux url --session http --allow eval",
		Args:    cobra.MaximumNArgs(1), RunE: running(runURL),
	}))
	url.Flags().Bool("ws", false, "print the CDP WebSocket's URL")
	url.Flags().Bool("mcp", false, "make a token for MCP over HTTP, and print its URL")
	url.Flags().Bool("all-tabs", false, "let the client see and use every tab")
	url.MarkFlagsMutuallyExclusive("ws", "mcp")
	return []*cobra.Command{
		url,
		{Use: "tokens", Short: "List the sessions that `tabmux url` has given a token or capabilities.", Args: cobra.NoArgs, RunE: asOwner(runTokens)},
		{Use: "revoke SESSION|URL", Short: "Take a session's token or capabilities back.", Example: "  tabmux revoke mcp-k3v7qa", Args: cobra.ExactArgs(1), RunE: asOwner(runRevoke)},
	}
}

func socketURL(base string) string {
	return "ws" + strings.TrimPrefix(base, "http") + mux.BrowserSocket
}

func runURL(cmd *cobra.Command, args []string) error {
	client, err := agent(cmd)
	if err != nil {
		return err
	}
	defer client.Close()
	settings, _ := daemon.SettingsFromEnv() // agent has checked them
	link, caller := daemon.Link{Browser: hub.Name(cmp.Or(strings.Join(args, ""), client.Caller.Browser)), Port: settings.Port, Chrome: settings.Chrome}, client.Caller
	link.AllTabs, _ = cmd.Flags().GetBool("all-tabs")
	link.MCP, _ = cmd.Flags().GetBool("mcp")
	// Variables that are set for other commands must not leave a grant behind.
	if named := cmd.Flag("session").Changed; link.MCP || named || cmd.Flag("allow").Changed {
		link.Grant = &state.Grant{Tools: caller.Tools, WorkDir: caller.WorkDir}
		if named {
			link.Grant.Session = caller.Session
		}
		if link.MCP && link.AllTabs && !caller.Allow.Has(guard.AllTabs) {
			caller.Allow = append(caller.Allow, guard.AllTabs)
		}
		for _, capability := range caller.Allow {
			link.Grant.Allow = append(link.Grant.Allow, string(capability))
		}
		if !link.MCP {
			link.Grant.Session = cmp.Or(link.Grant.Session, rest.DefaultSession)
		}
	}
	forward, err := forwarding(cmd)
	if err != nil {
		return err
	}
	url, err := daemon.Ask[string](cmd.Context(), client, "url", link)
	if err != nil {
		return err
	}
	url = forward(url)
	if link.Grant != nil && !link.MCP {
		fmt.Fprintf(os.Stderr, "The session %s of /tool now has %v and this working folder, until `tabmux revoke %[1]s`.\n", page.Plain(link.Grant.Session, 200), link.Grant.Allow)
	}
	if ws, _ := cmd.Flags().GetBool("ws"); ws {
		url = socketURL(url)
	}
	return say(cmd, map[string]string{"url": url}, url)
}

// shown is a grant without the token.
type shown struct {
	state.Grant
	Door string `json:"door"`
}

func show(grants []state.Grant) (all []shown, text string) {
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "SESSION\tDOOR\tBROWSER\tALLOW\tTOOLS\tFOLDER\tMADE")
	for _, g := range grants {
		door := map[bool]string{true: "/tool", false: "mcp"}[g.Token == ""]
		g.Token = ""
		all = append(all, shown{g, door})
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n", page.Plain(g.Session, 200), door, g.Browser,
			cmp.Or(strings.Join(g.Allow, ","), "-"), cmp.Or(strings.Join(g.Tools, ","), "-"), page.Plain(g.WorkDir, 200), g.Created)
	}
	_ = table.Flush()
	return all, strings.TrimSpace(out.String())
}

func runTokens(cmd *cobra.Command, client *daemon.Client, _ []string) error {
	grants, err := client.Dir.Grants()
	if err != nil {
		return err
	}
	all, text := show(grants)
	if len(all) == 0 {
		text = "no session has a token or capabilities; `tabmux url --mcp` makes one"
	}
	return say(cmd, all, text)
}

func runRevoke(cmd *cobra.Command, client *daemon.Client, args []string) error {
	gone, err := daemon.Ask[[]state.Grant](cmd.Context(), client, "revoke", strings.TrimSpace(args[0]))
	if err != nil || len(gone) == 0 {
		return cmp.Or(err, fault.New(fault.NotFound, "no session has that name or URL; `tabmux tokens` lists them"))
	}
	all, _ := show(gone)
	return say(cmd, all, "revoked "+page.Plain(gone[0].Session, 200))
}
