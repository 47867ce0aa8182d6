package chrome

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/coder/websocket"

	"tabmux/internal/cdp"
	"tabmux/internal/fault"
)

// Auto stands for the everyday browser whose remote-debugging switch is on.
const Auto = "auto"

// approvalLimit is how long the person has to answer Chrome's dialog.
const approvalLimit = 2 * time.Minute

// ParseRemote reads the value of --remote. A bare port or host means http.
func ParseRemote(typed string) (string, error) {
	if typed = strings.TrimSpace(typed); typed == "" || strings.EqualFold(typed, Auto) {
		return strings.ToLower(typed), nil
	}
	address := typed
	if strings.Trim(typed, "0123456789") == "" {
		address = "127.0.0.1:" + typed
	}
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || !slices.Contains([]string{"http", "https", "ws", "wss"}, u.Scheme) {
		return "", fault.New(fault.BadRequest, "--remote takes auto, or a CDP endpoint such as http://127.0.0.1:9222 or ws://…")
	}
	return u.String(), nil
}

// Public is an endpoint without the parts that can hold a token.
func Public(remote string) string {
	if u, err := url.Parse(remote); err == nil && u.Host != "" {
		return u.Scheme + "://" + u.Host
	}
	return remote
}

// EverydayDirs are the default user-data folders of all brands, whether they are installed or not.
func EverydayDirs() (dirs []string) {
	for _, b := range brands {
		dirs = append(dirs, b.everyday())
	}
	return dirs
}

// switched reads the socket's address that a running browser has written for its switch. It serves no HTTP.
func switched(userDataDir string) (string, error) {
	dirs := EverydayDirs()
	if userDataDir != "" {
		dirs = []string{userDataDir}
	}
	for _, dir := range dirs {
		written, _ := os.ReadFile(filepath.Join(dir, "DevToolsActivePort"))
		if parts := strings.Fields(string(written)); len(parts) == 2 && inUse(dir) {
			return "ws://127.0.0.1:" + parts[0] + parts[1], nil
		}
	}
	return "", fault.New(fault.LaunchFailed, "no running browser has remote debugging on; switch it on at chrome://inspect/#remote-debugging (Chrome 144 or later)")
}

// socketOf asks a debugging port for its browser's socket.
func socketOf(ctx context.Context, remote string) (string, error) {
	u, _ := url.Parse(remote)
	if u.Scheme == "ws" || u.Scheme == "wss" {
		return remote, nil
	}
	u.Path = strings.TrimSuffix(strings.TrimSuffix(u.Path, "/"), "/json/version") + "/json/version"
	ctx, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	req, _ := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		return "", err
	}
	defer res.Body.Close()
	var version struct {
		Socket string `json:"webSocketDebuggerUrl"`
	}
	if body, _ := io.ReadAll(io.LimitReader(res.Body, 1<<20)); cdp.Decode(body, &version) != nil || version.Socket == "" {
		return "", errors.New("/json/version answers " + res.Status + " without a socket")
	}
	return version.Socket, nil
}

// Dial connects to a browser that tabmux has not launched. It tries once: each try may put a dialog before the person.
func Dial(ctx context.Context, remote, userDataDir string) (_ *cdp.Conn, err error) {
	var address string
	if remote == Auto {
		if address, err = switched(userDataDir); err != nil {
			return nil, err
		}
	} else {
		address, err = socketOf(ctx, remote)
	}
	if err == nil {
		ctx, cancel := context.WithTimeout(ctx, approvalLimit)
		defer cancel()
		conn, res, failure := websocket.Dial(ctx, address, nil) //nolint:bodyclose // the library closes it
		if err = failure; err == nil {
			return cdp.NewConn(cdp.Socket(conn)), nil
		}
		if remote == Auto && (res != nil && res.StatusCode == http.StatusForbidden || ctx.Err() != nil) {
			return nil, fault.New(fault.Forbidden, "the person has not allowed the connection in Chrome's dialog; to be asked again, they can repeat `tabmux start NAME --remote auto`")
		}
	}
	if inner, ok := errors.AsType[*url.Error](err); ok {
		err = inner.Err // the rest has the whole address
	}
	return nil, fault.New(fault.LaunchFailed, "the browser at %s cannot be reached (%v); check that it runs, and its address", Public(remote), err)
}
