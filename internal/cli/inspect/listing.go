package inspect

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/kassign/kassign/internal/cli/render"
	"github.com/kassign/kassign/strategies"
)

// Listing is the report with one row per group, in descending order of severity.
type Listing struct{ Findings }

func (in *inspector) buildListing(findings Findings, analyses []*groupAnalysis) *Listing {
	l := &Listing{findings}
	for _, a := range analyses {
		l.Groups = append(l.Groups, a.describeGroup())
		l.addWarningIf(a.isUnreadable(), "group %q %v.", a.Name, a.skipReason)
		if a.skipReason != nil {
			continue
		}
		l.addStateWarnings(a)
		l.Problems = append(l.Problems, in.checkMaxSpread(fmt.Sprintf("group %q is ", a.Name), a.actual.getSpread())...)
		if in.Members {
			l.Members = append(l.Members, a.describeMembers()...)
		}
	}
	slices.SortStableFunc(l.Groups, func(a, b Group) int { return slices.Compare(b.computeSeverity(), a.computeSeverity()) })
	return l
}

// computeSeverity returns the sort key: ownership faults, excess traffic peak, excess spread,
// and moves. It is nil for a skipped group, which sorts last.
func (g Group) computeSeverity() []float64 {
	if g.Skew == nil {
		return nil
	}
	var peak float64
	if t := g.Traffic; t != nil && t.LoadAware != nil {
		peak = max(t.Actual.Peak-t.LoadAware.Peak, 0)
	}
	var spread, moves int
	if g.targetsEvenCounts() {
		actual, best := g.Skew.Spread, g.Skew.Best
		spread, moves = max(actual.Host-best.Host, actual.Topic-best.Topic, actual.Member-best.Member, 0), g.Skew.Moves
	}
	return []float64{float64(g.Skew.Unowned + g.Skew.UnsubscribedOwner + g.Skew.DuplicateOwner), peak, float64(spread), float64(moves)}
}

// targetsEvenCounts reports whether even partition counts are a goal of the group.
func (g Group) targetsEvenCounts() bool {
	return g.Skew != nil && g.Skew.Best != nil && g.Assignor != strategies.LoadAwareName
}

// WriteText implements [render.Report].
func (l *Listing) WriteText(w io.Writer, width int) error { return l.buildPage().WriteText(w, width) }

// WriteHTML implements [render.Report].
func (l *Listing) WriteHTML(w io.Writer) error { return l.buildPage().WriteHTML(w) }

func (l *Listing) buildPage() render.Page {
	// The tables and warnings already show the other verdicts.
	headlines := l.formatHeadlines(func(v Verdict) bool { return v.Kind.isDiagnosis() })
	return render.Page{Title: "Groups", Headlines: headlines, Tables: l.buildTables(), Notes: l.buildNotes()}
}

func (l *Listing) buildTables() []render.Table {
	groups := render.Table{Header: []string{"Group", "Kind", "Assignor", "Members", "Spread", "Best", "Moves"}, TextColumnCount: 2, WrapText: true}
	formatMaxSpread := func(a render.Spread) string { return strconv.Itoa(max(a.Host, a.Topic, a.Member)) }
	for _, g := range l.Groups {
		assignor, members, spread, best, moves := "("+cmp.Or(g.State, "not read")+")", emptyCell, emptyCell, emptyCell, emptyCell
		if g.Skew != nil {
			assignor, members, spread = g.Assignor, strconv.Itoa(g.Members), formatMaxSpread(g.Skew.Spread)
		}
		if g.targetsEvenCounts() {
			best, moves = formatMaxSpread(*g.Skew.Best), strconv.Itoa(g.Skew.Moves)
		}
		groups.AddRow(g.Name, string(g.Type), assignor, members, spread, best, moves)
	}
	return slices.Concat(l.buildMemberTables(), []render.Table{groups}, l.buildTrafficTables())
}

func (l *Listing) buildNotes() []string {
	notes := []string{
		render.SpreadNote,
		"Spread is the largest of the machine, topic and member spreads. Best and Moves are BalanceAware's plan. Name a group for its details.",
	}
	if len(l.listGroupsWithTraffic()) > 0 {
		notes = append(notes, "Busiest is the traffic of the busiest member or machine over its fair share, now and under LoadAware. Lag is in records.")
	}
	return l.appendCommonNotes(notes)
}
