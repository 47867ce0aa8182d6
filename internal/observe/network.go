package observe

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"tabmux/internal/cdp"
)

// MaxPost is how much of a request's body is kept.
const MaxPost = 64 << 10

// Row is one request. Each hop of a redirect is a row of its own.
type Row struct {
	RequestID         string            `json:"requestId"`
	Tab               int               `json:"tabId"`
	URL               string            `json:"url"`
	Domain            string            `json:"domain,omitempty"`
	DocumentURL       string            `json:"documentURL,omitempty"`
	Method            string            `json:"method,omitempty"`
	Type              string            `json:"type,omitempty"`
	ResourceType      string            `json:"resourceType,omitempty"`
	InitiatorType     string            `json:"initiatorType,omitempty"`
	FrameID           string            `json:"frameId,omitempty"`
	Status            int               `json:"status,omitzero"`
	StatusText        string            `json:"statusText,omitempty"`
	MimeType          string            `json:"mimeType,omitempty"`
	Protocol          string            `json:"protocol,omitempty"`
	RequestHeaders    map[string]string `json:"requestHeaders,omitempty"`
	ResponseHeaders   map[string]string `json:"responseHeaders,omitempty"`
	AssociatedCookies jsontext.Value    `json:"associatedCookies,omitzero"`
	HasPostData       bool              `json:"hasPostData"`
	PostDataPreview   string            `json:"postDataPreview,omitempty"`
	RemoteIPAddress   string            `json:"remoteIPAddress,omitempty"`
	RemotePort        int               `json:"remotePort,omitzero"`
	FromDiskCache     bool              `json:"fromDiskCache"`
	FromServiceWorker bool              `json:"fromServiceWorker"`
	DataLength        int64             `json:"dataLength"`
	EncodedDataLength float64           `json:"encodedDataLength"`
	Finished          bool              `json:"finished"`
	Failed            bool              `json:"failed"`
	Canceled          bool              `json:"canceled,omitzero"`
	ErrorText         string            `json:"errorText,omitempty"`
	BlockedReason     string            `json:"blockedReason,omitempty"`
	RedirectedTo      string            `json:"redirectedTo,omitempty"`
	HasResponseBody   bool              `json:"hasResponseBody"`
	BodyHint          string            `json:"bodyHint,omitempty"`
	StartTime         time.Time         `json:"startTime"`
	EndTime           time.Time         `json:"endTime,omitzero"`
	DurationMs        float64           `json:"durationMs,omitzero"`
	RawEventIDs       []int64           `json:"rawEventIds"`

	Number   int      `json:"-"` // within its tab
	PostData string   `json:"-"`
	Private  string   `json:"-"` // as in Event
	Events   []*Event `json:"-"`

	bytes   int
	began   float64 // on Chrome's clock
	loader  string  // of the page that waits for it
	hops    int
	sent    bool         // its true headers have come
	told    int          // the status that its true response headers came with
	early   []earlyEvent // the true headers of later hops, which can come before those
	earlier *Row         // the last hop, whose true response headers can come after this one began
}

type earlyEvent struct {
	kind  string
	parts *eventParts
}

func (r *Row) size() int { return r.bytes }

// Header returns a response header, whatever its letter case.
func (r *Row) Header(name string) string {
	for key, value := range r.ResponseHeaders {
		if strings.EqualFold(key, name) {
			return value
		}
	}
	return ""
}

// pending reports whether the page still waits for the request. Chrome never reports the end of a body that the
// page does not read, so only missing bytes count.
func (r *Row) pending() bool {
	if r.Finished || r.Failed || r.loader == "" || r.Status == 0 {
		return !r.Finished && !r.Failed && r.loader != ""
	}
	length, _ := strconv.ParseInt(r.Header("content-length"), 10, 64)
	return r.DataLength < length && r.DataLength > 0
}

type response struct {
	URL           string            `json:"url"`
	Status        int               `json:"status"`
	StatusText    string            `json:"statusText"`
	MimeType      string            `json:"mimeType"`
	Protocol      string            `json:"protocol"`
	Headers       map[string]string `json:"headers"`
	Address       string            `json:"remoteIPAddress"`
	Port          int               `json:"remotePort"`
	DiskCache     bool              `json:"fromDiskCache"`
	ServiceWorker bool              `json:"fromServiceWorker"`
}

