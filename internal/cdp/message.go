package cdp

import (
	"bytes"
	"errors"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// Message is a reply or an event, of which only the envelope has been read.
type Message struct {
	ID      int64
	Method  string // empty for a reply
	Session string
	Data    []byte
	body    int // where the id or the method ends
	end     int // where the session, or else the closing brace, starts
}

var errFraming = errors.New("the browser sent something that is not a CDP message")

// peek reads the envelope without going through the payload. Chrome writes the id or the method first and the
// session last, and every payload is an object, so a message that ends in a string ends in its session.
func peek(data []byte) (m Message, err error) {
	m.Data, m.end = data, len(data)-1
	if bytes.HasSuffix(data, []byte(`"}`)) {
		const key = `,"sessionId":"`
		if m.end = bytes.LastIndex(data, []byte(key)); m.end < 0 {
			return m, errFraming
		}
		m.Session = string(data[min(m.end+len(key), len(data)-2) : len(data)-2])
	}
	if m.body = bytes.IndexByte(data[:max(m.end, 0)], ','); m.body < 0 {
		m.body = max(m.end, 0)
	}
	switch head := data[:m.body]; {
	case bytes.HasPrefix(head, []byte(`{"id":`)):
		m.ID, err = strconv.ParseInt(string(head[len(`{"id":`):]), 10, 64)
	case bytes.HasPrefix(head, []byte(`{"method":"`)):
		m.Method = string(bytes.TrimSuffix(head[len(`{"method":"`):], []byte(`"`)))
	case !bytes.HasPrefix(head, []byte(`{"error":`)): // about a command that Chrome could not even parse
		err = errFraming
	}
	return m, err
}

func (m Message) field(key string) ([]byte, bool) {
	return bytes.CutPrefix(m.Data[m.body:m.end], []byte(key))
}

// Params is an event's payload.
func (m Message) Params() jsontext.Value {
	params, _ := m.field(`,"params":`)
	return params
}

func (m Message) outcome() ([]byte, error) {
	if result, ok := m.field(`,"result":`); ok {
		return result, nil
	}
	refusal := new(Error)
	body, _ := m.field(`,"error":`)
	if err := Decode(body, refusal); err != nil {
		return nil, err
	}
	return nil, refusal
}

// WithoutSession is the message as if it were the root session's. It reuses Data.
func (m Message) WithoutSession() []byte { return append(m.Data[:m.end], '}') }
