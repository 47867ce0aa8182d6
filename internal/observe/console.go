package observe

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"tabmux/internal/cdp"
)

// Message is one line of the console.
type Message struct {
	Level   string // debug, log, info, warning or error
	Text    string
	Source  string // address and line
	Time    time.Time
	Private string // as in Event
}

type remoteObject struct {
	Type        string         `json:"type"`
	Subtype     string         `json:"subtype"`
	Value       jsontext.Value `json:"value"`
	Description string         `json:"description"`
	Preview     *struct {
		Overflow   bool `json:"overflow"`
		Properties []struct {
			Name  string `json:"name"`
			Type  string `json:"type"`
			Value string `json:"value"`
		} `json:"properties"`
	} `json:"preview"`
}

func (o remoteObject) String() (text string) {
	switch {
	case o.Type == "string":
		_ = cdp.Decode(o.Value, &text)
		return text
	case o.Value != nil:
		return string(o.Value)
	case o.Preview == nil || o.Subtype != "" && o.Subtype != "array":
		return cmp.Or(o.Description, o.Type)
	}
	var parts []string
	for _, p := range o.Preview.Properties {
		if p.Type == "string" {
			p.Value = fmt.Sprintf("%q", p.Value)
		}
		if o.Subtype == "" {
			p.Value = p.Name + ": " + p.Value
		}
		parts = append(parts, p.Value)
	}
	if o.Preview.Overflow {
		parts = append(parts, "…")
	}
	if o.Subtype == "" {
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return "[" + strings.Join(parts, ", ") + "]"
}

// format joins a call's arguments as the console does, with %s and its kin filled in.
func format(args []remoteObject) string {
	var out strings.Builder
	if len(args) > 0 && args[0].Type == "string" {
		text := args[0].String()
		args = args[1:]
		for i := 0; i < len(text); i++ {
			if text[i] != '%' || len(args) == 0 || i+1 == len(text) || !strings.ContainsRune("sdifoOc", rune(text[i+1])) {
				out.WriteByte(text[i])
				continue
			}
			if i++; text[i] != 'c' {
				out.WriteString(args[0].String())
			}
			args = args[1:]
		}
	}
	for _, arg := range args {
		out.WriteString(" " + arg.String())
	}
	return strings.TrimPrefix(out.String(), " ")
}

type place struct {
	URL  string `json:"url"`
	Line *int   `json:"lineNumber"`
}

func (p place) String() string {
	if p.URL == "" || p.Line == nil {
		return p.URL
	}
	return fmt.Sprintf("%s:%d", p.URL, *p.Line+1)
}

func parseMessage(params []byte) Message {
	var e struct {
		Type  string         `json:"type"`
		Args  []remoteObject `json:"args"`
		Stack struct {
			Frames []place `json:"callFrames"`
		} `json:"stackTrace"`
		Thrown *struct {
			place
			Text      string       `json:"text"`
			Exception remoteObject `json:"exception"`
		} `json:"exceptionDetails"`
		Entry *struct {
			place
			Level string `json:"level"`
			Text  string `json:"text"`
		} `json:"entry"`
	}
	_ = cdp.Decode(params, &e)
	m := Message{Level: e.Type, Text: format(e.Args)}
	switch {
	case e.Thrown != nil:
		m = Message{Level: "error", Text: strings.TrimSpace(e.Thrown.Text + " " + e.Thrown.Exception.String()), Source: e.Thrown.String()}
	case e.Entry != nil:
		m = Message{Level: e.Entry.Level, Text: e.Entry.Text, Source: e.Entry.String()}
	case len(e.Stack.Frames) > 0:
		m.Source = e.Stack.Frames[0].String()
	}
	m.Level = cmp.Or(map[string]string{"error": "error", "assert": "error", "warning": "warning", "info": "info", "debug": "debug", "verbose": "debug"}[m.Level], "log")
	return m
}

// shortened stands for a console event that is too large to keep.
func shortened(e cdp.Event) []byte {
	m := parseMessage(e.Params)
	params, _ := cdp.Encode(map[string]any{
		"truncated": true, "bytes": len(e.Params), "type": m.Level,
		"args": []map[string]string{{"type": "string", "value": Clip(m.Text, 10_000) + "…"}},
	})
	return params
}

// Messages returns the console, oldest first, and how many lines it has dropped.
func (l *Log) Messages() ([]Message, int) {
	events, dropped := l.Events(Console)
	messages := make([]Message, len(events))
	for i, e := range events {
		messages[i] = parseMessage(e.Params)
		messages[i].Time, messages[i].Private = e.Time, e.Private
	}
	return messages, dropped
}
