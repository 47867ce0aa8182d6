package hub

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"tabmux/internal/chrome"
	"tabmux/internal/fault"
	"tabmux/internal/page"
	"tabmux/internal/state"
)

// Name is the one spelling of a browser's name.
func Name(typed string) string { return norm.NFKC.String(strings.ToLower(strings.TrimSpace(typed))) }

func checkName(name string) error {
	odd := func(r rune) bool { return !unicode.In(r, unicode.L, unicode.M, unicode.Nd) && r != '-' && r != '_' }
	if len(name) > 100 || strings.ContainsFunc(name, odd) || strings.HasPrefix(name, "-") || !filepath.IsLocal(name) {
		return fault.New(fault.BadRequest, "%q cannot name a browser; use a short name of letters, digits, - and _", name)
	}
	return nil
}

// Start says how `tabmux start` wants a browser. What it leaves out stays as it was.
type Start struct {
	Name        string          `json:"name"`
	ChromePath  *string         `json:"chromePath,omitzero"`
	UserDataDir *string         `json:"userDataDir,omitzero"`
	Desktop     *bool           `json:"desktop,omitzero"`
	Remote      *string         `json:"remote,omitzero"`
	Proxy       *string         `json:"proxy,omitzero"`
	From        *chrome.Source  `json:"from,omitzero"`
	Refresh     bool            `json:"refresh,omitzero"`
	Chrome      chrome.Settings `json:"chrome"`
	Tuning
}

// Tuning is the settings that can change while a browser runs.
type Tuning struct {
	Label     *string `json:"label,omitzero"`
	Note      *string `json:"note,omitzero"`
	Rate      *string `json:"rate,omitzero"`
	RateLimit *int    `json:"rateLimit,omitzero"`
}

// tune needs h.mu.
func (h *Hub) tune(b *browser, t Tuning, config *state.Browser) error {
	config.Label = page.Plain(*cmp.Or(t.Label, &config.Label), 100)
	if other, _ := h.browser(Name(config.Label)); config.Label != "" && other != nil && other != b {
		return fault.New(fault.BadRequest, "another browser is named %q; choose another name", config.Label)
	}
	config.Note, config.Rate, config.RateLimit = *cmp.Or(t.Note, &config.Note), Name(*cmp.Or(t.Rate, &config.Rate)), *cmp.Or(t.RateLimit, &config.RateLimit)
	switch {
	case !slices.Contains([]string{"", "off", "soft", "hard"}, config.Rate):
		return fault.New(fault.BadRequest, "the rate control is off, soft or hard, not %q", config.Rate)
	case t.RateLimit != nil && (config.RateLimit < 1 || config.RateLimit > 1000):
		return fault.New(fault.BadRequest, "the rate limit is a whole number from 1 to 1000")
	case utf8.RuneCountInString(config.Note) > 1000:
		return fault.New(fault.BadRequest, "a note has at most 1,000 characters")
	}
	return nil
}

// Progress is told how many bytes of a profile have been copied.
type Progress func(done, total int64)

// Start makes a browser if need be, launches it, and keeps it up until it is stopped. Its settings are remembered
// only if that works. finish may add to them first.
func (h *Hub) Start(ctx context.Context, want Start, progress Progress, finish func(*state.Browser) error) (err error) {
	if err := checkName(want.Name); err != nil {
		return err
	}
	if config, _ := h.Config(want.Name); config.Extension != "" {
		if want.ChromePath != nil || want.UserDataDir != nil || want.Remote != nil || want.Desktop != nil || want.Proxy != nil || want.From != nil || want.Refresh {
			return fault.New(fault.BadRequest, "%s is your own browser, reached through the extension; give another name to launch one", want.Name)
		}
		if _, err := h.Wake(ctx, want.Name); err != nil {
			return err
		}
		return h.Tune(want.Name, want.Tuning, finish)
	}
	h.mu.Lock()
	known := h.browsers[want.Name] != nil
	b := h.add(want.Name)
	h.mu.Unlock()
	if err := b.turn.take(ctx); err != nil {
		return err
	}
	defer b.turn.give()
	defer func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		if b.pinned = b.pinned || err == nil; !known && !b.pinned && b.config == (state.Browser{}) {
			delete(h.browsers, b.name)
		}
	}()
	config, err := b.configure(want)
	if err != nil {
		return err
	}
	if want.Refresh && want.From == nil {
		want.From = &chrome.Source{Dir: config.CopiedFrom}
	}
	if want.From != nil && (want.Refresh || config.CopiedFrom == "") {
		if config, err = b.seed(ctx, config, *want.From, progress); err != nil {
			return err
		}
	}
	if err := finish(&config); err != nil {
		return err
	}
	if config.Remote != "" {
		b.failure, b.failures = nil, 0
	}
	if _, err := b.startWith(config, &want.Chrome); err != nil {
		return err
	}
	return b.remember(config)
}

