package hub

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"tabmux/internal/fault"
	"tabmux/internal/guard"
	"tabmux/internal/page"
)

// Save asks for an address to be downloaded, with the browser's logins.
type Save struct {
	URL       string
	Filename  string // within the folder of downloads
	Overwrite bool
	page.Request
	by *Session
}

// Save starts a download for the person, and returns its id.
func (r *Instance) Save(ctx context.Context, want Save) (int, error) {
	d, err := r.save(ctx, want)
	if err != nil {
		return 0, err
	}
	return d.ID, nil
}

// Save starts a download for the session, and gives it a moment to end. Its notices say how it goes.
func (s *Session) Save(ctx context.Context, want Save) error {
	r, err := s.Browser(ctx)
	if want.by = s; err != nil {
		return err
	}
	d, err := r.save(ctx, want)
	if err == nil {
		select {
		case <-d.ended:
		case <-ctx.Done():
		case <-time.After(10 * time.Second):
		}
	}
	return err
}

func (r *Instance) save(ctx context.Context, want Save) (d *download, err error) {
	if !strings.HasPrefix(want.URL, "data:") {
		if want.URL, err = guard.Address(want.URL); err != nil || want.URL == guard.Blank {
			return nil, fault.New(fault.BadRequest, "url must be an http, https or data address")
		}
	}
	if want.Filename != "" && !filepath.IsLocal(want.Filename) {
		return nil, fault.New(fault.BadRequest, "filename must be a name, or a path within the folder of downloads, not %q", want.Filename)
	}
	if err := r.hub.Admit(want.URL); err != nil {
		return nil, err
	}
	t, err := r.open(ctx, nil, nil)
	if err != nil {
		return nil, err
	}
	r.hub.mu.Lock()
	t.saving = &want
	r.hub.mu.Unlock()
	defer t.Close(r.hub.ctx)
	ctx, cancel := context.WithTimeoutCause(ctx, time.Minute, fault.New(fault.Timeout, "the server sent no file within a minute"))
	defer cancel()
	if err := t.Save(ctx, want.URL, want.Request); err != nil {
		return nil, err
	}
	select {
	case d = <-t.downloading:
		return d, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// Downloads lists the browser's downloads since the daemon began, newest first.
func (r *Instance) Downloads(context.Context) ([]Download, error) {
	return r.browser.downloadsOf(func(*download) bool { return true }), nil
}

// OwnDownloads lists the session's. It wakes nothing.
func (s *Session) OwnDownloads() []Download {
	s.hub.mu.Lock()
	b := s.browser
	s.hub.mu.Unlock()
	if b == nil {
		return nil
	}
	return b.downloadsOf(func(d *download) bool { return d.session == s })
}

func (b *browser) downloadsOf(wanted func(*download) bool) (all []Download) {
	b.hub.mu.Lock()
	defer b.hub.mu.Unlock()
	for _, d := range slices.Backward(b.downloads) {
		if wanted(d) {
			all = append(all, d.Download)
		}
	}
	return all
}
