package simulate

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/kassign/kassign/coordcore/sim"
	"github.com/kassign/kassign/internal/cli/render"
)

const (
	// minChartMax keeps a spread of 1 from filling a chart.
	minChartMax = 4
	// maxTitleSteps bounds the length of the title for a long scenario file.
	maxTitleSteps = 6
	// timelineHeadroom is the top of a timeline's axis over the highest peak.
	timelineHeadroom = 1.15
)

// WriteHTML implements [render.Report].
func (r *Report) WriteHTML(w io.Writer) error {
	page := render.Page{Title: "Simulated deploy: " + r.comparison.describeSteps(), Tables: r.buildSummaryTables()}
	page.Notes = append(r.buildNotes(), "Each map shows the end of the run. Each bar is one stage: blue in the deploy, and grey before it.")
	// The axis covers the ends of stages. A transient before a rebalance can be far higher.
	maxRatio := math.Ceil(2*timelineHeadroom*r.findStageMax(1, func(s Stage) float64 { return s.Peak })) / 2
	isDeploy := r.hasPhase(true)
	phaseSuffix := " in the " + strings.ToLower(r.getPhaseName(isDeploy))
	for _, run := range r.Runs {
		phase := run.getPhase(isDeploy)
		page.Panels = append(page.Panels, render.Panel{
			Title: r.comparison.formatRunLabel(run.Name, run.Batch), Machines: run.Final.Machines, RatioByMachine: run.finalRatios,
			Timeline: render.Timeline{MaxRatio: maxRatio, SetupLabel: r.getPhaseName(false), Samples: run.Timeline},
			Charts: []render.BarChart{
				r.buildBarChart(run, "Machine spread", fmt.Sprint("worst ", phase.Worst.Host, phaseSuffix), func(s Stage) int { return s.Spread.Host }),
				r.buildBarChart(run, "Topic spread", fmt.Sprint("worst ", phase.Worst.Topic, phaseSuffix), func(s Stage) int { return s.Spread.Topic }),
				r.buildBarChart(run, "Moves", fmt.Sprint(phase.Moves, phaseSuffix), func(s Stage) int { return s.Moves }),
			},
		})
	}
	return page.WriteHTML(w)
}

// describeSteps returns a phrase such as "start 12 machines, then surge in batches of 3".
func (c Comparison) describeSteps() string {
	scenario := &c.Variants[0].Scenario
	var phrases []string
	for i, step := range scenario.Steps[:min(len(scenario.Steps), maxTitleSteps)] {
		phrase := strings.TrimSpace(string(step.Action) + " " + step.Topic)
		if step.Machines > 0 {
			phrase += " " + render.FormatCount(step.Machines, "machine")
		}
		if step.Batch > 0 {
			var sizes []string
			for _, variant := range c.Variants {
				sizes = append(sizes, strconv.Itoa(variant.Scenario.Steps[i].Batch))
			}
			phrase += " in batches of " + strings.Join(slices.Compact(sizes), "/")
			if scenario.Pods > 0 && step.Action != sim.Start {
				phrase += " (pods)"
			}
		}
		if step.Duration > 0 {
			phrase += fmt.Sprint(" for ", step.Duration)
		}
		phrases = append(phrases, phrase)
	}
	if omittedCount := len(scenario.Steps) - len(phrases); omittedCount > 0 {
		phrases = append(phrases, render.FormatCount(omittedCount, "more step"))
	}
	description := strings.Join(phrases, ", then ")
	if scenario.Static {
		description += "; static members"
	}
	return description
}

func (r *Report) buildBarChart(run Run, title, note string, getValue func(Stage) int) render.BarChart {
	chart := render.BarChart{Title: title, Note: note, Max: r.findStageMax(minChartMax, getValue)}
	for _, stage := range run.Stages {
		chart.Bars = append(chart.Bars, render.Bar{Label: stage.Name, Value: getValue(stage), IsSetup: !stage.Deploy, IsUnstable: !stage.Settled})
	}
	return chart
}

// findStageMax returns the maximum of result and getValue over the stages of all runs.
func (r *Report) findStageMax[N int | float64](result N, getValue func(Stage) N) N {
	for _, run := range r.Runs {
		for _, stage := range run.Stages {
			result = max(result, getValue(stage))
		}
	}
	return result
}
