package cdp

import (
	"bytes"
	"context"

	"github.com/coder/websocket"
	"github.com/go-json-experiment/json/jsontext"
)

type socket struct{ *websocket.Conn }

// Socket carries messages on a WebSocket.
func Socket(conn *websocket.Conn) Transport {
	conn.SetReadLimit(1 << 30)
	return socket{conn}
}

func (s socket) Read() ([]byte, error) {
	_, data, err := s.Conn.Read(context.Background())
	if err != nil {
		return nil, err
	}
	return inChromesOrder(data)
}

// inChromesOrder rewrites a message of an endpoint that is not Chrome itself, so that peek can read it.
func inChromesOrder(data []byte) ([]byte, error) {
	if m, err := peek(data); err == nil && bytes.HasSuffix(data[:m.end], []byte("}")) {
		if _, ok := m.field(`,"result":{`); ok && m.Method == "" || m.Method != "" && bytes.HasPrefix(m.Params(), []byte("{")) {
			return data, nil
		}
	}
	var m struct {
		ID      *int64         `json:"id,omitzero"`
		Method  string         `json:"method,omitempty"`
		Params  jsontext.Value `json:"params,omitzero"`
		Result  jsontext.Value `json:"result,omitzero"`
		Error   jsontext.Value `json:"error,omitzero"`
		Session string         `json:"sessionId,omitempty"`
	}
	if err := Decode(data, &m); err != nil {
		return nil, errFraming
	}
	if m.ID != nil {
		m.Method, m.Params = "", nil
	}
	return Encode(m)
}

func (s socket) Write(messages [][]byte) error {
	for _, message := range messages {
		if err := s.Conn.Write(context.Background(), websocket.MessageText, message); err != nil {
			return err
		}
	}
	return nil
}

func (s socket) Close() error { return s.CloseNow() }
