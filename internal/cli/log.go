package cli

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"tabmux/internal/daemon"
	"tabmux/internal/hub"
	"tabmux/internal/observe"
	"tabmux/internal/page"
)

func logCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "log", Short: "Show the audit log: what each session did, where, and how that went.",
		Example: "  tabmux log -f\n  tabmux log --session research --json", Args: cobra.NoArgs, RunE: asOwner(runLog),
	}
	cmd.Flags().BoolP("follow", "f", false, "go on showing new lines")
	cmd.Flags().UintP("lines", "n", 50, "how many of the last lines to show")
	return cmd
}

// showLines words the whole lines of a part of the log, of those the session has if one is named.
func showLines(cmd *cobra.Command, data []byte) (lines []string) {
	for raw := range bytes.Lines(data) {
		var l hub.Line
		if json.Unmarshal(raw, &l) != nil || cmd.Flag("session").Changed && l.Session != setting(cmd, "session") {
			continue
		}
		if text := string(raw); wantsJSON(cmd) {
			lines = append(lines, text)
		} else {
			lines = append(lines, page.Plain(fmt.Sprintf("%s %s %s %s %s %s", l.Time.Local().Format(time.DateTime), l.Session, l.Operation, l.Tab, l.Origin, l.Outcome), 500)+"\n")
		}
	}
	return lines
}

func runLog(cmd *cobra.Command, client *daemon.Client, _ []string) error {
	path := client.Dir.AuditLog()
	count, _ := cmd.Flags().GetUint("lines")
	follow, _ := cmd.Flags().GetBool("follow")
	var file *os.File
	var partial []byte
	// fresh reads on, and into the next file once this one has been set aside.
	fresh := func() (lines []string) {
		for now, missing := os.Stat(path); ; {
			if file != nil {
				data, _ := io.ReadAll(file)
				data = append(partial, data...)
				end := bytes.LastIndexByte(data, '\n') + 1
				lines, partial = append(lines, showLines(cmd, data[:end])...), data[end:]
				if open, err := file.Stat(); missing != nil || err != nil || os.SameFile(now, open) {
					return lines
				}
				_ = file.Close()
			}
			if file, missing = os.Open(path); missing != nil {
				return lines
			}
			now, missing = file.Stat()
		}
	}
	lines := fresh()
	older, _ := filepath.Glob(filepath.Join(filepath.Dir(path), "audit-*.log"))
	for _, name := range slices.Backward(older) {
		if uint(len(lines)) < count {
			data, _ := os.ReadFile(name) // it may just have been dropped
			lines = append(showLines(cmd, data), lines...)
		}
	}
	lines = observe.Newest(lines, int(min(count, 1<<30)))
	for tick := time.Tick(200 * time.Millisecond); ; lines = fresh() {
		if _, err := io.WriteString(cmd.OutOrStdout(), strings.Join(lines, "")); err != nil || !follow {
			return err
		}
		<-tick
	}
}
