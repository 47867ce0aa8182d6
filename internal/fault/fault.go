// Package fault is the error that callers see: a stable code, then the cause and the way out.
package fault

import (
	"context"
	"errors"
	"fmt"
	"net/http"
)

// Code names a kind of failure. Programs match on it, so none is ever renamed.
type Code string

// The codes. docs/agents.md says when each is given.
const (
	BadRequest    Code = "bad_request"
	BrowserLost   Code = "browser_lost"
	Busy          Code = "busy"
	Cancelled     Code = "cancelled"
	DialogOpen    Code = "dialog_open"
	Forbidden     Code = "forbidden"
	Internal      Code = "internal"
	LaunchFailed  Code = "launch_failed"
	Navigation    Code = "navigation_failed"
	NotAccepted   Code = "not_accepted"
	NotFound      Code = "not_found"
	Obstructed    Code = "obstructed"
	PersonActive  Code = "person_active"
	RateLimited   Code = "rate_limited"
	ScriptError   Code = "script_error"
	SensitivePage Code = "sensitive_page"
	StaleRef      Code = "stale_ref"
	StaleTab      Code = "stale_tab"
	Unauthorized  Code = "unauthorized"
	Timeout       Code = "timeout"
	TooLarge      Code = "too_large"
	Unsupported   Code = "unsupported"
)

// Those of the site readers, which docs/reading.md lists.
const (
	Challenge          Code = "challenge"
	ContentUnavailable Code = "content_unavailable"
	InvalidPlatform    Code = "invalid_platform"
	InvalidURL         Code = "invalid_url"
	ListChanged        Code = "list_changed"
	LoginRequired      Code = "login_required"
	NavigationTimeout  Code = "navigation_timeout"
	PageChanged        Code = "page_changed"
	ReadFailed         Code = "read_failed"
	TargetMismatch     Code = "target_mismatch"
	TargetNotFound     Code = "target_not_found"
)

// Error is a failure with its code.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return string(e.Code) + ": " + e.Message }

// New formats an Error.
func New(code Code, format string, args ...any) error {
	return &Error{code, fmt.Sprintf(format, args...)}
}

// From gives any error a code. It returns nil for nil.
func From(err error) *Error {
	if err == nil {
		return nil
	}
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	switch {
	case errors.Is(err, context.Canceled):
		return &Error{Cancelled, "the call was cancelled; what it had already sent to the page stays done"}
	case errors.Is(err, context.DeadlineExceeded):
		return &Error{Timeout, "the browser did not answer in time; take a snapshot to see where things stand"}
	}
	return &Error{Internal, err.Error()}
}

// Is reports whether err has the code.
func Is(err error, code Code) bool { return err != nil && From(err).Code == code }

// Status is the HTTP status that goes with the code. Most codes say that the page is in no state for the call.
func (e *Error) Status() int {
	switch e.Code {
	case BadRequest, ScriptError, InvalidPlatform, InvalidURL:
		return http.StatusBadRequest
	case Unauthorized:
		return http.StatusUnauthorized
	case Forbidden, SensitivePage:
		return http.StatusForbidden
	case NotFound, StaleTab:
		return http.StatusNotFound
	case TooLarge:
		return http.StatusRequestEntityTooLarge
	case Busy, RateLimited:
		return http.StatusTooManyRequests
	case Internal:
		return http.StatusInternalServerError
	case BrowserLost, LaunchFailed, Cancelled:
		return http.StatusServiceUnavailable
	case Timeout, NavigationTimeout:
		return http.StatusGatewayTimeout
	}
	return http.StatusConflict
}
