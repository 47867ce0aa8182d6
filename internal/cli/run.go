package cli

import (
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"tabmux/internal/daemon"
	"tabmux/internal/fault"
)

// exitStatus is that of the command that `tabmux run` ran.
type exitStatus int

func (s exitStatus) Error() string { return "exit status " + strconv.Itoa(int(s)) }

func runCommand() *cobra.Command {
	cmd := withLeaseFlags(&cobra.Command{
		Use: "run -- COMMAND...", Short: "Give one command a session of its own, for as long as it runs.",
		Long: "Give one command a session of its own, for as long as it runs. It gets TABMUX_SESSION, and in TABMUX_CDP_URL\n" +
			"and TABMUX_CDP_WS the addresses of a CDP endpoint that reaches only that session. claude also gets tabmux as an MCP server.",
		Example: "  tabmux run -- node scrape.js\n  tabmux run --private -- claude", Args: cobra.MinimumNArgs(1), RunE: running(runRun),
	})
	cmd.Flags().SetInterspersed(false)
	return withTools(cmd)
}

func runRun(cmd *cobra.Command, args []string) error {
	client, err := agent(cmd)
	if err != nil {
		return err
	}
	defer client.Close()
	if cmd.Flag("session").Changed {
		return fault.New(fault.BadRequest, "run makes a session of its own; leave --session out")
	}
	if setting(cmd, "connect") != "" {
		return fault.New(fault.BadRequest, "run gives a command a CDP endpoint, which does not cross --connect; unset TABMUX_CONNECT, or run it beside the browser")
	}
	child := exec.Command(args[0], args[1:]...)
	if child.Err != nil {
		return fault.New(fault.NotFound, "%v; give the command after --", child.Err)
	}
	settings, _ := daemon.SettingsFromEnv() // agent has checked them
	client.Caller.Session, client.Caller.Door = "", "run"
	hold, err := daemon.Ask[daemon.Hold](cmd.Context(), client, "hold", settings.Port)
	if err != nil {
		return err
	}
	child.Stdin, child.Stdout, child.Stderr = os.Stdin, os.Stdout, os.Stderr
	child.Env = append(os.Environ(), "TABMUX_HOME="+string(client.Dir), "TABMUX_SESSION="+hold.Session,
		"TABMUX_CDP_URL="+hold.URL, "TABMUX_CDP_WS="+socketURL(hold.URL))
	if name := filepath.Base(args[0]); strings.EqualFold(strings.TrimSuffix(name, filepath.Ext(name)), "claude") {
		if child.Args, err = withMCP(child.Args, hold.Session, setting(cmd, "allow"), setting(cmd, "tools")); err != nil {
			return err
		}
	}
	return supervise(child)
}

// withMCP adds the server after Claude's other options, as --mcp-config takes all the words that follow it.
func withMCP(args []string, session, allow, tools string) ([]string, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	server := []string{"mcp", "--session", session}
	if allow != "" {
		server = append(server, "--allow", allow)
	}
	if tools != "" {
		server = append(server, "--tools", tools)
	}
	config, err := json.Marshal(map[string]any{"mcpServers": map[string]any{"tabmux": map[string]any{"command": self, "args": server}}})
	end := slices.Index(args, "--")
	if end < 0 {
		end = len(args)
	}
	return slices.Insert(args, end, "--mcp-config", string(config)), err
}

// supervise runs the child to its end, passing on signals and its exit status.
func supervise(child *exec.Cmd) error {
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	defer signal.Stop(signals)
	if err := child.Start(); err != nil {
		return fault.New(fault.LaunchFailed, "%v", err)
	}
	ended := make(chan error, 1)
	go func() { ended <- child.Wait() }()
	for {
		select {
		case s := <-signals:
			// A terminal has sent these to the child too, and many programs take a second Ctrl+C for "now".
			if typed := s == os.Interrupt || s == syscall.SIGQUIT; !typed || !term.IsTerminal(int(os.Stdin.Fd())) {
				_ = child.Process.Signal(s)
			}
		case err := <-ended:
			if _, failed := errors.AsType[*exec.ExitError](err); !failed {
				return err
			}
			if status, ok := child.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
				return exitStatus(128 + int(status.Signal()))
			}
			return exitStatus(child.ProcessState.ExitCode())
		}
	}
}
