package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"tabmux/internal/guard"
	"tabmux/internal/hub"
	"tabmux/internal/op"
	"tabmux/internal/state"
)

func oneOf(words ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)
}

// listOf completes the last word of a list with commas.
func listOf[Word ~string](known []Word) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) (all []string, _ cobra.ShellCompDirective) {
		for _, word := range known {
			all = append(all, fmt.Sprint(typed[:strings.LastIndex(typed, ",")+1], word))
		}
		return all, cobra.ShellCompDirectiveNoFileComp
	}
}

func browserNames(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	dir, _ := state.FromEnv()
	config, _ := dir.Config()
	config.Browsers[hub.DefaultBrowser] = state.Browser{}
	maps.DeleteFunc(config.Browsers, func(_ string, b state.Browser) bool { return b.PrivateTo != "" })
	return slices.Sorted(maps.Keys(config.Browsers)), cobra.ShellCompDirectiveNoFileComp
}

// complete gives the shell the values that cobra cannot know.
func complete(cmd *cobra.Command) {
	for name, values := range map[string]cobra.CompletionFunc{
		"allow": listOf(guard.Known), "tools": listOf(op.Sets), "browser": browserNames, "cookies-from": browserNames, "rate": oneOf("off", "soft", "hard"),
	} {
		if cmd.Flags().Lookup(name) != nil || cmd.PersistentFlags().Lookup(name) != nil {
			_ = cmd.RegisterFlagCompletionFunc(name, values)
		}
	}
	if strings.HasSuffix(strings.TrimSuffix(cmd.Use, "]"), "NAME") {
		cmd.ValidArgsFunction = browserNames
	}
	for _, sub := range cmd.Commands() {
		complete(sub)
	}
}
