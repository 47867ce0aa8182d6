package hub

import (
	"context"
	"maps"
	"slices"
	"time"

	proto "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/target"

	"tabmux/internal/cdp"
	"tabmux/internal/guard"
)

// census knows every target of a browser, which it takes to say whose a frame, a worker or a tab is. It is made
// for the first CDP client.
type census struct {
	infos map[target.ID]*target.Info
	// pageOf has the page of each "tab" target. No field links the two, but auto-attaching inside a tab names it.
	pageOf map[target.ID]target.ID
}

func (r *Instance) takeCensus(ctx context.Context) error {
	r.keeping.Lock()
	defer r.keeping.Unlock()
	if r.census != nil {
		return nil
	}
	s, err := r.browserSession(ctx)
	if err != nil {
		return err
	}
	c := &census{map[target.ID]*target.Info{}, map[target.ID]target.ID{}}
	change := func(apply func()) {
		r.hub.mu.Lock()
		apply()
		accesses := slices.Collect(maps.Keys(r.accesses))
		r.hub.mu.Unlock()
		for _, a := range accesses {
			a.client.Reconsider()
		}
	}
	note := func(info *target.Info) { change(func() { c.infos[info.TargetID] = info }) }
	s.Handle(func(e cdp.Event) {
		cdp.On(e, target.TargetCreated, func(e *target.EventTargetCreated) { note(e.TargetInfo) })
		cdp.On(e, target.TargetInfoChanged, func(e *target.EventTargetInfoChanged) { note(e.TargetInfo) })
		cdp.On(e, target.TargetDestroyed, func(e *target.EventTargetDestroyed) {
			change(func() { delete(c.infos, e.TargetID); delete(c.pageOf, e.TargetID) })
		})
		cdp.On(e, target.AttachedToTarget, func(e *target.EventAttachedToTarget) {
			tab, inner := s.Child(e.SessionID), target.ID("")
			tab.Handle(func(e cdp.Event) {
				cdp.On(e, target.AttachedToTarget, func(e *target.EventAttachedToTarget) {
					if inner == "" && e.TargetInfo.Subtype == "" {
						inner = e.TargetInfo.TargetID
						note(e.TargetInfo)
					}
				})
			})
			tab.Then(target.SetAutoAttach.Method, target.SetAutoAttachParams{AutoAttach: true, Flatten: new(true)}, func([]byte, error) {
				change(func() { c.pageOf[e.TargetInfo.TargetID] = inner })
				tab.Detach()
				r.detachedFrom(inner)
			})
		})
	})
	cdp.Start(s, target.SetDiscoverTargets, target.SetDiscoverTargetsParams{Discover: true, Filter: target.Filter{{Type: "browser", Exclude: true}, {}}})
	if _, err := cdp.Do(ctx, s, target.SetAutoAttach, target.SetAutoAttachParams{AutoAttach: true, Flatten: new(true), Filter: target.Filter{{Type: "tab"}}}); err != nil {
		s.Detach()
		return err
	}
	r.hub.mu.Lock()
	defer r.hub.mu.Unlock()
	r.census = c
	return nil
}

// detachedFrom is called once the command that detaches another session from a page has been sent.
func (r *Instance) detachedFrom(id target.ID) {
	r.hub.mu.Lock()
	defer r.hub.mu.Unlock()
	if t := r.tabs[id]; t != nil {
		t.KeepBodies()
	}
}

// Detached is told when a CDP client's session has left a page, as clients attach to all before they are refused.
func (a *Access) Detached(id target.ID) { a.detachedFrom(id) }

// browserSession opens a browser-level session, which has its own discovery, auto-attach and children.
func (r *Instance) browserSession(ctx context.Context) (*cdp.Session, error) {
	made, err := cdp.Do(ctx, r.Conn.Root(), target.AttachToBrowserTarget, proto.Empty{})
	return r.Conn.Root().Child(made.SessionID), err
}

// Relation is what a target is to a CDP client.
type Relation int

// The relations. A shared target is visible, but others depend on it too.
const (
	Hidden Relation = iota
	Undecided
	Shared
	Own
)

// relation needs hub.mu.
func (r *Instance) relation(s *Session, info *target.Info) Relation {
	owned := func(id target.ID) bool { return r.raw[id] != nil && r.raw[id].owner == s }
	if info == nil {
		return Hidden
	}
	unowned := r.raw[info.TargetID] == nil && r.tabs[info.TargetID] == nil
	switch {
	case owned(info.TargetID) || r.contexts[info.BrowserContextID] == s:
		return Own
	case info.Type == "tab":
		page, known := r.census.pageOf[info.TargetID]
		if !known {
			return Undecided
		}
		return r.relation(s, r.census.infos[page])
	case info.Type == "service_worker" || info.Type == "shared_worker":
		for id := range r.raw {
			if page := r.census.infos[id]; owned(id) && page != nil && guard.Origin(page.URL) != "" && guard.Origin(page.URL) == guard.Origin(info.URL) {
				return Shared
			}
		}
	case info.Type == "page" && unowned && owned(info.OpenerID):
		return Own // a popup that the hub has not heard of yet
	case info.Type == "page" && unowned && r.clicker == s && time.Since(r.clicked) < strayLimit:
		return Undecided
	case info.ParentID != "":
		return r.relation(s, r.census.infos[info.ParentID])
	}
	return Hidden
}
