// Package social reads feeds and posts. What it knows of each site is one file in sites/.
package social

import (
	"embed"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"golang.org/x/text/width"

	"tabmux/internal/fault"
	"tabmux/internal/page"
)

//go:embed sites/*.json
var files embed.FS

// Site is one of those files. docs/reading.md describes them.
type Site struct {
	Name       string         `json:"-"`
	Aliases    []string       `json:"aliases"`
	Hosts      []string       `json:"hosts"`
	Feed       string         `json:"feed"`
	Search     string         `json:"search"`
	PostPath   *regexp.Regexp `json:"postPath"`
	Keep       []string       `json:"keep"`
	Challenge  sign           `json:"challenge"`
	Login      sign           `json:"login"`
	Empty      string         `json:"empty"`
	Card       shape          `json:"card"`
	Post       shape          `json:"post"`
	Comment    shape          `json:"comment"`
	CommentBox string         `json:"commentBox"`
}

type sign struct {
	Path     *regexp.Regexp `json:"path"`
	Selector string         `json:"selector"`
}

var sites = sync.OnceValue(func() map[string]*Site {
	all := map[string]*Site{}
	entries, _ := files.ReadDir("sites")
	for _, entry := range entries {
		site := &Site{Name: strings.TrimSuffix(entry.Name(), ".json")}
		data, _ := files.ReadFile("sites/" + entry.Name())
		if err := json.Unmarshal(data, site, json.RejectUnknownMembers(true)); err != nil {
			panic(entry.Name() + ": " + err.Error())
		}
		all[site.Name] = site
	}
	return all
})

func names() string { return strings.Join(slices.Sorted(maps.Keys(sites())), " or ") }

// Named finds a site by what people call it.
func Named(platform string) (*Site, error) {
	name := strings.ToLower(strings.TrimSpace(width.Fold.String(platform)))
	for _, site := range sites() {
		if name == site.Name || slices.Contains(site.Aliases, name) || site.has(name) {
			return site, nil
		}
	}
	return nil, fault.New(fault.InvalidPlatform, "platform takes %s, not %s", names(), page.Quote(platform, 40))
}

func (s *Site) has(host string) bool {
	bare := func(host string) string { return strings.TrimPrefix(strings.ToLower(host), "www.") }
	return slices.ContainsFunc(s.Hosts, func(own string) bool { return bare(own) == bare(host) })
}

// parse returns nil for an address that is not the site's.
func (s *Site) parse(address string) *url.URL {
	if u, err := url.Parse(address); err == nil && u.Scheme == "https" && u.User == nil && s.has(u.Host) {
		return u
	}
	return nil
}

// Link is the address of a post.
type Link struct {
	Site    *Site
	ID, URL string
}

// link has no ID if the address is not that of a post. Of the query it keeps what the site needs.
func (s *Site) link(address string) Link {
	u := s.parse(address)
	if u == nil {
		return Link{}
	}
	m := s.PostPath.FindStringSubmatch(strings.ToLower(u.Path))
	if m == nil || len(u.Path) < len(m[0]) || len(u.Path) > len(m[0]) && u.Path[len(m[0])] != '/' {
		return Link{}
	}
	kept := slices.DeleteFunc(strings.Split(u.RawQuery, "&"), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return !slices.Contains(s.Keep, name)
	})
	return Link{s, m[1], (&url.URL{Scheme: "https", Host: s.Hosts[0], Path: u.Path[:len(m[0])], RawQuery: strings.Join(kept, "&")}).String()}
}

// ParseLink reads the address of a post, as it was typed or pasted.
func ParseLink(typed string) (Link, error) {
	address := strings.Trim(strings.TrimSpace(typed), `<>"'`)
	if !strings.Contains(address, "://") {
		address = "https://" + address
	}
	for _, site := range sites() {
		if link := site.link(address); link.ID != "" {
			return link, nil
		}
	}
	return Link{}, fault.New(fault.InvalidURL, "url must be the https address of one post on %s, as social_feed gives it; browser_read reads other pages", names())
}