// configure works out the browser's new settings, or why it cannot have them.
func (b *browser) configure(want Start) (state.Browser, error) {
	h := b.hub
	h.mu.Lock()
	defer h.mu.Unlock()
	config := b.config
	config.ChromePath, config.UserDataDir = *cmp.Or(want.ChromePath, &config.ChromePath), *cmp.Or(want.UserDataDir, &config.UserDataDir)
	config.Remote, config.Desktop = *cmp.Or(want.Remote, &config.Remote), *cmp.Or(want.Desktop, &config.Desktop)
	config.Proxy = *cmp.Or(want.Proxy, &config.Proxy)
	_, missing := os.Stat(b.profile(config).Dir)
	refuse := func(code fault.Code, format string, args ...any) (state.Browser, error) {
		return config, fault.New(code, format, args...)
	}
	switch {
	case config.PrivateTo != "" || strings.HasPrefix(b.name, privatePrefix):
		return refuse(fault.BadRequest, "names that start with %q are for leased browsers; choose another", privatePrefix)
	case b.running != nil && config != b.config:
		return refuse(fault.Busy, "%s is running with another program, folder, display, proxy or endpoint; run `tabmux stop %[1]s` first", b.name)
	case config.Remote != "" && config.Proxy != "":
		return config, errForeignProxy
	case config.Remote != "" && (b.name == DefaultBrowser || want.From != nil || want.Refresh || want.ChromePath != nil || config.Desktop):
		return refuse(fault.BadRequest, "--remote needs a name of its own, and launches and copies nothing; try `tabmux start mine --remote auto`")
	case config.Remote == "" && b.config.Remote != "" && config.UserDataDir != "":
		return refuse(fault.BadRequest, "%s would be launched on a folder that was only given to find it; run `tabmux remove %[1]s` first", b.name)
	case config.UserDataDir != "" && (want.From != nil || want.Refresh):
		return refuse(fault.BadRequest, "a copy would overwrite %s; use --from-profile or --user-data-dir, not both", config.UserDataDir)
	case want.Refresh && want.From == nil && config.CopiedFrom == "":
		return refuse(fault.BadRequest, "%s is not a copy, so there is nothing to refresh from; add --from-profile", b.name)
	case want.From != nil && !want.Refresh && config.CopiedFrom == "" && missing == nil:
		return refuse(fault.BadRequest, "%s already has a profile, whose logins a copy would replace; add --refresh if you want that", b.name)
	case want.From != nil && !want.Refresh && config.CopiedFrom != "" && config.CopiedFrom != want.From.Dir:
		return refuse(fault.BadRequest, "%s is a copy of %s; add --refresh to replace it", b.name, config.CopiedFrom)
	}
	for _, other := range h.browsers {
		if other != b && other.profile(other.config).Dir == b.profile(config).Dir {
			return refuse(fault.Busy, "%s is in use as the profile of the browser %s; use that one", config.UserDataDir, other.name)
		}
	}
	return config, h.tune(b, want.Tuning, &config)
}

