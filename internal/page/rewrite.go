package page

import (
	"context"
	"fmt"
	"slices"
	"strings"

	proto "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/runtime"

	"tabmux/internal/cdp"
	"tabmux/internal/fault"
)

// Header is one of a request.
type Header struct {
	Name  string `json:"name" arg:"name,required"`
	Value string `json:"value" arg:"value"`
}

// Request is what a navigation is to be made, on its way out: CDP navigates only by GET, and only to show a page.
type Request struct {
	Method  string
	Headers []Header
	Body    string

	save   bool // the response is to be a download
	sent   bool
	status int64 // of a response that is not worth saving
}

func (t *Tab) rewriteNext(r *Request) {
	t.update(func() { t.rewrite = r })
	patterns := []*fetch.RequestPattern{{ResourceType: "Document"}}
	if r.save {
		patterns = append(patterns, &fetch.RequestPattern{ResourceType: "Document", RequestStage: "Response"})
	}
	cdp.Start(t.session(), fetch.Enable, fetch.EnableParams{Patterns: patterns})
}

func (t *Tab) paused(e *fetch.EventRequestPaused) {
	t.mu.Lock()
	defer t.mu.Unlock()
	r, s, status := t.rewrite, t.session(), e.ResponseStatusCode
	next := fetch.ContinueRequestParams{RequestID: e.RequestID}
	switch {
	case r == nil: // someone has switched interception on over raw CDP, and will answer
		return
	case !r.sent:
		r.sent, next.Method, next.PostData = true, r.Method, []byte(r.Body)
		for _, h := range r.Headers {
			next.Headers = append(next.Headers, &fetch.HeaderEntry{Name: h.Name, Value: h.Value})
		}
		for name, value := range e.Request.Headers {
			given := slices.ContainsFunc(r.Headers, func(h Header) bool { return strings.EqualFold(h.Name, name) })
			if text, ok := value.(string); ok && !given {
				next.Headers = append(next.Headers, &fetch.HeaderEntry{Name: name, Value: text})
			}
		}
	case status >= 400:
		r.status = status
		cdp.Start(s, fetch.FailRequest, fetch.FailRequestParams{RequestID: e.RequestID, ErrorReason: "Aborted"})
		return
	case status/100 == 2:
		disposition := &fetch.HeaderEntry{Name: "Content-Disposition", Value: "attachment"}
		headers := slices.DeleteFunc(e.ResponseHeaders, func(h *fetch.HeaderEntry) bool {
			_, name, named := strings.Cut(h.Value, ";")
			if named = named && strings.EqualFold(h.Name, disposition.Name); named {
				disposition.Value += ";" + name
			}
			return strings.EqualFold(h.Name, disposition.Name)
		})
		cdp.Start(s, fetch.ContinueResponse, fetch.ContinueResponseParams{RequestID: e.RequestID, ResponseCode: status, ResponseHeaders: append(headers, disposition)})
		return
	}
	if !r.save {
		t.rewrite = nil
		defer cdp.Start(s, fetch.Disable, proto.Empty{})
	}
	cdp.Start(s, fetch.ContinueRequest, next)
}

// Save has a blank tab download an address, with the browser's logins, whatever the server says of it.
func (t *Tab) Save(ctx context.Context, address string, request Request) error {
	if strings.HasPrefix(address, "data:") {
		link, _ := cdp.Encode(address)
		_, err := cdp.Do(ctx, t.session(), runtime.Evaluate, runtime.EvaluateParams{
			Expression: fmt.Sprintf(`Object.assign(document.createElement("a"),{href:%s,download:""}).click()`, link), UserGesture: new(true),
		})
		return err
	}
	request.save = true
	t.rewriteNext(&request)
	r, err := t.startLoading(address, "").Wait(ctx)
	switch status := locked(t, func() int64 { return request.status }); {
	case err != nil || r.IsDownload:
		return err
	case status != 0:
		return fault.New(fault.Navigation, "the server answered with HTTP %d, so nothing was saved; check the address and the login", status)
	}
	return fault.New(fault.Navigation, "%s could not be fetched (%s); %s", Plain(address, 200), r.ErrorText, advice(r.ErrorText))
}
