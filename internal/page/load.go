package page

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	proto "github.com/chromedp/cdproto/cdp"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"

	"tabmux/internal/cdp"
	"tabmux/internal/fault"
	"tabmux/internal/guard"
)

const (
	navigateLimit   = 30 * time.Second        // for a server to answer browser_navigate
	commitLimit     = 10 * time.Second        // and to answer a navigation that an input set off
	navigationStart = 500 * time.Millisecond  // from a page's request for one to its start
	loadLimit       = 1800 * time.Millisecond // from its commit to the reply
	loadEventLimit  = 500 * time.Millisecond  // for images, once the document is parsed
)

// load is where the main frame stands.
type load struct {
	pending     string // the address that it waits for; Chrome holds back all calls to the page meanwhile
	started     time.Time
	loader      proto.LoaderID
	commits     int
	committed   time.Time
	parsed      bool
	loaded      bool
	unreachable string // the address that an error page stands for
	address     string
	sensitive   bool // by its address
	surveyed    info
}

// navigating needs t.mu.
func (t *Tab) navigating() bool { return t.load.pending != "" }

func (t *Tab) handleLoad(e cdp.Event) {
	inMain := func(frame proto.FrameID, change func()) {
		if frame == t.mainFrame() {
			t.update(change)
		}
	}
	cdp.On(e, cdppage.FrameRequestedNavigation, func(e *cdppage.EventFrameRequestedNavigation) {
		if e.FrameID == t.mainFrame() && e.Disposition == "currentTab" && strings.HasPrefix(e.URL, "http") {
			t.Expect(navigation, navigationStart)
		}
	})
	cdp.On(e, cdppage.FrameStartedNavigating, func(e *cdppage.EventFrameStartedNavigating) {
		inMain(e.FrameID, func() {
			if !strings.HasSuffix(string(e.NavigationType), "ameDocument") {
				t.load.pending, t.load.loader, t.load.started = e.URL, e.LoaderID, time.Now()
				t.activity.finish(navigation)
			}
		})
	})
	cdp.On(e, cdppage.NavigatedWithinDocument, func(e *cdppage.EventNavigatedWithinDocument) {
		inMain(e.FrameID, func() { t.activity.finish(navigation); t.load.address = e.URL })
	})
	cdp.On(e, cdppage.FrameStoppedLoading, func(e *cdppage.EventFrameStoppedLoading) {
		inMain(e.FrameID, func() { t.load.pending, t.load.parsed, t.load.loaded = "", true, true })
	})
	cdp.On(e, cdppage.FrameNavigated, func(e *cdppage.EventFrameNavigated) {
		t.update(func() {
			t.dropDocument(e.Frame.ID)
			if e.Frame.ID != t.mainFrame() {
				return
			}
			restored := e.Type == "BackForwardCacheRestore"
			t.load = load{
				commits: t.load.commits + 1, committed: time.Now(), parsed: restored, loaded: restored,
				unreachable: e.Frame.UnreachableURL, address: e.Frame.URL + e.Frame.URLFragment, surveyed: info{URL: e.Frame.URL}, sensitive: guard.SensitiveAddress(e.Frame.URL) != "",
			}
			t.chooser = nil
			t.dropDormant()
			t.activity.leavePage()
		})
	})
}

// handleMainLoad gets the events that name no frame, from the tab's own session.
func (t *Tab) handleMainLoad(e cdp.Event) {
	switch e.Method {
	case cdppage.DomContentEventFired.Method:
		t.update(func() {
			if t.load.parsed = true; len(t.standing) > 0 || len(t.audience.viewers) > 0 {
				bind(t.session())
			}
		})
	case cdppage.LoadEventFired.Method:
		t.update(func() { t.load.loaded = true })
	}
}

// awaitCommit waits until the main frame waits for no server.
func (t *Tab) awaitCommit(ctx context.Context, limit time.Duration) error {
	var pending string
	ok, err := t.await(ctx, time.Now().Add(limit), func() bool { pending = t.load.pending; return pending == "" })
	if ok || err != nil {
		return err
	}
	return fault.New(fault.Timeout, "%s is still waiting for %s to answer; take a snapshot later, or navigate elsewhere", t.ID, Plain(pending, 200))
}

// awaitContent gives a new document time to be parsed and loaded, but not for ever.
func (t *Tab) awaitContent(ctx context.Context, deadline time.Time) error {
	_, err := t.await(ctx, deadline, func() bool { return t.load.parsed || t.navigating() })
	if soon := time.Now().Add(loadEventLimit); soon.Before(deadline) {
		deadline = soon
	}
	if err == nil {
		_, err = t.await(ctx, deadline, func() bool { return t.load.loaded || t.navigating() })
	}
	return err
}

func (t *Tab) startLoading(url, referrer string) cdp.Pending[cdppage.NavigateResult] {
	return cdp.Start(t.session(), cdppage.Navigate, cdppage.NavigateParams{URL: url, Referrer: referrer, ReferrerPolicy: "strictOriginWhenCrossOrigin"})
}

