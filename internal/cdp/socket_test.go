package cdp

import (
	"bytes"
	"io"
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

// Whatever comes down the pipe, reading it does not panic, and a message is split only at its ends.
func FuzzPipe(f *testing.F) {
	f.Add([]byte(`{"id":1,"result":{"a":"}"},"sessionId":"S"}` + "\x00" + `{"method":"A.b","params":{}}` + "\x00" + `{"error":{"code":1}}` + "\x00"))
	f.Fuzz(func(t *testing.T, stream []byte) {
		p, whole := Pipe(io.NopCloser(bytes.NewReader(stream)), nil), bytes.Split(stream, []byte{0})
		for _, want := range whole[:len(whole)-1] {
			data, err := p.Read()
			if err != nil || !bytes.Equal(data, want) {
				t.Fatalf("read %q (%v), want %q", data, err, want)
			}
			_, _ = inChromesOrder(data)
			if m, err := peek(data); err == nil {
				_, _ = m.outcome()
				_, _ = m.Params(), m.WithoutSession()
			}
		}
	})
}
