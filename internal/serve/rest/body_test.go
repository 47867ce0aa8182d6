package rest

import (
	"encoding/json"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"tabmux/internal/fault"
	"tabmux/internal/seeded"
)

func TestABodyIsReadWholeOrRefused(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		text := rapid.String().Draw(t, "text")
		body, _ := json.Marshal(map[string]string{"value": text})
		wide, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().Bytes(body)
		sent := rapid.SampledFrom([][]byte{body, wide, append([]byte("\uFEFF \r\n"), body...)}).Draw(t, "sent")
		given, err := parseBody(sent, rapid.SampledFrom([]string{"", "text/plain; charset=utf-8", "nonsense;;"}).Draw(t, "type"))
		var got string
		if err != nil || json.Unmarshal(given["value"], &got) != nil || got != text {
			t.Fatalf("%q gave %q, %v", sent, got, err)
		}
		if _, err := parseBody(body[:rapid.IntRange(1, len(body)-1).Draw(t, "cut")], ""); !fault.Is(err, fault.BadRequest) {
			t.Fatalf("a cut body gave %v", err)
		}
	})
}
