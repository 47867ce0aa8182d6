// Package grid makes, keeps and deletes WebDriver sessions on a Selenium Grid.
package grid

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/net/publicsuffix"

	"tabmux/internal/fault"
	"tabmux/internal/guard"
	"tabmux/internal/state"
)

// ParseURL reads the value of --grid. A bare host means http.
func ParseURL(typed string) (string, error) {
	if !strings.Contains(typed, "://") {
		typed = "http://" + typed
	}
	u, err := url.Parse(typed)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return "", fault.New(fault.BadRequest, "--grid takes the address of a Selenium Grid or a chromedriver, such as http://grid.example:4444")
	}
	// The Grid's own page is the address that people have at hand.
	u.Path, u.RawQuery, u.Fragment = strings.TrimSuffix(strings.TrimRight(u.Path, "/"), "/ui"), "", ""
	return u.String(), nil
}

// ParseSite reads a value of --site.
func ParseSite(typed string) (string, error) {
	address, err := guard.Address(strings.TrimLeft(strings.TrimSpace(typed), "*."))
	u, bad := url.Parse(guard.Origin(address))
	if err != nil || bad != nil || u.Hostname() == "" {
		return "", fault.New(fault.BadRequest, "--site takes a domain such as example.com, not %q", typed)
	}
	site := strings.TrimSuffix(u.Hostname(), ".")
	if suffix, listed := publicsuffix.PublicSuffix(site); suffix == site && (listed || strings.Contains(site, ".")) && net.ParseIP(site) == nil {
		return "", fault.New(fault.BadRequest, "--site %s would carry the logins of every site under it; name one, such as example.%[1]s", site)
	}
	return site, nil
}

// answer is the "value" of a WebDriver reply.
type answer struct {
	Error        string `json:"error"`
	Message      string `json:"message"`
	SessionID    string `json:"sessionId"`
	Capabilities struct {
		CDP    string `json:"se:cdp"`
		Chrome struct {
			Debugger string `json:"debuggerAddress"`
		} `json:"goog:chromeOptions"`
	} `json:"capabilities"`
}

// ask fails only if no reply comes. One that is not WebDriver's has its status as the error.
func ask(ctx context.Context, method, address string, body []byte) (answer, error) {
	req, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return answer{}, err
	}
	req.Header.Set("Content-Type", "application/json; charset=utf-8")
	res, err := http.DefaultClient.Do(req)
	if inner, ok := errors.AsType[*url.Error](err); ok {
		return answer{}, inner.Err // the rest has the whole address
	}
	defer res.Body.Close()
	var reply struct {
		Value answer `json:"value"`
	}
	data, _ := io.ReadAll(io.LimitReader(res.Body, 1<<20))
	if _ = json.Unmarshal(data, &reply); res.StatusCode != http.StatusOK {
		reply.Value.Error = cmp.Or(reply.Value.Error, res.Status)
	}
	return reply.Value, nil
}

// Ledger keeps a daemon's sessions on disk, so that the next can delete them after a crash.
type Ledger struct {
	Dir state.Dir
	mu  sync.Mutex
}

// Slot is one WebDriver session.
type Slot struct {
	CDP string // its browser's endpoint
	state.Slot
	ledger  *Ledger
	deleted sync.Once
}

func (l *Ledger) change(edit func([]state.Slot) []state.Slot) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	all, err := l.Dir.Slots()
	if err != nil {
		return err
	}
	return l.Dir.SetSlots(edit(all))
}

// Leftovers are the sessions on record. A daemon asks before it makes any.
func (l *Ledger) Leftovers() (left []*Slot) {
	all, _ := l.Dir.Slots() // Create reports a broken file
	for _, slot := range all {
		left = append(left, &Slot{Slot: slot, ledger: l})
	}
	return left
}

// Create asks for a Chrome with these flags, and waits for as long as the Grid queues the request.
func (l *Ledger) Create(ctx context.Context, grid string, flags []string) (*Slot, error) {
	body, _ := json.Marshal(map[string]any{"capabilities": map[string]any{"alwaysMatch": map[string]any{
		"browserName": "chrome", "unhandledPromptBehavior": "ignore", "se:name": "tabmux", "goog:chromeOptions": map[string]any{"args": flags},
	}}})
	base, _ := url.Parse(grid)
	made, err := ask(ctx, http.MethodPost, grid+"/session", body)
	// The rest of a message is a stack, or the details of the Grid's host.
	said, _, _ := strings.Cut(strings.Join(strings.Fields(cmp.Or(made.Message, made.Error, "it is not WebDriver's answer")), " "), " Host info:")
	switch {
	case err != nil:
		return nil, fault.New(fault.LaunchFailed, "the Grid at %s cannot be reached (%v); check that it runs, and --grid", base.Host, err)
	case strings.Contains(said, "request timed out"):
		return nil, fault.New(fault.Busy, "the Grid at %s had no free browser before its queue timed out; call again, or add nodes", base.Host)
	case made.Error != "" || made.SessionID == "":
		return nil, fault.New(fault.LaunchFailed, "the Grid at %s made no session: %.300q; check --grid, and that it has a Chrome node", base.Host, said)
	}
	slot := &Slot{CDP: endpoint(base, made), Slot: state.Slot{URL: grid + "/session/" + url.PathEscape(made.SessionID), Made: time.Now().UTC()}, ledger: l}
	if err = l.change(func(all []state.Slot) []state.Slot { return append(all, slot.Slot) }); err == nil && slot.CDP == "" {
		err = fault.New(fault.LaunchFailed, "the Grid at %s gave a browser without se:cdp or a debuggerAddress; tabmux needs a Chrome node with CDP enabled", base.Host)
	}
	if err != nil {
		slot.Delete()
		return nil, err
	}
	return slot, nil
}

// endpoint is where a session's CDP is, as seen from here.
func endpoint(grid *url.URL, made answer) string {
	u, err := url.Parse(cmp.Or(made.Capabilities.CDP, "http://"+made.Capabilities.Chrome.Debugger))
	if err != nil || u.Host == "" {
		return ""
	}
	// The node's loopback is not ours.
	if guard.Local("http://"+u.Host) && !guard.Local("http://"+grid.Host) {
		u.Host = net.JoinHostPort(grid.Hostname(), u.Port())
	}
	if u.User == nil && u.Host == grid.Host {
		u.User = grid.User
	}
	return u.String()
}

// Gone tells the Grid that the session is in use, and reports whether the Grid says that it is no more.
func (s *Slot) Gone(ctx context.Context, limit time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	said, _ := ask(ctx, http.MethodGet, s.URL+"/timeouts", nil)
	return said.Error == "invalid session id"
}

// Delete ends the session. If the Grid does not confirm that, later daemons try again for a day.
func (s *Slot) Delete() {
	s.deleted.Do(func() {
		ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
		defer cancel()
		said, err := ask(ctx, http.MethodDelete, s.URL, nil)
		if err == nil && (said.Error == "" || said.Error == "invalid session id") || time.Since(s.Made) > 24*time.Hour {
			_ = s.ledger.change(func(all []state.Slot) []state.Slot {
				return slices.DeleteFunc(all, func(other state.Slot) bool { return other.URL == s.URL })
			})
		}
	})
}
