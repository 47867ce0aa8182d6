package hub

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"

	proto "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/storage"
	"github.com/go-json-experiment/json/jsontext"

	"tabmux/internal/cdp"
	"tabmux/internal/fault"
	"tabmux/internal/guard"
)

// Cookie is one in the shape of Chrome's extension API.
type Cookie struct {
	Name      string         `json:"name"`
	Value     string         `json:"value"`
	Domain    string         `json:"domain"`
	HostOnly  bool           `json:"hostOnly"`
	Path      string         `json:"path"`
	Secure    bool           `json:"secure"`
	HTTPOnly  bool           `json:"httpOnly"`
	SameSite  string         `json:"sameSite"`
	Session   bool           `json:"session"`
	Expires   float64        `json:"expirationDate,omitzero"`
	Store     string         `json:"storeId"`
	Partition jsontext.Value `json:"partitionKey,omitzero"`
}

// CookieFilter picks cookies. The tags declare it as arguments.
type CookieFilter struct {
	URL     string `arg:"url" doc:"those that it would be sent"`
	Domain  string `arg:"domain" doc:"those of it and its subdomains"`
	Name    string `arg:"name"`
	Path    string `arg:"path,unlisted"`
	Secure  *bool  `arg:"secure,unlisted"`
	Session *bool  `arg:"session,unlisted"`
	Store   string `arg:"storeId,unlisted" enum:"0"`
}

// NewCookie is a cookie to set. The tags declare it as arguments.
type NewCookie struct {
	URL      string   `arg:"url,required"`
	Name     string   `arg:"name"`
	Value    string   `arg:"value"`
	Domain   string   `arg:"domain" doc:"without it, the cookie is for that host alone"`
	Path     string   `arg:"path"`
	Expires  *float64 `arg:"expirationDate" doc:"seconds since 1970; without it, a session cookie"`
	Secure   bool     `arg:"secure"`
	HTTPOnly bool     `arg:"httpOnly"`
	SameSite string   `arg:"sameSite" enum:"unspecified no_restriction lax strict"`
	Store    string   `arg:"storeId,unlisted" enum:"0"`
}

// wireCookie is one as CDP has it.
type wireCookie struct {
	Name      string         `json:"name"`
	Value     string         `json:"value"`
	URL       string         `json:"url,omitempty"`
	Domain    string         `json:"domain,omitempty"`
	Path      string         `json:"path,omitempty"`
	Secure    bool           `json:"secure"`
	HTTPOnly  bool           `json:"httpOnly"`
	SameSite  string         `json:"sameSite,omitempty"`
	Expires   float64        `json:"expires,omitzero"`
	Partition jsontext.Value `json:"partitionKey,omitzero"`
}

type jar struct {
	Cookies []wireCookie `json:"cookies"`
}

func cookieURL(typed string) (*url.URL, error) {
	address, err := guard.Address(typed)
	u, bad := url.Parse(guard.Origin(address))
	if err != nil || bad != nil || u.Host == "" {
		return nil, fault.New(fault.BadRequest, "url must be an http or https address, not %q", typed)
	}
	if whole, err := url.Parse(address); err == nil {
		u.Path = whole.EscapedPath()
	}
	return u, nil
}

func within(host, domain string) bool {
	return strings.HasSuffix("."+strings.TrimPrefix(host, "."), "."+strings.TrimPrefix(domain, "."))
}

func (k Cookie) sentTo(u *url.URL) bool {
	host := strings.TrimSuffix(u.Host, ":"+u.Port())
	return (host == k.Domain || !k.HostOnly && within(host, k.Domain)) &&
		strings.HasPrefix(u.Path+"/", strings.TrimSuffix(k.Path, "/")+"/") &&
		(!k.Secure || u.Scheme == "https" || guard.Local(u.String()))
}

