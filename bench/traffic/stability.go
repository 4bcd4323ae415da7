package main

import (
	"context"
	"fmt"
	"io"

	"github.com/jedib0t/go-pretty/v6/table"

	"github.com/kassign/kassign/bench"
	"github.com/kassign/kassign/strategies"
)

// writeStabilityReport prints what LoadAware's trigger costs at each rate, as a mean over seeds.
func writeStabilityReport(out io.Writer, sizing bench.Sizing, seedCount int) error {
	memberCount, report := max(int(12*sizing.Members), 2), table.NewWriter()
	for i, rate := range []float64{5, 50, 500, 5000} {
		header, row := table.Row{"Records/s per member"}, table.Row{rate}
		var sums []bench.Stability
		for seed := range uint64(seedCount) {
			results, err := bench.MeasureStability(context.Background(), strategies.LoadAware(), memberCount, rate, sizing.Seed+seed)
			if err != nil {
				return err
			}
			for j, result := range results {
				if seed == 0 {
					sums = append(sums, bench.Stability{Pattern: result.Pattern})
				}
				sums[j].Rebalances, sums[j].Moves, sums[j].Peak = sums[j].Rebalances+result.Rebalances, sums[j].Moves+result.Moves, sums[j].Peak+result.Peak
			}
		}
		for _, sum := range sums {
			count := float64(seedCount)
			header = append(header, sum.Pattern)
			row = append(row, fmt.Sprintf("%.1f, %.1f, %.2f", float64(sum.Rebalances)/count, float64(sum.Moves)/count, sum.Peak/count))
		}
		if report.AppendRow(row); i == 0 {
			report.AppendHeader(header)
		}
	}
	_, err := fmt.Fprintf(out, "\nEach cell has the generations and moves of %d members in 100 intervals, and the final peak.\n\n%s\n", memberCount, report.RenderMarkdown())
	return err
}
