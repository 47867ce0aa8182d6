package extension

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"unicode/utf8"

	"tabmux/internal/cdp"
)

const (
	// MaxFrame is the most that Chrome sends in one native message.
	MaxFrame = 64 << 20
	// maxChunk, escaped, stays under the 1 MiB at which Chrome closes the port.
	maxChunk   = 160 << 10
	maxOut     = 1 << 20
	maxMessage = 1 << 30
)

// ReadFrame reads one native message: its length in four bytes, then JSON.
func ReadFrame(from *bufio.Reader) ([]byte, error) {
	var size uint32
	if err := binary.Read(from, binary.NativeEndian, &size); err != nil {
		return nil, err
	}
	if size > MaxFrame {
		return nil, errors.New("this is not a native message")
	}
	data := make([]byte, size, size+1) // with room for a line break
	_, err := io.ReadFull(from, data)
	return data, err
}

// Frame adds one to what is to be written.
func Frame(to, message []byte) []byte {
	return append(binary.NativeEndian.AppendUint32(to, uint32(len(message))), message...)
}

type chunk struct {
	Chunk *string `json:"chunk"`
	More  bool    `json:"more"`
}

// appendLines adds a message as one line, or as several that Chrome will take.
func appendLines(to, message []byte) []byte {
	if len(message) < maxOut {
		start := len(to)
		to = append(to, message...)
		for i := start; bytes.IndexByte(to[i:], '\n') >= 0; i++ {
			i += bytes.IndexByte(to[i:], '\n')
			to[i] = ' ' // in JSON it can only be white space
		}
		return append(to, '\n')
	}
	for len(message) > 0 {
		end := min(maxChunk, len(message))
		for back := 0; end < len(message) && back < utf8.UTFMax && !utf8.RuneStart(message[end]); back++ {
			end--
		}
		line, _ := cdp.Encode(chunk{new(string(message[:end])), end < len(message)})
		to, message = append(append(to, line...), '\n'), message[end:]
	}
	return to
}

// joiner puts chunks together.
type joiner struct{ parts []byte }

// add returns a whole message, or nil.
func (j *joiner) add(line []byte) ([]byte, error) {
	if !bytes.HasPrefix(line, []byte(`{"chunk":`)) {
		return line, nil
	}
	var c chunk
	if err := cdp.Decode(line, &c); err != nil || c.Chunk == nil || len(j.parts) > maxMessage {
		return nil, errors.Join(err, errors.New("the extension sent a chunk that cannot be used"))
	}
	if j.parts = append(j.parts, *c.Chunk...); c.More {
		return nil, nil
	}
	whole := j.parts
	j.parts = nil
	return whole, nil
}
