package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

var liveView = contender{name: "tabmux live view", ours: true, door: "live"}

// measureLive has a second Chromium play the person, and asks its dashboard what it has drawn, and when.
func measureLive(ctx context.Context, s *setup, dir string, record samples) error {
	person := dir + "-person"
	t := &trial{setup: s, ctx: ctx}
	run := func(dir string, args ...string) string {
		out, err := s.command(dir, s.tabmux, args...).CombinedOutput()
		if err != nil {
			t.check(fmt.Errorf("%s: %w: %s", args[0], err, out))
		}
		return strings.TrimSpace(string(out))
	}
	for _, dir := range []string{dir, person} {
		_ = os.Mkdir(dir, 0o700)
		defer s.command(dir, s.tabmux, "shutdown").Run()
	}
	number := func(script string) float64 {
		var reply struct{ Value string }
		t.check(json.Unmarshal([]byte(run(person, "eval", "--allow", "eval", "--json", script)), &reply))
		n, err := strconv.ParseFloat(reply.Value, 64)
		t.check(err)
		return n
	}
	const until = `const until = async (f) => { while (!f()) await new Promise((r) => setTimeout(r, 1)) };`
	return attempt(func() {
		run(dir, "open", s.site+"pages/animated.html")
		run(person, "open", run(dir, "view", "--print"))
		for range 3 {
			record.add("Frames drawn on an animated page", "a second", number(`async () => {`+until+` await until(() => picture.dataset.frames > 5);
				const first = +picture.dataset.frames; await new Promise((r) => setTimeout(r, 3000)); return (picture.dataset.frames - first) / 3 }`))
		}
		run(dir, "open", s.site+"pages/keys.html")
		run(person, "click", "#picture")
		number(`() => { const probe = new OffscreenCanvas(1, 1).getContext("2d");
			const shade = () => { probe.drawImage(picture, 200, 200, 1, 1, 0, 0, 1, 1); return probe.getImageData(0, 0, 1, 1).data[0] > 128 };
			addEventListener("keydown", (e) => { const was = shade();
				window.shown = new Promise((done) => new MutationObserver(() => shade() !== was && done(performance.now() - e.timeStamp)).observe(picture, {attributes: true})) }, true);
			return 0 }`)
		for range 15 {
			time.Sleep(200 * time.Millisecond) // as a person types
			run(person, "press", "a")
			record.add("From a key press to its picture", "ms", number("shown"))
		}
	})
}
