package hub

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"tabmux/internal/cdp"
	"tabmux/internal/extension"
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
func (r *Instance) Save(ctx context.Context, want Save) (id int, err error) {
	if r.relay == nil {
		d, err := r.save(ctx, want)
		if err != nil {
			return 0, err
		}
		return d.ID, nil
	}
	if err := r.check(&want); err != nil {
		return 0, err
	}
	options := map[string]any{"url": want.URL, "method": want.Method, "headers": want.Headers, "saveAs": false}
	for name, value := range map[string]string{"filename": want.Filename, "body": want.Body, "conflictAction": map[bool]string{true: "overwrite"}[want.Overwrite]} {
		if value != "" {
			options[name] = value
		}
	}
	made, err := r.call(ctx, extension.CallParams{API: "downloads.download", Args: []any{options}})
	if err == nil {
		err = cdp.Decode(made, &id)
	}
	return id, err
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

func (r *Instance) check(want *Save) (err error) {
	if !strings.HasPrefix(want.URL, "data:") {
		if want.URL, err = guard.Address(want.URL); err != nil || want.URL == guard.Blank {
			return fault.New(fault.BadRequest, "url must be an http, https or data address")
		}
	}
	if want.Filename != "" && !filepath.IsLocal(want.Filename) {
		return fault.New(fault.BadRequest, "filename must be a name, or a path within the folder of downloads, not %q", want.Filename)
	}
	return r.hub.Admit(want.URL)
}

// save downloads in a tab that is opened for it.
func (r *Instance) save(ctx context.Context, want Save) (d *download, err error) {
	if err := cmp.Or(r.check(&want), r.Await(ctx, want.by)); err != nil {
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

// Downloads lists the browser's downloads, newest first: all through the extension, and else those since the
// daemon began.
func (r *Instance) Downloads(ctx context.Context) (all []Download, err error) {
	if r.relay == nil {
		return r.browser.downloadsOf(func(*download) bool { return true }), nil
	}
	found, err := r.call(ctx, extension.CallParams{API: "downloads.search", Args: []any{map[string]any{"orderBy": []string{"-startTime"}, "limit": 1000}}})
	if err == nil {
		err = cdp.Decode(found, &all)
	}
	return all, err
}

// OwnDownloads lists the session's. It wakes nothing.
func (s *Session) OwnDownloads() []Download {
	return s.ownDownloads(func(*download) bool { return true })
}

// ownDownloads calls wanted under the hub's lock.
func (s *Session) ownDownloads(wanted func(*download) bool) []Download {
	s.hub.mu.Lock()
	b := s.browser
	s.hub.mu.Unlock()
	if b == nil {
		return nil
	}
	return b.downloadsOf(func(d *download) bool { return d.session == s && wanted(d) })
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
