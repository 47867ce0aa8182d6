package page

import (
	"bytes"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"tabmux/internal/cdp"
	"tabmux/internal/observe"
)

// secrets is what a tab's secret fields have held, in each spelling, and what they are called.
type secrets struct{ values, names []string }

func remember(known []string, more ...string) []string {
	for _, text := range more {
		if !slices.Contains(known, text) {
			known = append(observe.Newest(known, 200), text)
		}
	}
	return known
}

// typingSecret is told of text before it goes into a secret field: the form may be sent before the next survey.
// A short one would match other text by chance.
func (t *Tab) typingSecret(text string) {
	if quoted, _ := cdp.Encode(text); len(text) >= 6 {
		t.update(func() {
			t.secrets.values = remember(t.secrets.values, text, url.QueryEscape(text), string(quoted[1:len(quoted)-1]))
		})
	}
}

// ShowedSecret reports whether the page showed a secret field when it was last surveyed. Any goroutine may call it.
func (t *Tab) ShowedSecret() bool {
	return locked(t, func() bool { return t.load.surveyed.Secret != "" })
}

// SecretNames returns the names and ids that the tab's secret fields have had. Any goroutine may call it.
func (t *Tab) SecretNames() []string {
	return locked(t, func() []string { return slices.Clone(t.secrets.names) })
}

// Redact masks the tab's secrets in text that the page script has not: a dialog's, the browser's, a later
// page's. Any goroutine may call it.
func (t *Tab) Redact(text string) string { return locked(t, func() string { return t.redact(text) }) }

// redact needs t.mu.
func (t *Tab) redact(text string) string {
	for _, secret := range t.secrets.values {
		text = strings.ReplaceAll(text, secret, "•••")
	}
	return text
}

// RedactJSON masks them in the strings of a JSON value. Any goroutine may call it.
func (t *Tab) RedactJSON(value jsontext.Value) jsontext.Value {
	if locked(t, func() bool { return len(t.secrets.values) == 0 }) {
		return value
	}
	var out bytes.Buffer
	lenient := []jsontext.Options{jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)}
	from, to := jsontext.NewDecoder(bytes.NewReader(value), lenient...), jsontext.NewEncoder(&out, lenient...)
	for token, err := from.ReadToken(); err == nil; token, err = from.ReadToken() {
		if token.Kind() == '"' {
			token = jsontext.String(t.Redact(token.String()))
		}
		_ = to.WriteToken(token) // it is as valid as what was read
	}
	return bytes.TrimSpace(out.Bytes())
}
