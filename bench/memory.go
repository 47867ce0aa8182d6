package main

import (
	"context"
	"os"
	"strconv"
	"strings"

	"github.com/shirou/gopsutil/v4/process"

	"tabmux/internal/vitals"
)

// memory adds up, in MB, the processes that were started for dir. Only Linux tells which those are.
func memory(dir string, withBrowser bool) (mb float64) {
	marked := func(p *process.Process) bool {
		// Chrome overwrites its environment, so its ancestors count too.
		for err := error(nil); err == nil && p.Pid > 1; p, err = p.Parent() {
			if env, _ := os.ReadFile("/proc/" + strconv.Itoa(int(p.Pid)) + "/environ"); strings.Contains(string(env), "BENCH_RUN="+dir) {
				return true
			}
		}
		return false
	}
	all, _ := process.Processes()
	for _, p := range all {
		if program, _ := p.Exe(); marked(p) && (withBrowser || !strings.Contains(program, "chrom")) {
			mb += float64(vitals.Memory(int(p.Pid))) / (1 << 20)
		}
	}
	return mb
}

// fourSessions measures four agents with a page each. Each peer needs a browser for each, to keep them apart.
func fourSessions(ctx context.Context, s *setup, c contender, dir string, record samples) error {
	for n := range 4 {
		own := dir
		if !c.ours {
			own += "/" + strconv.Itoa(n)
		}
		if err := os.MkdirAll(own, 0o700); err != nil {
			return err
		}
		d, err := c.start(ctx, s, own)
		if err != nil {
			return err
		}
		defer d.close()
		t := &trial{setup: s, driver: d, ctx: ctx}
		if err := attempt(func() { t.visit(smallPage, "Whetting Your Appetite") }); err != nil {
			return err
		}
	}
	if mb := memory(dir, true); mb > 0 {
		record.add("4 sessions with a page each, Chrome included", "MB", mb)
	}
	return nil
}
