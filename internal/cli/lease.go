package cli

import (
	"cmp"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"tabmux/internal/chrome"
	"tabmux/internal/fault"
	"tabmux/internal/grid"
	"tabmux/internal/hub"
)

func withLeaseFlags(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().Bool("private", false, "lease a browser of this working folder's own (TABMUX_PRIVATE)")
	cmd.Flags().String("from-profile", "", "with --private, "+fromProfileUsage)
	cmd.Flags().String("pool", "", "how many private browsers may be leased at once; 7 by default (TABMUX_POOL)")
	cmd.Flags().String("grid", "", "lease the browser from this Selenium Grid (TABMUX_GRID)")
	cmd.Flags().String("cookies-from", "", "with --grid, carry logins over from the browser with this name (TABMUX_COOKIES_FROM)")
	cmd.Flags().StringSlice("site", nil, "the domains whose logins those are (TABMUX_SITE)")
	cmd.Flags().String("proxy", "", proxyUsage)
	return cmd
}

// lease reads those flags, where the command has them.
func lease(cmd *cobra.Command, guest hub.Guest) (*hub.Lease, error) {
	if cmd.Flag("private") == nil {
		return nil, nil
	}
	private, err := isOn(cmd, "private")
	onGrid := setting(cmd, "grid") != "" && (private || cmd.Flag("grid").Changed || cmd.Name() == "run" && !cmd.Flag("browser").Changed)
	pool, notNumber := strconv.Atoi(cmp.Or(setting(cmd, "pool"), "7"))
	switch {
	case err != nil:
		return nil, err
	case !onGrid && (cmd.Flag("cookies-from").Changed || cmd.Flag("site").Changed):
		return nil, fault.New(fault.BadRequest, "--cookies-from and --site need --grid; a private browser on this machine takes --from-profile")
	case cmd.Flag("from-profile").Changed && onGrid:
		return nil, fault.New(fault.BadRequest, "a profile cannot be copied to a Grid; use --cookies-from NAME --site DOMAIN")
	case cmd.Flag("from-profile").Changed && !private:
		return nil, fault.New(fault.BadRequest, "--from-profile needs --private here; for a shared browser, give it to `tabmux start`")
	case !private && !onGrid:
		return nil, nil
	case cmd.Flag("browser").Changed:
		return nil, fault.New(fault.BadRequest, "give --browser or else --private or --grid, not both")
	case guest.WorkDir == "":
		return nil, fault.New(fault.BadRequest, "a private browser belongs to the working folder, which is gone; start from one that exists")
	case onGrid:
		g, err := gridLease(cmd)
		return &hub.Lease{Grid: &g}, err
	case notNumber != nil || pool < 1:
		return nil, fault.New(fault.BadRequest, "the pool's size is %q; give a number from 1 up", setting(cmd, "pool"))
	}
	from, err := source(cmd)
	return &hub.Lease{Pool: pool, From: from}, err
}

func gridLease(cmd *cobra.Command) (g hub.Grid, err error) {
	// This machine's display says nothing of a node's.
	headless, _ := chrome.Switch("", os.Getenv("TABMUX_HEADLESS"), true)
	g.Headed, g.CookiesFrom = !headless, hub.Name(setting(cmd, "cookies-from"))
	for typed := range strings.FieldsSeq(strings.ReplaceAll(setting(cmd, "site"), ",", " ")) {
		site, err := grid.ParseSite(typed)
		if err != nil {
			return g, err
		}
		g.Sites = append(g.Sites, site)
	}
	if (g.CookiesFrom == "") != (g.Sites == nil) {
		return g, fault.New(fault.BadRequest, "--cookies-from and --site go together, so that only the named sites' logins leave this machine")
	}
	g.URL, err = grid.ParseURL(setting(cmd, "grid"))
	return g, err
}
