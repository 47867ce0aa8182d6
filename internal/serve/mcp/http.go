package mcp

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"tabmux/internal/op"
)

const maxRequest = 32 << 20

type callKey struct{}

// Handler serves one session over streamable HTTP. The token is the session's identity, so the transport keeps
// none of its own, and a client outlives a daemon's restart.
func Handler(version string, caller op.Caller, run Runner) http.Handler {
	server := NewServer(version, caller, func(ctx context.Context, req op.Request) op.Result {
		return run(ctx.Value(callKey{}).(context.Context), req)
	}, false)
	handler := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, &sdk.StreamableHTTPOptions{
		Stateless: true, JSONResponse: true, MaxRequestBodyBytes: -1,
	})
	var running sync.Map // cancel functions by request id
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequest))
		if _, over := errors.AsType[*http.MaxBytesError](err); over {
			http.Error(w, "too_large: the request is over 32 MB; send less at a time", http.StatusRequestEntityTooLarge)
			return
		}
		var m struct {
			ID     jsontext.Value `json:"id"`
			Method string         `json:"method"`
			Params struct {
				Request jsontext.Value `json:"requestId"`
			} `json:"params"`
		}
		_ = json.Unmarshal(body, &m) // the SDK answers what is malformed
		// Without a transport session, the SDK cannot tie a cancellation to its call.
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		if m.Method == "tools/call" {
			running.Store(string(m.ID), &cancel)
			defer running.CompareAndDelete(string(m.ID), &cancel)
		} else if other, ok := running.Load(string(m.Params.Request)); ok && m.Method == "notifications/cancelled" {
			(*other.(*context.CancelFunc))()
		}
		r = r.WithContext(context.WithValue(r.Context(), callKey{}, ctx))
		r.Body = io.NopCloser(bytes.NewReader(body))
		handler.ServeHTTP(w, r)
	})
}
