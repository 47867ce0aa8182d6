package observe

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"tabmux/internal/fault"
)

// Filter picks rows. All of its parts must match, and letter case is ignored. The tags declare it as arguments.
type Filter struct {
	URL           string   `json:"url,omitempty" arg:"url" doc:"part of it"`
	Status        []string `json:"status,omitempty" arg:"status" doc:"e.g. 404, 5xx"`
	Type          []string `json:"type,omitempty" arg:"type" alias:"resourceType" doc:"e.g. fetch, xhr, document, js, css, img"`
	Method        string   `json:"method,omitempty" arg:"method"`
	Failed        *bool    `json:"failed,omitzero" arg:"failed" doc:"it did not load, or has a status from 400"`
	Search        string   `json:"search,omitempty" arg:"search,unlisted" doc:"part of its id, addresses, method, status, type, error, posted text or headers"`
	Domain        string   `json:"domain,omitempty" arg:"domain,unlisted" doc:"part of it"`
	MimeType      string   `json:"mimeType,omitempty" arg:"mimeType,unlisted" doc:"part of it"`
	RequestID     string   `json:"requestId,omitempty" arg:"requestId,unlisted" doc:"part of it"`
	InitiatorType string   `json:"initiatorType,omitempty" arg:"initiatorType,unlisted" doc:"part of it"`
	HasBody       *bool    `json:"hasBody,omitzero" arg:"hasBody,unlisted" doc:"a response came, and loading did not fail"`
}

const resourceTypes = "document stylesheet image media font script texttrack xhr fetch prefetch eventsource websocket " +
	"manifest signedexchange ping cspviolationreport preflight fedcm other"

func listed(values []string) []string {
	return strings.FieldsFunc(strings.ToLower(strings.Join(values, ",")), func(r rune) bool { return strings.ContainsRune(", \t\r\n，", r) })
}

// Matcher checks the filter, and returns its test.
func (f Filter) Matcher() (func(*Row) bool, error) {
	statuses, types := listed(f.Status), listed(f.Type)
	for _, s := range statuses {
		if len(s) != 3 || s[0] < '1' || s[0] > '9' || s[1:] != "xx" && strings.Trim(s, "0123456789") != "" {
			return nil, fault.New(fault.BadRequest, "status must be codes or classes such as 404 or 5xx, not %q", Clip(s, 40))
		}
	}
	for i, t := range types {
		types[i] = cmp.Or(map[string]string{"js": "script", "css": "stylesheet", "img": "image", "doc": "document", "ws": "websocket"}[t], t)
		if !slices.Contains(strings.Fields(resourceTypes), types[i]) {
			return nil, fault.New(fault.BadRequest, "type must be js, css, img or among %s, not %q", strings.ReplaceAll(resourceTypes, " ", ", "), Clip(t, 40))
		}
	}
	for _, part := range []*string{&f.URL, &f.Method, &f.Search, &f.Domain, &f.MimeType, &f.RequestID, &f.InitiatorType} {
		*part = strings.ToLower(strings.TrimSpace(*part))
	}
	return func(r *Row) bool {
		status := strconv.Itoa(r.Status)
		return hasURL(r.URL, f.URL) && has(r.Domain, f.Domain) && has(r.MimeType, f.MimeType) &&
			has(r.RequestID, f.RequestID) && has(r.InitiatorType, f.InitiatorType) &&
			(f.Method == "" || strings.EqualFold(f.Method, r.Method)) &&
			(len(statuses) == 0 || slices.Contains(statuses, status) || slices.Contains(statuses, status[:1]+"xx")) &&
			(len(types) == 0 || slices.Contains(types, strings.ToLower(r.Type))) &&
			(f.Failed == nil || *f.Failed == (r.Failed || r.Status >= 400)) &&
			(f.HasBody == nil || *f.HasBody == r.HasResponseBody) &&
			(f.Search == "" || r.mentions(f.Search))
	}, nil
}

func has(text, part string) bool { return part == "" || strings.Contains(strings.ToLower(text), part) }

// hasURL also finds text as people type it, where the address has it escaped.
func hasURL(address, part string) bool {
	if has(address, part) || !strings.Contains(address, "%") {
		return has(address, part)
	}
	plain, _ := url.PathUnescape(address)
	return has(plain, part)
}

func (r *Row) mentions(part string) bool {
	for _, headers := range []map[string]string{r.RequestHeaders, r.ResponseHeaders} {
		for name, value := range headers {
			if has(name+": "+value, part) {
				return true
			}
		}
	}
	return hasURL(r.URL, part) || slices.ContainsFunc([]string{
		r.RequestID, r.DocumentURL, r.Method, strconv.Itoa(r.Status), r.StatusText, r.Type, r.MimeType, r.Protocol,
		r.InitiatorType, r.ErrorText, r.PostDataPreview,
	}, func(text string) bool { return has(text, part) })
}
