// Package setup enters tabmux in other programs' settings, and checks the machine that it runs on.
package setup

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/natefinch/atomic"

	"tabmux/internal/fault"
	"tabmux/internal/page"
	"tabmux/internal/state"
)

// Skill teaches the command line to an agent.
//
//go:embed SKILL.md
var Skill string

// Program is tabmux, as another program is to start it.
type Program struct {
	Command string            `json:"command"`
	Args    []string          `json:"args"`
	Env     map[string]string `json:"env,omitempty"`
}

// Self is this program with the arguments, and with those of its settings that would otherwise be lost.
func Self(dir state.Dir, args ...string) (Program, error) {
	path, err := os.Executable()
	if err == nil && strings.Contains(path, string(filepath.Separator)+"go-build") && strings.HasPrefix(filepath.Base(path), "tabmux") {
		err = fault.New(fault.BadRequest, "`go run` keeps its program only for a while; run `go install ./cmd/tabmux`, and set up with that")
	}
	p := Program{Command: path, Args: args, Env: map[string]string{}}
	names := "HOME PORT IDLE CHROME CHROME_ARGS HEADLESS PROXY"
	if slices.Contains(args, "mcp") {
		names += " CONNECT FALLBACK PRIVATE POOL GRID COOKIES_FROM SITE"
	}
	for name := range strings.FieldsSeq(names) {
		if value := strings.TrimSpace(os.Getenv("TABMUX_" + name)); value != "" {
			p.Env["TABMUX_"+name] = value
		}
	}
	if p.Env["TABMUX_HOME"] != "" {
		p.Env["TABMUX_HOME"] = string(dir)
	}
	if chrome := p.Env["TABMUX_CHROME"]; chrome != filepath.Base(chrome) && chrome != "" {
		p.Env["TABMUX_CHROME"], _ = filepath.Abs(strings.Trim(chrome, `"`))
	}
	return p, err
}

// secret reports whether a setting may hold a token or a password.
func (p Program) secret() bool { return p.Env["TABMUX_CONNECT"]+p.Env["TABMUX_GRID"] != "" }

// pairs gives each variable as NAME=VALUE, after flag if there is one.
func (p Program) pairs(flag ...string) (words []string) {
	for _, name := range slices.Sorted(maps.Keys(p.Env)) {
		words = append(append(words, flag...), name+"="+p.Env[name])
	}
	return words
}

// run runs another program's command, and fails with what that said.
func run(ctx context.Context, words ...string) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	cmd.WaitDelay = time.Second
	if out, err := cmd.CombinedOutput(); err != nil {
		return fault.New(fault.LaunchFailed, "`%s` failed (%v): %s", shellLine(words[:min(len(words), 3)]), err, page.Plain(string(out), 500))
	}
	return nil
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

func shellLine(words []string) string {
	quoted := slices.Clone(words)
	for i, word := range words {
		if !plainWord.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

// save replaces a file of the person's. It keeps its mode, and a link to it stays one.
func save(path string, data []byte) error {
	path = state.RealPath(path)
	err := os.MkdirAll(filepath.Dir(path), 0o700)
	// Renaming over it would get round both.
	if info, _ := os.Lstat(path); info != nil && (!info.Mode().IsRegular() || info.Mode()&0o200 == 0) {
		err = errors.New("it is read-only, or a link to nothing")
	}
	if err == nil {
		err = atomic.WriteFile(path, bytes.NewReader(data))
	}
	if err != nil {
		return fault.New(fault.BadRequest, "%s cannot be written (%v); mend that, or use --print", path, err)
	}
	return nil
}
