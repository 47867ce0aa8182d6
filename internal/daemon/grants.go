package daemon

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"tabmux/internal/connect"
	"tabmux/internal/fault"
	"tabmux/internal/guard"
	"tabmux/internal/hub"
	"tabmux/internal/op"
	"tabmux/internal/serve/mcp"
	"tabmux/internal/state"
)

// grants are the sessions that come over HTTP, with what the owner has given them.
type grants struct {
	hub *hub.Hub

	mu    sync.Mutex
	all   []state.Grant
	doors map[string]*mcpDoor // by token, once it has been used
}

// mcpDoor serves one token.
type mcpDoor struct {
	mcp     http.Handler
	link    connect.Door
	revoked context.Context
	revoke  context.CancelFunc
}

func callerOf(g state.Grant) op.Caller {
	caller := op.Caller{Guest: hub.Guest{Session: g.Session, Browser: g.Browser, WorkDir: g.WorkDir}, Tools: g.Tools}
	for _, name := range g.Allow {
		caller.Allow = append(caller.Allow, guard.Capability(name))
	}
	caller.Home, _ = os.UserHomeDir()
	return caller
}

// caller is that of a session of /tool. One without a grant has the default tools, and no working folder.
func (g *grants) caller(browser, session string) op.Caller {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, grant := range g.all {
		if grant.Browser == browser && grant.Session == session {
			return callerOf(grant)
		}
	}
	return callerOf(state.Grant{Session: session, Browser: browser})
}

// door returns nil for a token that is not one of these.
func (g *grants) door(token string) *mcpDoor {
	g.mu.Lock()
	defer g.mu.Unlock()
	i := slices.IndexFunc(g.all, func(grant state.Grant) bool {
		return token != "" && subtle.ConstantTimeCompare([]byte(grant.Token), []byte(token)) == 1
	})
	if i >= 0 && g.doors[token] == nil {
		caller, door := callerOf(g.all[i]), new(mcpDoor)
		door.revoked, door.revoke = context.WithCancel(context.Background())
		run := func(ctx context.Context, call *op.Call, req op.Request) (result op.Result) {
			defer survive(g.hub.Dir, req.Name, &result)
			ctx, cancel := context.WithCancelCause(ctx)
			defer cancel(nil)
			defer context.AfterFunc(door.revoked, func() { cancel(fault.New(fault.Unauthorized, "the person has revoked this session's token")) })()
			return call.Run(ctx, req)
		}
		door.link = connect.Door{Hub: g.hub, Caller: caller, Run: run}
		door.mcp = mcp.Handler(Version, caller, func(ctx context.Context, req op.Request) op.Result {
			session, err := g.hub.Join(caller.Guest)
			if err != nil {
				return op.Result{Error: fault.From(err)}
			}
			defer session.Leave()
			return run(ctx, &op.Call{Caller: caller, Session: session, Dir: g.hub.Dir}, req)
		})
		g.doors[token] = door
	}
	return g.doors[token]
}

// give records a grant, with a token if it is for MCP. A token keeps what it was made with.
func (g *grants) give(want state.Grant, withToken bool) (state.Grant, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	want.Created = time.Now().UTC().Format(time.RFC3339)
	if withToken {
		want.Token, want.Session = rand.Text(), cmp.Or(want.Session, "mcp-"+strings.ToLower(rand.Text()[:6]))
	}
	same := func(old state.Grant) bool { return old.Session == want.Session && old.Browser == want.Browser }
	if i := slices.IndexFunc(g.all, same); i >= 0 && g.all[i].Token != "" {
		if old := g.all[i]; withToken && slices.Equal(old.Allow, want.Allow) && slices.Equal(old.Tools, want.Tools) {
			return old, nil
		}
		return want, fault.New(fault.BadRequest, "the session %q has a token with other --allow or --tools; run `tabmux revoke` on it first, or choose another name", want.Session)
	}
	return want, g.set(append(slices.DeleteFunc(slices.Clone(g.all), same), want))
}

// set needs g.mu.
func (g *grants) set(all []state.Grant) error {
	err := g.hub.Dir.SetGrants(all)
	if err == nil {
		g.all = all
	}
	return err
}

// revoke ends the grants that match, with their calls and their tabs.
func (g *grants) revoke(matches func(state.Grant) bool) (gone []state.Grant, err error) {
	g.mu.Lock()
	gone = slices.DeleteFunc(slices.Clone(g.all), func(grant state.Grant) bool { return !matches(grant) })
	if len(gone) > 0 {
		err = g.set(slices.DeleteFunc(slices.Clone(g.all), matches))
	}
	for _, grant := range gone {
		if door := g.doors[grant.Token]; door != nil && err == nil {
			door.revoke()
			delete(g.doors, grant.Token)
		}
	}
	g.mu.Unlock()
	for _, grant := range gone {
		if err == nil && grant.Token != "" {
			g.hub.End(grant.Browser, grant.Session)
		}
	}
	return gone, err
}