// seed replaces the profile with a copy, once that is whole. It needs b.turn.
func (b *browser) seed(ctx context.Context, config state.Browser, from chrome.Source, progress Progress) (state.Browser, error) {
	if _, err := chrome.FindSource(from.Dir); err != nil {
		return config, err
	}
	profile := b.profile(config)
	if err := profile.Stage(ctx, from, progress); err != nil {
		return config, err
	}
	b.halt(func(*Instance) bool { return true })
	if err := profile.Commit(); err != nil {
		return config, err
	}
	config.CopiedFrom, config.ChromePath = from.Dir, cmp.Or(config.ChromePath, from.Binary)
	b.hub.mu.Lock()
	copied := b.config
	b.hub.mu.Unlock()
	copied.CopiedFrom = from.Dir
	return config, b.remember(copied)
}

func (b *browser) remember(config state.Browser) error {
	err := b.hub.Dir.Update(func(all *state.Config) error { all.Browsers[b.name] = config; return nil })
	if err == nil {
		b.hub.mu.Lock()
		defer b.hub.mu.Unlock()
		if config.Rate != b.config.Rate || config.RateLimit != b.config.RateLimit {
			b.window = nil
		}
		b.config = config
		b.hub.touch()
	}
	return err
}

// Config returns a browser's settings.
func (h *Hub) Config(name string) (state.Browser, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	b, err := h.browser(name)
	if err != nil {
		return state.Browser{}, err
	}
	return b.config, nil
}

// Pin starts a browser as it last ran, and keeps it up until it is stopped.
func (h *Hub) Pin(ctx context.Context, name string) error {
	h.mu.Lock()
	b, err := h.shared(name)
	h.mu.Unlock()
	if err == nil {
		err = b.turn.take(ctx)
	}
	if err != nil {
		return err
	}
	b.failure, b.failures = nil, 0
	b.turn.give()
	_, err = b.start(ctx, nil)
	h.mu.Lock()
	defer h.mu.Unlock()
	b.pinned = b.pinned || err == nil
	return err
}

// Prefer has a browser launched with these settings, should a CDP client be the next to need it.
func (h *Hub) Prefer(ctx context.Context, name string, settings chrome.Settings) error {
	h.mu.Lock()
	b, err := h.browser(name)
	h.mu.Unlock()
	if err = cmp.Or(err, context.Cause(ctx)); err != nil {
		return err
	}
	if err := b.turn.take(ctx); err != nil {
		return err
	}
	defer b.turn.give()
	b.launch, b.failed = settings, time.Time{}
	return nil
}

// Stop ends a browser and keeps its profile. It reports whether the browser was running.
func (h *Hub) Stop(name string) (bool, error) {
	h.mu.Lock()
	b, err := h.browser(name)
	if err == nil && b.config.Extension != "" {
		err = fault.New(fault.Forbidden, "%s is your own browser, which tabmux never closes; pause its agents in the extension's popup", b.name)
	} else if err == nil {
		b.pinned = false
	}
	h.mu.Unlock()
	if err != nil {
		return false, err
	}
	return b.stop(), nil
}

// Remove deletes a browser with its profile. A folder that the person gave it is left.
func (h *Hub) Remove(ctx context.Context, name string) error {
	h.mu.Lock()
	b, err := h.browser(name)
	if err == nil && b.lessee != nil {
		err = fault.New(fault.Busy, "%s is leased to %s; end that session first", name, b.lessee.label())
	} else if err == nil && b.config.Extension != "" && b.connected() {
		err = fault.New(fault.Busy, "%s would connect again at once; switch the extension off at chrome://extensions first", name)
	}
	h.mu.Unlock()
	if err = cmp.Or(err, context.Cause(ctx)); err != nil {
		return err
	}
	if err := b.turn.take(ctx); err != nil {
		return err
	}
	defer b.turn.give()
	b.halt(func(*Instance) bool { return true })
	if err := cmp.Or(b.profile(state.Browser{}).Remove(ctx), h.Dir.SetStore(name, nil)); err != nil {
		return err
	}
	h.mu.Lock()
	if b.config, b.pinned = (state.Browser{}), false; name != DefaultBrowser {
		delete(h.browsers, name)
	}
	h.mu.Unlock()
	return h.Dir.Update(func(all *state.Config) error {
		if delete(all.Browsers, name); all.DefaultBrowser == name {
			all.DefaultBrowser = ""
		}
		return nil
	})
}
