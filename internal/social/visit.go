package social

import (
	"context"
	"net/url"
	"time"

	"tabmux/internal/fault"
	"tabmux/internal/hub"
	"tabmux/internal/page"
)

const (
	commitLimit  = 15 * time.Second
	contentLimit = 8 * time.Second
	passes       = 7
	passPixels   = 600
	passWait     = 650 * time.Millisecond
)

// visit is one call's stay on a site.
type visit struct {
	site *Site
	tab  *hub.Tab
	// expect says what is wrong with an address, if the tab should not be there.
	expect  func(address string) error
	clicked page.Anchor
}

// card is an entry of a list, with the link that opens it.
type card struct {
	id   string
	item Item
	link page.Anchor
}

// scene is what a page shows at one moment.
type scene struct {
	cards, comments []card
	post            Item
	empty           bool // the site says that there is nothing to list
	strange         bool // something matches, but lacks its link or fields
}

func (v *visit) stop(code fault.Code, what string) error {
	return fault.New(code, "%s shows %s, in %s; ask the person to deal with it, with browser_ask_person", v.site.Name, what, v.tab.ID)
}

// look stops at whatever a reader must not go past.
func (v *visit) look(ctx context.Context) (s scene, err error) {
	site := v.site
	got, err := v.tab.Scrape(ctx, map[string]any{"card": site.Card, "post": site.Post, "comment": site.Comment},
		map[string]string{"challenge": site.Challenge.Selector, "login": site.Login.Selector, "empty": site.Empty})
	if err != nil {
		got.URL = v.tab.Where()
	}
	astray := v.expect(got.URL)
	u, bad := url.Parse(got.URL)
	at := func(s sign) bool { return astray != nil && bad == nil && s.Path.MatchString(u.Path) }
	switch {
	case got.Signs["challenge"] || at(site.Challenge):
		return s, v.stop(fault.Challenge, "a challenge")
	case got.Signs["login"] || at(site.Login):
		return s, v.stop(fault.LoginRequired, "its sign-in")
	case err != nil:
		return s, err
	case astray != nil:
		return s, astray
	}
	s.empty = got.Signs["empty"]
	for _, found := range got.Found["card"] {
		if c := v.card(found); c.id != "" {
			s.cards = append(s.cards, c)
		}
	}
	for _, found := range got.Found["post"] {
		s.post = site.Post.item(found)
	}
	for _, found := range got.Found["comment"] {
		if item := site.Comment.item(found); item != nil {
			s.comments = append(s.comments, card{id: item.key(), item: item})
		}
	}
	s.strange = s.cards == nil && len(got.Found["card"]) > 0 || s.post == nil && len(got.Found["post"]) > 0
	return s, nil
}

func (v *visit) card(found page.Scraped) card {
	item := v.site.Card.item(found)
	for _, a := range found.Links {
		if link := v.site.link(a.Href); link.ID != "" && item != nil {
			item["id"], item["url"] = link.ID, link.URL
			return card{link.ID, item, *a}
		}
	}
	return card{}
}

// await looks until a scene will do, and reports whether one did in time.
func (v *visit) await(ctx context.Context, limit time.Duration, enough func(scene) bool) (s scene, came bool, err error) {
	for deadline := time.Now().Add(limit); ; {
		if s, err = v.look(ctx); err != nil {
			return s, false, err
		}
		if came = enough(s); came || time.Now().After(deadline) {
			return s, came, nil
		}
		select {
		case <-ctx.Done():
			return s, false, context.Cause(ctx)
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// content is await for what a call cannot do without.
func (v *visit) content(ctx context.Context, what string, enough func(scene) bool) error {
	s, came, err := v.await(ctx, contentLimit, enough)
	switch {
	case came || err != nil:
		return err
	case s.strange:
		return fault.New(fault.ReadFailed, "the structure of the page in %s is not the one that is known for %s; read it with browser_read", v.tab.ID, v.site.Name)
	}
	return fault.New(fault.ContentUnavailable, "%s has not shown %s within %s; browser_read says what it shows", v.tab.ID, what, contentLimit)
}

// collect scrolls a box, or the page, until what pick has given is enough. ended says that it came to no more.
func (v *visit) collect(ctx context.Context, box string, pick func(scene) []card, enough func([]card) bool) (all []card, ended bool, err error) {
	places := map[string]int{}
	take := func(s scene) (grown bool) {
		for _, c := range pick(s) {
			if i, known := places[c.id]; known {
				all[i] = c // its pictures may have come since
			} else {
				places[c.id], all, grown = len(all), append(all, c), true
			}
		}
		return grown
	}
	_, _, err = v.await(ctx, 0, take)
	for pass, idle := 0, 0; err == nil && !enough(all) && pass < passes && !ended; pass++ {
		var grown bool
		if _, err = v.tab.Scroll(ctx, page.First(box, 0), "down", passPixels); fault.Is(err, fault.NotFound) {
			return all, true, nil // a post without comments
		}
		unscrolled := err
		if _, grown, err = v.await(ctx, passWait, take); err == nil {
			err = unscrolled // a sign-in that covers the page says more
		}
		if idle++; grown {
			idle = 0
		}
		ended = idle == 2
	}
	return all, ended, err
}
