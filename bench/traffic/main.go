// Traffic prints, as Markdown tables, how evenly LoadAware and the baselines
// distribute the traffic of each workload, and how many partitions they move.
package main

import (
	"flag"
	"fmt"
	"io"
	"log"
	"math"
	"os"

	"github.com/jedib0t/go-pretty/v6/table"

	"github.com/kassign/kassign/bench"
	"github.com/kassign/kassign/strategies"
)

func main() {
	sizing := bench.Standard
	flag.Float64Var(&sizing.Members, "members", sizing.Members, "scale the number of hosts")
	flag.Float64Var(&sizing.Topics, "topics", sizing.Topics, "scale the number of topics")
	flag.Float64Var(&sizing.Partitions, "partitions", sizing.Partitions, "scale the partitions of each topic")
	flag.Uint64Var(&sizing.Seed, "seed", sizing.Seed, "the first seed")
	seeds := flag.Int("seeds", 12, "the number of seeds to take the mean of")
	baselines := flag.Bool("baselines", true, "also measure BalanceAware, repack and shed")
	flag.Parse()

	candidates := []strategies.Strategy{strategies.LoadAware()}
	if *baselines {
		candidates = append(candidates, strategies.BalanceAware(), bench.Repack(), bench.Shed())
	}
	if err := writeReport(os.Stdout, candidates, sizing, max(*seeds, 1)); err != nil {
		log.Fatal(err)
	}
	if err := writeStabilityReport(os.Stdout, sizing, max(*seeds, 1)); err != nil {
		log.Fatal(err)
	}
}

// writeReport prints every scenario of the first strategy, and then compares all of them.
func writeReport(out io.Writer, candidates []strategies.Strategy, sizing bench.Sizing, seeds int) error {
	workloads := bench.TrafficWorkloads(sizing)
	qualities := make([][]bench.Quality, len(candidates))
	header := table.Row{"Join and leave"}
	for i, s := range candidates {
		var err error
		if qualities[i], err = bench.MeanQualities(s, sizing, seeds); err != nil {
			return err
		}
		header = append(header, s.Name())
	}

	scenarios, comparison := table.NewWriter(), table.NewWriter()
	scenarios.AppendHeader(table.Row{candidates[0].Name(), "Switch", "Join", "Leave", "3% error", "5% wander"})
	comparison.AppendHeader(header)
	logMoved := make([]float64, len(candidates))
	for w, workload := range workloads {
		q := qualities[0][w]
		scenarios.AppendRow(table.Row{workload.Name, formatOutcome(q.Switch), formatOutcome(q.Join), formatOutcome(q.Leave), formatOutcome(q.Noise), formatOutcome(q.Wander)})
		row := table.Row{workload.Name}
		for i := range candidates {
			joinAndLeave := bench.Mean(qualities[i][w].Join, qualities[i][w].Leave)
			row = append(row, formatOutcome(joinAndLeave))
			logMoved[i] += math.Log(joinAndLeave.Moved) / float64(len(workloads))
		}
		comparison.AppendRow(row)
	}
	geomeanRow := table.Row{"geomean moved"}
	for _, mean := range logMoved {
		geomeanRow = append(geomeanRow, formatPercent(math.Exp(mean)))
	}
	comparison.AppendRow(geomeanRow)
	_, err := fmt.Fprintf(out, "Each cell has the busiest host, the lightest host, and the partitions moved.\n\n%s\n\n%s\n",
		scenarios.RenderMarkdown(), comparison.RenderMarkdown())
	return err
}

func formatOutcome(o bench.Outcome) string {
	return fmt.Sprintf("%.3f, %.3f, %s", o.Peak, o.Trough, formatPercent(o.Moved))
}

func formatPercent(fraction float64) string {
	if fraction < 0.01 {
		return fmt.Sprintf("%.2f%%", 100*fraction)
	}
	return fmt.Sprintf("%.1f%%", 100*fraction)
}
