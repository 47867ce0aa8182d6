package mux

import (
	"strings"
	"time"

	proto "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/storage"

	"tabmux/internal/cdp"
	"tabmux/internal/guard"
)

type cookie struct {
	Name    string   `json:"name"`
	URL     string   `json:"url"`
	Domain  string   `json:"domain"`
	Expires *float64 `json:"expires"`
}

func (k cookie) host() string {
	if k.Domain != "" {
		return strings.ToLower(strings.TrimPrefix(k.Domain, "."))
	}
	_, host, _ := strings.Cut(guard.Origin(k.URL), "://")
	if end := strings.LastIndex(host, ":"); end > strings.LastIndex(host, "]") {
		host = host[:end]
	}
	return host
}

// changeCookies lets a client set cookies in the shared profile, and delete only those that it has set. Clients
// delete before they set, and delete by setting a date in the past.
func changeCookies(cmd *command) error {
	c := cmd.client
	context := cmd.to.context
	if cmd.Method == storage.SetCookies.Method {
		context = proto.BrowserContextID(cmd.text("browserContextId"))
	}
	if own, _ := c.access.ContextOwner(context); own {
		return allowed(cmd)
	}
	var in struct {
		cookie
		Cookies []cookie `json:"cookies"`
	}
	if err := cdp.Decode(cmd.Params, &in); err != nil {
		return refuse("the cookies cannot be read: %v", err)
	}
	jar, err := cdp.Do(c.ctx, c.access.Conn.Root(), proto.Command[proto.Empty, struct {
		Cookies []cookie `json:"cookies"`
	}]{Method: storage.GetCookies.Method}, proto.Empty{})
	if err != nil {
		return err
	}
	if !strings.HasSuffix(cmd.Method, ".setCookies") {
		in.Cookies = []cookie{in.cookie}
	}
	for _, k := range in.Cookies {
		key, others := k.Name+" "+k.host(), false
		for _, held := range jar.Cookies {
			others = others || held.Name == k.Name && strings.HasSuffix("."+k.host(), "."+held.host()) && !c.cookies[key]
		}
		deletes := strings.HasSuffix(cmd.Method, ".deleteCookies") || k.Expires != nil && *k.Expires >= 0 && *k.Expires <= float64(time.Now().Unix())
		if deletes && others {
			return refuse("the cookie %q is in the profile that others share, and not yours to delete; use a browser context of your own", k.Name)
		}
		if !deletes && !others {
			c.cookies[key] = true
		}
	}
	return allowed(cmd)
}
