package cli

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net"
	"net/url"
	"os"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"tabmux/internal/connect"
	"tabmux/internal/daemon"
	"tabmux/internal/fault"
	"tabmux/internal/op"
	"tabmux/internal/serve/mcp"
)

// route is where a command's operations go.
type route struct {
	run      mcp.Runner
	remote   *connect.Client   // with --connect
	fallback *connect.Fallback // with --fallback too
}

func newRoute(cmd *cobra.Command, client *daemon.Client) (route, error) {
	address := setting(cmd, "connect")
	fallback, err := isOn(cmd, "fallback")
	switch {
	case err != nil:
		return route{}, err
	case address == "" && cmd.Flag("fallback").Changed:
		return route{}, fault.New(fault.BadRequest, "--fallback needs --connect or TABMUX_CONNECT")
	case address == "":
		return route{run: client.Run}, nil
	}
	remote, err := connect.New(address, client.Dir, client.Caller)
	if err != nil {
		return route{}, err
	}
	if fallback {
		client.Caller.NoWake, client.Caller.AllSets = true, true
		f := &connect.Fallback{Remote: remote, Local: client.Run, LocalIsUp: func(ctx context.Context) bool {
			status, _ := client.Status(ctx)
			return status.Running
		}}
		return route{f.Run, remote, f}, nil
	}
	if client.Caller.Chrome.Proxy != "" {
		return route{}, fault.New(fault.BadRequest, "a proxy here does not hold for the browser behind --connect; leave --proxy and TABMUX_PROXY out, and give it to `tabmux start` there")
	}
	for _, name := range []string{"session", "browser", "private", "grid"} {
		if flag := cmd.Flag(name); flag != nil && flag.Changed {
			return route{}, fault.New(fault.BadRequest, "with --connect, the token decides the session and its browser; leave --%s out, and set that up beside the browser", name)
		}
	}
	return route{run: remote.Run, remote: remote}, nil
}

// once runs a command's one operation. Which browser a session has fallen back to is kept for the next.
func (r route) once(ctx context.Context, client *daemon.Client, req op.Request) (result op.Result, err error) {
	if r.fallback == nil {
		return r.run(ctx, req), nil
	}
	key := fmt.Sprintf("%s-%.5x", r.remote.Key(), sha256.Sum256([]byte(client.Caller.Session)))
	if r.fallback.Standing, err = client.Dir.Standing(key); err != nil {
		return result, err
	}
	result = r.run(ctx, req)
	if err := client.Dir.SetStanding(key, r.fallback.Standing); err != nil {
		result.Notes = append(result.Notes, "which browser served could not be kept for the next command: "+err.Error())
	}
	return result, nil
}

func runMCP(cmd *cobra.Command, _ []string) error {
	client, err := agent(cmd)
	if err != nil {
		return err
	}
	defer client.Close()
	r, err := newRoute(cmd, client)
	if err != nil {
		return err
	}
	if r.remote == nil {
		return mcp.ServeStdio(cmd.Context(), mcp.NewServer(daemon.Version, client.Caller, r.run, false))
	}
	// The token has the say on tools. If it cannot be asked now, they are added after the first call that works.
	var known atomic.Bool
	var learn func(context.Context)
	run := func(ctx context.Context, req op.Request) op.Result {
		result := r.run(ctx, req)
		if result.Error == nil && result.Backend != "local" && !known.Load() {
			learn(ctx)
		}
		return result
	}
	var first op.Caller
	if r.fallback != nil {
		first = op.Caller{Allow: client.Caller.Allow, Tools: append([]string{op.Lifecycle}, client.Caller.Tools...)}
	}
	server := mcp.NewServer(daemon.Version, first, run, true)
	learn = func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
		defer cancel()
		rights, err := r.remote.Rights(ctx)
		if known.Store(err == nil); err != nil {
			fmt.Fprintln(os.Stderr, fault.From(err))
			return
		}
		mcp.Offer(server, op.Caller{Allow: rights.Allow, Tools: rights.Tools}, run)
	}
	learn(cmd.Context())
	return mcp.ServeStdio(cmd.Context(), server)
}

func withForwardedPort(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().String("forwarded-port", "", "print it with this port, as the other end of an ssh tunnel has it (TABMUX_FORWARDED_PORT)")
	return cmd
}

// forwarding returns what gives a link that port.
func forwarding(cmd *cobra.Command) (func(link string) string, error) {
	typed := setting(cmd, "forwarded-port")
	if typed == "" {
		return func(link string) string { return link }, nil
	}
	port, err := daemon.ParsePort(typed)
	return func(link string) string {
		u, _ := url.Parse(link)
		u.Host = net.JoinHostPort(u.Hostname(), strconv.Itoa(port))
		return u.String()
	}, err
}
