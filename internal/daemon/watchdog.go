package daemon

import (
	"fmt"
	"os"
	"time"

	"tabmux/internal/state"
	"tabmux/internal/vitals"
)

// Only another process can tell that the daemon has frozen, so its clients do.

const identityName = "daemon.pid"

func writeIdentity(dir state.Dir) error {
	return os.WriteFile(dir.Path(identityName), fmt.Appendln(nil, os.Getpid(), vitals.Born(os.Getpid())), 0o600)
}

// identify returns the daemon's process id, or 0 if that now names another process.
func identify(dir state.Dir) (pid int) {
	var born int64
	data, _ := os.ReadFile(dir.Path(identityName))
	if _, err := fmt.Sscan(string(data), &pid, &born); err != nil {
		return 0
	}
	// Start times are worked out from the time of the boot, which wavers.
	if now := vitals.Born(pid); now == 0 || max(now-born, born-now) > 2000 {
		return 0
	}
	return pid
}

// watch kills the daemon if it freezes before the returned function is called. That closes the link, and the
// pipes of its browsers.
func watch(dir state.Dir, l *link) (stop func()) {
	done := make(chan struct{})
	first := time.AfterFunc(vitals.Beat, func() {
		beats := time.NewTicker(vitals.Beat)
		defer beats.Stop()
		for pulse := (vitals.Pulse{PID: identify(dir)}); !pulse.Frozen(l.heard.Load()); {
			go l.send(request{Kind: "ping"}) //nolint:errcheck // silence is the answer
			select {
			case <-done:
				return
			case <-beats.C:
			}
		}
		if pid := identify(dir); pid != 0 {
			if p, err := os.FindProcess(pid); err == nil {
				_ = p.Kill()
			}
		}
		_ = l.Close()
	})
	return func() {
		first.Stop()
		close(done)
	}
}
