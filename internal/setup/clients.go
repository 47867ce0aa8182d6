package setup

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"tabmux/internal/fault"
)

// Client is a program that takes MCP servers.
type Client struct {
	Name, Title string

	file   string // its settings for all projects
	key    string // of the servers in those
	add    func(Program) []string
	remove []string
}

// Clients are those that tabmux can enter itself in.
func Clients() []Client {
	home, _ := os.UserHomeDir()
	config, _ := os.UserConfigDir()
	return []Client{{
		Name: "claude", Title: "Claude Code", file: filepath.Join(cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), home), ".claude.json"), key: "mcpServers",
		add: func(p Program) []string {
			return slices.Concat([]string{"claude", "mcp", "add", "--scope", "user", "tabmux"}, p.pairs("--env"), []string{"--", p.Command}, p.Args)
		},
		remove: []string{"claude", "mcp", "remove", "--scope", "user", "tabmux"},
	}, {
		Name: "codex", Title: "Codex", file: filepath.Join(cmp.Or(os.Getenv("CODEX_HOME"), filepath.Join(home, ".codex")), "config.toml"),
		add: func(p Program) []string {
			return slices.Concat([]string{"codex", "mcp", "add", "tabmux"}, p.pairs("--env"), []string{"--", p.Command}, p.Args)
		},
		remove: []string{"codex", "mcp", "remove", "tabmux"},
	}, {
		Name: "gemini", Title: "Gemini CLI", file: filepath.Join(cmp.Or(os.Getenv("GEMINI_CLI_HOME"), home), ".gemini", "settings.json"), key: "mcpServers",
		add: func(p Program) []string {
			return slices.Concat([]string{"gemini", "mcp", "add", "--scope", "user"}, p.pairs("--env"), []string{"tabmux", p.Command}, p.Args)
		},
		remove: []string{"gemini", "mcp", "remove", "--scope", "user", "tabmux"},
	}, {
		Name: "vscode", Title: "VS Code", file: filepath.Join(config, "Code", "User", "mcp.json"), key: "servers",
		add: func(p Program) []string {
			return []string{"code", "--add-mcp", string(encode(struct {
				Name string `json:"name"`
				Program
			}{"tabmux", p}))}
		},
	}, {
		Name: "cursor", Title: "Cursor", file: filepath.Join(home, ".cursor", "mcp.json"), key: "mcpServers",
	}, {
		Name: "claude-desktop", Title: "Claude Desktop", file: filepath.Join(config, "Claude", "claude_desktop_config.json"), key: "mcpServers",
	}}
}

func encode(value any, options ...json.Options) []byte {
	data, _ := json.Marshal(value, append(options, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))...)
	return data
}

// Entry is what the client's file is to hold.
func (c Client) Entry(p Program) string {
	if c.key != "" {
		return string(encode(map[string]any{c.key: map[string]Program{"tabmux": p}}, jsontext.WithIndent("  ")))
	}
	// JSON's strings and lists are TOML's too.
	text := fmt.Appendf(nil, "[mcp_servers.tabmux]\ncommand = %s\nargs = %s", encode(p.Command), encode(p.Args))
	for _, pair := range p.pairs() {
		name, value, _ := strings.Cut(pair, "=")
		text = fmt.Appendf(text, "\nenv.%s = %s", name, encode(value))
	}
	return string(text)
}

// Advice says how to get the entry in by hand.
func (c Client) Advice(p Program) string {
	if c.add == nil || p.secret() {
		return "Merge this into " + c.file + ":"
	}
	return "Run this:\n  " + shellLine(c.add(p)) + "\nOr merge this into " + c.file + ":"
}

// installed reports whether a command can be run. Windows would pass a batch file's arguments through its shell.
func installed(words []string) bool {
	if words == nil {
		return false
	}
	path, err := exec.LookPath(words[0])
	return err == nil && (runtime.GOOS != "windows" || strings.EqualFold(filepath.Ext(path), ".exe") || !strings.ContainsAny(strings.Join(words, ""), ` "&|<>^%`))
}

var bom = []byte("\uFEFF")

