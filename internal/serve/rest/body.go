package rest

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"tabmux/internal/fault"
	"tabmux/internal/op"
	"tabmux/internal/page"
)

const (
	maxBody     = 10 << 20
	maxToolBody = 8_000_000
)

// arguments lays a POST's body over the query.
func (q *request) arguments(r *route) (given map[string]jsontext.Value, err error) {
	given = map[string]jsontext.Value{}
	params := slices.Concat(r.params(), op.ParamsOf[common]())
	if q.r.Method == http.MethodPost {
		limit := int64(maxBody)
		if r == toolRoute {
			limit = maxToolBody
		}
		if given, err = q.body(limit); err != nil {
			return nil, err
		}
	}
	query, err := parseQuery(q.r.URL.RawQuery, params)
	for name, value := range query {
		i := slices.IndexFunc(params, func(p op.Param) bool { return p.Is(name) })
		if i < 0 || !slices.ContainsFunc(slices.Collect(maps.Keys(given)), params[i].Is) {
			given[name] = value
		}
	}
	return given, err
}

// parseQuery leaves each value as text, which is then read by its declared type.
func parseQuery(raw string, params []op.Param) (map[string]jsontext.Value, error) {
	query, err := url.ParseQuery(strings.ReplaceAll(raw, ";", "%3B"))
	if err != nil {
		return nil, fault.New(fault.BadRequest, "the query cannot be read (%v); write a %% as %%25", err)
	}
	given := map[string]jsontext.Value{}
	for name, values := range query {
		var value any = values[0]
		switch i := slices.IndexFunc(params, func(p op.Param) bool { return p.Is(name) }); {
		case name == "_": // against caches
			continue
		case i < 0:
		case len(values) > 1 && params[i].Type == "array":
			value = values
		case len(values) > 1:
			return nil, fault.New(fault.BadRequest, "the query has %s twice; give it once", params[i].Name)
		case values[0] == "" && params[i].Type == "boolean":
			value = true
		}
		if given[name], err = json.Marshal(value); err != nil {
			return nil, fault.New(fault.BadRequest, "%s is not UTF-8 text; encode it as that", page.Plain(name, 40))
		}
	}
	return given, nil
}

func (q *request) body(limit int64) (map[string]jsontext.Value, error) {
	tooLarge := fault.New(fault.TooLarge, "the body is over %d bytes; send less at a time", limit)
	if q.r.ContentLength > limit {
		return nil, tooLarge
	}
	data, err := io.ReadAll(http.MaxBytesReader(q.w, q.r.Body, limit))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, tooLarge
	}
	if err != nil {
		return nil, fault.New(fault.BadRequest, "the body was cut off (%v); send it again", err)
	}
	return parseBody(data, q.r.Header.Get("Content-Type"))
}

// parseBody reads a JSON object, whatever its content type. A byte order mark counts for more than a charset.
func parseBody(data []byte, contentType string) (given map[string]jsontext.Value, err error) {
	_, about, _ := mime.ParseMediaType(contentType)
	var decoder transform.Transformer = transform.Nop
	if name := about["charset"]; name != "" {
		charset, err := htmlindex.Get(name)
		if err != nil {
			return nil, fault.New(fault.BadRequest, "the charset %s is unknown; send UTF-8", page.Quote(name, 40))
		}
		if charset != unicode.UTF8 {
			decoder = charset.NewDecoder()
		}
	}
	if data = bytes.TrimPrefix(data, []byte("\uFEFF")); decoder != transform.Nop || !utf8.Valid(data) {
		data, _, _ = transform.Bytes(unicode.BOMOverride(decoder), data)
	}
	if !utf8.Valid(data) {
		return nil, fault.New(fault.BadRequest, `the body is not UTF-8; send that, or name its charset, as in "Content-Type: application/json; charset=windows-1252"`)
	}
	if given = map[string]jsontext.Value{}; len(bytes.TrimSpace(data)) == 0 {
		return given, nil
	}
	if jsontext.Value(data).Kind() != '{' {
		return nil, fault.New(fault.BadRequest, `the body must be a JSON object, such as {"url":"example.com"}, not %s`, page.Plain(string(data[:min(len(data), 200)]), 40))
	}
	// Scripts in JavaScript and Python write half of a surrogate pair where they cut a text.
	err = json.Unmarshal(data, &given, jsontext.AllowInvalidUTF8(true))
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok && syntax.JSONPointer != "" {
		return nil, fault.New(fault.BadRequest, "the body is not JSON at the field %s: %v", page.Plain(string(syntax.JSONPointer[1:]), 100), syntax.Err)
	} else if ok {
		return nil, fault.New(fault.BadRequest, "the body is not JSON at byte %d: %v; check the shell's quoting", syntax.ByteOffset, syntax.Err)
	}
	return given, err
}
