package vitals

import (
	"os"
	"testing"
	"time"
)

func TestOnlyUnbrokenSilenceIsAFreeze(t *testing.T) {
	var p Pulse // of no process, which gets no CPU time
	for beat := range 10 * stillBeats {
		if p.Frozen(uint64(beat/stillBeats)) && beat >= stillBeats {
			t.Fatalf("frozen at beat %d, though it answers now and then", beat)
		}
	}
	if !p.Frozen(9) {
		t.Error("not frozen after a long silence")
	}
}

func TestAProcessThatWorksIsSlowAndNotFrozen(t *testing.T) {
	p := Pulse{PID: os.Getpid()}
	for beat := range 2 * stillBeats {
		for start := time.Now(); time.Since(start) < 30*time.Millisecond; {
			_ = os.Getpid()
		}
		if p.Frozen(0) {
			t.Fatalf("frozen at beat %d", beat)
		}
	}
}
