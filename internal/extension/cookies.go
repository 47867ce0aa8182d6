package extension

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"tabmux/internal/cdp"
)

// CDP's cookie commands, by chrome.cookies. They need Relay.mu.

// cookie has the fields of both shapes.
type cookie struct {
	Name       string         `json:"name"`
	Value      string         `json:"value"`
	URL        string         `json:"url,omitempty"`
	Domain     string         `json:"domain,omitempty"`
	Path       string         `json:"path,omitempty"`
	Secure     bool           `json:"secure"`
	HTTPOnly   bool           `json:"httpOnly"`
	SameSite   string         `json:"sameSite,omitempty"`
	Partition  jsontext.Value `json:"partitionKey,omitzero"`
	Session    *bool          `json:"session,omitzero"`
	Expires    float64        `json:"expires,omitzero"`        // CDP's
	Expiration float64        `json:"expirationDate,omitzero"` // the extension API's
}

type jar struct {
	Cookies []cookie `json:"cookies"`
}

// sameSite translates either way.
var sameSite = map[string]string{"no_restriction": "None", "lax": "Lax", "strict": "Strict", "None": "no_restriction", "Lax": "lax", "Strict": "strict"}

func getCookies(r *Relay, c *command) {
	r.call("cookies.getAll", func(result jsontext.Value, err error) {
		var all jar
		_ = cdp.Decode(result, &all.Cookies)
		for i := range all.Cookies {
			k := &all.Cookies[i]
			k.SameSite, k.Expires, k.Expiration = sameSite[k.SameSite], cmp.Or(k.Expiration, -1), 0
		}
		r.answer(c, all, err)
	}, map[string]any{"partitionKey": struct{}{}})
}

func setCookies(r *Relay, c *command, p jar) {
	if len(p.Cookies) == 0 {
		r.answer(c, nil, nil)
		return
	}
	k := p.Cookies[0]
	k.SameSite, k.Expiration, k.Expires, k.Session = sameSite[k.SameSite], max(k.Expires, 0), 0, nil
	if u, err := url.Parse(k.URL); err == nil && u.Host != "" {
		k.Secure, k.Domain, k.Path = k.Secure || u.Scheme == "https", cmp.Or(k.Domain, u.Hostname()), cmp.Or(k.Path, "/")
	}
	k.URL = map[bool]string{true: "https://", false: "http://"}[k.Secure] + strings.TrimPrefix(k.Domain, ".")
	if !strings.HasPrefix(k.Domain, ".") {
		k.Domain = "" // it is for that host alone
	}
	r.call("cookies.set", func(_ jsontext.Value, err error) {
		if err != nil {
			r.answer(c, nil, err)
		} else {
			setCookies(r, c, jar{p.Cookies[1:]})
		}
	}, k)
}
