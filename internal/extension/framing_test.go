package extension

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"tabmux/internal/seeded"
)

func TestMessagesCrossWholeAndUnderChromesLimit(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		piece := rapid.StringOfN(rapid.RuneFrom([]rune("a\"\\\n\x01é漢😀")), 1, 9, -1).Draw(t, "piece")
		sent := strings.Repeat(piece, rapid.SampledFrom([]int{1, 9, 9, 9, 9, 9, 9, 1000, 120_000}).Draw(t, "times"))
		message, _ := json.MarshalIndent(map[string]string{"text": sent}, "", " ")
		var frames []byte
		for line := range bytes.Lines(appendLines(nil, message)) {
			if len(line) > 1<<20 {
				t.Fatalf("a line has %d bytes", len(line))
			}
			frames = Frame(frames, bytes.TrimSuffix(line, []byte("\n")))
		}
		var chunks joiner
		var whole []byte
		for from := bufio.NewReader(iotest.HalfReader(bytes.NewReader(frames))); whole == nil; {
			frame, err := ReadFrame(from)
			if err == nil {
				whole, err = chunks.add(frame)
			}
			if err != nil {
				t.Fatal(err)
			}
		}
		if got := (struct{ Text string }{}); json.Unmarshal(whole, &got) != nil || got.Text != sent {
			t.Fatalf("%d bytes became %d", len(sent), len(got.Text))
		}
	})
}

func TestTheIDIsThatOfTheKey(t *testing.T) {
	var manifest struct{ Key []byte }
	data, _ := files.ReadFile("files/manifest.json")
	if err := json.Unmarshal(data, &manifest); err != nil {
		t.Fatal(err)
	}
	sum, id := sha256.Sum256(manifest.Key), ""
	for _, b := range sum[:16] {
		id += string([]byte{'a' + b>>4, 'a' + b&15})
	}
	if id != ID {
		t.Errorf("the key gives %s", id)
	}
}

// What is read as frames is, framed again, the start of the stream.
func FuzzFrames(f *testing.F) {
	f.Add(Frame(Frame(nil, []byte(`{"chunk":"{\"a","more":true}`)), []byte(`{"chunk":"\":1}"}`)))
	f.Fuzz(func(t *testing.T, stream []byte) {
		var again []byte
		var j joiner
		from := bufio.NewReader(bytes.NewReader(stream))
		for frame, err := ReadFrame(from); err == nil; frame, err = ReadFrame(from) {
			again = Frame(again, frame)
			if _, _ = j.add(frame); bytes.Count(appendLines(nil, frame), []byte("\n")) != 1 {
				t.Fatalf("%q is not one line", frame)
			}
		}
		if !bytes.HasPrefix(stream, again) {
			t.Fatalf("%q was read as %q", stream, again)
		}
	})
}
