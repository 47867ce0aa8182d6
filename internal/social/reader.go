package social

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"tabmux/internal/fault"
	"tabmux/internal/guard"
	"tabmux/internal/hub"
)

// listLife is how long a listed post is opened through its card.
const listLife = 3 * time.Minute

// Reply is what a reader gives. After a failure it has only where that was, and RetrySafe.
type Reply struct {
	Platform       string `json:"platform,omitempty"`
	Tab            string `json:"tabRef,omitempty"`
	URL            string `json:"url,omitempty"`
	Partial        *bool  `json:"partial,omitzero"`
	Count          *int   `json:"count,omitzero"`
	ListExpiresIn  int    `json:"listExpiresInSeconds,omitzero"`
	Navigation     string `json:"navigation,omitempty"`
	ReturnedToList *bool  `json:"returnedToList,omitzero"`
	Items          []Item `json:"items,omitzero"`
	Post           Item   `json:"post,omitzero"`
	Thread         []Item `json:"thread,omitzero"`
	Comments       []Item `json:"comments,omitzero"`
	RetrySafe      *bool  `json:"retrySafe,omitzero"`
}

// Reader reads for a session, in its turn.
type Reader struct {
	Session *hub.Session
	// Navigate opens an address in the current tab, or in a new one.
	Navigate func(ctx context.Context, address string, inNew bool) error
}

// place is what a session remembers of a site.
type place struct {
	tab    *hub.Tab
	list   string // its address
	listed []string
	until  time.Time
}

// on runs a read in the site's tab. The session's current tab stays what it was, unless the read fails: the agent
// may then want to look, or to ask the person.
func (r Reader) on(ctx context.Context, site *Site, read func(*visit, *place) (Reply, error)) (Reply, error) {
	s := r.Session
	p, _ := s.Memory[site].(*place)
	if p == nil {
		p = new(place)
		s.Memory[site] = p
	}
	v, before := &visit{site: site}, s.Current()
	// A tab that has been taken to another site may hold something of value.
	if p.tab != nil && (site.parse(p.tab.Where()) != nil || guard.Origin(p.tab.Where()) == "") {
		var err error
		if v.tab, err = s.Select(ctx, p.tab.ID); err != nil && !fault.Is(err, fault.StaleTab) {
			return Reply{}, err
		}
	}
	reply, err := read(v, p)
	if reply.Platform = site.Name; v.tab != nil {
		reply.Tab = v.tab.ID
	}
	if err == nil && before != nil {
		_, _ = s.Select(ctx, before.ID) // if it has closed, the notices say so
	}
	return reply, err
}

// open navigates the visit's tab, or a new one.
func (r Reader) open(ctx context.Context, v *visit, p *place, address string) error {
	limited, cancel := context.WithTimeout(ctx, commitLimit)
	defer cancel()
	before := r.Session.Current()
	err := r.Navigate(limited, address, v.tab == nil)
	if now := r.Session.Current(); v.tab == nil && now != before {
		v.tab, *p = now, place{tab: now}
	} else if v.tab == p.tab {
		p.listed = nil
	}
	switch {
	case err != nil && limited.Err() != nil && ctx.Err() == nil:
		return fault.New(fault.NavigationTimeout, "%s did not answer within %s; try again later", v.site.Name, commitLimit)
	case err == nil && v.tab == nil:
		return fault.New(fault.StaleTab, "the tab has closed; call again")
	}
	return err
}

func (v *visit) moved(address string) error {
	return fault.New(fault.PageChanged, "%s has gone to another page, on %s, so nothing was read; take a snapshot", v.tab.ID, cmp.Or(guard.Origin(address), "no site"))
}

// sameList reports whether an address shows a list. Sites add to the query, and change nothing by that.
func (s *Site) sameList(address, list string) bool {
	got, want := s.parse(address), s.parse(list)
	if got == nil || strings.TrimSuffix(got.Path, "/") != want.Path {
		return false
	}
	search, _ := url.Parse(s.Search)
	for name, value := range search.Query() {
		asked, shown := want.Query().Get(name), got.Query().Get(name)
		if again, _ := url.QueryUnescape(shown); value[0] == "{query}" && shown != asked && again != asked {
			return false
		}
	}
	return true
}

func (v *visit) expectList(list string) {
	v.expect = func(address string) error {
		if v.site.sameList(address, list) {
			return nil
		}
		return v.moved(address)
	}
}

func items(cards []card, limit int) []Item {
	all := []Item{}
	for _, c := range cards[:min(len(cards), limit)] {
		all = append(all, c.item)
	}
	return all
}

// key tells comments apart, also those without an id.
func (i Item) key() string {
	if id, ok := i["id"].(string); ok {
		return id
	}
	return fmt.Sprint(i)
}

func anyCut(items []Item) bool {
	return slices.ContainsFunc(items, func(i Item) bool { return i["truncated"] == true })
}

// Feed lists the home feed, or what a search finds.
func (r Reader) Feed(ctx context.Context, site *Site, query string, limit int) (Reply, error) {
	list := site.Feed
	if query != "" {
		list = strings.Replace(site.Search, "{query}", strings.ReplaceAll(url.QueryEscape(query), "+", "%20"), 1)
	}
	return r.on(ctx, site, func(v *visit, p *place) (Reply, error) {
		v.expectList(list)
		err := r.open(ctx, v, p, list)
		if err == nil {
			err = v.content(ctx, "a post", func(s scene) bool { return s.cards != nil || s.empty })
		}
		if err != nil {
			return Reply{}, err
		}
		cards, _, err := v.collect(ctx, "", func(s scene) []card { return s.cards }, func(all []card) bool { return len(all) >= limit || all == nil })
		if err != nil {
			return Reply{}, err
		}
		p.list, p.until = list, time.Now().Add(listLife)
		for _, c := range cards {
			p.listed = append(p.listed, c.id)
		}
		all := items(cards, limit)
		return Reply{URL: list, Items: all, Count: new(len(all)), Partial: new(len(all) > 0 && len(all) < limit || anyCut(all)), ListExpiresIn: int(listLife.Seconds())}, nil
	})
}

// RetrySafe reports whether the same call may be made again after a failure, without anybody looking first.
func RetrySafe(err error) bool {
	return !slices.Contains([]fault.Code{
		fault.Challenge, fault.LoginRequired, fault.SensitivePage, fault.PageChanged, fault.ListChanged, fault.TargetNotFound, fault.TargetMismatch,
	}, fault.From(err).Code)
}
