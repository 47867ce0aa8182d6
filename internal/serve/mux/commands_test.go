package mux

import (
	"encoding/json"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"tabmux/internal/guard"
	"tabmux/internal/seeded"
)

// What is checked must be what Chrome gets, however the client spells it.
func TestACommandIsReadOneWayOnly(t *testing.T) {
	fields := []string{
		`"id":1`, `"id":-5`, `"id":2147483648`, `"id":1.5`, `"id":null`, `"method":"A.b"`, `"m\u0065thod":"Browser.crash"`, `"Method":"C.d"`, `"method":""`,
		`"params":{}`, `"params":null`, `"params":[]`, `"params":{"a":1,"a":2}`, `"params":{"t":"\ud800"}`, `"sessionId":"S"`, `"sessionId":7`,
	}
	seeded.Check(t, func(t *rapid.T) {
		for range 30 {
			raw := "{" + strings.Join(rapid.SliceOfN(rapid.SampledFrom(fields), 0, 4).Draw(t, "fields"), ",") + "}"
			cmd, invalid := parse([]byte(raw))
			if invalid != nil {
				continue
			}
			var last map[string]any
			if err := json.Unmarshal([]byte(raw), &last); err != nil || last["method"] != cmd.Method || last["id"] != float64(int32(*cmd.ID)) ||
				cmd.Params != nil && cmd.Params[0] != '{' || strings.Contains(raw, `"a":2`) {
				t.Fatalf("%s was read as %+v", raw, cmd)
			}
		}
	})
}

// No spelling gets a command past the rules: not to the browser's level, and not to beyond a page.
func FuzzRouting(f *testing.F) {
	f.Add([]byte(`{"id":1,"method":"Browser.close","params":{"targetId":"T"},"sessionId":"S"}`))
	f.Add([]byte(`{"id":2,"m\u0065thod":"Storage.clearCookies"}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		cmd, invalid := parse(data)
		if invalid != nil {
			return
		}
		var plain map[string]json.RawMessage
		var method string
		if json.Unmarshal(data, &plain) != nil || json.Unmarshal(plain["method"], &method) != nil || method != cmd.Method {
			t.Fatalf("%q was read as %q", data, cmd.Method)
		}
		if ruleFor(method, &scope{browser: true}) == nil || guard.BrowserWide(method) && ruleFor(method, &scope{}) == nil {
			t.Fatalf("%q passes unchecked", method)
		}
	})
}
