package main

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"time"
)

// everyday is tabmux over MCP, on a Chrome that has the extension and none of tabmux's flags.
type everyday struct {
	*mcpClient
	chrome *exec.Cmd
}

func startEveryday(ctx context.Context, s *setup, dir string, flags ...string) (driver, error) {
	if err := s.command(dir, s.tabmux, "setup", "extension", "--user-data-dir", dir+"/profile", "--json").Run(); err != nil {
		return nil, err
	}
	e := &everyday{chrome: s.command(dir, s.chrome, "--headless", "--no-first-run", "--window-size=1280,860", "--screen-info={1400x1000}",
		"--user-data-dir="+dir+"/profile", "--load-extension="+dir+"/state/extension", "about:blank")}
	if os.Geteuid() == 0 {
		e.chrome.Args = append(e.chrome.Args, "--no-sandbox")
	}
	err := e.chrome.Start()
	for tick, status := time.Tick(50*time.Millisecond), []byte{}; err == nil && !bytes.Contains(status, []byte(`"kind": "extension"`)); <-tick {
		status, err = s.command(dir, s.tabmux, "status", "--json").Output()
		err = errors.Join(err, ctx.Err())
	}
	if err == nil {
		e.mcpClient, err = connect(ctx, s.command(dir, s.tabmux, append([]string{"mcp", "--browser", "chrome"}, flags...)...), s.command(dir, s.tabmux, "shutdown"), ourTools)
	}
	if err != nil {
		return nil, err
	}
	return e, nil
}

func (e *everyday) close() {
	_ = e.chrome.Process.Signal(os.Interrupt)
	_ = e.chrome.Wait()
	e.mcpClient.close()
}
