package inspect

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/kassign/kassign/internal/cli/render"
)

const shareNote = "Busiest and lightest are ratios to the fair share; 1.00 is even."

func (f *Findings) listGroupsWithTraffic() []Group {
	return slices.DeleteFunc(slices.Clone(f.Groups), func(g Group) bool { return g.Traffic == nil })
}

// buildTrafficTables returns the extreme shares over all groups; the traffic per machine,
// summed over the groups; and the hot partitions.
func (in *Inspection) buildTrafficTables() []render.Table {
	groups := in.listGroupsWithTraffic()
	if len(groups) == 0 {
		return nil
	}
	totalRate, sums := 0.0, trafficByMachine{}
	var hot []HotPartition
	var actual, planned *Shares
	for _, g := range groups {
		totalRate, hot = totalRate+g.Traffic.Rate, append(hot, g.Traffic.Hot...)
		actual, planned = mergeShares(actual, g.Traffic.Actual), mergeShares(planned, g.Traffic.LoadAware)
		for _, m := range g.Traffic.Machines {
			sums.getOrCreate(m.Name).addFlow(m.Flow)
			sums.getOrCreate(m.Name).LoadAwareRate += m.LoadAwareRate
		}
	}
	formatPercent := func(rate float64) string { return fmt.Sprintf("%.1f%%", 100*rate/cmp.Or(totalRate, 1)) }

	machines := render.Table{Header: []string{"Machine", "Records/s", "Share", "Lag"}, WrapText: true}
	if planned != nil {
		machines.Header = append(machines.Header, "LoadAware")
	}
	for _, m := range sums.sortByRate() {
		machines.AddRow(m.Name, formatRate(m.Rate), formatPercent(m.Rate), formatLag(m.Lag), formatPercent(m.LoadAwareRate))
	}
	tables := []render.Table{machines}

	slices.SortStableFunc(hot, func(a, b HotPartition) int { return cmp.Compare(b.Rate, a.Rate) })
	partitions := render.Table{Header: []string{"Hot partition", "Machine", "Records/s", "Share", "Lag"}, TextColumnCount: 1, WrapText: true}
	for _, h := range hot[:min(len(hot), hotPartitionCount)] {
		partitions.AddRow(formatPartition(h.Topic, int(h.Partition)), cmp.Or(h.Machine, emptyCell), formatRate(h.Rate), formatPercent(h.Rate), formatLag(h.Lag))
	}
	if len(hot) > 0 {
		tables = append(tables, partitions)
	}
	if actual != nil {
		tables = slices.Insert(tables, 0, buildSharesTable(actual, planned))
	}
	return tables
}

func buildSharesTable(actual, planned *Shares) render.Table {
	table := render.Table{Header: []string{"Traffic", "Actual", "LoadAware"}}
	if planned == nil {
		table.Header, planned = table.Header[:2], actual
	}
	table.AddRow("Busiest machine", formatShare(actual.BusiestMachine), formatShare(planned.BusiestMachine))
	table.AddRow("Lightest machine", formatShare(actual.LightestMachine), formatShare(planned.LightestMachine))
	table.AddRow("Busiest member", formatShare(actual.BusiestMember), formatShare(planned.BusiestMember))
	table.AddRow("Lightest member", formatShare(actual.LightestMember), formatShare(planned.LightestMember))
	return table
}

// mergeShares returns the extremes of a and b, either of which may be nil.
func mergeShares(a, b *Shares) *Shares {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	return &Shares{
		max(a.Peak, b.Peak),
		max(a.BusiestMachine, b.BusiestMachine), min(a.LightestMachine, b.LightestMachine),
		max(a.BusiestMember, b.BusiestMember), min(a.LightestMember, b.LightestMember),
	}
}

func (in *Inspection) buildTrafficNotes() []string {
	moves, planned := 0, false
	for _, g := range in.listGroupsWithTraffic() {
		moves, planned = moves+g.Traffic.Moves, planned || g.Traffic.LoadAware != nil
	}
	if !planned {
		return nil
	}
	return []string{shareNote, fmt.Sprintf("Moves that LoadAware would need to balance the traffic: %d.", moves)}
}

// buildTrafficTables returns one row per group with traffic.
func (l *Listing) buildTrafficTables() []render.Table {
	table := render.Table{Header: []string{"Group", "Records/s", "Lag", "Busiest", "LoadAware", "Moves"}, WrapText: true}
	for _, g := range l.listGroupsWithTraffic() {
		t, actual, planned, moves := g.Traffic, emptyCell, emptyCell, emptyCell
		if t.Actual != nil {
			actual = formatShare(t.Actual.Peak)
		}
		if t.LoadAware != nil {
			planned, moves = formatShare(t.LoadAware.Peak), strconv.Itoa(t.Moves)
		}
		table.AddRow(g.Name, formatRate(t.Rate), formatLag(t.Lag), actual, planned, moves)
	}
	if len(table.Rows) == 0 {
		return nil
	}
	return []render.Table{table}
}

func formatShare(share float64) string { return fmt.Sprintf("%.2f", share) }

func formatRate(rate float64) string { return fmt.Sprintf("%.1f", rate) }

func formatLag(lag *int64) string {
	if lag == nil {
		return emptyCell
	}
	return strconv.FormatInt(*lag, 10)
}
