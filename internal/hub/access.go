package hub

import (
	"context"
	"slices"
	"time"

	proto "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/target"

	"tabmux/internal/cdp"
	"tabmux/internal/page"
)

// rawTab is a page that a session drives over CDP by itself.
type rawTab struct {
	owner *Session
	link  *cdp.Session // keeps it awake
}

// Client is told what concerns a CDP connection. No method may wait.
type Client interface {
	// Reconsider says that an Undecided target may have been decided.
	Reconsider()
	// Withdraw says that the person has taken a page back.
	Withdraw(page target.ID)
	// Download gives a Browser.download… event of one of the session's tabs.
	Download(method string, params any)
}

// Access is one CDP connection's standing in a browser. Any goroutine may call its methods.
type Access struct {
	*Instance
	session *Session
	client  Client
	all     bool
	frames  map[proto.FrameID]bool
	saveTo  *DownloadRule
}

// Connect wakes the session's browser for a CDP client. With all, the client sees every tab.
func (s *Session) Connect(ctx context.Context, client Client, all bool) (*Access, error) {
	r, err := s.start(ctx, nil)
	if err == nil {
		err = r.Await(ctx, s)
	}
	if err == nil {
		// A client may close its last tab at any time, and in many ways.
		err = r.keepWindow(ctx, "")
	}
	if err == nil {
		err = r.takeCensus(ctx)
	}
	if err != nil {
		return nil, err
	}
	a := &Access{Instance: r, session: s, client: client, all: all, frames: map[proto.FrameID]bool{}}
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	r.accesses[a] = true
	r.hub.touch()
	return a, nil
}

// Close ends the access. Its tabs are the session's, and stay.
func (a *Access) Close() {
	a.hub.mu.Lock()
	defer a.hub.mu.Unlock()
	delete(a.accesses, a)
	a.lastUsed = time.Now()
}

// BrowserSession opens the client's own browser-level session.
func (a *Access) BrowserSession(ctx context.Context) (*cdp.Session, error) {
	return a.browserSession(ctx)
}

// Relation says what a target is to the client.
func (a *Access) Relation(info *target.Info) Relation {
	a.hub.mu.Lock()
	defer a.hub.mu.Unlock()
	relation := a.relation(a.session, info)
	if relation == Hidden && a.all && info.TargetID != a.keeper && a.census.pageOf[info.TargetID] != a.keeper && info.Type != "browser" {
		return Shared
	}
	return relation
}

// MadeOverHTTP reports whether /json/new made the page. Whoever has the URL can reach those by their ids.
func (a *Access) MadeOverHTTP(id target.ID) bool {
	a.hub.mu.Lock()
	defer a.hub.mu.Unlock()
	return a.raw[id] != nil && a.raw[id].owner.name == HTTPSession && !a.session.held
}

// HTTPSession owns the tabs that /json/new makes, as no connection does.
const HTTPSession = "cdp-http"

// Targets lists what the client can see.
func (a *Access) Targets(ctx context.Context) ([]*target.Info, error) {
	all, err := cdp.Do(ctx, a.Conn.Root(), target.GetTargets, target.GetTargetsParams{})
	return slices.DeleteFunc(all.TargetInfos, func(info *target.Info) bool { return a.Relation(info) < Shared }), err
}

// Opening is called before a client's Target.createTarget, and what it returns with the new target, or with "".
func (a *Access) Opening() (claim func(target.ID), err error) {
	r := a.Instance
	r.hub.mu.Lock()
	defer r.hub.mu.Unlock()
	if err := r.beginOpening(len(r.rawOf(a.session))); err != nil {
		return nil, err
	}
	return func(id target.ID) {
		r.hub.mu.Lock()
		defer r.hub.mu.Unlock()
		if link := r.endOpening(id); link != nil {
			r.adoptRaw(a.session, id, link)
		}
	}, nil
}

// ExpectStray is called before a click that may open a tab which names no opener.
func (a *Access) ExpectStray() {
	a.hub.mu.Lock()
	defer a.hub.mu.Unlock()
	a.clicker, a.clicked = a.session, time.Now()
}

// Paused refuses a command while the person has paused the client.
func (a *Access) Paused() error { return a.browser.checkPause(a.session) }

// AllTabs reports whether the client may see every tab.
func (a *Access) AllTabs() bool { return a.all }

// adoptRaw needs hub.mu.
func (r *Instance) adoptRaw(s *Session, id target.ID, link *cdp.Session) {
	r.raw[id] = &rawTab{s, link}
	page.KeepAwake(link)
	r.hub.touch()
}

// rawOf needs hub.mu.
func (r *Instance) rawOf(s *Session) (ids []target.ID) {
	for id, t := range r.raw {
		if t.owner == s {
			ids = append(ids, id)
		}
	}
	return ids
}

// ClaimContext makes a browser context the session's, with all that is ever in it.
func (a *Access) ClaimContext(id proto.BrowserContextID) {
	a.hub.mu.Lock()
	defer a.hub.mu.Unlock()
	a.contexts[id] = a.session
	a.catchDownloads(id)
}

// ContextOwner says whether a browser context is the session's, or the shared profile's.
func (a *Access) ContextOwner(id proto.BrowserContextID) (own, shared bool) {
	a.hub.mu.Lock()
	defer a.hub.mu.Unlock()
	return a.contexts[id] == a.session, a.contexts[id] == nil
}

// NoteFrame records whether a frame is in one of the client's tabs. A download names only its frame.
func (a *Access) NoteFrame(id proto.FrameID, present bool) {
	a.hub.mu.Lock()
	defer a.hub.mu.Unlock()
	if delete(a.frames, id); present && len(a.frames) < 100_000 {
		a.frames[id] = true
	}
}

// endRaw does for the session's CDP tabs what end does for the others.
func (s *Session) endRaw() {
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	r := s.running()
	if r == nil {
		return
	}
	for _, id := range r.rawOf(s) {
		if r.headless {
			cdp.Start(r.Conn.Root(), target.CloseTarget, target.CloseTargetParams{TargetID: id})
		} else {
			r.raw[id].link.Detach()
		}
		delete(r.raw, id)
	}
	for id, owner := range r.contexts {
		if owner == s {
			delete(r.contexts, id) // Chrome disposes of it with the connection
		}
	}
}

// ProxyStatus is the reply of /proxy/status.
type ProxyStatus struct {
	ChromeRunning   bool `json:"chromeRunning"`
	ChromePID       *int `json:"chromePid"`
	Clients         int  `json:"clients"`
	KnownTargets    int  `json:"knownTargets"`
	KnownSessions   int  `json:"knownSessions"`
	PendingRequests int  `json:"pendingRequests"`
}

// ProxyStatus describes the session's browser. It wakes nothing.
func (s *Session) ProxyStatus() (status ProxyStatus) {
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	if r := s.running(); r != nil {
		status = ProxyStatus{ChromeRunning: true, Clients: len(r.accesses), KnownTargets: len(r.tabs) + len(r.raw)}
		if r.process != nil {
			status.ChromePID = new(r.PID())
		}
		status.KnownSessions, status.PendingRequests = r.Conn.Load()
	}
	return status
}
