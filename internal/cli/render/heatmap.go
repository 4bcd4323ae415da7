package render

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

const (
	// Above maxUnmergedMachines, adjacent cells with equal counts are merged.
	maxUnmergedMachines = 100
	maxHeatMapTopics    = 24
	maxDigitsPerRow     = 110
	// maxShade is the darkest CSS class of page.html, s4.
	maxShade = 4
)

// trafficShadeLimits[i] is the highest ratio to the fair share that gets shade i. The first is
// LoadAware's default tolerance.
var trafficShadeLimits = [maxShade]float64{1.1, 1.25, 1.5, 2}

// heatMap has one column per machine and one row per topic.
type heatMap struct {
	HiddenTopicCount          int
	FirstMachine, LastMachine string
	Rows                      []heatMapRow
}

type heatMapRow struct {
	Label   string
	IsTotal bool
	Cells   []heatMapCell
}

// heatMapCell covers Span adjacent machines with equal counts.
type heatMapCell struct {
	Span, Shade   int
	Text, Tooltip string
}

// colorScale is the range of one row over all heat maps, so that shades are comparable.
type colorScale struct {
	label                 string
	isTotal               bool
	min, max, sampleCount int
}

func (s *colorScale) addSample(count int) {
	s.min, s.max, s.sampleCount = min(s.min, count), max(s.max, count), s.sampleCount+1
}

// computeColorScales returns one scale per topic, sorted by name, and the scale of the
// totals. It visits only non-zero counts, because the matrix may be sparse.
func computeColorScales(loads []Load) (topicScales []*colorScale, totalScale *colorScale) {
	totalScale = &colorScale{label: "Total", isTotal: true, min: math.MaxInt}
	scalesByTopic := map[string]*colorScale{}
	for _, topic := range ListTopics(loads) {
		scalesByTopic[topic] = &colorScale{label: topic, min: math.MaxInt}
		topicScales = append(topicScales, scalesByTopic[topic])
	}
	for _, load := range loads {
		totalScale.addSample(load.Total)
		for topic, count := range load.Topics {
			scalesByTopic[topic].addSample(count)
		}
	}
	for _, scale := range topicScales {
		if scale.sampleCount < len(loads) {
			scale.min = 0
		}
	}
	return topicScales, totalScale
}

// buildHeatMaps returns one heat map per panel, or nil for a panel with no machines. If any
// panel has traffic, machines are sorted and shaded by it, because uneven counts are then
// no fault.
func buildHeatMaps(panels []Panel) []*heatMap {
	var allLoads []Load
	for _, panel := range panels {
		allLoads = append(allLoads, panel.Machines...)
	}
	scales, totalScale := computeColorScales(allLoads)
	hiddenCount := max(len(scales)-maxHeatMapTopics, 0)
	if hiddenCount > 0 {
		slices.SortStableFunc(scales, func(a, b *colorScale) int { return (b.max - b.min) - (a.max - a.min) })
	}
	scales = append(scales[:len(scales)-hiddenCount], totalScale)
	hasTraffic := Page{Panels: panels}.HasTraffic()
	heatMaps := make([]*heatMap, len(panels))
	for i, panel := range panels {
		if loads := panel.Machines; len(loads) > 0 {
			if hasTraffic {
				loads = slices.SortedStableFunc(slices.Values(loads), func(a, b Load) int {
					return cmp.Compare(panel.RatioByMachine[b.Machine], panel.RatioByMachine[a.Machine])
				})
			}
			heatMaps[i] = &heatMap{HiddenTopicCount: hiddenCount, FirstMachine: loads[0].Machine, LastMachine: loads[len(loads)-1].Machine}
			for _, scale := range scales {
				// Unshaded counts of a large fleet would be blank: the digits do not fit.
				if !hasTraffic || len(loads) <= maxUnmergedMachines {
					heatMaps[i].Rows = append(heatMaps[i].Rows, scale.buildRow(loads, !hasTraffic))
				}
			}
			if hasTraffic {
				heatMaps[i].Rows = append(heatMaps[i].Rows, buildTrafficRow(loads, panel.RatioByMachine))
			}
		}
	}
	return heatMaps
}

func (s *colorScale) buildRow(loads []Load, isShaded bool) heatMapRow {
	getCount := func(load Load) int { return load.Topics[s.label] }
	if s.isTotal {
		getCount = func(load Load) int { return load.Total }
	}
	fitsCell := func(count, span int) bool { return len(fmt.Sprint(count))*len(loads) <= span*maxDigitsPerRow }
	shouldMerge := len(loads) > maxUnmergedMachines || !fitsCell(s.max, 1)
	// At most one shade per partition, so that a spread of 1 stays light.
	scaleRange := max(s.max-s.min, maxShade)
	row := heatMapRow{Label: s.label, IsTotal: s.isTotal}
	for remaining := loads; len(remaining) > 0; {
		count, span := getCount(remaining[0]), 1
		for shouldMerge && span < len(remaining) && getCount(remaining[span]) == count {
			span++
		}
		cell := heatMapCell{Span: span, Tooltip: fmt.Sprintf("%s: %d", remaining[0].Machine, count)}
		if isShaded {
			cell.Shade = ((count-s.min)*maxShade + scaleRange/2) / scaleRange
		}
		if span > 1 {
			cell.Tooltip = fmt.Sprintf("%s and %d more: %d each", remaining[0].Machine, span-1, count)
		}
		if fitsCell(count, span) {
			cell.Text = fmt.Sprint(count)
		}
		row.Cells, remaining = append(row.Cells, cell), remaining[span:]
	}
	return row
}

// buildTrafficRow requires loads to be sorted by ratio.
func buildTrafficRow(loads []Load, ratioByMachine map[string]float64) heatMapRow {
	row := heatMapRow{Label: "Traffic / fair share", IsTotal: true}
	for _, load := range loads {
		ratio := math.Round(100*ratioByMachine[load.Machine]) / 100
		shade, _ := slices.BinarySearch(trafficShadeLimits[:], ratio)
		cell := heatMapCell{Span: 1, Shade: shade, Tooltip: fmt.Sprintf("%s: %.1f records/s, %.2f of its fair share", load.Machine, load.Traffic, ratio)}
		if text := fmt.Sprintf("%.2f", ratio); len(text)*len(loads) <= maxDigitsPerRow {
			cell.Text = text
		}
		if last := len(row.Cells) - 1; len(loads) > maxUnmergedMachines && last >= 0 && row.Cells[last].Shade == shade {
			row.Cells[last].Span++
		} else {
			row.Cells = append(row.Cells, cell)
		}
	}
	return row
}
