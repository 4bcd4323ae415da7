package inspect

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kassign/kassign/internal/cli/render"
	"github.com/kassign/kassign/strategies"
)

// VerdictKind classifies a Verdict. The values are part of the JSON output.
type VerdictKind string

// The kinds of verdict.
const (
	VerdictBalanced     VerdictKind = "balanced"
	VerdictUnbalanced   VerdictKind = "unbalanced"
	VerdictMisassigned  VerdictKind = "misassigned"
	VerdictNotChecked   VerdictKind = "not_checked"
	VerdictHotPartition VerdictKind = "hot_partition"

	// The remaining kinds require sampled offsets.
	VerdictKeepingUp        VerdictKind = "keeping_up"
	VerdictNotDiagnosed     VerdictKind = "not_diagnosed"
	VerdictStalledPartition VerdictKind = "stalled_partition"
	VerdictLacksCapacity    VerdictKind = "lacks_capacity"
	VerdictSlowMember       VerdictKind = "slow_member"
	VerdictOverloadedMember VerdictKind = "overloaded_member"
	VerdictBacklog          VerdictKind = "backlog"
)

// isDiagnosis reports whether the kind is about lag rather than the assignment.
func (k VerdictKind) isDiagnosis() bool {
	return !slices.Contains([]VerdictKind{VerdictBalanced, VerdictUnbalanced, VerdictMisassigned, VerdictNotChecked}, k)
}

// Verdict is one conclusion about a group.
type Verdict struct {
	Group string      `json:"group"`
	Kind  VerdictKind `json:"kind"`
	// Summary is a predicate whose subject is the group.
	Summary string `json:"summary"`
	// Remedy names the kassign strategy that would help. It is empty if none would.
	Remedy string `json:"remedy,omitempty"`
}

func (a *groupAnalysis) newVerdict(kind VerdictKind, remedy, format string, args ...any) Verdict {
	return Verdict{a.Name, kind, fmt.Sprintf(format, args...), remedy}
}

// listVerdicts returns the causes of the group's lag, followed by its ownership faults or else
// its balance in the metric that its assignor balances.
func (a *groupAnalysis) listVerdicts() (verdicts []Verdict) {
	verdicts = a.listLagVerdicts()
	if faults := a.describeFaults(); faults != nil {
		return append(verdicts, a.newVerdict(VerdictMisassigned, "", "%s", strings.Join(faults, ", and ")))
	}
	isHotPartition := func(v Verdict) bool { return v.Kind == VerdictHotPartition }
	if oversized := a.findOversizedPartitions(); oversized.count > 0 && !slices.ContainsFunc(verdicts, isHotPartition) {
		verdicts = append(verdicts, a.newVerdict(VerdictHotPartition, "",
			"has partitions above a member's fair share: %d (%s). No assignor can split one; redistribute their keys", oversized.count, oversized))
	}
	switch reason := a.getUncheckableReason(); {
	case reason != "":
		return append(verdicts, a.newVerdict(VerdictNotChecked, "", "is not checked for balance: %s", reason))
	case !a.isPlannable():
		return append(verdicts, a.newVerdict(VerdictNotChecked, "", "is not checked for balance: Kafka Streams assigns tasks"))
	case !a.runsLoadAware():
		verdicts = append(verdicts, a.getCountVerdict())
	}
	if a.traffic != nil && a.traffic.LoadAware != nil {
		return append(verdicts, a.getTrafficVerdict())
	}
	if a.runsLoadAware() {
		return append(verdicts, a.newVerdict(VerdictNotChecked, "", "is not checked for balance: LoadAware balances traffic, which is too low or was not measured"))
	}
	return verdicts
}

func (a *groupAnalysis) getCountVerdict() Verdict {
	if a.isUneven {
		return a.newVerdict(VerdictUnbalanced, strategies.BalanceAwareName, "has uneven partition counts: under BalanceAware, %s would %s",
			render.FormatCount(a.best.score.Moves, "move"), a.describeImprovement())
	}
	return a.newVerdict(VerdictBalanced, "", "has balanced partition counts")
}

func (a *groupAnalysis) getTrafficVerdict() Verdict {
	t := a.traffic
	if t.imbalance != "" {
		return a.newVerdict(VerdictUnbalanced, strategies.LoadAwareName, "has uneven traffic: the peak is %.2f, and LoadAware would reach %.2f in %s",
			t.Actual.Peak, t.LoadAware.Peak, render.FormatCount(t.Moves, "move"))
	}
	return a.newVerdict(VerdictBalanced, "", "needs no traffic rebalance: the peak is %.2f", t.Actual.Peak)
}

func (a *groupAnalysis) findOversizedPartitions() (oversized exampleList) {
	if a.traffic != nil {
		for _, hot := range a.traffic.Hot {
			if hot.IsOversized {
				oversized.addExample(formatPartition(hot.Topic, int(hot.Partition)))
			}
		}
	}
	return oversized
}

// formatHeadlines returns the result of the check, if any, and the verdicts that include accepts.
func (f *Findings) formatHeadlines(include func(Verdict) bool) (lines []string) {
	switch {
	case f.CheckPassed == nil:
	case *f.CheckPassed:
		lines = append(lines, "Check passed.")
	default:
		lines = append(lines, "Check failed.")
	}
	for _, verdict := range f.Verdicts {
		if include(verdict) {
			lines = append(lines, fmt.Sprintf("Group %q %s.", verdict.Group, verdict.Summary))
		}
	}
	return lines
}
