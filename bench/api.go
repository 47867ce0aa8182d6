package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

var httpAPI = contender{name: "tabmux HTTP API", ours: true, door: "HTTP"}

// measureAPI times routes on a connection that is kept open, and fills a tab's log.
func measureAPI(s *setup, dir string, record samples) (failure error) {
	defer s.command(dir, s.tabmux, "shutdown").Run()
	base, err := s.command(dir, s.tabmux, "url").Output()
	if err != nil {
		return err
	}
	// call makes a request a number of times, and checks that each reply has want.
	call := func(name string, times int, method, path, body, want string) {
		for i := 0; i < times && failure == nil; i++ {
			start := time.Now()
			req, _ := http.NewRequest(method, strings.TrimSpace(string(base))+path, strings.NewReader(body))
			res, err := http.DefaultClient.Do(req)
			if failure = err; err != nil {
				return
			}
			data, _ := io.ReadAll(res.Body)
			if _ = res.Body.Close(); !bytes.Contains(data, []byte(want)) {
				failure = fmt.Errorf("%s: %.300s", path, data)
			}
			if name != "" {
				record.add(name, "µs", float64(time.Since(start).Microseconds()))
			}
		}
	}
	const ok = `"ok":true`
	address := `{"url":"` + s.site + `pages/counter.html"}`
	call("", 1, "POST", "/open", address, ok)
	call("", 1, "POST", "/tool", `{"tool":"tab_navigate","args":`+address+`}`, ok)
	call("A route that asks Chrome nothing", 500, "GET", "/events?limit=0", "", ok)
	call("/cdp with one Runtime.evaluate", 500, "POST", "/cdp", `{"method":"Runtime.evaluate","params":{"expression":"6*7"}}`, `"value":42`)
	call("/eval", 200, "POST", "/eval", `{"code":"6*7"}`, `"value":42`)
	call("/click", 50, "POST", "/click", `{"selector":"button"}`, ok)
	call("/tool with browser_click", 50, "POST", "/tool", `{"tool":"browser_click","args":{"target":"button"}}`, ok)
	done := 0
	for _, requests := range []int{10_000, 100_000} {
		fetches := fmt.Sprintf(`Promise.all(Array.from({length: 6}, async (_, k) => { for (let i = k; i < %d; i += 6) await (await fetch('/order?' + i)).text() }))`, requests-done)
		call("", 1, "POST", "/eval?timeoutMs=600000", `{"code":"`+fetches+`"}`, ok)
		done = requests
		call(fmt.Sprintf("Filtered query after %d,000 requests", requests/1000), 100, "GET", "/network?url=999&status=2xx&limit=1", "", ok)
		var status struct{ Memory float64 }
		if out, err := s.command(dir, s.tabmux, "status", "--json").Output(); err == nil && json.Unmarshal(out, &status) == nil {
			record.add(fmt.Sprintf("Daemon after %d,000 requests", requests/1000), "MB", status.Memory/(1<<20))
		}
	}
	return failure
}
