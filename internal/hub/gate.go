package hub

import (
	"cmp"

	"tabmux/internal/fault"
	"tabmux/internal/guard"
	"tabmux/internal/page"
)

// Admit refuses an address that the session may not open.
func (s *Session) Admit(address string) error {
	if path, ok := guard.FilePath(address); ok && s.rights.File != nil {
		return s.rights.File(path)
	}
	return s.hub.Admit(address)
}

// gate is the guard's say on the page that the session is using.
func (s *Session) gate(shown page.Showing) error {
	s.hub.mu.Lock()
	taken := !s.reaches(s.using)
	s.hub.mu.Unlock()
	if taken {
		return fault.New(fault.StaleTab, "%s is no longer this session's; browser_tabs lists those it has", s.using.ID)
	}
	if err := s.checkPause(); err != nil {
		return err
	}
	_, file := guard.FilePath(shown.URL)
	err := s.Admit(shown.URL)
	if !file || s.rights.File == nil {
		err = cmp.Or(guard.Readable(shown.URL), err)
	}
	for _, frame := range shown.Frames {
		if _, file := guard.FilePath(frame); file {
			err = cmp.Or(err, s.Admit(frame))
		}
	}
	reason := guard.Sensitivity(shown.URL, shown.Secret)
	if reason == "" || err != nil {
		return err
	}
	if allowed, err := s.Allowed(); err != nil || allowed(shown.URL) {
		return err
	}
	return guard.Closed(s.using.ID, shown.URL, reason)
}

// Allowed returns the test of whether the person has lifted the guard from an address's sensitive pages.
func (s *Session) Allowed() (func(address string) bool, error) {
	config, err := s.hub.Dir.Config()
	return func(address string) bool { return guard.Allowed(config.AllowedOrigins, address) }, err
}