// read returns the file's JSON, or that of an empty one, and what stood before that.
func (c Client) read() (prefix, data []byte, err error) {
	whole, err := os.ReadFile(c.file)
	if data = bytes.TrimPrefix(whole, bom); errors.Is(err, fs.ErrNotExist) || err == nil && len(bytes.TrimSpace(data)) == 0 {
		data, err = nil, nil
	}
	if err != nil {
		return nil, nil, fault.New(fault.BadRequest, "%s cannot be read (%v), and is left alone", c.file, err)
	}
	if c.key == "" {
		return nil, data, fault.New(fault.BadRequest, "%s is TOML, which is left to the command %s; that is not on the PATH", c.file, c.Name)
	}
	if servers := gjson.GetBytes(data, c.key); data != nil && (!jsontext.Value(data).IsValid() || jsontext.Value(data).Kind() != '{' || servers.Exists() && !servers.IsObject()) {
		return nil, data, fault.New(fault.BadRequest, "%s is not plain JSON with an object of servers, and is left alone", c.file)
	}
	if data == nil {
		return nil, nil, nil
	}
	return whole[:len(whole)-len(data)], data, nil
}

// Add enters the program, and says what it did. What an earlier entry has and the program does not is kept.
func (c Client) Add(ctx context.Context, p Program) (string, error) {
	prefix, data, unread := c.read()
	path := c.key + ".tabmux"
	var old Program
	if unread == nil && json.Unmarshal([]byte(gjson.GetBytes(data, path).Raw), &old) == nil {
		if len(old.Args) > 0 && old.Args[0] == p.Args[0] {
			p.Args = merged(old.Args, p.Args[1:])
		}
		for name, value := range old.Env {
			p.Env[name] = cmp.Or(p.Env[name], value)
		}
	}
	inTOML := c.key == "" && len(p.Args) == 1 && bytes.Contains(data, []byte("[mcp_servers.tabmux]")) && bytes.Contains(data, encode(p.Command))
	if inTOML || bytes.Equal(encode(old), encode(p)) {
		return c.Title + " has tabmux already.", nil
	}
	done := c.Title + " runs `tabmux " + shellLine(p.Args) + "` from its next start."
	// Other users can read a command line.
	if c.add != nil && old.Command == "" && !p.secret() && installed(c.add(p)) {
		err := run(ctx, c.add(p)...)
		if err != nil && c.remove != nil && strings.Contains(err.Error(), "already exists") {
			err = cmp.Or(run(ctx, c.remove...), run(ctx, c.add(p)...))
		}
		return done, err
	}
	if c.key == "" && p.secret() {
		unread = fault.New(fault.BadRequest, "`%s mcp add` would show TABMUX_CONNECT or TABMUX_GRID to the other users of this machine", c.Name)
	}
	if unread != nil {
		return "", fault.New(fault.BadRequest, "%s. %s\n%s", fault.From(unread).Message, c.Advice(p), c.Entry(p))
	}
	if data == nil {
		return done, save(c.file, []byte(c.Entry(p)+"\n"))
	}
	var err error
	gjson.ParseBytes(encode(p)).ForEach(func(field, value gjson.Result) bool {
		data, err = sjson.SetRawBytes(data, path+"."+field.Str, []byte(value.Raw))
		return err == nil
	})
	if err != nil {
		return "", fault.New(fault.BadRequest, "%s has an entry for tabmux that is not an object; take that out", c.file)
	}
	if err = save(c.file, slices.Concat(prefix, data)); err == nil && p.secret() {
		err = os.Chmod(c.file, 0o600)
	}
	return done, err
}

// merged gives arguments the flags, which come with a value each, in place of those of the same names.
func merged(args, flags []string) []string {
	args = slices.Clone(args)
	for pair := range slices.Chunk(flags, 2) {
		args = slices.DeleteFunc(args, func(arg string) bool { return strings.HasPrefix(arg, pair[0]+"=") })
		if i := slices.Index(args, pair[0]); i >= 0 {
			args = slices.Replace(args, i, min(i+2, len(args)), pair...)
		} else {
			args = append(args, pair...)
		}
	}
	return args
}

// Remove takes the entry out, and says what it did.
func (c Client) Remove(ctx context.Context) (string, error) {
	prefix, data, unread := c.read()
	none, done := c.Title+" does not have tabmux.", c.Title+" no longer has tabmux."
	listed := bytes.Contains(data, []byte("tabmux"))
	if unread == nil {
		listed = gjson.GetBytes(data, c.key+".tabmux").Exists()
	}
	if installed(c.remove) {
		if err := run(ctx, c.remove...); listed {
			return done, err
		}
	}
	switch {
	case !listed && (unread == nil || data != nil || c.key == ""):
		return none, nil
	case unread != nil:
		return "", fault.New(fault.BadRequest, "%s; take the entry for tabmux out by hand", fault.From(unread).Message)
	}
	data, err := sjson.DeleteBytes(data, c.key+".tabmux")
	if err != nil {
		return "", err
	}
	return done, save(c.file, slices.Concat(prefix, data))
}
