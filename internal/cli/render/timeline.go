package render

import (
	"fmt"
	"maps"
	"math"
	"slices"
)

const (
	// The plot area in SVG units. The viewBox in page.html adds margins for the labels.
	plotWidth, plotHeight = 900, 150
	// maxPlottedMachines bounds the page size for a large fleet.
	maxPlottedMachines = 200
)

// Timeline is each machine's traffic over time, relative to its fair share.
type Timeline struct {
	// MaxRatio is the top of the vertical axis.
	MaxRatio   float64
	SetupLabel string
	Samples    []Sample
}

// Sample is the traffic at one time.
type Sample struct {
	Seconds float64 `json:"seconds"`
	Deploy  bool    `json:"deploy"`
	Peak    float64 `json:"traffic_peak"`
	Lag     float64 `json:"lag_records,omitempty"`
	Age     float64 `json:"record_age_seconds,omitempty"`
	// RatioByMachine appears only on the page.
	RatioByMachine map[string]float64 `json:"-"`
}

// timelinePlot is a Timeline in SVG coordinates.
type timelinePlot struct {
	Width, Height, SetupWidth, OmittedCount int
	SetupLabel                              string
	XTicks, YTicks                          []axisTick
	MachinePaths                            map[string]svgPath
	PeakPath                                svgPath
}

type axisTick struct {
	Position int
	Label    string
}

// svgPath is a polyline with a gap wherever a sample is missing.
type svgPath struct {
	Data            []byte
	nextSampleIndex int
}

func (p svgPath) appendPoint(sampleIndex, x, y int) svgPath {
	command := 'M'
	if p.Data != nil && sampleIndex == p.nextSampleIndex {
		command = ' '
	}
	return svgPath{fmt.Appendf(p.Data, "%c%d %d", command, x, y), sampleIndex + 1}
}

// plotTimeline returns nil if t has fewer than two samples.
func plotTimeline(t Timeline) *timelinePlot {
	if len(t.Samples) < 2 {
		return nil
	}
	totalSeconds := t.Samples[len(t.Samples)-1].Seconds
	scaleX := func(seconds float64) int { return int(math.Round(seconds / totalSeconds * plotWidth)) }
	scaleY := func(ratio float64) int { return int(math.Round((1 - min(ratio/t.MaxRatio, 1)) * plotHeight)) }
	plot := &timelinePlot{Width: plotWidth, Height: plotHeight, SetupLabel: t.SetupLabel, MachinePaths: map[string]svgPath{}}
	for ratio, step := 0.0, computeTickStep(t.MaxRatio/6, 0.5); ratio <= t.MaxRatio; ratio += step {
		plot.YTicks = append(plot.YTicks, axisTick{scaleY(ratio), fmt.Sprint(ratio, "×")})
	}
	for seconds, step := 0.0, computeTickStep(totalSeconds/10, 15); seconds <= totalSeconds; seconds += step {
		plot.XTicks = append(plot.XTicks, axisTick{scaleX(seconds), fmt.Sprintf("%d:%02d", int(seconds)/60, int(seconds)%60)})
	}
	for i, sample := range t.Samples {
		if !sample.Deploy {
			plot.SetupWidth = scaleX(t.Samples[min(i+1, len(t.Samples)-1)].Seconds)
		}
		plot.PeakPath = plot.PeakPath.appendPoint(i, scaleX(sample.Seconds), scaleY(sample.Peak))
		for machine, ratio := range sample.RatioByMachine {
			plot.MachinePaths[machine] = plot.MachinePaths[machine].appendPoint(i, scaleX(sample.Seconds), scaleY(ratio))
		}
	}
	stride := (len(plot.MachinePaths) + maxPlottedMachines - 1) / maxPlottedMachines
	for i, machine := range slices.Sorted(maps.Keys(plot.MachinePaths)) {
		if i%stride != 0 {
			delete(plot.MachinePaths, machine)
			plot.OmittedCount++
		}
	}
	return plot
}

// computeTickStep returns the smallest baseStep × 2^n, n ≥ 0, that is at least minStep.
func computeTickStep(minStep, baseStep float64) float64 {
	return baseStep * math.Exp2(max(math.Ceil(math.Log2(minStep/baseStep)), 0))
}
