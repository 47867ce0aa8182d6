package cdp

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"tabmux/internal/seeded"
)

func TestMessagesAreReadInAnyOrderOfFields(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		fields := rapid.SampledFrom([][]string{{`"id":7`, `"result":{"a":"b"}`}, {`"method":"A.b"`, `"params":{"a":"b"}`}}).Draw(t, "kind")
		session := rapid.SampledFrom([]string{"", "S"}).Draw(t, "session")
		if session != "" {
			fields = append(fields[:2:2], `"sessionId":"S"`)
		}
		data, err := inChromesOrder([]byte("{" + strings.Join(rapid.Permutation(fields).Draw(t, "order"), rapid.SampledFrom([]string{",", ", "}).Draw(t, "comma")) + "}"))
		m, _ := peek(data)
		payload := []byte(m.Params())
		if m.Method == "" {
			payload, _ = m.outcome()
		}
		if err != nil || m.Session != session || string(payload) != `{"a":"b"}` || m.ID != 7 && m.Method != "A.b" {
			t.Fatalf("%s: %v", data, err)
		}
	})
}