// Navigate opens an address, or goes "back", "forward" or to a "reload". It works on any page.
func (t *Tab) Navigate(ctx context.Context, where string) error {
	if _, err := t.giveWay(ctx); err != nil {
		return err
	}
	if err := t.dismissDialog(ctx); err != nil {
		return err
	}
	defer t.track()()
	err := t.work(ctx, func(ctx context.Context) error {
		a := t.newAction()
		limited, cancel := context.WithTimeout(ctx, navigateLimit)
		defer cancel()
		newDocument, err := t.startNavigation(limited, where)
		if err != nil && limited.Err() != nil && t.OpenDialog() == nil {
			cdp.Start(t.session(), cdppage.StopLoading, proto.Empty{})
			if ctx.Err() == nil {
				return fault.New(fault.Timeout, "%s did not answer within %s; the tab stays where it was", Plain(where, 200), navigateLimit)
			}
		}
		if err != nil {
			return err
		}
		t.Forget()
		// Chrome answers before the commit, and the end of the last page's loading may come in between.
		if shown, err := t.await(ctx, timeIn(commitLimit), func() bool { return !newDocument || t.load.commits != a.commits }); !shown {
			return cmp.Or(err, fault.New(fault.BrowserLost, "%s did not show, as the tab's page has ended or hangs; navigate again, or close the tab", Plain(where, 200)))
		}
		return a.settle(ctx, false)
	})
	if fault.Is(err, fault.DialogOpen) {
		return nil // the report names it
	}
	return err
}

// Go starts what Navigate does, or a "reload!" past the cache. It waits a moment for the server and not for the
// page, and the tab goes on loading. failure is why the address could not be opened, if that is known by then.
func (t *Tab) Go(ctx context.Context, where string) (failure string, err error) {
	if err := t.dismissDialog(ctx); err != nil {
		return "", err
	}
	defer t.track()()
	err = t.work(ctx, func(ctx context.Context) error {
		a := t.newAction()
		moment, cancel := context.WithTimeoutCause(ctx, time.Second, errOvertaken)
		defer cancel()
		newDocument, err := t.startNavigation(moment, where)
		if e := fault.From(err); e != nil && e.Code == fault.Navigation && strings.Contains(where, ":") {
			failure, newDocument, err = e.Message, true, nil // an error page follows
		}
		if err == nil {
			_, err = t.await(moment, timeIn(time.Second), func() bool {
				return t.load.commits != a.commits || !newDocument && !t.navigating() && t.activity.awaited[navigation] == nil
			})
		}
		// The page tells of its commit before the browser has it in the history. Until then, calls are held back.
		_, _ = cdp.Do(moment, t.session(), runtime.Evaluate, runtime.EvaluateParams{Expression: "0"})
		return unlessLeft(err)
	})
	return failure, err
}

// Arrive gives a page that is on its way the time that Navigate would.
func (t *Tab) Arrive(ctx context.Context) (err error) {
	t.Aside(func() {
		err = t.work(ctx, func(ctx context.Context) error {
			if err := t.awaitCommit(ctx, navigateLimit); fault.Is(err, fault.Timeout) {
				return t.awaitCommit(context.WithoutCancel(ctx), 0) // which names the server
			} else if err != nil {
				return err
			}
			now := locked(t, func() load { return t.load })
			_, err := t.await(ctx, now.committed.Add(loadLimit), func() bool { return t.load.parsed || t.navigating() })
			return err
		})
	})
	return err
}

func (t *Tab) dismissDialog(ctx context.Context) error {
	if d := t.OpenDialog(); d != nil {
		if err := t.closeDialog(ctx, d, false, ""); !fault.Is(err, fault.NotAccepted) {
			return err
		}
	}
	return nil
}

// startNavigation reports whether a new document is sure to follow.
func (t *Tab) startNavigation(ctx context.Context, where string) (newDocument bool, err error) {
	step := map[string]int64{"back": -1, "forward": 1}[where]
	if where == "reload" || where == "reload!" {
		t.Expect(navigation, commitLimit)
		_, err := cdp.Do(ctx, t.session(), cdppage.Reload, cdppage.ReloadParams{IgnoreCache: new(where != "reload")})
		return false, err
	}
	if step != 0 {
		history, err := cdp.Do(ctx, t.session(), cdppage.GetNavigationHistory, proto.Empty{})
		if err != nil {
			return false, err
		}
		to := history.CurrentIndex + step
		if to < 0 || to >= int64(len(history.Entries)) {
			return false, fault.New(fault.Navigation, "%s has no page to go %s to; navigate to an address", t.ID, where)
		}
		t.Expect(navigation, commitLimit)
		_, err = cdp.Do(ctx, t.session(), cdppage.NavigateToHistoryEntry, cdppage.NavigateToHistoryEntryParams{EntryID: history.Entries[to].ID})
		return false, err
	}
	r, err := t.startLoading(where, "").Wait(ctx)
	if _, refused := errors.AsType[*cdp.Error](err); refused {
		return false, fault.New(fault.BadRequest, "Chrome does not take %s for an address; check its spelling", Quote(where, 200))
	}
	switch {
	case err != nil:
		return false, err
	case r.IsDownload:
		t.Expect(Download, navigationStart)
	case r.ErrorText != "":
		t.Notes()
		return false, fault.New(fault.Navigation, "%s could not be opened (%s); %s", Plain(where, 200), r.ErrorText, advice(r.ErrorText))
	}
	return r.LoaderID != "" && !r.IsDownload, nil
}

func advice(netError string) string {
	switch {
	case strings.Contains(netError, "PROXY") || strings.Contains(netError, "SOCKS") || strings.Contains(netError, "TUNNEL"):
		return "the browser's proxy is down or cannot reach the site, and is never bypassed; check the address, then tell the person"
	case strings.Contains(netError, "SSL_PROTOCOL"):
		return "the server may speak only http: give the address with http://"
	case strings.Contains(netError, "CERT"):
		return "its certificate is not trusted; tell the person"
	case strings.Contains(netError, "AUTH"):
		return "it asks for a user name and password; tell the person"
	case strings.Contains(netError, "ABORTED"):
		return "it sent no page, or the navigation was replaced; take a snapshot"
	}
	return "check the address, and that the server can be reached"
}
