package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"tabmux/internal/fault"
	"tabmux/internal/op"
	"tabmux/internal/page"
)

func operationCommand(o *op.Op) *cobra.Command {
	params := o.Params()
	short := strings.TrimPrefix(o.Name, "browser_")
	cmd := &cobra.Command{Use: o.Command, Short: o.Summary, GroupID: "page", Example: "  " + strings.TrimSpace("tabmux "+o.Command+" "+o.Example)}
	if o.Set == op.Debug {
		cmd.GroupID = op.Debug
	} else if o.Needs != "" {
		cmd.GroupID = "allow"
	}
	cmd.Aliases = slices.DeleteFunc(slices.Compact([]string{o.Name, short, kebab(short)}), func(a string) bool { return a == o.Command })
	var positional []op.Param
	for name := range strings.FieldsSeq(o.Positional) {
		p := params[slices.IndexFunc(params, func(p op.Param) bool { return p.Name == name })]
		positional = append(positional, p)
		if word := strings.ToUpper(kebab(name)); p.Required {
			cmd.Use += " " + word
		} else {
			cmd.Use += " [" + word + "]"
		}
	}
	for _, p := range params {
		usage := cmp.Or(p.Doc, strings.Join(p.Enum, ", "))
		if p.Default != "" {
			usage = strings.TrimSpace(usage + " (default " + p.Default + ")")
		}
		switch {
		case p.Type == "boolean":
			cmd.Flags().Bool(p.Name, false, usage)
		case p.Type == "array" && !p.TakesJSON():
			cmd.Flags().StringArray(p.Name, nil, usage)
		default:
			cmd.Flags().String(p.Name, "", usage)
		}
		if p.Enum != nil {
			_ = cmd.RegisterFlagCompletionFunc(p.Name, oneOf(p.Enum...))
		}
	}
	if len(positional) > 0 {
		cmd.ValidArgs = positional[0].Enum
	}
	_ = withTools(cmd).Flags().MarkHidden("tools") // a command line that is copied from an MCP set-up has it
	cmd.RunE = running(func(cmd *cobra.Command, words []string) error {
		args, err := arguments(cmd, params, positional, words)
		if err != nil {
			return err
		}
		return runOperation(cmd, o, args)
	})
	return cmd
}

// arguments gathers an operation's arguments as text. The table reads them by their types.
func arguments(cmd *cobra.Command, params, positional []op.Param, words []string) (map[string]any, error) {
	args := map[string]any{}
	for _, p := range params {
		flag := cmd.Flags().Lookup(p.Name)
		if list, ok := flag.Value.(pflag.SliceValue); ok && flag.Changed {
			args[p.Name] = list.GetSlice()
		} else if flag.Changed {
			args[p.Name] = flag.Value.String()
		}
	}
	// A ref is the target wherever it stands, as in `tabmux scroll e7` and `tabmux upload e8 receipt.pdf`.
	if len(words) > 0 && cmd.Flags().Lookup("target") != nil && args["target"] == nil && page.ParseTarget(words[0]).IsRef() {
		args["target"], words = words[0], words[1:]
	}
	for _, p := range positional {
		switch {
		case args[p.Name] != nil:
		case p.TakesJSON() && (len(words) == 0 || words[0] == "-"):
			data, err := io.ReadAll(cmd.InOrStdin())
			if err != nil {
				return nil, err
			}
			args[p.Name], words = string(data), words[min(1, len(words)):]
		case len(words) == 0:
			if p.Name == "output" {
				args[p.Name] = "" // a terminal cannot show a picture
			}
		case p.Type == "array" && !p.TakesJSON():
			args[p.Name], words = words, nil
		default:
			args[p.Name], words = words[0], words[1:]
		}
	}
	if len(words) > 0 {
		return nil, fault.New(fault.BadRequest, "%q is one argument too many; quote text that has spaces. Usage: %s", words[0], cmd.UseLine())
	}
	return args, nil
}

func runOperation(cmd *cobra.Command, o *op.Op, args map[string]any) error {
	client, err := agent(cmd)
	if err != nil {
		return err
	}
	defer client.Close()
	client.Caller.AllSets = true
	if client.Caller.Session == "" {
		if client.Caller.WorkDir == "" {
			return fault.New(fault.BadRequest, "the working folder is gone, so there is no session for it; give --session NAME")
		}
		client.Caller.Session = client.Caller.WorkDir
	}
	data, err := json.Marshal(args, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	r, err := newRoute(cmd, client)
	if err != nil {
		return err
	}
	result, err := r.once(cmd.Context(), client, op.Request{Name: o.Name, Args: data})
	if result.LastRef = 0; err != nil {
		return err
	}
	if len(result.Images) > 0 && !wantsJSON(cmd) {
		result.Notes = append(result.Notes, `a terminal shows no picture: give the screenshot an "output" file, or use --json`)
	}
	text := result.Text()
	switch {
	case wantsJSON(cmd):
		err = printJSON(cmd.OutOrStdout(), op.Public{OK: result.Error == nil, Text: text, Result: result})
	case result.Error == nil:
		_, err = fmt.Fprintln(cmd.OutOrStdout(), text)
	}
	if result.Error != nil {
		return &failure{text, result.Refused}
	}
	return err
}
