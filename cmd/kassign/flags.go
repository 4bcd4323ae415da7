package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/kassign/kassign/coordcore/sim"
	"github.com/kassign/kassign/internal/harness/offline"
	"github.com/kassign/kassign/internal/harness/rollout"
)

const (
	layoutUsage = "how each machine runs its consumers"
	// usageWidth is the width of a flag's help text in an 80-column terminal.
	usageWidth = 42
)

var (
	clients = append(offline.ClientNames(), string(sim.Mixed))
	layouts = []string{rollout.OneConsumer.Label(), rollout.ConsumerPerTopic.Label(), rollout.GroupPerTopic.Label()}
)

// addChoiceFlag registers a flag whose choices appear in the help text. The first word of each
// choice is its completion.
func addChoiceFlag(cmd *cobra.Command, target *string, name, defaultValue, usage string, choices ...string) {
	var lines, words []string
	for _, choice := range choices {
		if last := len(lines) - 1; last >= 0 && len(lines[last]+", "+choice) < usageWidth {
			lines[last] += ", " + choice
		} else {
			lines = append(lines, choice)
		}
		words = append(words, strings.Fields(choice)[0])
	}
	if defaultValue != "" {
		usage += " (default " + defaultValue + ")"
	}
	cmd.Flags().StringVar(target, name, defaultValue, usage+":\n"+strings.Join(lines, ",\n"))
	cmd.Flags().Lookup(name).DefValue = "" // or the help would repeat it after the choices
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)))
}

// getIfSet returns value if the flag was set on the command line, and otherwise nil.
func getIfSet[T any](cmd *cobra.Command, name string, value *T) *T {
	if cmd.Flags().Changed(name) {
		return value
	}
	return nil
}
