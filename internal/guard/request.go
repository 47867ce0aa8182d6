package guard

import (
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	"tabmux/internal/fault"
)

// Request refuses an HTTP request that a web page could have made, whatever token it has. host, origin and
// fetchSite are its Host, Origin and Sec-Fetch-Site headers.
func Request(host, origin, fetchSite string) error {
	if err := Host(host); err != nil {
		return err
	}
	// Some WebSocket libraries send the server's own origin, which no page but the dashboard has.
	if origin != "" && !strings.EqualFold(origin, "http://"+host) || fetchSite != "" {
		return fault.New(fault.Forbidden, "web pages may not use this port; call it from a program")
	}
	return nil
}

// Host refuses a Host header that is not this machine's, as that of a rebound name is not.
func Host(host string) error {
	name := host
	if bare, _, err := net.SplitHostPort(host); err == nil {
		name = bare
	}
	if ip, _ := netip.ParseAddr(strings.Trim(name, "[]")); !strings.EqualFold(name, "localhost") && !ip.IsLoopback() {
		return fault.New(fault.Forbidden, "the Host header is not this machine's; use 127.0.0.1 or localhost")
	}
	return nil
}

// Local reports whether an address is on this machine.
func Local(address string) bool {
	u, err := url.Parse(Origin(address))
	_, file := FilePath(address)
	return file || err == nil && loopback(u.Hostname())
}

// LoopbackPort is the port of an address on this machine, or 0.
func LoopbackPort(address string) int {
	u, err := url.Parse(Origin(address))
	if err != nil || !loopback(u.Hostname()) {
		return 0
	}
	port, _ := strconv.Atoi(u.Port())
	return port
}
