package simulate

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"

	"github.com/kassign/kassign/internal/cli/render"
)

// visibility selects the summary tables that include a metric.
type visibility uint8

const (
	always          visibility = iota
	inFullTable                // omitted from an abbreviated table
	inFullIfNonZero            // also omitted if it is zero in every run
)

// summaryMetrics are the rows of a summary table.
var summaryMetrics = []struct {
	label      string
	visibility visibility
	format     func(*Phase) string
}{
	{"Owner changes", inFullTable, func(p *Phase) string { return strconv.Itoa(p.OwnerChanges) }},
	{"Changes per partition", inFullTable, func(p *Phase) string { return formatRatio(p.MeanOwnerChanges) }},
	{"Most for one partition", inFullTable, func(p *Phase) string { return strconv.Itoa(p.MaxOwnerChanges) }},
	{"Worst machine spread", inFullTable, func(p *Phase) string { return strconv.Itoa(p.Worst.Host) }},
	{"Worst topic spread", inFullTable, func(p *Phase) string { return strconv.Itoa(p.Worst.Topic) }},
	{"Worst member spread", inFullTable, func(p *Phase) string { return strconv.Itoa(p.Worst.Member) }},
	{"Worst traffic peak", inFullIfNonZero, func(p *Phase) string { return formatRatio(p.WorstPeak) }},
	{"Traffic peak at the end", inFullIfNonZero, func(p *Phase) string { return formatRatio(p.lastStage.Peak) }},
	{"Busiest at the end (rec/s)", inFullIfNonZero, func(p *Phase) string { return formatRounded(p.lastStage.MaxRate) }},
	{"Worst record age (s)", inFullIfNonZero, func(p *Phase) string { return formatRounded(p.WorstAge) }},
	{"Lag at the end (records)", inFullIfNonZero, func(p *Phase) string { return formatRounded(p.lastStage.Lag) }},
	{"Moves", always, func(p *Phase) string { return strconv.Itoa(p.Moves) }},
	{"Revocations", inFullTable, func(p *Phase) string { return strconv.Itoa(p.Revocations) }},
	{"Rebalances", inFullTable, func(p *Phase) string { return strconv.Itoa(p.Rebalances) }},
	{"Unconsumed (partition-s)", always, func(p *Phase) string { return formatRounded(p.Unconsumed) }},
	{"Time to settle (s)", inFullTable, func(p *Phase) string { return formatRounded(p.Settle) }},
	{"Off rack at the end", inFullIfNonZero, func(p *Phase) string { return strconv.Itoa(p.lastStage.OffRack) }},
	{"Overlaps", inFullIfNonZero, func(p *Phase) string { return strconv.Itoa(p.Overlaps) }},
	{"Violations", inFullIfNonZero, func(p *Phase) string { return strconv.Itoa(p.Violations) }},
	{"Most left unowned", inFullIfNonZero, func(p *Phase) string { return strconv.Itoa(p.maxUnowned) }},
}

func formatRounded(value float64) string { return strconv.Itoa(int(math.Round(value))) }

func formatRatio(value float64) string {
	if value == 0 {
		return "0"
	}
	return fmt.Sprintf("%.2f", value)
}

// WriteText implements [render.Report].
func (r *Report) WriteText(w io.Writer, width int) error {
	return render.WriteTables(w, width, r.buildNotes(), r.buildSummaryTables()...)
}

// hasPhase reports whether the phase has a stage. All runs have the same steps.
func (r *Report) hasPhase(isDeploy bool) bool { return r.Runs[0].getPhase(isDeploy).lastStage != nil }

func (r *Report) getPhaseName(isDeploy bool) string {
	switch {
	case isDeploy:
		return "Deploy"
	case len(r.comparison.Variants[0].Scenario.Machines) > 0:
		return "Switch to the strategy"
	}
	return "First start"
}

func (r *Report) buildSummaryTables() (tables []render.Table) {
	for _, isDeploy := range []bool{true, false} {
		if r.hasPhase(isDeploy) {
			tables = append(tables, r.buildSummaryTable(isDeploy))
		}
	}
	return tables
}

// buildSummaryTable has one column per strategy or, with several batch sizes, one column
// per size and one row per metric and strategy. The setup table is then abbreviated.
func (r *Report) buildSummaryTable(isDeploy bool) render.Table {
	table, sizeCount := render.Table{Header: []string{r.getPhaseName(isDeploy)}}, len(r.comparison.Variants)
	for i, run := range r.Runs {
		if sizeCount == 1 {
			table.Header = append(table.Header, run.Name)
		} else if i < sizeCount {
			table.Header = append(table.Header, fmt.Sprint("batch ", run.Batch))
		}
	}
	isAbbreviated := sizeCount > 1 && !isDeploy && r.hasPhase(true)
	for _, metric := range summaryMetrics {
		var values []string
		for _, run := range r.Runs {
			values = append(values, metric.format(run.getPhase(isDeploy)))
		}
		switch {
		case isAbbreviated && metric.visibility != always:
		case metric.visibility == inFullIfNonZero && !slices.ContainsFunc(values, func(value string) bool { return value != "0" }):
		case len(values) == len(table.Header)-1:
			table.AddRow(append([]string{metric.label}, values...)...)
		default:
			table.AddRow(append([]string{metric.label}, make([]string, sizeCount)...)...)
			for i := 0; i < len(values); i += sizeCount {
				table.AddRow(append([]string{"  " + r.Runs[i].Name}, values[i:i+sizeCount]...)...)
			}
		}
	}
	return table
}

func (r *Report) buildNotes() (notes []string) {
	firstRun := r.Runs[0]
	if sizeCount := len(r.comparison.Variants); sizeCount > 1 && sizeCount == len(r.Runs) {
		notes = append(notes, fmt.Sprintf("Strategy: %s.", firstRun.Name))
	}
	if r.Layout != "" {
		notes = append(notes, fmt.Sprintf("Layout: %s.", r.Layout.Label()))
	}
	fleetNote := fmt.Sprintf("Machines at the end: %d.", len(firstRun.Final.Machines))
	if r.Pods > 0 {
		fleetNote += fmt.Sprintf(" Pods on each: %d.", r.Pods)
	}
	notes = append(notes, fleetNote, render.SpreadNote, "A move takes a partition from a member that stays in the group.",
		"Owner changes also count the partitions of members that leave.")
	if firstRun.Setup.WorstPeak+firstRun.Deploy.WorstPeak > 0 {
		notes = append(notes, "A traffic peak is the busiest machine's traffic over its fair share. A partition above one fair share counts as one share.")
	}
	if slices.ContainsFunc(r.Runs, func(run Run) bool { return run.Total.Overlaps+run.Total.Violations > 0 }) {
		notes = append(notes, "An overlap is a second owner that the protocol allows; a violation is one that it does not.")
	}
	return notes
}
