package mux

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"tabmux/internal/cdp"
	"tabmux/internal/guard"
)

// CDP's error codes.
const (
	codeParse     = -32700
	codeInvalid   = -32600
	codeNoMethod  = -32601
	codeRefused   = -32000
	codeNoSession = -32001
)

// command is what a client sends.
type command struct {
	ID      *int64         `json:"id"`
	Method  string         `json:"method"`
	Params  jsontext.Value `json:"params"`
	Session string         `json:"sessionId"`

	client *client
	to     *scope
	fields map[string]jsontext.Value // of Params, if a rule has it
}

// A name given twice could mean one thing here and another to Chrome, so only surrogates are let through.
var strict = jsontext.AllowInvalidUTF8(true)

// parse refuses what Chrome would answer outside the client's session, or not at all.
func parse(data []byte) (*command, *cdp.Error) {
	cmd := new(command)
	if err := json.Unmarshal(data, cmd, strict); err != nil {
		return cmd, &cdp.Error{Code: codeParse, Message: "Message must be a JSON object with an integer id, a method and params"}
	}
	if cmd.Params.Kind() == 'n' {
		cmd.Params = nil
	}
	if cmd.ID == nil || *cmd.ID > math.MaxInt32 || *cmd.ID < math.MinInt32 || cmd.Method == "" || cmd.Params != nil && cmd.Params.Kind() != '{' {
		return cmd, &cdp.Error{Code: codeInvalid, Message: "Message must have a 32-bit integer 'id', a string 'method', and an object as 'params'"}
	}
	return cmd, nil
}

func (c *client) command(data []byte) {
	cmd, invalid := parse(data)
	if cmd.client = c; invalid != nil {
		cmd.answer(nil, invalid)
		return
	}
	c.mu.Lock()
	if cmd.to = c.scopes[cmd.Session]; cmd.Session == "" {
		cmd.to = c.scopes[c.root]
	}
	c.mu.Unlock()
	if cmd.to == nil {
		cmd.answer(nil, &cdp.Error{Code: codeNoSession, Message: "Session with given id not found."})
		return
	}
	if err := c.access.Paused(); err != nil {
		cmd.answer(nil, err)
		return
	}
	check := ruleFor(cmd.Method, cmd.to)
	if check == nil {
		cmd.forward()
		return
	}
	cmd.fields = map[string]jsontext.Value{}
	if cmd.Params != nil {
		_ = json.Unmarshal(cmd.Params, &cmd.fields, strict) // it has been parsed once
	}
	err := cmd.checkReferences()
	if err == nil {
		err = check(cmd)
	}
	if err != nil {
		cmd.answer(nil, err)
	}
}

// ruleFor returns nil for a command that concerns only its own page. At the browser's level, unknown means refused.
func ruleFor(method string, to *scope) rule {
	domain, name, _ := strings.Cut(method, ".")
	switch {
	case rules[method] != nil:
		return rules[method]
	case to.worker && to.shared && (domain == "Fetch" || domain == "Network" || domain == "Emulation"):
		// Clients set up every worker in passing, and this one carries other clients' requests.
		return acknowledged
	case to.browser || domain != "Storage" && guard.BrowserWide(method):
		return unoffered
	case domain != "Storage":
		return nil
	case strings.HasPrefix(name, "get") || strings.Contains(strings.ToLower(name), "track"):
		return allowed
	}
	return inOwnContext
}

func (cmd *command) forward() { cmd.to.Forward(*cmd.ID, cmd.Method, cmd.Params) }

func (cmd *command) text(field string) (value string) {
	_ = json.Unmarshal(cmd.fields[field], &value, strict)
	return value
}

func (cmd *command) set(field string, value any) {
	cmd.fields[field], _ = json.Marshal(value)
	cmd.Params, _ = json.Marshal(cmd.fields, strict)
}

func (cmd *command) answer(result any, err error) {
	reply := outgoing{ID: cmd.ID, Session: cmd.Session, Result: result}
	if err != nil {
		refusal, ok := errors.AsType[*cdp.Error](err)
		if !ok {
			refusal = &cdp.Error{Code: codeRefused, Message: err.Error()}
		}
		reply.Result, reply.Error = nil, refusal
	}
	cmd.client.emit(reply)
}

// then sends the command, and lets done change its outcome on the way back. done must not wait.
func (cmd *command) then(done func(result []byte, err error) (any, error)) {
	cmd.to.Then(cmd.Method, cmd.fields, func(result []byte, err error) { cmd.answer(done(result, err)) })
}

func refuse(format string, args ...any) error {
	return &cdp.Error{Code: codeRefused, Message: "tabmux: " + fmt.Sprintf(format, args...)}
}
