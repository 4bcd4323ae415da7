package demo

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/kassign/kassign/internal/harness/rollout"
	"github.com/kassign/kassign/strategies"
)

func newTable(header ...any) table.Writer {
	t := table.NewWriter()
	t.SetStyle(table.StyleLight)
	t.Style().Format.Header = text.FormatDefault
	t.AppendHeader(header)
	return t
}

// FormatText returns a row for each batch of machines, and a number for each machine.
func (c *Counts) FormatText() string {
	t := newTable("Machines", "stock "+c.Stock.Assignor, "kassign BalanceAware")
	for first := 0; first < len(c.Stock.Partitions); first += rollout.BatchSize {
		end := min(first+rollout.BatchSize, len(c.Stock.Partitions))
		t.AppendRow(table.Row{fmt.Sprintf("%2d to %d", first+1, end), c.Stock.formatCounts(first, end), c.Kassign.formatCounts(first, end)})
	}
	t.AppendSeparator()
	t.AppendRows([]table.Row{
		{"Per machine", c.Stock.formatRange(), c.Kassign.formatRange()},
		{"Topic spread", c.Stock.TopicSpread, c.Kassign.TopicSpread},
		{"Partitions moved", c.Stock.Moves, c.Kassign.Moves},
	})
	return fmt.Sprintf("Layout %s: %s.\nPartitions on each machine (%s), as the broker reports:\n%s\n",
		c.Layout, c.Layout.Description(), strings.Join(c.Clients, " and "), t.Render())
}

func (p Placement) formatCounts(first, end int) string {
	return strings.Trim(fmt.Sprint(p.Partitions[first:end]), "[]")
}

func (p Placement) formatRange() string {
	minCount, maxCount := slices.Min(p.Partitions), slices.Max(p.Partitions)
	if minCount == maxCount {
		return strconv.Itoa(maxCount)
	}
	return fmt.Sprintf("%d to %d", minCount, maxCount)
}

// FormatText returns a bar for each machine at each stage, all to one scale.
func (r *Traffic) FormatText() string {
	stages := []struct {
		Stage
		title string
	}{{r.Skewed, "Skewed traffic"}, {r.Moved, "Hot spot moved"}, {r.Followed, fmt.Sprintf("%.0f s later", r.Delay)}}
	maxRate := 1.0
	for _, stage := range stages {
		maxRate = max(maxRate, slices.Max(stage.Stock.Rates), slices.Max(stage.Kassign.Rates))
	}
	t := newTable("", "stock "+r.Stock, "kassign LoadAware")
	for _, stage := range stages {
		t.AppendRow(table.Row{stage.title, stage.Stock.formatPeak(), stage.Kassign.formatPeak()})
		for i := range stage.Stock.Rates {
			t.AppendRow(table.Row{"  " + formatMachineName(i), stage.Stock.formatBar(i, maxRate), stage.Kassign.formatBar(i, maxRate)})
		}
		t.AppendSeparator()
	}
	return fmt.Sprintf("Records per second that each machine reads (%s):\n%s\n"+
		"LoadAware rebalanced by moving %d of %d partitions. No member joined or left.\n"+
		"Its leader checked the traffic every %g s; the default is %g s.\n\n%s",
		strings.Join(r.Clients, " and "), t.Render(), r.Moves, partitionCount, r.Interval, strategies.DefaultInterval.Seconds(),
		r.Slowdown.formatText(r.Stock))
}

func (r Measurement) formatPeak() string { return fmt.Sprintf("busiest: %.2f of its share", r.Busiest) }

func (r Measurement) formatBar(machine int, maxRate float64) string {
	const maxBarWidth = 22
	rate := r.Rates[machine]
	return fmt.Sprintf("%5.0f %s", rate, strings.Repeat("■", int(math.Round(maxBarWidth*rate/maxRate))))
}
