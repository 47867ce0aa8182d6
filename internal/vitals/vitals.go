// Package vitals tells a frozen process from a slow one, and says how much memory one takes.
package vitals

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

// Beat is how often a Pulse is to be taken.
const Beat = time.Second

// A process is frozen after this many silent beats without CPU time, or after the second number with it. Beats
// are counted and not timed, so a laptop's sleep, in which none is taken, counts for nothing.
const (
	stillBeats  = 8
	silentBeats = 120
)

// Pulse follows one process that has been asked for a sign of life.
type Pulse struct {
	PID           int
	heard         uint64
	cpu           float64
	still, silent int
}

// Frozen takes one beat. heard counts the signs of life so far.
func (p *Pulse) Frozen(heard uint64) bool {
	if heard != p.heard {
		p.heard, p.still, p.silent = heard, 0, 0
		return false
	}
	p.silent++
	p.still++
	if times, err := (&process.Process{Pid: int32(p.PID)}).Times(); err == nil {
		if p.silent > 1 && times.User+times.System != p.cpu {
			p.still = 0
		}
		p.cpu = times.User + times.System
	}
	return p.still >= stillBeats || p.silent >= silentBeats
}

// Memory is the bytes that a process takes: its PSS on Linux, and its resident size elsewhere.
func Memory(pid int) int64 {
	rollup, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
	if _, after, ok := strings.Cut(string(rollup), "\nPss:"); ok {
		var kb int64
		_, _ = fmt.Sscan(after, &kb)
		return kb << 10
	}
	if info, err := (&process.Process{Pid: int32(pid)}).MemoryInfo(); err == nil {
		return int64(info.RSS)
	}
	return 0
}

// Born is when a process started, or 0 if there is none. With the id it names the process for good.
func Born(pid int) int64 {
	ms, _ := (&process.Process{Pid: int32(pid)}).CreateTime()
	return ms
}
