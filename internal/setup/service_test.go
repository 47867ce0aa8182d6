package setup

import (
	"encoding/xml"
	"slices"
	"strings"
	"testing"
)

func TestServicesCarryOddPathsAsText(t *testing.T) {
	p := Program{`/a b/100%/<é>&/tabmux`, []string{"daemon"}, map[string]string{"TABMUX_HOME": `C:\my "x"\`}}
	for _, line := range []string{`ExecStart="/a b/100%%/<é>&/tabmux" daemon`, `Environment="TABMUX_HOME=C:\\my \"x\"\\"`, "WantedBy=graphical-session.target"} {
		if text := NewService("linux", "", p, true).Text; !strings.Contains(text, line+"\n") {
			t.Errorf("no %s in\n%s", line, text)
		}
	}
	var plist struct {
		Words []string `xml:"dict>array>string"`
		Env   string   `xml:"dict>dict>string"`
	}
	if err := xml.Unmarshal([]byte(NewService("darwin", "", p, true).Text), &plist); err != nil || !slices.Equal(plist.Words, []string{p.Command, "daemon"}) || plist.Env != p.Env["TABMUX_HOME"] {
		t.Errorf("the LaunchAgent has %q (%v)", plist, err)
	}
	var task struct {
		Arguments string `xml:"Actions>Exec>Arguments"`
	}
	_, text, _ := strings.Cut(NewService("windows", "", p, true).Text, "\n")
	if err := xml.Unmarshal([]byte(text), &task); err != nil || task.Arguments != `"daemon" "--env" "TABMUX_HOME=C:\my \"x\"\\"` {
		t.Errorf("the task has %s (%v)", task.Arguments, err)
	}
}
