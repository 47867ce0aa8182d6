package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// A verb is one thing that an agent does. Each contender does it in its cheapest documented way.
type verb int

const (
	open  verb = iota // url
	view              // the default view
	whole             // all text and controls
	read              // the main content, which only ours is asked for
	click             // ref
	step              // ref: a click whose reply has the updated view; where there is none, click and view
	fill              // ref, text
	pick              // ref, option
	shoot
	quit
)

// driver is a running contender. It returns errUnable for a verb that it lacks.
type driver interface {
	do(ctx context.Context, v verb, args ...string) (string, error)
	close()
}

var errUnable = errors.New("no such verb")

type contender struct {
	name  string
	ours  bool
	door  string // MCP, extension, CLI or CDP
	start func(ctx context.Context, s *setup, dir string) (driver, error)
}

var ourTools = map[verb]string{
	open:  `browser_navigate {"url":$1}`,
	view:  `browser_snapshot {}`,
	whole: `browser_snapshot {"scope":"page","maxChars":100000000}`,
	read:  `browser_read {"maxChars":100000000}`,
	click: `browser_click {"target":$1}`,
	step:  `browser_click {"target":$1}`,
	fill:  `browser_type {"target":$1,"text":$2}`,
	pick:  `browser_select_option {"target":$1,"values":[$2]}`,
	shoot: `browser_take_screenshot {}`,
}

var contenders = []contender{
	{"tabmux", true, "MCP", func(ctx context.Context, s *setup, dir string) (driver, error) {
		return connect(ctx, s.command(dir, s.tabmux, "mcp"), s.command(dir, s.tabmux, "shutdown"), ourTools)
	}},
	{"Playwright MCP", false, "MCP", func(ctx context.Context, s *setup, dir string) (driver, error) {
		cmd := s.command(dir, s.peers+"/.bin/playwright-mcp", "--headless", "--executable-path", s.chrome, "--user-data-dir", dir+"/profile")
		if os.Geteuid() == 0 {
			cmd.Args = append(cmd.Args, "--no-sandbox")
		}
		return connect(ctx, cmd, nil, map[verb]string{
			open:  `browser_navigate {"url":$1}`,
			view:  `browser_snapshot {}`,
			whole: `browser_snapshot {}`,
			click: `browser_click {"target":$1}`,
			step:  `browser_click {"target":$1}`,
			fill:  `browser_type {"target":$1,"text":$2}`,
			pick:  `browser_select_option {"target":$1,"values":[$2]}`,
			shoot: `browser_take_screenshot {"scale":"css"}`,
		})
	}},
	{"DevTools MCP", false, "MCP", func(ctx context.Context, s *setup, dir string) (driver, error) {
		cmd := s.command(dir, s.peers+"/.bin/chrome-devtools-mcp", "--headless", "--executablePath", s.chrome, "--userDataDir", dir+"/profile",
			"--viewport", "1280x720", "--no-usage-statistics", "--no-performance-crux")
		if os.Geteuid() == 0 {
			cmd.Args = append(cmd.Args, "--chromeArg=--no-sandbox")
		}
		return connect(ctx, cmd, nil, map[verb]string{
			open:  `navigate_page {"pageId":1,"url":$1}`,
			view:  `take_snapshot {"pageId":1}`,
			whole: `take_snapshot {"pageId":1}`,
			click: `click {"pageId":1,"uid":$1}`,
			step:  `click {"pageId":1,"uid":$1,"includeSnapshot":true}`,
			fill:  `fill {"pageId":1,"uid":$1,"value":$2}`,
			pick:  `fill {"pageId":1,"uid":$1,"value":$2}`,
			shoot: `take_screenshot {"pageId":1}`,
		})
	}},
	{"agent-browser", false, "MCP", func(ctx context.Context, s *setup, dir string) (driver, error) {
		return connect(ctx, s.command(dir, s.agentBrowser(), "mcp"), s.command(dir, s.agentBrowser(), "close"), map[verb]string{
			open:  `agent_browser_open {"url":$1}`,
			view:  `agent_browser_snapshot {"interactive":false}`,
			whole: `agent_browser_snapshot {"interactive":false}`,
			click: `agent_browser_click {"selector":$1}`,
			fill:  `agent_browser_fill {"selector":$1,"text":$2}`,
			pick:  `agent_browser_select {"selector":$1,"values":[$2]}`,
			shoot: `agent_browser_screenshot {"path":"shot.png"}`,
		})
	}},
	{"tabmux extension", true, "extension", func(ctx context.Context, s *setup, dir string) (driver, error) { return startEveryday(ctx, s, dir) }},
	{"tabmux --connect, 100 ms away", true, "tunnel", startTunnel},
	{"bare CDP", false, "CDP", startBare},
	{"tabmux CLI", true, "CLI", func(_ context.Context, s *setup, dir string) (driver, error) {
		return &commandLine{s, dir, s.tabmux, map[verb]string{
			open: "open", view: "snapshot", whole: "snapshot --scope page --max-chars 100000000", click: "click", step: "click",
			fill: "type", pick: "select", shoot: "screenshot shot.png", quit: "shutdown",
		}}, nil
	}},
	{"agent-browser CLI", false, "CLI", func(_ context.Context, s *setup, dir string) (driver, error) {
		return &commandLine{s, dir, s.agentBrowser(), map[verb]string{
			open: "open", view: "snapshot", whole: "snapshot", click: "click",
			fill: "fill", pick: "select", shoot: "screenshot shot.png", quit: "close",
		}}, nil
	}},
}

