package rest

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"tabmux/internal/op"
	"tabmux/internal/page"
)

// The routes that describe the others. They wake no browser.

var started = time.Now()

func sortedRoutes() []*route {
	return slices.SortedFunc(slices.Values(routes), func(a, b *route) int {
		return cmp.Or(strings.Compare(a.path(), b.path()), strings.Compare(a.Endpoint, b.Endpoint))
	})
}

func (r *route) method() string { return strings.Fields(r.Endpoint)[0] }
func (r *route) path() string   { return strings.Fields(r.Endpoint)[1] }

// allParams has the common arguments that mean something to the route, after its own.
func (r *route) allParams() []op.Param {
	return slices.Concat(r.params(), op.ParamsOf[common]()[:map[reach]int{browser: 1, tab: 2, frames: 4}[r.Reach]])
}

// curl is an example of a call, for a shell in which $URL is the base URL.
func (r *route) curl() string {
	switch {
	case r.method() == http.MethodGet:
		return `curl "$URL` + strings.TrimSuffix(r.path()+"?"+r.Example, "?") + `"`
	case r.Example == "":
		return `curl -X POST "$URL` + r.path() + `"`
	}
	return `curl "$URL` + r.path() + `" -d '` + r.Example + `'`
}

func (q *request) profile() fields {
	config, _ := q.Hub.Config(q.Browser) // every request has found the browser once
	name := cmp.Or(config.Label, q.Browser)
	return fields{"port": q.Port, "profileName": name, "profileNote": config.Note, "displayName": name}
}

func (q *request) help(full bool) (fields, error) {
	var out strings.Builder
	fmt.Fprintf(&out, "tabmux %s, browser %s\n", q.Version, q.Browser)
	if note := page.Plain(q.profile()["profileNote"].(string), 1000); note != "" {
		fmt.Fprintln(&out, note)
	}
	fmt.Fprintf(&out, "URL=%s\n\nGET reads the query; POST lays a JSON body over it. Without tabId, the selected tab is meant.\n", q.BaseURL)
	if !full {
		out.WriteString("/help has every route with its arguments, and /schema and /openapi.json have them as JSON.\n\n")
	}
	for _, r := range sortedRoutes() {
		if !full {
			fmt.Fprintf(&out, "%-26s %s\n", r.Endpoint, r.Summary)
			continue
		}
		fmt.Fprintf(&out, "\n%s\n  %s\n", strings.Join(append([]string{r.Endpoint}, r.Aliases...), ", "), r.Summary)
		for _, p := range r.allParams() {
			fmt.Fprintf(&out, "    %s\n", strings.TrimSuffix(p.Name+" ("+p.Kind()+"): "+p.Doc, ": "))
		}
		fmt.Fprintf(&out, "  Reply: %s\n  %s\n", cmp.Or(r.Reply, "ok"), r.curl())
	}
	q.write(http.StatusOK, "text/plain", []byte(out.String()))
	return nil, nil
}

func (q *request) health(_ none) (fields, error) {
	config, _ := q.Hub.Config(q.Browser)
	kind, running := q.Hub.Kind(q.Browser)
	out := fields{
		"version": q.Version, "uptime": int(time.Since(started).Seconds()), "kind": kind, "running": running, "endpoints": Endpoints(),
		// Scripts wait for this before their first call, and a launched browser starts when it is called.
		"extensionConnected": running || kind != "extension",
		"configuredPort":     cmp.Or(config.Port, q.Port), "currentPort": q.Port, "listening": true, "lastListenError": nil,
	}
	if q.PortError != "" {
		out["lastListenError"] = q.PortError
	}
	maps.Copy(out, q.profile())
	maps.Copy(out, q.load.report())
	return out, nil
}

