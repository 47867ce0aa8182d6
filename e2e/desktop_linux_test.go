package e2e

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/shirou/gopsutil/v4/process"
)

func TestTheWholeDesktop(t *testing.T) {
	h, s := newHome(t), pages(t, `<body style="margin:0;height:100vh;background:#f00" onclick="report('clicked')">`)
	h.must(t, "start", "default", "--desktop")
	p := h.person(t)
	p.until("the desktop shows", `document.querySelector("#desktop canvas")?.width == 1440`)
	h.api(t).do("/open", "url", s.URL)
	h.api(t).do("/activate")
	p.until("it has the page", `document.querySelector("#desktop canvas").getContext("2d").getImageData(700, 500, 1, 1).data[1] < 50`)
	p.do("/click", "selector", "#desktop canvas")
	s.got(t, "clicked")

	parts := slices.DeleteFunc(check(check(process.NewProcess(int32(h.status(t).PID))).Children()), func(part *process.Process) bool {
		name, _ := part.Name()
		return !slices.Contains([]string{"Xvfb", "openbox", "x11vnc"}, name)
	})
	equal(t, len(parts), 3)
	for _, part := range parts {
		for _, c := range check(part.Connections()) {
			equal(t, c.Laddr.Port, 0)
		}
		if check(part.Name()) == "openbox" {
			stranger := exec.Command("xdotool", "getmouselocation")
			stranger.Env = slices.DeleteFunc(check(part.Environ()), func(v string) bool { return strings.HasPrefix(v, "XAUTHORITY=") })
			out, _ := stranger.CombinedOutput()
			has(t, string(out), "Authorization required")
		}
	}
	h.must(t, "stop", "default")
	eventually(t, "all parts end", func() bool {
		return !slices.ContainsFunc(parts, func(part *process.Process) bool { alive, _ := part.IsRunning(); return alive })
	})
}
