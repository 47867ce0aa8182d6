package connect

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"

	"tabmux/internal/fault"
	"tabmux/internal/op"
	"tabmux/internal/state"
)

// Client is the end beside the agent. It needs no daemon on its own machine.
type Client struct {
	url     string
	host    string
	dir     state.Dir
	caller  op.Caller // for the files of this machine
	http    *http.Client
	lastRef atomic.Int64
}

// New takes the URL of `tabmux url --mcp`. It connects at the first call.
func New(typed string, dir state.Dir, caller op.Caller) (*Client, error) {
	u, err := url.Parse(strings.TrimRight(strings.Trim(typed, "\"' \t\r\n\uFEFF"), "/"))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || !strings.Contains(u.Path, "/t/") || !strings.HasSuffix(u.Path, "/mcp") {
		return nil, fault.New(fault.BadRequest, "--connect and TABMUX_CONNECT take the URL that `tabmux url --mcp` prints beside the browser, like http://127.0.0.1:17368/t/TOKEN/mcp")
	}
	// HTTP/2's pings tell a slow call from a dead tunnel, and a cancelled call keeps the connection.
	transport := &http.Transport{
		Protocols: new(http.Protocols), HTTP2: Tuning(), DisableCompression: true, IdleConnTimeout: Idle - time.Minute, DialContext: dial,
	}
	transport.Protocols.SetUnencryptedHTTP2(true)
	transport.Protocols.SetHTTP2(true)
	return &Client{url: u.String() + Path, host: u.Host, dir: dir, caller: caller, http: &http.Client{Transport: transport}}, nil
}

// Idle is how long a port keeps a connection that has no request. A new one costs ssh a round trip.
const Idle = 30 * time.Minute

// Tuning is for both ends.
func Tuning() *http.HTTP2Config {
	const window = 4<<20 - 1
	return &http.HTTP2Config{SendPingTimeout: 5 * time.Second, PingTimeout: 10 * time.Second, MaxReceiveBufferPerConnection: window, MaxReceiveBufferPerStream: window}
}

// Key names the link on this machine, without giving its token away.
func (c *Client) Key() string {
	_, token, _ := strings.Cut(c.url, "/t/")
	return fmt.Sprintf("%.5x", sha256.Sum256([]byte(strings.TrimSuffix(token, Path))))
}

// errDown marks the failures of the link itself.
var errDown = errors.New("the link is down")

// do sends one request, once.
func (c *Client) do(ctx context.Context, method string, body io.Reader, size int64) (io.ReadCloser, error) {
	var sent atomic.Bool
	req, _ := http.NewRequestWithContext(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteHeaders: func() { sent.Store(true) }}), method, c.url, body)
	req.ContentLength = size
	res, err := c.http.Do(req)
	if err != nil {
		return nil, c.broken(ctx, err, sent.Load() && method == http.MethodPost)
	}
	if res.StatusCode == http.StatusOK {
		return res.Body, nil
	}
	_ = res.Body.Close()
	switch res.StatusCode {
	case http.StatusUnauthorized:
		return nil, fault.New(fault.Unauthorized, "tabmux at %s does not know this token; the person makes one with `tabmux url --mcp`", c.host)
	case http.StatusForbidden:
		return nil, fault.New(fault.Forbidden, "tabmux answers only at a loopback address, not at %s; forward its port with ssh", c.host)
	}
	return nil, fault.New(fault.BadRequest, "%s answers %d; check the port, and that both machines have the same release of tabmux", c.host, res.StatusCode)
}

func (c *Client) broken(ctx context.Context, err error, sent bool) error {
	if inner, ok := errors.AsType[*url.Error](err); ok {
		err = inner.Err // the rest has the token
	}
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case sent:
		err = fault.New(fault.BrowserLost, "the link to tabmux at %s broke during the call (%v), so its outcome is unknown. "+
			"Once the tunnel and the daemon behind it are back, take a snapshot: the session keeps its tabs", c.host, err)
	default:
		err = fault.New(fault.BrowserLost, "tabmux at %s cannot be reached (%v), and this call did nothing. "+
			"Call again once the tunnel and the daemon behind it are up: the session keeps its tabs", c.host, err)
	}
	return errors.Join(err, errDown)
}

// Rights asks what the token may do.
func (c *Client) Rights(ctx context.Context) (rights Rights, err error) {
	body, err := c.do(ctx, http.MethodGet, nil, 0)
	if err != nil {
		return rights, err
	}
	defer body.Close()
	if err := json.UnmarshalRead(io.LimitReader(body, 1<<20), &rights); err != nil {
		return rights, c.broken(ctx, err, false)
	}
	return rights, nil
}

// Run runs an operation. A call is never sent again.
func (c *Client) Run(ctx context.Context, req op.Request) op.Result {
	result, _ := c.run(ctx, req)
	return result
}

// run also reports whether the link is down.
func (c *Client) run(ctx context.Context, req op.Request) (result op.Result, down bool) {
	downloads := filepath.Join(c.dir.Downloads(), c.Key())
	plan, err := op.NewPlan(c.caller, c.dir, downloads, req)
	if err != nil {
		return op.Result{Error: fault.From(err), Refused: fault.Is(err, fault.BadRequest)}, false
	}
	req.LastRef = max(req.LastRef, int(c.lastRef.Load()))
	if result, err = c.exchange(ctx, call{Request: req}, plan.Uploads, downloads); err != nil {
		return op.Result{Error: fault.From(err)}, errors.Is(err, errDown)
	}
	c.lastRef.Store(max(c.lastRef.Load(), int64(result.LastRef)))
	plan.Save(&result)
	return result, false
}

func (c *Client) exchange(ctx context.Context, out call, uploads map[string]string, downloads string) (op.Result, error) {
	defer closeAll(&out.Files)
	for given, path := range uploads {
		f, err := open(path)
		if err != nil {
			return op.Result{}, fault.New(fault.BadRequest, "%q cannot be read: %v", given, err)
		}
		f.Path = given
		out.Files = append(out.Files, f)
	}
	message, size, err := pack(out, out.Files)
	if err = cmp.Or(err, checkSize(out.Files)); err != nil {
		return op.Result{}, err
	}
	body, err := c.do(ctx, http.MethodPost, message, size)
	if err != nil {
		return op.Result{}, err
	}
	defer body.Close()
	var in reply
	rest, err := unpack(body, 1<<30, &in)
	if err != nil {
		return op.Result{}, c.broken(ctx, err, true)
	}
	if len(in.Files) > 0 {
		c.collect(ctx, rest, &in, downloads)
	}
	return in.Result, nil
}
