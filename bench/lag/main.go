// Lag prints, as a Markdown table, how LoadAware and two baselines handle slow members,
// costly records and backlogs. It runs the library's estimator and trigger in the simulator.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
)

// reportConfig selects the runs of a report.
type reportConfig struct {
	parameters
	methods []method
	// filter is a substring of the scenarios' names.
	filter    string
	firstSeed uint64
	seedCount int
}

func main() {
	config := reportConfig{parameters: defaultParameters, methods: []method{estimator}}
	flag.IntVar(&config.memberCount, "members", config.memberCount, "the number of members")
	flag.IntVar(&config.partitionsPerMember, "partitions", config.partitionsPerMember, "the partitions per member")
	flag.Float64Var(&config.utilization, "utilization", config.utilization, "produced work over capacity")
	flag.Float64Var(&config.slowSpeed, "speed", config.slowSpeed, "the speed factor of a slow member")
	flag.Float64Var(&config.cost, "cost", config.cost, "the cost of a costly record")
	flag.DurationVar(&config.restoreTime, "restore", config.restoreTime, "how long a moved partition is unread")
	flag.StringVar(&config.filter, "run", "", "run the scenarios whose name contains this")
	flag.Uint64Var(&config.firstSeed, "seed", 1, "the first seed")
	flag.IntVar(&config.seedCount, "seeds", 12, "the number of seeds to take the mean of")
	hasBaselines := flag.Bool("baselines", true, "also measure rates only, and rates plus lag")
	flag.Parse()
	if config.memberCount < 3 || config.partitionsPerMember < 2 || config.seedCount < 1 {
		log.Fatal("-members must be at least 3, -partitions at least 2, and -seeds at least 1")
	}
	if *hasBaselines {
		config.methods = []method{ratesOnly, ratesPlusLag, estimator}
	}
	if err := writeReport(context.Background(), os.Stdout, config); err != nil {
		log.Fatal(err)
	}
}

func writeReport(ctx context.Context, out io.Writer, config reportConfig) error {
	writer, header := table.NewWriter(), table.Row{"Scenario"}
	for _, m := range config.methods {
		header = append(header, m)
	}
	writer.AppendHeader(header)
	for _, s := range scenarios {
		if !strings.Contains(s.name, config.filter) {
			continue
		}
		row := table.Row{s.name}
		for _, m := range config.methods {
			mean, err := measureMean(ctx, s, config.parameters, m, config.firstSeed, config.seedCount)
			if err != nil {
				return err
			}
			row = append(row, formatOutcome(s, mean))
		}
		writer.AppendRow(row)
	}
	_, err := fmt.Fprintf(out, "Each cell has the worst record age in seconds, the same from minute 40 to 60, the moves and the rebalances.\n"+
		"A backlog has its drain time in place of the ages; the ideal is %.0f s.\n\n%s\n", idealDrainTime.Seconds(), writer.RenderMarkdown())
	return err
}

func formatOutcome(s scenario, o outcome) string {
	cost := fmt.Sprintf("%.1f, %.1f", o.moves, o.rebalances)
	switch {
	case strings.HasPrefix(s.name, "backlog"):
		return fmt.Sprintf("%.0f, %s", o.drainTime, cost)
	case s.name == "slow-then-well":
		cost += fmt.Sprintf("; then %.1f moves, to %.0f%% of its share", o.laterMoves, 100*o.finalShare)
	}
	return fmt.Sprintf("%.0f, %.0f, %s", o.worstAge, o.lateAge, cost)
}
