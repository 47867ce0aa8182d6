package cdp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"testing"
	"testing/iotest"

	proto "github.com/chromedp/cdproto/cdp"
	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"tabmux/internal/seeded"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type sink struct{ bytes.Buffer }

func (*sink) Close() error { return nil }

func TestPipeKeepsMessagesWhole(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		messages := rapid.SliceOf(rapid.SliceOf(rapid.ByteMin(1))).Draw(t, "messages")
		messages = append(messages, bytes.Repeat([]byte("x"), rapid.IntRange(0, 140_000).Draw(t, "long")))
		var wire sink
		if err := Pipe(nil, &wire).Write(messages); err != nil {
			t.Fatal(err)
		}
		wire.WriteString("cut off")
		in := Pipe(io.NopCloser(iotest.HalfReader(&wire)), nil)
		for _, want := range messages {
			if got, err := in.Read(); err != nil || !bytes.Equal(got, want) {
				t.Fatalf("got %.40q, %v; want %.40q", got, err, want)
			}
		}
		if _, err := in.Read(); err == nil {
			t.Fatal("half a message was read")
		}
	})
}

// scripted returns a connection and the browser's end of it.
func scripted() (*Conn, Transport) {
	fromBrowser, browserOut := io.Pipe()
	browserIn, toBrowser := io.Pipe()
	return NewConn(Pipe(fromBrowser, toBrowser)), Pipe(browserIn, browserOut)
}

func say(browser Transport, format string, args ...any) {
	_ = browser.Write([][]byte{fmt.Appendf(nil, format, args...)})
}

var echo = proto.Command[map[string]int, map[string]int]{Method: "Test.echo"}

func TestRepliesFindTheirCallsInAnyOrder(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		conn, browser := scripted()
		defer func() { conn.Close(); <-conn.Done() }()
		var calls []Pending[map[string]int]
		var requests []Message
		for i := range rapid.IntRange(1, 20).Draw(t, "calls") {
			calls = append(calls, Start(conn.Root(), echo, map[string]int{"n": i}))
			data, _ := browser.Read()
			m, err := peek(data)
			if err != nil {
				t.Fatal(err)
			}
			requests = append(requests, m)
		}
		for _, m := range rapid.Permutation(requests).Draw(t, "order") {
			say(browser, `{"id":%d,"result":%s}`, m.ID, bytes.TrimSuffix(m.Data[bytes.LastIndexByte(m.Data, '{'):], []byte("}")))
		}
		for i, call := range calls {
			if got, err := call.Wait(context.Background()); err != nil || got["n"] != i {
				t.Fatalf("call %d got %v, %v", i, got, err)
			}
		}
	})
}

func TestAnEndFailsEveryCallBelowIt(t *testing.T) {
	conn, browser := scripted()
	events := make(chan string, 2)
	note := func(e Event) { events <- e.Method }
	conn.Root().Handle(note)
	say(browser, `{"method":"Target.attachedToTarget","params":{"sessionId":"tab"}}`)
	<-events
	tab := conn.Root().Child("tab")
	tab.Handle(note)
	say(browser, `{"method":"Target.attachedToTarget","params":{"sessionId":"frame","title":"\ud800"},"sessionId":"tab"}`)
	<-events

	// Nobody reads these, and sending them must not block.
	below := slices.Repeat([]*Session{tab, tab.Child("frame")}, 2000)
	var calls []Pending[map[string]int]
	for _, s := range below {
		calls = append(calls, Start(s, echo, nil))
	}
	atRoot := Start(conn.Root(), echo, nil)
	say(browser, `{"method":"Target.detachedFromTarget","params":{"sessionId":"tab"}}`)
	<-events
	for _, call := range append(calls, Start(tab, echo, nil)) {
		if _, err := call.Wait(t.Context()); !errors.Is(err, ErrDetached) {
			t.Fatalf("got %v", err)
		}
	}
	say(browser, `not JSON`)
	if _, err := atRoot.Wait(t.Context()); !errors.Is(err, ErrClosed) {
		t.Fatalf("got %v", err)
	}
	<-conn.Done()
}

func TestPeekAgreesWithAFullParse(t *testing.T) {
	const session = "0123456789ABCDEF0123456789ABCDEF"
	seeded.Check(t, func(t *rapid.T) {
		// A payload must not be able to pass for the envelope.
		payload, _ := Encode(map[string]string{"sessionId": rapid.SampledFrom([]string{session, `","sessionId":"` + session, ""}).Draw(t, "inner")})
		want := Message{Session: rapid.SampledFrom([]string{"", session, "short"}).Draw(t, "session")}
		var data []byte
		if rapid.Bool().Draw(t, "event") {
			want.Method = "A.b"
			data = fmt.Appendf(nil, `{"method":"A.b","params":%s`, payload)
		} else {
			want.ID = int64(rapid.Int32().Draw(t, "id"))
			data = fmt.Appendf(nil, `{"id":%d,"result":%s`, want.ID, payload)
		}
		bare := string(data) + "}"
		if want.Session != "" {
			data = fmt.Appendf(data, `,"sessionId":%q`, want.Session)
		}
		got, err := peek(append(data, '}'))
		if err != nil || got.ID != want.ID || got.Method != want.Method || got.Session != want.Session {
			t.Fatalf("got %+v, %v", got, err)
		}
		body := got.Params()
		if got.Method == "" {
			body, _ = got.outcome()
		}
		if !bytes.Equal(body, payload) || string(got.WithoutSession()) != bare {
			t.Fatalf("got %s in %s", body, got.Data)
		}
	})
}
