package op

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"tabmux/internal/fault"
	"tabmux/internal/page"
	"tabmux/internal/seeded"
)

type sample struct {
	Target   page.Target `arg:"target,required" alias:"ref"`
	MaxChars int         `arg:"maxChars"`
	Scope    string      `arg:"scope" enum:"view page"`
	Text     string      `arg:"text"`
	Submit   bool        `arg:"submit"`
	Values   []string    `arg:"values"`
}

func TestArgumentsAsModelsSendThem(t *testing.T) {
	for raw, want := range map[string]string{
		`{"target":"e1","maxChars":500,"scope":"page","text":" A ","submit":true,"values":["a"]}`:                  "{e1 500 page  A  true [a]}",
		`{"ref":"e1","element":"Go","max_chars":" ５００","Scope":"PAGE ","text":80100,"submit":"True","values":"a"}`: "{e1 500 page 80100 true [a]}",
		`{"target":"e1","maxChars":5e2,"text":null,"values":"[\"a\",2]"}`:                                          "{e1 500   false [a 2]}",
		``:                               "needs the argument target",
		`{"target":" "}`:                 "needs the argument target",
		`[]`:                             "takes a JSON object",
		`{"target":"e1","ref":"e2"}`:     "got target twice",
		`{"target":"e1","txt":"a"}`:      `no argument "txt"; it takes target, maxChars`,
		`{"target":"e1","maxChars":-1}`:  "not negative",
		`{"target":"e1","maxChars":1.5}`: "a whole number",
		`{"target":"e1","scope":"all"}`:  "one of view, page",
		`{"target":"e1","submit":2}`:     "true or false",
		`{"target":{}}`:                  "must be a string",
	} {
		var in sample
		err := Decode("tool", []byte(raw), &in)
		if got := fmt.Sprint(in); err == nil && got != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %s, %v; want %s", raw, got, err, want)
		}
	}
}

func TestAnyArgumentsAreTakenOrRefusedClearly(t *testing.T) {
	values := []string{`null`, `""`, `" "`, `"e1"`, `"["`, `"NaN"`, `-1`, `1e999`, `7`, `true`, `[]`, `[null]`, `[[1]]`, `{}`, `[{}]`, `[{"tool":"click","args":3}]`, `"\ud800"`}
	seeded.Check(t, func(t *rapid.T) {
		for _, o := range All() {
			var fields []string
			for _, p := range o.Params() {
				// Paths are checked against a session's folders.
				if p.Name != "paths" && p.Name != "output" && rapid.Bool().Draw(t, "given") {
					fields = append(fields, fmt.Sprintf("%q:%s", p.Name, rapid.SampledFrom(values).Draw(t, "value")))
				}
			}
			raw := "{" + strings.Join(fields, ",") + "}"
			if _, err := o.prepare(new(Call), []byte(raw)); err != nil && !fault.Is(err, fault.BadRequest) {
				t.Fatalf("%s %s: %v", o.Name, raw, err)
			}
		}
	})
}
