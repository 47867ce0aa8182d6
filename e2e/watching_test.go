package e2e

import (
	"bytes"
	"encoding/json"
	"image/jpeg"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/coder/websocket"
)

func TestASlowViewerMissesPictures(t *testing.T) {
	h, s := newHome(t), pages(t, `<body bgcolor=red><button onclick="turn = drawn + 60">Go</button><h1 id=n></h1><script>
		let drawn = 0, turn = Infinity;
		(function draw() { n.textContent = ++drawn; if (drawn > turn) document.bgColor = 'blue', n.textContent = 'Turned'; else requestAnimationFrame(draw) })()</script>`)
	a := h.agent(t)
	a.do("navigate", "url", s.URL)
	place, code, _ := strings.Cut(strings.TrimSpace(h.must(t, "view", "--print")), "#")
	conn, _, err := websocket.Dial(t.Context(), place+"live/default/t1", &websocket.DialOptions{ //nolint:bodyclose // the library closes it
		Subprotocols: []string{post(place+"enter", code)},
	})
	check(conn, err).SetReadLimit(-1)
	defer conn.CloseNow()
	isBlue := func() bool {
		for {
			if kind, data, err := conn.Read(t.Context()); check(kind, err) == websocket.MessageBinary {
				_, _, blue, _ := check(jpeg.Decode(bytes.NewReader(data[4:]))).At(600, 400).RGBA()
				return blue > 0xc000
			}
		}
	}
	equal(t, isBlue(), false)

	// The viewer does not say that it has drawn that picture.
	a.click("Go")
	a.do("wait_for", "text", "Turned", "time", 30)
	for late := 0; !isBlue(); late++ {
		if check(0, conn.Write(t.Context(), websocket.MessageText, []byte(`{"type":"drawn"}`))); late > 20 {
			t.Fatal("the viewer is sent the pictures that it has missed")
		}
	}
}

func TestTheCursorHonoursReducedMotion(t *testing.T) {
	h, s := newHome(t), pages(t, `<p>Text`)
	a, owner := h.agent(t), h.api(t)
	a.do("navigate", "url", s.URL)
	h.person(t).watches(s.URL + "/")
	cdp := func(method string, params object) answer {
		return owner.do("/cdp", "tabId", 1, "method", method, "params", params)
	}
	cdp("Animation.setPlaybackRate", object{"playbackRate": 0})
	for _, c := range []struct{ motion, moves string }{{"no-preference", "opacity,scale,translate"}, {"reduce", "opacity"}} {
		cdp("Emulation.setEmulatedMedia", object{"features": []object{{"name": "prefers-reduced-motion", "value": c.motion}}})
		a.do("click", "x", 200, "y", 60)
		closed := regexp.MustCompile(`"backendNodeId":(\d+)[^{}]*"#document-fragment"`)
		eventually(t, "the cursor changes in "+c.moves, func() bool {
			found := closed.FindStringSubmatch(cdp("DOM.getDocument", object{"depth": -1, "pierce": true}).body)
			if found == nil {
				return false
			}
			shade := cdp("DOM.resolveNode", object{"backendNodeId": json.Number(found[1])}).at("result.object.objectId")
			return cdp("Runtime.callFunctionOn", object{"objectId": shade, "functionDeclaration": `function () {
				const frames = this.getAnimations().filter(a => a.effect.getTiming().duration).map(a => a.effect.getKeyframes()[0]);
				return ["opacity", "scale", "translate"].filter(name => frames.some(frame => name in frame)).join() }`}).at("result.result.value") == c.moves
		})
	}
}

func TestTheAuditLogIsRotated(t *testing.T) {
	h := newHome(t)
	line := `{"time":"2026-01-02T03:04:05Z","session":"earlier","operation":"click","outcome":"ok"}` + "\n"
	write(t, filepath.Join(h.dir, "audit.log"), strings.Repeat(" ", 10<<20-len(line))+line)
	h.must(t, "tabs", "--session", "later")
	equal(t, len(check(filepath.Glob(filepath.Join(h.dir, "audit-*.log")))), 1)
	lacks(t, string(check(os.ReadFile(filepath.Join(h.dir, "audit.log")))), "earlier")
	has(t, h.must(t, "log"), "earlier click ok\n", "later tabs ok\n")
}
