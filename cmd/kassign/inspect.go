package main

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kassign/kassign/internal/cli/inspect"
	"github.com/kassign/kassign/internal/cli/inspect/connect"
	"github.com/kassign/kassign/internal/cli/scenariofile"
)

func newInspectCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "inspect [GROUP | PATTERN]...",
		Short: "Show how live groups share their partitions over machines",
		Long: `With no group, or with patterns that use * and ?, list groups, the worst first.
With names, show the partitions of each topic on each machine, summed over the
groups, beside the best possible. It never joins, commits or creates.

The environment can give ` + connect.BrokersVariable + ` and, for SASL:
  plain, scram   ` + connect.UserVariable + `, ` + connect.PasswordVariable + `
  oauthbearer    ` + connect.TokenVariable + `
  aws-msk-iam    the variables, profiles and roles of the AWS SDK
KAFKA_OPTS can name a JAAS file, as for Kafka's tools.`,
		Example: `  kassign inspect --brokers localhost:9092
  kassign inspect --brokers localhost:9092 billing --traffic
  kassign inspect --command-config client.properties 'prod-*' --check`,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	var options inspect.Options
	addConnectionFlags(cmd, &options.Connection)
	flags := cmd.Flags()
	flags.DurationVar(&options.Wait, "wait", 30*time.Second, "wait for stable groups; a plain list\nwaits only if this is given")
	flags.StringVar(&options.ClientIDPattern, "client-id-pattern", "", "regexp for the machine in a client ID")
	flags.StringVar(&options.InstanceIDPattern, "instance-id-pattern", "", "regexp for the machine in an instance ID")
	flags.BoolVar(&options.RackAware, "rack-aware", false, "take racks into account, and save them")
	flags.BoolVar(&options.Sum, "sum", false, "add up the matching groups, as if named")
	flags.BoolVar(&options.Members, "members", false, "also show each member")
	flags.BoolVar(&options.Traffic, "traffic", false, "measure records per second, and show what\nLoadAware would reach")
	flags.DurationVar(&options.Window, "window", inspect.DefaultWindow, "how far back to measure")
	flags.DurationVar(&options.DiagnosisDuration, "diagnose", inspect.DefaultDiagnosisDuration, "sample offsets for this `duration`, to find\nthe cause of lag; --traffic does so if\nthere is a backlog, unless this is 0\n")
	flags.Float64Var(&options.Tolerance, "tolerance", 0, "plan with this Tolerance")
	costs := flags.StringSlice("topic-cost", nil, "plan with this TopicCost: `NAME=COST`,...")
	coPartitionLists := flags.StringArray("co-partition", nil, "plan with CoPartition of these `topics`,\nor of '*'; repeat it for each set")
	flags.BoolVar(&options.Check, "check", false, "exit with status 2 if a group is less even\nthan it could be, or is broken")
	flags.StringVar(&options.Expect, "expect", "", "--check, and require this `assignor`")
	maxSpread := flags.Uint("max-spread", 0, "exit with status 2 if the machine or topic\nspread is above this")
	maxPeak := flags.Float64("max-peak", 0, "exit with status 2 if a member's traffic\nover its fair share is above this `ratio`")
	maxLag := flags.Int64("max-lag", 0, "exit with status 2 if a member's lag is\nabove this many `records`")
	snapshotPath := flags.String("save", "", "write a snapshot `file` for simulate")
	out := newOutput(cmd)
	cmd.MarkFlagsMutuallyExclusive("client-id-pattern", "instance-id-pattern")

	cmd.RunE = func(cmd *cobra.Command, groups []string) error {
		// An unset shell variable must not disable an alert.
		if flags.Changed("expect") && options.Expect == "" {
			return errors.New("--expect needs the name of an assignor")
		}
		options.Groups, options.Check = groups, options.Check || options.Expect != ""
		options.MaxSpread = getIfSet(cmd, "max-spread", new(int(min(*maxSpread, math.MaxInt32))))
		options.MaxPeak, options.MaxLag = getIfSet(cmd, "max-peak", maxPeak), getIfSet(cmd, "max-lag", maxLag)
		options.AlwaysDiagnose = flags.Changed("diagnose") && options.DiagnosisDuration > 0
		if options.MayList() && !options.HasCheck() && !flags.Changed("wait") {
			options.Wait = 0
		}
		if flags.Changed("tolerance") && options.Tolerance == 0 {
			return errors.New("--tolerance must be above 0")
		}
		var err error
		if options.TopicCost, err = parseTopicCosts(*costs); err != nil {
			return err
		}
		options.CoPartitionSets = parseCoPartitionSets(*coPartitionLists)
		if err := out.validatePaths(*snapshotPath); err != nil {
			return err
		}
		result, err := inspect.Run(cmd.Context(), options, out.showProgress)
		out.showProgress("")
		if err != nil {
			return err
		}
		return writeInspectResult(result, out, *snapshotPath)
	}
	return cmd
}

