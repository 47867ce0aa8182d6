package social

import (
	"cmp"
	"context"
	"slices"
	"time"

	"tabmux/internal/fault"
	"tabmux/internal/hub"
	"tabmux/internal/page"
)

// Read gives one post, with its conversation. With a tab it works there, and without a link reads what that shows.
func (r Reader) Read(ctx context.Context, link Link, tab string, limit int) (Reply, error) {
	var given *hub.Tab
	if before := r.Session.Current(); tab != "" {
		var err error
		if given, err = r.Session.Select(ctx, tab); err == nil && link.ID == "" {
			link, err = ParseLink(given.Where())
		}
		if before != nil {
			_, _ = r.Session.Select(ctx, before.ID) // on goes back to it
		}
		if err != nil {
			return Reply{}, err
		}
	}
	return r.on(ctx, link.Site, func(v *visit, p *place) (reply Reply, err error) {
		if given != nil {
			if v.tab, err = r.Session.Select(ctx, given.ID); err != nil {
				return reply, err
			}
		}
		listed := v.tab != nil && v.tab == p.tab && slices.Contains(p.listed, link.ID) && time.Now().Before(p.until)
		switch {
		case given != nil && v.site.link(given.Where()).ID == link.ID:
			listed = false
		case listed:
			err = v.click(ctx, p, link.ID)
		default:
			err = r.open(ctx, v, p, link.URL)
		}
		if err == nil {
			reply, err = v.post(ctx, link, map[bool]string{true: p.list}[listed], limit)
		}
		back := listed && (err == nil || fault.Is(err, fault.ContentUnavailable)) && v.site.link(v.tab.Where()).ID == link.ID
		back = back && v.tab.Navigate(ctx, "back") == nil && v.site.sameList(v.tab.Where(), p.list)
		if err == nil {
			reply.Navigation, reply.ReturnedToList = map[bool]string{true: "feed_card_click", false: "direct_url"}[listed], &back
		}
		if listed && !back {
			p.listed = nil
		}
		return reply, err
	})
}

// click opens a listed post by its card.
func (v *visit) click(ctx context.Context, p *place, id string) error {
	v.expectList(p.list)
	its := func(s scene) []card { return slices.DeleteFunc(s.cards, func(c card) bool { return c.id != id }) }
	s, err := v.look(ctx)
	found := its(s)
	if fault.Is(err, fault.PageChanged) {
		return fault.New(fault.ListChanged, "%s no longer shows the list that had this post; call social_feed again", v.tab.ID)
	}
	// A list keeps only the cards near the viewport.
	for pass := 0; err == nil && len(found) == 0 && pass <= 2*passes; pass++ {
		if pass == 0 {
			_, err = v.tab.Scroll(ctx, page.Target{}, "up", 100*passPixels)
		} else {
			_, err = v.tab.Scroll(ctx, page.Target{}, "down", passPixels)
		}
		if err == nil {
			s, _, err = v.await(ctx, passWait/4, func(s scene) bool { return slices.ContainsFunc(s.cards, func(c card) bool { return c.id == id }) })
			found = its(s)
		}
	}
	if err == nil && len(found) > 0 {
		v.clicked = found[0].link
		_, err = v.tab.Click(ctx, v.clicked.Target(), page.Click{Button: "left"})
	}
	if err == nil && len(found) == 0 || fault.Is(err, fault.StaleRef) {
		return fault.New(fault.TargetNotFound, "the list in %s no longer has this post; call social_feed again", v.tab.ID)
	}
	return err
}

// post reads the post that the tab shows, or is on its way to from a list.
func (v *visit) post(ctx context.Context, link Link, from string, limit int) (reply Reply, err error) {
	arrived := false
	v.expect = func(address string) error {
		switch id := v.site.link(address).ID; {
		case id == link.ID:
			arrived = true
		case id != "":
			return fault.New(fault.TargetMismatch, "%s shows the post %s in place of %s, so nothing was read", v.tab.ID, id, link.ID)
		case arrived || from == "" || !v.site.sameList(address, from):
			return v.moved(address)
		}
		return nil
	}
	threaded, others := v.site.Post.Selector == "", false
	conversation := func(s scene) []card {
		if threaded && slices.ContainsFunc(s.cards, func(c card) bool { return c.link == v.clicked }) {
			return nil // the list stays for a moment under the post's address
		}
		post, rest := s.post, s.comments
		if i := slices.IndexFunc(s.cards, func(c card) bool { return c.id == link.ID }); threaded {
			if rest, others = s.cards, s.cards != nil; i >= 0 {
				post = s.cards[i].item
				rest = slices.Delete(rest, i, i+1)
			}
		}
		if post != nil && arrived {
			reply.Post, post["id"], post["url"] = post, link.ID, cmp.Or[any](post["url"], link.URL)
		}
		return rest
	}
	err = v.content(ctx, "the post", func(s scene) bool { conversation(s); return reply.Post != nil })
	if fault.Is(err, fault.ContentUnavailable) && others && arrived {
		err = fault.New(fault.TargetNotFound, "%s shows other posts, but not %s; it may be deleted or private", v.tab.ID, link.ID)
	}
	if err != nil {
		return Reply{}, err
	}
	cards, ended, err := v.collect(ctx, v.site.CommentBox, conversation, func(all []card) bool { return len(all) > limit || limit == 0 })
	if err != nil {
		return Reply{}, err
	}
	all := items(cards, limit)
	if threaded {
		reply.Thread = all
	} else {
		reply.Comments = all
	}
	reply.URL, reply.Partial = link.URL, new(!ended || anyCut(all) || anyCut([]Item{reply.Post}))
	return reply, nil
}
