package hub

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"strings"

	"tabmux/internal/chrome"
	"tabmux/internal/fault"
	"tabmux/internal/state"
)

const privatePrefix = "private-"

// Lease asks for a browser of the session's own.
type Lease struct {
	Pool int            `json:"pool"` // how many may be leased at once
	From *chrome.Source `json:"from,omitzero"`
	Grid *Grid          `json:"grid,omitzero"` // in place of both
}

// settings are those that a call launches with. The proxy of a `tabmux run` holds for all who join its session.
func (s *Session) settings(given *chrome.Settings) *chrome.Settings {
	if given == nil || !s.held || s.chrome == nil {
		return cmp.Or(given, s.chrome)
	}
	both := *given
	both.Proxy = cmp.Or(s.chrome.Proxy, given.Proxy)
	return &both
}

// start returns the session's running browser. A private session leases one first, if it has none.
func (s *Session) start(ctx context.Context, settings *chrome.Settings) (*Instance, error) {
	b, err := s.lease()
	if err != nil {
		return nil, err
	}
	switch settings = s.settings(settings); {
	case s.private == nil:
		return b.start(ctx, settings)
	case s.private.Grid != nil:
		return b.awaitSlot(ctx, *s.private.Grid, *settings)
	}
	r, err := s.startPrivate(ctx, b, settings)
	if err != nil {
		s.endLease()
	}
	return r, err
}

func (s *Session) startPrivate(ctx context.Context, b *browser, settings *chrome.Settings) (*Instance, error) {
	if err := b.turn.take(ctx); err != nil {
		return nil, err
	}
	defer b.turn.give()
	config, err := s.hub.Config(b.name)
	if _, missing := os.Stat(b.profile(config).Dir); err == nil && missing != nil {
		if s.private.From != nil {
			config, err = b.seed(ctx, config, *s.private.From, func(int64, int64) {})
		}
		if err == nil {
			err = b.remember(config)
		}
	}
	if err != nil {
		return nil, err
	}
	return b.startWith(config, settings)
}

// lease finds a private session a free browser of its working folder.
func (s *Session) lease() (*browser, error) {
	h := s.hub
	h.mu.Lock()
	defer h.mu.Unlock()
	if s.browser != nil {
		return s.browser, nil
	}
	if g := s.private.Grid; g != nil {
		h.lastSlot++
		s.browser = h.add(fmt.Sprintf("%sgrid-%d", privatePrefix, h.lastSlot))
		s.browser.lessee, s.browser.config = s, state.Browser{PrivateTo: s.workDir, Grid: chrome.Public(g.URL)}
		return s.browser, nil
	}
	var holders []string
	for _, b := range h.browsers {
		if b.lessee != nil && b.config.Grid == "" {
			holders = append(holders, b.lessee.label())
		}
	}
	if len(holders) >= s.private.Pool {
		slices.Sort(holders)
		return nil, fault.New(fault.Busy, "all %d private browsers are leased, to %s; one is free again after its browser_close, or raise TABMUX_POOL",
			s.private.Pool, strings.Join(holders, ", "))
	}
	// A copy of one profile must not serve a session that asked for another, or for none.
	key := s.workDir
	if s.private.From != nil {
		key += "\x00" + s.private.From.Dir
	}
	for n := 1; ; n++ {
		b := h.add(fmt.Sprintf("%s%.4x-%d", privatePrefix, sha256.Sum256([]byte(key)), n))
		if b.config == (state.Browser{}) {
			b.config.PrivateTo = s.workDir
		}
		if b.lessee == nil && b.config.PrivateTo == s.workDir {
			b.lessee, s.browser = s, b
			return b, nil
		}
	}
}

// endLease gives a private session's browser back. It does not wait for the browser to stop.
func (s *Session) endLease() {
	h := s.hub
	h.mu.Lock()
	defer h.mu.Unlock()
	if b := s.browser; b != nil && b.lessee == s {
		b.lessee, s.browser = nil, nil
		if b.config.Grid == "" {
			h.jobs.Go(func() { b.sleepIfIdle() })
			return
		}
		delete(h.browsers, b.name)
		h.jobs.Go(func() { b.stop() })
	}
}

// label says who a session is. It needs hub.mu.
func (s *Session) label() string {
	if s.pid == 0 {
		return s.name
	}
	return fmt.Sprintf("%s (pid %d in %s)", s.name, s.pid, s.workDir)
}
