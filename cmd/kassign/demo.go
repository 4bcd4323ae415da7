package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/kassign/kassign/internal/cli/demo"
	"github.com/kassign/kassign/internal/cli/render"
)

func newDemoCommand() *cobra.Command {
	var options demo.Options
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Show the skew with real consumers on an embedded broker",
		Long: `Roll out real consumers on a broker inside this process, first with the client's
own assignor and then with BalanceAware, and compare each machine's partitions.

With --traffic, compare each machine's records per second under that assignor
and under LoadAware, as a skewed producer's hot spot moves. Then compare their
latency as one machine slows down.

With --deploy, compare how often partitions change owner in a rolling deploy.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			result, err := demo.Run(cmd.Context(), options, cmd.ErrOrStderr())
			if err != nil {
				return err
			}
			if asJSON {
				return render.WriteJSON(cmd.OutOrStdout(), result)
			}
			_, err = io.WriteString(cmd.OutOrStdout(), result.FormatText())
			return err
		},
	}
	addChoiceFlag(cmd, &options.Client, "client", demo.ClientNames()[0], "the consumers' client", demo.ClientNames()...)
	addChoiceFlag(cmd, &options.Layout, "layout", "B", layoutUsage, layouts...)
	cmd.Flags().BoolVar(&options.Traffic, "traffic", false, "compare records per second, not partitions")
	cmd.Flags().BoolVar(&options.Deploy, "deploy", false, "compare owner changes in a rolling deploy")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON in place of tables")
	cmd.MarkFlagsMutuallyExclusive("traffic", "layout")
	cmd.MarkFlagsMutuallyExclusive("deploy", "layout")
	cmd.MarkFlagsMutuallyExclusive("deploy", "traffic")
	return cmd
}
