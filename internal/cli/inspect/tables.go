package inspect

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kassign/kassign/internal/cli/render"
)

const (
	// emptyCell marks a missing value.
	emptyCell = "-"
	// Above maxTableCells, the machine × topic table shows only totals.
	maxTableCells = 100_000
	// idSuffixLength is the displayed length of the UUID in a member ID.
	idSuffixLength = 8
)

// WriteText implements [render.Report].
func (in *Inspection) WriteText(w io.Writer, width int) error {
	topics, notes := render.ListTopics(slices.Concat(in.Actual.Machines, in.Best.Machines)), in.buildNotes()
	if len(topics)*len(in.Actual.Machines) > maxTableCells {
		notes = append([]string{fmt.Sprintf("The counts of %d topics per machine are omitted; --json has them.", len(topics))}, notes...)
		topics = nil
	}
	counts := render.Table{Header: append([]string{"Machine", "Total"}, topics...)}
	for _, load := range in.Actual.Machines {
		row := []string{load.Machine, strconv.Itoa(load.Total)}
		for _, topic := range topics {
			row = append(row, strconv.Itoa(load.Topics[topic]))
		}
		counts.AddRow(row...)
	}
	return in.buildPage([]render.Table{counts}, notes).WriteText(w, width)
}

// WriteHTML implements [render.Report].
func (in *Inspection) WriteHTML(w io.Writer) error {
	return in.buildPage(nil, in.buildNotes()).WriteHTML(w)
}

// buildPage leads with the metric that the groups' assignors balance.
func (in *Inspection) buildPage(countTables []render.Table, notes []string) render.Page {
	page := render.Page{Title: "Traffic per machine", Headlines: in.formatHeadlines(func(Verdict) bool { return true }), Notes: notes, Panels: in.trafficPanels}
	if page.Panels == nil {
		page.Title, page.Panels = "Partitions per machine", []render.Panel{{Title: "Actual", Machines: in.Actual.Machines}}
		if in.targetsEvenCounts() {
			page.Panels = append(page.Panels, render.Panel{Title: "Best possible", Machines: in.Best.Machines})
		}
	}
	first, second := append([]render.Table{in.buildSpreadTable()}, countTables...), append(in.buildTrafficTables(), in.buildGroupSizeTables()...)
	if !in.targetsEvenCounts() {
		first, second = second, first
	}
	page.Tables = slices.Concat(first, second, in.buildMemberTables())
	return page
}

func (in *Inspection) targetsEvenCounts() bool {
	return slices.ContainsFunc(in.Groups, Group.targetsEvenCounts)
}

func (in *Inspection) buildSpreadTable() render.Table {
	table := render.Table{Header: []string{"", "Actual"}}
	if in.targetsEvenCounts() {
		table.Header = append(table.Header, "Best possible")
	}
	addRow := func(label string, actual, best int) { table.AddRow(label, strconv.Itoa(actual), strconv.Itoa(best)) }
	addRow("Machine spread", in.Actual.Spread.Host, in.Best.Spread.Host)
	addRow("Topic spread", in.Actual.Spread.Topic, in.Best.Spread.Topic)
	addRow("Member spread", in.Actual.Spread.Member, in.Best.Spread.Member)
	if in.Actual.OffRack+in.Best.OffRack > 0 {
		addRow("Off rack", in.Actual.OffRack, in.Best.OffRack)
	}
	if in.Actual.Unowned > 0 {
		addRow("Unowned", in.Actual.Unowned, in.Best.Unowned)
	}
	return table
}

func (in *Inspection) buildNotes() []string {
	notes := []string{render.SpreadNote}
	if in.targetsEvenCounts() {
		notes = append(notes, fmt.Sprintf("Moves that BalanceAware would need: %d.", in.Moves))
	}
	notes = append(notes, in.buildTrafficNotes()...)
	for _, g := range in.Groups {
		notes = append(notes, fmt.Sprintf("Group %q: assignor %q, members: %d.", g.Name, g.Assignor, g.Members))
	}
	return in.appendCommonNotes(notes)
}

func (f *Findings) appendCommonNotes(notes []string) []string {
	if slices.ContainsFunc(f.listGroupsWithTraffic(), func(g Group) bool { return g.Traffic.markerLagCount > 0 }) {
		notes = append(notes, "A lag of 1 on a partition may be a transaction marker, so no check counts it.")
	}
	for _, g := range f.Groups {
		var revisions exampleList
		for _, revision := range slices.Sorted(maps.Keys(g.Revisions)) {
			revisions.addExample(fmt.Sprintf("%s (%s)", revision, render.FormatCount(g.Revisions[revision], "member")))
		}
		if revisions.count > 0 {
			notes = append(notes, fmt.Sprintf("Group %q has %d revisions: %s.", g.Name, revisions.count, revisions))
		}
	}
	for _, warning := range f.Warnings {
		notes = append(notes, "Warning: "+warning)
	}
	return notes
}

// buildMemberTables returns one table under Options.Members, and otherwise none.
func (f *Findings) buildMemberTables() []render.Table {
	if len(f.Members) == 0 {
		return nil
	}
	table := render.Table{Header: []string{"Member", "Machine", "Partitions", "Total"}, TextColumnCount: 2, WrapText: true}
	if slices.ContainsFunc(f.Groups, func(g Group) bool { return g.Revisions != nil }) {
		table.Header = append(table.Header, "Revision")
	}
	for _, m := range f.Members {
		label := m.formatLabel()
		if len(f.Groups) > 1 {
			label = m.Group + ": " + label
		}
		table.AddRow(label, m.Machine, formatPartitionRanges(m.Owned), strconv.Itoa(m.Total), cmp.Or(m.Revision, emptyCell))
	}
	return []render.Table{table}
}

// formatLabel returns the instance ID, or else the member ID with its UUID shortened.
func (m Member) formatLabel() string {
	id := m.ID
	if uuid, found := strings.CutPrefix(id, m.ClientID+"-"); found && len(uuid) > idSuffixLength {
		id = m.ClientID + "-" + uuid[:idSuffixLength]
	}
	return cmp.Or(m.InstanceID, id)
}

// formatPartitionRanges returns a string such as "audit[2] orders[0-3,7]".
func formatPartitionRanges(owned map[string][]int32) string {
	var topics []string
	for _, topic := range slices.Sorted(maps.Keys(owned)) {
		var ranges []string
		for remaining := owned[topic]; len(remaining) > 0; {
			length := 1
			for length < len(remaining) && remaining[length] == remaining[length-1]+1 {
				length++
			}
			indexRange := fmt.Sprint(remaining[0])
			if length > 1 {
				indexRange += fmt.Sprint("-", remaining[length-1])
			}
			ranges, remaining = append(ranges, indexRange), remaining[length:]
		}
		topics = append(topics, topic+"["+strings.Join(ranges, ",")+"]")
	}
	return cmp.Or(strings.Join(topics, " "), emptyCell)
}