func addConnectionFlags(cmd *cobra.Command, options *connect.Options) {
	flags := cmd.Flags()
	flags.StringSliceVar(&options.Brokers, "brokers", nil, "addresses of one or more brokers")
	flags.StringVar(&options.ConfigFile, "command-config", "", "connect as this client.properties `file` says")
	flags.DurationVar(&options.Timeout, "timeout", 5*time.Second, "limit on each request")
	flags.BoolVar(&options.TLS, "tls", false, "use TLS, trusting the system's roots")
	flags.StringVar(&options.CAFile, "tls-ca", "", "use TLS, trusting this PEM `file`")
	flags.StringVar(&options.CertFile, "tls-cert", "", "client certificate `file` for mutual TLS")
	flags.StringVar(&options.KeyFile, "tls-key", "", "client key `file` for mutual TLS")
	flags.StringVar(&options.SASL, "sasl", "", "plain, scram-sha-256, scram-sha-512,\noauthbearer or aws-msk-iam")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("sasl", cobra.FixedCompletions(connect.Mechanisms, cobra.ShellCompDirectiveNoFileComp)))
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
}

func parseTopicCosts(pairs []string) (costs map[string]float64, err error) {
	for _, pair := range pairs {
		if costs == nil {
			costs = map[string]float64{}
		}
		topic, cost, _ := strings.Cut(pair, "=")
		if costs[strings.TrimSpace(topic)], err = strconv.ParseFloat(strings.TrimSpace(cost), 64); err != nil {
			return nil, fmt.Errorf("--topic-cost has %q; each must be NAME=NUMBER", pair)
		}
	}
	return costs, nil
}

// parseCoPartitionSets maps "*" to the empty set, which CoPartition takes as all topics.
func parseCoPartitionSets(lists []string) (sets [][]string) {
	for _, list := range lists {
		set := strings.Split(strings.ReplaceAll(list, " ", ""), ",")
		if list == "*" {
			set = nil
		}
		sets = append(sets, set)
	}
	return sets
}

func writeInspectResult(result *inspect.Result, out *output, snapshotPath string) error {
	if len(result.Failures) > 0 {
		// The other groups are still shown, but a partial result replaces no file.
		out.html, snapshotPath = "", ""
	}
	if snapshotPath != "" {
		scenario, err := result.Snapshot()
		if err != nil {
			return err
		}
		if out.files[snapshotPath], err = scenariofile.EncodeSnapshot(scenario); err != nil {
			return err
		}
	}
	if result.Report != nil {
		if err := out.writeReport(result.Report); err != nil {
			return err
		}
	}
	switch {
	case len(result.Failures) > 0:
		return exitError{exitFailure, slices.Concat(result.Problems, result.Failures)}
	case len(result.Problems) > 0:
		return exitError{exitCheckFailed, result.Problems}
	}
	return nil
}
