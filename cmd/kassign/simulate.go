package main

import (
	"github.com/spf13/cobra"

	"github.com/kassign/kassign/coordcore/sim"
	"github.com/kassign/kassign/internal/cli/simulate"
	"github.com/kassign/kassign/internal/contextcall"
)

func newSimulateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "simulate [FILE]",
		Short: "Predict what a deploy does under each strategy",
		Long: `Run a scenario, or a snapshot from "inspect --save", under several strategies.

With no file, 80 machines start in batches of 10 on topics of 10, 20, 40 and 80
partitions, with a consumer per topic. They are then replaced in batches of 10.`,
		Example: `  kassign simulate --html rollout.html
  kassign simulate --topics orders=24,events=48 --machines 12 --batch 1,3,6
  kassign simulate --machines 6 --pods 3 --layout one-consumer --skew 0.5
  kassign simulate --machines 12 --max-surge 1 --max-unavailable 0
  kassign simulate snapshot.json --deploy restart --static`,
		Args: cobra.MaximumNArgs(1),
	}
	readOptions := addScenarioFlags(cmd)
	var client string
	addChoiceFlag(cmd, &client, "client", "franz-go", "the client to simulate", clients...)
	out := newOutput(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		options := readOptions()
		if len(args) > 0 {
			options.File = args[0]
		}
		if err := out.validatePaths(options.File); err != nil {
			return err
		}
		// Neither a file read nor a stock assignor is cancelable, so an interrupt abandons them.
		report, err := contextcall.Call(cmd.Context(), func() (*simulate.Report, error) {
			return simulate.Compare(cmd.Context(), options, sim.Client(client), out.showProgress)
		})
		out.showProgress("")
		if err != nil {
			return err
		}
		return out.writeReport(report)
	}
	return cmd
}

// addScenarioFlags registers the scenario flags. Call the result after parsing.
func addScenarioFlags(cmd *cobra.Command) func() simulate.Options {
	var o simulate.Options
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringSliceVar(&o.Topics, "topics", nil, "partitions per topic: COUNT or NAME=COUNT")
	skew := flags.Float64("skew", 0, "give the topics traffic, from even (0) to\nvery uneven (1 or more)")
	machines := flags.Int("machines", 0, "machines to start (default 80)")
	pods := flags.Int("pods", 0, "pods on each machine; the deploy then goes\nby pods")
	addChoiceFlag(cmd, &o.Layout, "layout", "", layoutUsage, layouts...)
	addChoiceFlag(cmd, &o.Deploy, "deploy", "", "what follows the start (default replace)", "replace", "restart", "surge", "none")
	flags.StringSliceVar(&o.Batches, "batch", nil, "machines or pods at a time, such as 3 or\n25%; several sizes are compared (default\nan eighth of the machines, or one pod)")
	flags.StringVar(&o.Deployment.MaxSurge, "max-surge", "", "deploy a new revision as Kubernetes does,\nwith this maxSurge (default 25%)")
	flags.StringVar(&o.Deployment.MaxUnavailable, "max-unavailable", "", "that deploy's maxUnavailable (default 25%)")
	flags.DurationVar(&o.Deployment.StartupDelay, "startup-delay", 0, "its mean time from a pod's creation to its\njoin (default 10s)")
	flags.DurationVar(&o.Deployment.ReadinessDelay, "readiness-delay", 0, "its mean time from a pod's join until it is\nready; may be negative (default 4.5s)")
	downtime := flags.Duration("downtime", 0, "how long a restart takes (default 10s)")
	static := flags.Bool("static", false, "give every consumer an instance ID")
	sessionTimeout := flags.Duration("session-timeout", 0, "consumers' session timeout (default 45s)")
	rebalanceTimeout := flags.Duration("rebalance-timeout", 0, "consumers' rebalance timeout (default 1m)")
	heartbeat := flags.Duration("heartbeat", 0, "time between heartbeats (default 3s)")
	initialDelay := flags.Duration("initial-delay", 0, "initial rebalance delay (default 3s)")
	seed := flags.Uint64("seed", 0, "seed for jitter, latency and faults")
	flags.StringSliceVar(&o.Strategies, "strategy", nil, "strategies to compare, as kassign/NAME, or\nCLIENT/NAME for a client's own")
	return func() simulate.Options {
		o.Skew, o.Machines, o.Pods = getIfSet(cmd, "skew", skew), getIfSet(cmd, "machines", machines), getIfSet(cmd, "pods", pods)
		o.Downtime, o.Static, o.Seed = getIfSet(cmd, "downtime", downtime), getIfSet(cmd, "static", static), getIfSet(cmd, "seed", seed)
		o.SessionTimeout, o.RebalanceTimeout = getIfSet(cmd, "session-timeout", sessionTimeout), getIfSet(cmd, "rebalance-timeout", rebalanceTimeout)
		o.Heartbeat, o.InitialDelay = getIfSet(cmd, "heartbeat", heartbeat), getIfSet(cmd, "initial-delay", initialDelay)
		return o
	}
}
