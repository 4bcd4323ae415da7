// Speedup reads benchmark results on standard input and prints, as Markdown
// tables, how many times faster and smaller kassign is than the stock assignors.
package main

import (
	"cmp"
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"golang.org/x/perf/benchfmt"

	"github.com/kassign/kassign/internal/kafka/wire"
	"github.com/kassign/kassign/strategies"
)

func main() {
	if err := writeReport(os.Stdin, os.Stdout); err != nil {
		log.Fatal(err)
	}
}

type caseKey struct{ benchmark, client, strategy, workload, event, impl string }

type samples struct{ seconds, bytes []float64 }

// ratio is stock's cost over kassign's in one case, each the median of its runs.
type ratio struct {
	caseKey
	time, memory float64
}

func compareTime(a, b ratio) int { return cmp.Compare(a.time, b.time) }

func writeReport(in io.Reader, out io.Writer) error {
	ratios, err := readRatios(in)
	if err != nil {
		return err
	}
	summary := table.NewWriter()
	summary.AppendHeader(table.Row{"Benchmark", "Client", "Strategy", "Cells", "Geomean", "Worst cell", "Worst memory"})
	var details []string
	for _, benchmark := range groupBy(ratios, func(r ratio) string { return r.benchmark + " " + r.client }) {
		for _, cases := range groupBy(benchmark, func(r ratio) string { return r.strategy }) {
			slowest := slices.MinFunc(cases, compareTime)
			largest := slices.MinFunc(cases, func(a, b ratio) int { return cmp.Compare(a.memory, b.memory) })
			summary.AppendRow(table.Row{slowest.benchmark, slowest.client, slowest.strategy, len(cases), formatRatio(computeTimeGeomean(cases)),
				fmt.Sprintf("%s (%s, %s)", formatRatio(slowest.time), slowest.workload, slowest.event),
				fmt.Sprintf("%s (%s, %s)", formatRatio(largest.memory), largest.workload, largest.event)})
		}
		details = append(details, renderWorkloadTable(benchmark))
	}
	_, err = fmt.Fprintf(out, "%s\n\n%s\n", summary.RenderMarkdown(), strings.Join(details, "\n\n"))
	return err
}

// renderWorkloadTable tabulates the range of speed-ups over each workload's events.
func renderWorkloadTable(ratios []ratio) string {
	columns := groupBy(ratios, func(r ratio) string { return r.strategy })
	header := table.Row{ratios[0].benchmark + ", " + ratios[0].client}
	for _, column := range columns {
		header = append(header, column[0].strategy)
	}
	t := table.NewWriter()
	t.AppendHeader(header)
	for _, workload := range groupBy(ratios, func(r ratio) string { return r.workload }) {
		row := table.Row{workload[0].workload}
		for _, column := range columns {
			row = append(row, formatRange(slices.DeleteFunc(slices.Clone(workload), func(r ratio) bool { return r.strategy != column[0].strategy })))
		}
		t.AppendRow(row)
	}
	return t.RenderMarkdown()
}

func formatRange(ratios []ratio) string {
	if len(ratios) == 0 {
		return "capped"
	}
	return strings.Join(slices.Compact([]string{formatRatio(slices.MinFunc(ratios, compareTime).time), formatRatio(slices.MaxFunc(ratios, compareTime).time)}), " to ")
}

func formatRatio(ratio float64) string {
	if ratio < 10 {
		return fmt.Sprintf("%.1fx", ratio)
	}
	return fmt.Sprintf("%.0fx", ratio)
}

func computeTimeGeomean(ratios []ratio) float64 {
	sum := 0.0
	for _, r := range ratios {
		sum += math.Log(r.time)
	}
	return math.Exp(sum / float64(len(ratios)))
}

// groupBy keeps the order in which keys first appear.
func groupBy(ratios []ratio, key func(ratio) string) (groups [][]ratio) {
	for _, r := range ratios {
		i := slices.IndexFunc(groups, func(group []ratio) bool { return key(group[0]) == key(r) })
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], r)
	}
	return groups
}

func readRatios(in io.Reader) (ratios []ratio, err error) {
	var order []caseKey
	measured := map[caseKey]*samples{}
	reader := benchfmt.NewReader(in, "results")
	for reader.Scan() {
		result, ok := reader.Result().(*benchfmt.Result)
		if !ok {
			continue
		}
		c := parseCaseKey(result.Name)
		if measured[c] == nil {
			measured[c], order = &samples{}, append(order, c)
		}
		seconds, _ := result.Value("sec/op")
		bytes, _ := result.Value("B/op")
		measured[c].seconds, measured[c].bytes = append(measured[c].seconds, seconds), append(measured[c].bytes, bytes)
	}
	for _, c := range order {
		baseline := c
		// A strategy that no client has is compared with the stock cooperative-sticky.
		if baseline.impl = "stock"; !wire.FindProtocolByName(c.strategy).Standard {
			baseline.strategy = strategies.CooperativeStickyName
		}
		if kassignSamples, stockSamples := measured[c], measured[baseline]; c != baseline && stockSamples != nil {
			ratios = append(ratios, ratio{c, computeMedian(stockSamples.seconds) / computeMedian(kassignSamples.seconds), computeMedian(stockSamples.bytes) / computeMedian(kassignSamples.bytes)})
		}
	}
	return ratios, reader.Err()
}

func parseCaseKey(name benchfmt.Name) caseKey {
	base, parts := name.Parts()
	keys := map[string]string{}
	for _, part := range parts {
		key, value, _ := strings.Cut(string(part[1:]), "=")
		keys[key] = value
	}
	return caseKey{string(base), keys["client"], keys["strategy"], keys["workload"], keys["event"], keys["impl"]}
}

func computeMedian(values []float64) float64 {
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}
