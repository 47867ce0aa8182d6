package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

var soak = contender{name: "soak: 8 agents", ours: true, door: "soak"}

// measureSoak has agents come, work and go for 20 minutes, and samples the daemon every two seconds.
func measureSoak(ctx context.Context, s *setup, dir string, record samples) error {
	const agents, minutes = 8, 20
	_ = os.Mkdir(dir, 0o700)
	defer s.command(dir, s.tabmux, "shutdown").Run()
	start, failures := time.Now(), make([]error, agents)
	var visits atomic.Int64
	var all sync.WaitGroup
	for i := range agents {
		all.Go(func() {
			for time.Since(start) < minutes*time.Minute && failures[i] == nil {
				failures[i] = visitOnce(ctx, s, dir, i%2 == 0)
				visits.Add(1)
			}
		})
	}
	for tick := time.Tick(2 * time.Second); time.Since(start) < minutes*time.Minute-2*time.Second; <-tick {
		var status struct{ PID, Memory, Goroutines float64 }
		if out, _ := s.command(dir, s.tabmux, "status", "--json").Output(); json.Unmarshal(out, &status) != nil || status.PID == 0 {
			continue
		}
		open, _ := (&process.Process{Pid: int32(status.PID)}).NumFDs()
		from := int(time.Since(start).Minutes()) / 5 * 5
		during := fmt.Sprintf("Minutes %d to %d", from, from+5)
		record.add(during, "MB", status.Memory/(1<<20))
		record.add(during, "goroutines", status.Goroutines)
		record.add(during, "descriptors", float64(open))
	}
	all.Wait()
	log.Printf("%d sessions", visits.Load())
	return errors.Join(failures...)
}

func visitOnce(ctx context.Context, s *setup, dir string, debug bool) error {
	m, err := connect(ctx, s.command(dir, s.tabmux, append([]string{"mcp"}, map[bool][]string{true: allTools}[debug]...)...), nil, ourTools)
	if err != nil {
		return err
	}
	defer m.close()
	t := &trial{setup: s, driver: m, ctx: ctx}
	return attempt(func() {
		for range 3 {
			t.visit(smallPage, "Whetting Your Appetite")
			t.expect(t.call(read), "Whetting Your Appetite")
			t.call(shoot)
			seen := t.visit("pages/counter.html", "Count: 0")
			t.call(fill, t.ref(seen, "textbox", "Note"), "A note")
			for n := range 5 {
				t.expect(t.call(step, t.ref(seen, "button", "Add one")), fmt.Sprint("Count: ", n+1))
			}
			t.visit("scale?frames=2", "Scale")
		}
	})
}