// eventParts is what rows take from all kinds of Network event.
type eventParts struct {
	ID        string  `json:"requestId"`
	Loader    string  `json:"loaderId"`
	Frame     string  `json:"frameId"`
	Document  string  `json:"documentURL"`
	Type      string  `json:"type"`
	URL       string  `json:"url"`
	Timestamp float64 `json:"timestamp"`
	Initiator struct {
		Type string `json:"type"`
	} `json:"initiator"`
	Request struct {
		URL      string            `json:"url"`
		Method   string            `json:"method"`
		Headers  map[string]string `json:"headers"`
		HasPost  bool              `json:"hasPostData"`
		PostData string            `json:"postData"`
	} `json:"request"`
	Response *response         `json:"response"`
	Redirect *response         `json:"redirectResponse"`
	Headers  map[string]string `json:"headers"`
	Status   int               `json:"statusCode"`
	Cookies  jsontext.Value    `json:"associatedCookies"`
	Length   int64             `json:"dataLength"`
	Encoded  float64           `json:"encodedDataLength"`
	Error    string            `json:"errorText"`
	Canceled bool              `json:"canceled"`
	Blocked  string            `json:"blockedReason"`
}

// requests folds a tab's Network events into rows.
type requests struct {
	rows    ring[*Row]
	byID    map[string]*Row
	last    int
	stirred time.Time
	changed chan struct{} // closed at the next event, if someone waits
}

func (q *requests) init() {
	q.byID = map[string]*Row{}
	q.rows = ring[*Row]{maxItems: maxEntries, maxBytes: 12 << 20, evicted: func(r *Row) {
		if r.earlier = nil; q.byID[r.RequestID] == r {
			delete(q.byID, r.RequestID)
		}
	}}
}

func (q *requests) open(id string, e *Event) *Row {
	q.last++
	r := &Row{RequestID: id, Tab: e.Tab, Number: q.last, StartTime: e.Time, Private: e.Private}
	q.byID[id] = r
	q.rows.add(r)
	return r
}

func (q *requests) note(e *Event, params []byte) {
	kind, isNetwork := strings.CutPrefix(e.Method, "Network.")
	if e.Method == "Page.frameNavigated" {
		q.leave(params)
	}
	p := new(eventParts)
	if !isNetwork || strings.HasPrefix(kind, "webSocketFrame") || strings.HasPrefix(kind, "eventSource") || cdp.Decode(params, p) != nil || p.ID == "" {
		return
	}
	r := q.byID[p.ID]
	switch {
	case r != nil:
	case strings.HasPrefix(kind, "requestWillBeSent") || strings.HasPrefix(kind, "responseReceived") || kind == "webSocketCreated":
		r = q.open(p.ID, e)
	default:
		return // it began before the recording, or has been dropped
	}
	if kind == "requestWillBeSent" && p.Redirect != nil {
		r = q.redirect(r, p, e)
	}
	r.apply(kind, p, e.Time)
	if r.MimeType != "text/event-stream" {
		q.stirred = time.Now()
	}
	if q.changed != nil {
		close(q.changed)
		q.changed = nil
	}
	if len(r.Events) < 20 || kind != "dataReceived" && len(r.Events) < 40 {
		r.Events, r.RawEventIDs = append(r.Events, e), append(r.RawEventIDs, e.ID)
		bytes := 2 * min(len(params)+200, maxEvent) // the event, and the row's copy of its parts
		r.bytes += bytes
		q.rows.grow(bytes)
	}
}

// leave gives up on the requests of a page that has been left. Chrome does not always end them.
func (q *requests) leave(params []byte) {
	var e struct {
		Frame struct {
			ID     string `json:"id"`
			Parent string `json:"parentId"`
			Loader string `json:"loaderId"`
		} `json:"frame"`
	}
	_ = cdp.Decode(params, &e)
	for _, r := range q.rows.items {
		if r.loader != e.Frame.Loader && (e.Frame.Parent == "" || r.FrameID == e.Frame.ID) {
			r.loader = ""
		}
	}
}

// redirect ends a hop, and returns the next. The last hop keeps the id, as Chrome has its body under that.
func (q *requests) redirect(r *Row, p *eventParts, e *Event) *Row {
	r.answer(p.Redirect)
	r.end(p, e.Time)
	r.RequestID, r.RedirectedTo = fmt.Sprintf("%s:%d", p.ID, r.hops+1), Clip(p.Request.URL, 8000)
	r.Finished, r.HasResponseBody, r.BodyHint = true, false, ""
	if len(q.rows.items) > 0 && r.Number >= q.rows.items[0].Number {
		q.byID[r.RequestID] = r
	}
	next := q.open(p.ID, e)
	next.hops, next.earlier, next.Private = r.hops+1, r, cmp.Or(r.Private, e.Private)
	for _, early := range r.early {
		next.apply(early.kind, early.parts, e.Time)
	}
	r.early = nil
	return next
}

func (r *Row) address(address string) {
	r.URL = Clip(address, 8000)
	if u, err := url.Parse(r.URL); err == nil {
		r.Domain = u.Hostname()
	}
}