// Cookies returns the profile's cookies that match, those with the longest paths first.
func (r *Instance) Cookies(ctx context.Context, f CookieFilter) (all []Cookie, err error) {
	var u, domain *url.URL
	if f.URL != "" {
		u, err = cookieURL(f.URL)
	}
	if f.Domain != "" && err == nil {
		if domain, err = cookieURL(strings.TrimPrefix(strings.TrimSpace(f.Domain), ".")); err != nil {
			err = fault.New(fault.BadRequest, "domain must be a host name, not %q", f.Domain)
		}
	}
	if err != nil {
		return nil, err
	}
	held, err := r.allCookies(ctx)
	for _, w := range held {
		k := Cookie{
			w.Name, w.Value, w.Domain, !strings.HasPrefix(w.Domain, "."), w.Path, w.Secure, w.HTTPOnly,
			map[string]string{"": "unspecified", "None": "no_restriction", "Lax": "lax", "Strict": "strict"}[w.SameSite],
			w.Expires <= 0, max(w.Expires, 0), "0", w.Partition,
		}
		if (u == nil || k.sentTo(u)) && (domain == nil || within(k.Domain, domain.Hostname())) && cmp.Or(f.Name, k.Name) == k.Name &&
			cmp.Or(f.Path, k.Path) == k.Path && *cmp.Or(f.Secure, &k.Secure) == k.Secure && *cmp.Or(f.Session, &k.Session) == k.Session {
			all = append(all, k)
		}
	}
	slices.SortStableFunc(all, func(a, b Cookie) int {
		return cmp.Or(cmp.Compare(len(b.Path), len(a.Path)), strings.Compare(a.Domain, b.Domain), strings.Compare(a.Name, b.Name))
	})
	return all, err
}

func (r *Instance) allCookies(ctx context.Context) ([]wireCookie, error) {
	held, err := cdp.Do(ctx, r.Conn.Root(), proto.Command[proto.Empty, jar]{Method: storage.GetCookies.Method}, proto.Empty{})
	return held.Cookies, err
}

func (r *Instance) setCookies(ctx context.Context, cookies ...wireCookie) error {
	_, err := cdp.Do(ctx, r.Conn.Root(), proto.Command[jar, proto.Empty]{Method: storage.SetCookies.Method}, jar{cookies})
	if _, refused := errors.AsType[*cdp.Error](err); refused {
		return errBadCookie
	}
	return err
}

var errBadCookie = fault.New(fault.BadRequest, "Chrome did not take the cookie; check that name and value have no ; or line break and "+
	"under 4,096 bytes, that domain is the url's, and that secure is set for sameSite no_restriction and for __Secure- names")

// SetCookie sets a cookie, and returns it as Chrome then has it. One that has expired is deleted, and gives nil.
func (r *Instance) SetCookie(ctx context.Context, c NewCookie) (*Cookie, error) {
	u, err := cookieURL(c.URL)
	if err != nil {
		return nil, err
	}
	w := wireCookie{
		Name: c.Name, Value: c.Value, URL: u.Scheme + "://" + u.Host, Secure: c.Secure, HTTPOnly: c.HTTPOnly,
		Path:     cmp.Or(c.Path, u.Path[:max(strings.LastIndex(u.Path, "/"), 0)], "/"),
		SameSite: map[string]string{"no_restriction": "None", "lax": "Lax", "strict": "Strict"}[c.SameSite],
	}
	if !c.Secure {
		w.URL = "http://" + u.Host // with https, Chrome would make it secure
	}
	if domain := strings.ToLower(strings.Trim(c.Domain, ". ")); domain != "" {
		if w.Domain = "." + domain; !within(u.Hostname(), domain) {
			return nil, errBadCookie
		}
		if net.ParseIP(domain) != nil || !strings.Contains(domain, ".") {
			w.Domain = ""
		}
	}
	if c.Expires != nil {
		w.Expires = max(*c.Expires, 1)
	}
	if err := r.setCookies(ctx, w); err != nil || c.Expires != nil && w.Expires <= float64(time.Now().Unix()) {
		return nil, err
	}
	held, err := r.Cookies(ctx, CookieFilter{Name: c.Name, Path: w.Path})
	for _, k := range held {
		if k.Name == c.Name && k.Value == c.Value && k.Domain == cmp.Or(w.Domain, strings.TrimSuffix(u.Host, ":"+u.Port())) {
			return &k, nil
		}
	}
	return nil, cmp.Or(err, errBadCookie)
}

// RemoveCookie deletes the cookies of that name that an address would be sent.
func (r *Instance) RemoveCookie(ctx context.Context, address, name string) error {
	if _, err := cookieURL(address); err != nil {
		return err
	}
	held, err := r.Cookies(ctx, CookieFilter{URL: address, Name: name})
	var expired []wireCookie
	for _, k := range held {
		if k.Name == name {
			expired = append(expired, wireCookie{Name: name, Value: "-", Domain: k.Domain, Path: k.Path, Secure: k.Secure, HTTPOnly: k.HTTPOnly, Expires: 1, Partition: k.Partition})
		}
	}
	if err != nil || expired == nil {
		return cmp.Or(err, fault.New(fault.NotFound, "that address has no cookie named %q; list its cookies first", name))
	}
	return r.setCookies(ctx, expired...)
}
