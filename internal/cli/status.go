package cli

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"tabmux/internal/daemon"
	"tabmux/internal/hub"
	"tabmux/internal/page"
)

func runStatus(cmd *cobra.Command, client *daemon.Client, _ []string) error {
	status, err := client.Status(cmd.Context())
	if err != nil {
		return err
	}
	var out strings.Builder
	if status.Running {
		fmt.Fprintf(&out, "tabmux %s is running (pid %d, %s)\n", status.Version, status.PID, megabytes(status.Memory))
	} else {
		out.WriteString("tabmux is not running; any page command starts it\n")
	}
	fmt.Fprintf(&out, "state folder: %s\n", status.Home)
	if status.PortError != "" {
		fmt.Fprintf(&out, "no HTTP API or CDP endpoint: %s with TABMUX_PORT. MCP and the commands work without it\n", status.PortError)
	}

	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nBROWSER\tSTATE\tPID\tPORT\tSESSIONS\tTABS\tMEMORY\t")
	var sessions []string
	for _, b := range status.Browsers {
		tabs := 0
		for _, s := range b.Sessions {
			tabs += len(s.Tabs)
			sessions = append(sessions, fmt.Sprintf("session %s in %s", page.Plain(s.Name, 200), b.Name))
			for _, tab := range s.Tabs {
				sessions = append(sessions, "  "+page.Heading(tab.ID, tab.Title, tab.URL))
			}
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%d\t%d\t%s\t%s\n", b.Name, b.State, number(b.PID), number(cmp.Or(b.Port, status.Port)),
			len(b.Sessions), tabs, megabytes(b.Memory), remarks(b))
	}
	_ = table.Flush()
	if len(sessions) > 0 {
		out.WriteString("\n" + strings.Join(sessions, "\n"))
	}
	return say(cmd, status, strings.TrimRight(out.String(), " \n"))
}

func number(n int) string {
	if n == 0 {
		return "-"
	}
	return strconv.Itoa(n)
}

func megabytes(bytes int64) string {
	if bytes == 0 {
		return "-"
	}
	return fmt.Sprintf("%d MB", bytes>>20)
}

func remarks(b hub.BrowserStatus) string {
	var all []string
	for _, remark := range []struct {
		applies bool
		text    string
	}{
		{b.Kind != "launched", strings.TrimSpace(strings.Replace(b.Kind, "offline", "extension, not connected", 1) + " " + b.Remote + b.Grid)}, {b.Proxy != "", "through " + b.Proxy},
		{b.Default && b.Name != hub.DefaultBrowser, "sessions get it by default"}, {b.Paused, "paused"}, {b.Problem != "", b.Problem}, {b.Label != "", b.Label}, {b.Note != "", b.Note}, {b.Rate != "" || b.RateLimit != 0, fmt.Sprintf("rate %s at %d", cmp.Or(b.Rate, "soft"), cmp.Or(b.RateLimit, hub.DefaultRateLimit))},
		{b.Headless, "headless"}, {b.Desktop, "desktop"}, {b.NoToken, "no token"}, {b.PortError != "", b.PortError},
		{b.PrivateTo != "", "private to " + b.PrivateTo}, {b.CopiedFrom != "", "copy of " + b.CopiedFrom}, {b.UserDataDir != "", "in " + b.UserDataDir},
	} {
		if remark.applies {
			all = append(all, page.Plain(remark.text, 200))
		}
	}
	return strings.Join(all, ", ")
}
