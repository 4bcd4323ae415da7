package render

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// newSkewedLoads gives the first tenth of the machines 5 of each topic, and the rest 1.
func newSkewedLoads(machines, topics int) []Load {
	loads := make([]Load, machines)
	for m := range loads {
		loads[m] = Load{Machine: fmt.Sprintf("a-rather-long-machine-name.eu-west-1.compute.internal-%04d", m), Topics: map[string]int{}}
		for topic := range topics {
			count := 1
			if m < machines/10 {
				count = 5
			}
			loads[m].Topics[fmt.Sprintf("billing.invoices.v%02d", topic)] = count
			loads[m].Total += count
		}
	}
	return NewPlacement(Balance{}, loads).Machines
}

func TestWideTablesAreSplitToFit(t *testing.T) {
	loads := newSkewedLoads(10, 30)
	wide := Table{Header: append([]string{""}, ListTopics(loads)...)}
	for _, load := range loads {
		wide.AddRow(append([]string{load.Machine}, slices.Repeat([]string{"5"}, 30)...)...)
	}
	for _, width := range []int{40, 80, 200} {
		var out strings.Builder
		require.NoError(t, WriteTables(&out, width, []string{strings.Repeat("word ", 60)}, wide))
		for line := range strings.SplitSeq(out.String(), "\n") {
			assert.LessOrEqual(t, len(line), width, line)
		}
		for topic := range 30 {
			assert.Equal(t, 1, strings.Count(out.String(), fmt.Sprintf("v%02d", topic)))
		}
	}
}

func TestTableIsCompactedBeforeSplitting(t *testing.T) {
	table := Table{Header: []string{"", "kassign/load-aware", "kassign/range"}, Rows: [][]string{{"Moves", "1", "2"}}}
	var out strings.Builder
	require.NoError(t, WriteTables(&out, 23, nil, table))
	assert.Equal(t, `      kassign/ kassign/
         load-    range
         aware
----- -------- --------
Moves        1        2

`, out.String())
}

func TestLargeMapsMergeEqualMachines(t *testing.T) {
	assert.Len(t, buildHeatMaps([]Panel{{Machines: newSkewedLoads(80, 2)}})[0].Rows[0].Cells, 80)

	large := buildHeatMaps([]Panel{{Machines: newSkewedLoads(1000, 30)}})[0]
	assert.Equal(t, 6, large.HiddenTopicCount)
	require.Len(t, large.Rows, maxHeatMapTopics+1)
	total := large.Rows[maxHeatMapTopics].Cells
	require.Len(t, total, 2)
	assert.Equal(t, heatMapCell{100, maxShade, "150", large.FirstMachine + " and 99 more: 150 each"}, total[0])
	assert.Equal(t, []int{900, 0}, []int{total[1].Span, total[1].Shade})
}

func TestPageIsSelfContainedAndHandlesEmptyFleet(t *testing.T) {
	var page strings.Builder
	require.NoError(t, Page{Panels: []Panel{{Title: "stopped"}}}.WriteHTML(&page))
	assert.Contains(t, page.String(), "No machines are running.")
	assert.NotRegexp(t, `src=|href=|url\(|@import|<script`, page.String())
}

func TestLegendRequiresHeatMap(t *testing.T) {
	const key = `class="key"`
	var list, withMap strings.Builder
	require.NoError(t, Page{Title: "Groups"}.WriteHTML(&list))
	require.NoError(t, Page{Panels: []Panel{{Machines: newSkewedLoads(10, 2)}}}.WriteHTML(&withMap))
	assert.NotContains(t, list.String(), key)
	assert.Contains(t, withMap.String(), key)
}

func TestLargeTrafficMapMergesMachinesByShade(t *testing.T) {
	loads := newSkewedLoads(1000, 30)
	ratios := map[string]float64{}
	for i, load := range loads {
		ratios[load.Machine] = float64(1 + 9*(i/990))
	}
	rows := buildHeatMaps([]Panel{{Machines: loads, RatioByMachine: ratios}})[0].Rows
	require.Len(t, rows, 1)
	require.Len(t, rows[0].Cells, 2)
	assert.Equal(t, []int{10, maxShade, 990, 0}, []int{rows[0].Cells[0].Span, rows[0].Cells[0].Shade, rows[0].Cells[1].Span, rows[0].Cells[1].Shade})
}