func (s *setup) agentBrowser() string {
	return filepath.Join(s.peers, "agent-browser/bin/agent-browser-"+runtime.GOOS+"-"+strings.Replace(runtime.GOARCH, "amd64", "x64", 1))
}

// command runs a contender with all of its state in dir. BENCH_RUN marks its processes.
func (s *setup) command(dir, program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "BENCH_RUN="+dir, "TABMUX_HOME="+dir+"/state", "TABMUX_HEADLESS=1", "TABMUX_PORT=0",
		"AGENT_BROWSER_SOCKET_DIR="+dir, "AGENT_BROWSER_EXECUTABLE_PATH="+s.chrome, "CHROME_DEVTOOLS_MCP_NO_UPDATE_CHECKS=1")
	if os.Geteuid() == 0 {
		cmd.Env = append(cmd.Env, "AGENT_BROWSER_ARGS=--no-sandbox")
	}
	return cmd
}

type mcpClient struct {
	*sdk.ClientSession
	calls map[verb]string
	end   *exec.Cmd
}

func connect(ctx context.Context, server, end *exec.Cmd, calls map[verb]string) (*mcpClient, error) {
	session, err := sdk.NewClient(&sdk.Implementation{Name: "bench", Version: "1"}, nil).Connect(ctx, &sdk.CommandTransport{Command: server}, nil)
	if err != nil {
		return nil, err
	}
	return &mcpClient{session, calls, end}, nil
}

func (m *mcpClient) do(ctx context.Context, v verb, args ...string) (string, error) {
	name, arguments, ok := strings.Cut(m.calls[v], " ")
	if !ok {
		return "", errUnable
	}
	for i, arg := range args {
		quoted, _ := json.Marshal(arg)
		arguments = strings.Replace(arguments, fmt.Sprintf("$%d", i+1), string(quoted), 1)
	}
	return m.tool(ctx, name, []byte(arguments))
}

func (m *mcpClient) tool(ctx context.Context, name string, arguments []byte) (string, error) {
	result, err := m.CallTool(ctx, &sdk.CallToolParams{Name: name, Arguments: json.RawMessage(arguments)})
	if err != nil {
		return "", err
	}
	var texts []string
	for _, content := range result.Content {
		switch c := content.(type) {
		case *sdk.TextContent:
			texts = append(texts, c.Text)
		case *sdk.ImageContent:
			return string(c.Data), nil
		}
	}
	if result.IsError {
		return "", fmt.Errorf("%s: %.300s", name, texts)
	}
	return strings.Join(texts, "\n"), nil
}

func (m *mcpClient) close() {
	_ = m.Close()
	if m.end != nil {
		_ = m.end.Run()
	}
}

type commandLine struct {
	*setup
	dir, program string
	commands     map[verb]string
}

func (c *commandLine) do(_ context.Context, v verb, args ...string) (string, error) {
	if c.commands[v] == "" {
		return "", errUnable
	}
	out, err := c.command(c.dir, c.program, append(strings.Fields(c.commands[v]), args...)...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %.300s", c.commands[v], err, out)
	}
	return string(out), nil
}

func (c *commandLine) close() { _, _ = c.do(context.Background(), quit) }