func (q *request) schema(_ none) (fields, error) {
	var endpoints []fields
	var aliases []string
	for _, r := range sortedRoutes() {
		e := fields{"method": r.method(), "path": r.path(), "summary": r.Summary, "reply": r.Reply, "query": fields{}, "body": fields{}, "example": r.curl()}
		e[map[bool]string{true: "query", false: "body"}[r.method() == http.MethodGet]] = op.SchemaOf(r.allParams(), true).Properties
		endpoints, aliases = append(endpoints, e), append(aliases, r.Aliases...)
	}
	return fields{
		"name": "tabmux", "version": q.Version, "baseUrl": q.BaseURL, "profile": q.profile(), "endpoints": endpoints, "compatibilityEndpoints": aliases,
		"model": "GET reads the query, and POST lays a JSON body over it. Without tabId, the selected tab is meant. A failure has ok false, a code and a true status.",
	}, nil
}

func (r *route) operation(endpoint string) fields {
	method, path, _ := strings.Cut(endpoint, " ")
	kind := cmp.Or(map[string]string{"/": "text/plain", "/help": "text/plain", "/events/stream": "text/event-stream", "/together/stream": "text/event-stream"}[path], "application/json")
	o := fields{
		"operationId": strings.ToLower(method) + strings.NewReplacer("/", "_", "-", "_", ".", "_", "{", "", "}", "").Replace(path), "summary": r.Summary,
		"responses": fields{"200": fields{"description": cmp.Or(r.Reply, "ok"), "content": fields{kind: fields{}}}, "default": fields{"$ref": "#/components/responses/Failure"}},
	}
	var parameters []fields
	params := r.allParams()
	if strings.Contains(path, "{id}") {
		params = slices.DeleteFunc(params, func(p op.Param) bool { return p.Name == "tabId" })
		parameters = append(parameters, fields{"name": "id", "in": "path", "required": true, "schema": fields{"type": "integer"}})
	}
	if schema := op.SchemaOf(params, true); method == http.MethodPost {
		o["requestBody"] = fields{"required": len(schema.Required) > 0, "content": fields{"application/json": fields{"schema": schema}}}
		params = nil
	}
	for _, p := range params {
		parameters = append(parameters, fields{"name": p.Name, "in": "query", "required": p.Required, "schema": p.Schema(true)})
	}
	o["parameters"] = parameters
	return o
}

func (q *request) openAPI(_ none) (fields, error) {
	paths := map[string]fields{}
	for endpoint, r := range byEndpoint() {
		method, path, _ := strings.Cut(endpoint, " ")
		if paths[path] == nil {
			paths[path] = fields{}
		}
		paths[path][strings.ToLower(method)] = r.operation(endpoint)
	}
	q.send(http.StatusOK, fields{
		"openapi": "3.0.3", "info": fields{"title": "tabmux", "version": q.Version}, "servers": []fields{{"url": q.BaseURL}}, "paths": paths,
		"security": jsontext.Value(`[{"token":[]},{}]`),
		"components": jsontext.Value(`{
			"securitySchemes": {"token": {"type": "http", "scheme": "bearer", "description": "Not needed where the server's URL has the token."}},
			"responses": {"Failure": {"description": "A failure, with its true status.", "content": {"application/json": {"schema": {
				"type": "object", "required": ["ok", "code", "error"],
				"properties": {"ok": {"type": "boolean"}, "code": {"type": "string"}, "error": {"type": "string"}}}}}}}}`),
	})
	return nil, nil
}

// These list the table that they are in, so they cannot be part of its initialisation.
func init() {
	define(route{Endpoint: "GET /", Summary: "List the routes, as text."}, func(q *request, _ none) (fields, error) { return q.help(false) })
	define(route{Endpoint: "GET /help", Summary: "Explain every route, as text."}, func(q *request, _ none) (fields, error) { return q.help(true) })
	define(route{
		Endpoint: "GET /health", Summary: "Say which browser this is, and how busy. extensionConnected says that calls can be served.",
		Reply: "version, profileName, profileNote, displayName, kind, running, extensionConnected, port, uptime, queued, pending, pendingBytes, endpoints",
	}, (*request).health)
	define(route{Endpoint: "GET /schema", Summary: "Describe every route, as JSON.", Reply: "name, version, baseUrl, profile, model, endpoints, compatibilityEndpoints"}, (*request).schema)
	define(route{Endpoint: "GET /openapi.json", Summary: "Describe every route, in OpenAPI 3.0.3."}, (*request).openAPI)
}
