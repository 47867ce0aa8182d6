package chrome

import (
	"cmp"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"

	"tabmux/internal/fault"
	"tabmux/internal/guard"
)

func (s Settings) flags(profile string) []string {
	return append([]string{
		"--remote-debugging-pipe",
		"--user-data-dir=" + profile,
		"--no-startup-window",    // a start-up window would take the focus
		"--restore-last-session", // keeps session cookies
		"--hide-crash-restore-bubble",
	}, s.anywhere(true)...)
}

// GridFlags are for a Chrome that a Grid launches.
func (s Settings) GridFlags(grid string) []string { return s.anywhere(guard.Local(Public(grid))) }

// anywhere gives the flags that do not depend on who launches. here says whether that is on this machine.
func (s Settings) anywhere(here bool) []string {
	flags := []string{
		"--no-first-run",
		"--no-default-browser-check",
		"--allow-pre-commit-input", // else input is dropped until a new page has painted
		"--disable-background-networking",
		"--disable-component-update",
		"--disable-features=" + strings.Join([]string{
			"WebUIOmniboxPopup", "WebUIOmniboxAimPopup", // each keeps a renderer for the address bar
			"DeferRendererTasksAfterInput",       // holds a page's tasks back for a frame after every input
			"BackForwardCache", "RenderDocument", // each builds a new frame for every navigation
		}, ","),
	}
	if s.Headless {
		flags = append(flags, "--headless", "--mute-audio", "--hide-scrollbars", "--window-size=1280,720", "--screen-info={1280x720}")
	}
	if here && os.Geteuid() == 0 {
		flags = append(flags, "--no-sandbox")
	}
	flags = append(flags, s.Args...)
	if proxy, _ := url.Parse(s.Proxy); s.Proxy != "" {
		flags = append(flags,
			"--proxy-server="+s.Proxy,
			"--proxy-bypass-list=<-loopback>",                                  // else loopback and link-local hosts go direct
			"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE "+proxy.Hostname(), // no look-ups of its own, as for prefetching
			"--disable-quic",
			// The browser reads the first, and the headless shell the second.
			"--webrtc-ip-handling-policy=disable_non_proxied_udp", "--force-webrtc-ip-handling-policy=disable_non_proxied_udp")
	}
	return flags
}

// ParseProxy reads the value of --proxy. A bare host means http.
func ParseProxy(typed string) (string, error) {
	address := strings.ToLower(strings.TrimSpace(typed))
	if address == "" {
		return "", nil
	}
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	// Chrome always has a SOCKS5 proxy look names up, which is what curl's socks5h asks for.
	u, err := url.Parse(strings.Replace(address, "socks5h:", "socks5:", 1))
	switch {
	case err == nil && u.User != nil:
		return "", fault.New(fault.BadRequest, "Chrome takes no name or password with a proxy; use one that needs none, such as that of `ssh -D`")
	case err != nil || u.Hostname() == "" || strings.ContainsAny(address, ",;= ") || strings.Trim(u.Path, "/") != "" ||
		!slices.Contains([]string{"http", "https", "socks5"}, u.Scheme) || strings.Trim(u.Host, "0123456789") == "" || !isPort(cmp.Or(u.Port(), "80")):
		return "", fault.New(fault.BadRequest, "--proxy takes one http, https or socks5 address, such as socks5://127.0.0.1:1080")
	}
	return u.Scheme + "://" + u.Host, nil
}

func isPort(text string) bool {
	port, err := strconv.ParseUint(text, 10, 16)
	return err == nil && port > 0
}

// checkProxy refuses the flags that Chrome puts before --proxy-server.
func (s Settings) checkProxy() error {
	for _, arg := range s.Args {
		if name, _, _ := strings.Cut(strings.TrimLeft(arg, "-"), "="); s.Proxy != "" && slices.Contains([]string{"no-proxy-server", "proxy-pac-url", "proxy-auto-detect"}, name) {
			return fault.New(fault.BadRequest, "--%s in TABMUX_CHROME_ARGS would get round the proxy; take it out", name)
		}
	}
	return nil
}