// apply replaces maps and never changes them, so a copy of a row is safe to read.
func (r *Row) apply(kind string, p *eventParts, now time.Time) {
	r.Type = cmp.Or(p.Type, r.Type)
	switch kind {
	case "requestWillBeSent":
		r.address(p.Request.URL)
		r.Method, r.DocumentURL, r.FrameID, r.InitiatorType = p.Request.Method, Clip(p.Document, 8000), p.Frame, p.Initiator.Type
		r.HasPostData, r.PostData, r.PostDataPreview = p.Request.HasPost, Clip(p.Request.PostData, MaxPost), Clip(p.Request.PostData, 1000)
		if r.began, r.loader = p.Timestamp, p.Loader; !r.sent {
			r.RequestHeaders = p.Request.Headers
		}
	case "webSocketCreated":
		r.address(p.URL)
		r.Method, r.Type, r.InitiatorType = "GET", "WebSocket", p.Initiator.Type
	case "webSocketWillSendHandshakeRequest":
		r.RequestHeaders, r.began = p.Request.Headers, p.Timestamp
	case "requestWillBeSentExtraInfo":
		if r.sent {
			r.early = append(Newest(r.early, 40), earlyEvent{kind, p})
		} else {
			r.sent, r.RequestHeaders, r.AssociatedCookies = true, p.Headers, p.Cookies
		}
	case "responseReceivedExtraInfo":
		if r.earlier != nil && r.earlier.Status == p.Status && r.earlier.told == 0 {
			r = r.earlier
		}
		if r.told/100 == 3 && r.told != http.StatusNotModified {
			r.early = append(Newest(r.early, 40), earlyEvent{kind, p})
		} else {
			r.ResponseHeaders, r.told = p.Headers, p.Status
		}
	case "responseReceived", "webSocketHandshakeResponseReceived":
		if p.Response != nil {
			r.answer(p.Response)
			r.end(p, now)
		}
	case "dataReceived":
		r.DataLength += p.Length
		r.EncodedDataLength += p.Encoded
	case "loadingFinished", "webSocketClosed":
		r.Finished, r.EncodedDataLength = true, p.Encoded
		r.end(p, now)
	case "loadingFailed":
		// Chrome ends a response by aborting it if it has no body, or if the page leaves a whole one unread.
		whole := p.Canceled && r.Header("content-length") == strconv.FormatInt(r.DataLength, 10)
		if r.Finished = whole || r.Status == 204 || r.Status != 0 && r.Method == http.MethodHead; !r.Finished {
			r.Failed, r.Canceled, r.ErrorText, r.BlockedReason, r.HasResponseBody, r.BodyHint = true, p.Canceled, p.Error, p.Blocked, false, ""
		}
		r.end(p, now)
	}
	r.ResourceType = r.Type
}

func (r *Row) answer(a *response) {
	if r.URL == "" {
		r.address(a.URL)
	}
	r.Status, r.StatusText, r.MimeType, r.Protocol = a.Status, a.StatusText, a.MimeType, a.Protocol
	r.RemoteIPAddress, r.RemotePort, r.FromDiskCache, r.FromServiceWorker = a.Address, a.Port, a.DiskCache, a.ServiceWorker
	if r.ResponseHeaders == nil {
		r.ResponseHeaders = a.Headers
	}
	if r.HasResponseBody = r.Type != "WebSocket"; r.HasResponseBody {
		r.BodyHint = "GET /network/body?requestId=" + url.QueryEscape(r.RequestID)
	}
}

func (r *Row) end(p *eventParts, now time.Time) {
	if r.EndTime = now; r.began > 0 && p.Timestamp > r.began {
		r.DurationMs = math.Round((p.Timestamp-r.began)*1e4) / 10
	}
}

// Rows returns copies of the rows that match, oldest first, with how many there are and how many were dropped.
func (l *Log) Rows(match func(*Row) bool) (rows []Row, total, dropped int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, r := range l.requests.rows.items {
		if r.URL == "" {
			continue
		}
		if total++; match(r) {
			rows = append(rows, *r)
		}
	}
	return rows, total, l.requests.rows.dropped
}

// AwaitIdle waits until no request has been open, begun or ended for the time. If ctx ends first, it returns
// those that are open, with the cause.
func (l *Log) AwaitIdle(ctx context.Context, quiet time.Duration) ([]Row, error) {
	for start := time.Now(); ; {
		l.mu.Lock()
		q := &l.requests
		if q.changed == nil {
			q.changed = make(chan struct{})
		}
		// What an action has just set off may not have begun yet, so the time counts from the call at the earliest.
		changed, left := q.changed, quiet-min(time.Since(q.stirred), time.Since(start))
		if slices.ContainsFunc(q.rows.items, (*Row).pending) {
			left = max(quiet, 100*time.Millisecond) // a navigation ends them without a Network event
		}
		l.mu.Unlock()
		if left <= 0 {
			return nil, nil
		}
		select {
		case <-changed:
		case <-time.After(left):
		case <-ctx.Done():
			open, _, _ := l.Rows((*Row).pending)
			return open, context.Cause(ctx)
		}
	}
}
