package guard

import (
	"net/netip"
	"net/url"
	"regexp"
	"strings"
	"sync"

	"golang.org/x/net/idna"

	"tabmux/internal/fault"
)

// Blank is the one address without a host that a guarded session may open.
const Blank = "about:blank"

// scheme matches "mailto:x" and "http://x" but not "localhost:3000".
var scheme = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(javascript|data|tel|sms|mailto):|^([a-z][a-z0-9+.-]*):(?:\D|\d+[^\d/?#]|$)`)
})

// Address turns what someone typed into the URL to open, or refuses it. A bare host means https, but http for loopback.
func Address(typed string) (string, error) {
	// Browsers drop tabs and line breaks anywhere in a URL, so they must not hide a scheme from us.
	address := strings.NewReplacer("\t", "", "\r", "", "\n", "").Replace(strings.TrimSpace(typed))
	if strings.EqualFold(address, Blank) {
		return Blank, nil
	}
	m := scheme().FindStringSubmatch(address)
	if m != nil {
		m[1] += m[2]
	}
	if m != nil && !strings.EqualFold(m[1], "http") && !strings.EqualFold(m[1], "https") {
		return "", fault.New(fault.Forbidden, "%s: addresses are closed; open an http or https address", strings.ToLower(m[1]))
	}
	if m == nil {
		address = "https://" + strings.TrimPrefix(address, "//")
	}
	u, err := parseOrigin(address)
	if err != nil || u.Hostname() == "" {
		return "", fault.New(fault.BadRequest, "%q is not a web address; give one like example.com or https://example.com/page", typed)
	}
	if m == nil && loopback(u.Hostname()) {
		address = "http" + strings.TrimPrefix(address, "https")
	}
	return address, nil
}

// AddressOrFile is Address for those who may open files too.
func AddressOrFile(typed string) (string, error) {
	if _, ok := FilePath(strings.TrimSpace(typed)); ok {
		return strings.TrimSpace(typed), nil
	}
	return Address(typed)
}

// parseOrigin parses up to the path, where browsers accept much that net/url does not.
func parseOrigin(address string) (*url.URL, error) {
	before, rest, _ := strings.Cut(address, "://")
	if end := strings.IndexAny(rest, `/\?#`); end >= 0 {
		rest = rest[:end]
	}
	return url.Parse(before + "://" + rest)
}

func loopback(host string) bool {
	host = strings.TrimSuffix(strings.ToLower(host), ".")
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.IsLoopback() || ip.IsUnspecified()
	}
	return host == "localhost" || strings.HasSuffix(host, ".localhost")
}

// Origin spells the origin of an address as Chrome does. It is empty for an address without one.
func Origin(address string) string {
	u, err := parseOrigin(strings.TrimPrefix(address, "blob:"))
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return ""
	}
	host := strings.ToLower(u.Host)
	if ascii, err := idna.Punycode.ToASCII(host); err == nil {
		host = ascii
	}
	return u.Scheme + "://" + strings.TrimSuffix(host, map[string]string{"http": ":80", "https": ":443"}[u.Scheme])
}

// Allowance turns the argument of `tabmux allow` into the entry to store: an origin, or a loopback host
// without a port, which stands for all of its ports.
func Allowance(typed string) (string, error) {
	address, err := Address(typed)
	origin := Origin(address)
	if err != nil || origin == "" || strings.Contains(origin, "*") {
		return "", fault.New(fault.BadRequest, "%q is not an origin; give one like https://example.com or localhost", typed)
	}
	if u, _ := url.Parse(origin); !strings.Contains(typed, "://") && u.Port() == "" && loopback(u.Hostname()) {
		return u.Host, nil
	}
	return origin, nil
}

// Allowed reports whether one of the entries covers the address.
func Allowed(entries []string, address string) bool {
	origin := Origin(address)
	u, err := url.Parse(origin)
	if origin == "" || err != nil {
		return false
	}
	host := strings.TrimSuffix(u.Host, ":"+u.Port())
	for _, entry := range entries {
		// People say "localhost" for all three spellings of it.
		if entry == origin || entry == host || entry == "localhost" && (host == "127.0.0.1" || host == "[::1]") {
			return true
		}
	}
	return false
}

// Readable refuses a page that an agent could not have opened, however its tab came to show it.
func Readable(address string) error {
	if Origin(address) != "" || strings.HasPrefix(address, Blank) || strings.HasPrefix(address, "chrome-error:") {
		return nil
	}
	name, _, _ := strings.Cut(address, ":")
	return fault.New(fault.Forbidden, "the tab shows a %s: page, which is closed to agents; navigate to an http or https address", name)
}
