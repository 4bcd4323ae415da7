package inspect

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/kassign/kassign/internal/assign/copartition"
	"github.com/kassign/kassign/internal/assign/model"
	"github.com/kassign/kassign/internal/cli/inspect/observe"
	"github.com/kassign/kassign/internal/cli/render"
)

// findProblems returns the reasons that the group fails --check.
func (in *inspector) findProblems(a *groupAnalysis) (problems []string) {
	add := func(format string, args ...any) {
		problems = append(problems, fmt.Sprintf("group %q ", a.Name)+fmt.Sprintf(format, args...))
	}
	switch {
	case in.Expect == "" || a.Err != nil || a.State != observe.Stable:
	case !a.IsConsumerGroup():
		add("is a %s group, so it does not run %s", a.Kind, in.Expect)
	case a.Assignor != in.Expect:
		add("runs %s, not %s", a.Assignor, in.Expect)
	}
	if a.skipReason != nil {
		return problems
	}
	for _, fault := range a.describeFaults() {
		add("%s", fault)
	}
	switch {
	case a.getUncheckableReason() != "", a.splitsUnits():
	case !a.runsLoadAware() && a.isUneven:
		add("is less even than it could be: %s would %s", render.FormatCount(a.best.score.Moves, "move"), a.describeImprovement())
	case a.runsLoadAware() && a.traffic != nil && a.traffic.imbalance != "":
		add("is less even than it could be: %s; LoadAware would make %s", a.traffic.imbalance, render.FormatCount(a.traffic.Moves, "move"))
	}
	return problems
}

// getUncheckableReason returns why balance cannot be checked from outside the group, or "".
func (a *groupAnalysis) getUncheckableReason() string {
	switch {
	case slices.ContainsFunc(a.Members, func(m observe.Member) bool { return m.IsInRollout }):
		return "its leader defers balancing until a rolling deploy ends"
	case slices.ContainsFunc(a.Members, func(m observe.Member) bool { return m.IsPlannedByLag }):
		return "its leader has moved partitions for lag, so the produce rates are uneven on purpose"
	case a.config.Truncated:
		return "its co-partitioned topics and topic costs exceed the size limit of member metadata; pass them with --co-partition and --topic-cost"
	case a.config.HasWeightSource && a.runsLoadAware():
		return "it uses custom Weights, which only its members can read"
	}
	return ""
}

// describeFaults returns predicates whose subject is the group.
func (a *groupAnalysis) describeFaults() (phrases []string) {
	add := func(examples exampleList, format string) {
		if examples.count > 0 {
			phrases = append(phrases, fmt.Sprintf(format, examples.count, examples))
		}
	}
	undecodable := a.findMembers(func(m *observe.Member) bool { return m.AssignmentErr != nil })
	add(undecodable, "has members whose assignment is truncated: %d (%s)")
	if undecodable.count > 0 {
		add(a.faults.unowned, "has partitions in no assignment that can be decoded: %d (%s)")
	} else {
		add(a.faults.unowned, "has partitions with no owner: %d (%s)")
	}
	add(a.faults.unsubscribedOwner, "has partitions assigned to a member that does not subscribe to their topic: %d (%s)")
	add(a.faults.duplicateOwner, "has partitions assigned to a second member: %d (%s)")
	for _, sizes := range a.findUnequalCoPartitionSets() {
		phrases = append(phrases, fmt.Sprintf("has co-partitioned topics with different partition counts (%s), so equal keys map to different partitions", sizes))
	}
	if a.splitsUnits() {
		phrases = append(phrases, "has co-partitioned topics whose partitions of the same number are on different members")
	}
	return phrases
}

// findUnequalCoPartitionSets describes each named set whose topics differ in partition count.
func (a *groupAnalysis) findUnequalCoPartitionSets() (descriptions []string) {
	partitionCounts := a.countPartitionsByTopic()
	for _, set := range a.config.CoPartitionSets {
		var sizes exampleList
		isListed := map[int]bool{0: true} // 0 is a topic that the group does not read
		for _, topic := range set {
			if count := partitionCounts[topic]; !isListed[count] {
				isListed[count] = true
				sizes.addExample(fmt.Sprintf("%s: %d", topic, count))
			}
		}
		if sizes.count > 1 {
			descriptions = append(descriptions, sizes.String())
		}
	}
	return descriptions
}

// splitsUnits reports whether co-partitioned partitions have different owners. It is false
// while any partition is unowned, which is reported separately.
func (a *groupAnalysis) splitsUnits() bool {
	group := (*model.Group)(a.model)
	return !slices.Contains(group.PreviousOwners(), model.NoOwner) && !copartition.IsCoLocated(group, a.config.CoPartitionSets, group.PreviousOwners())
}

// describeImprovement lists the spreads that the best plan reduces.
func (a *groupAnalysis) describeImprovement() string {
	actual, best := a.actual.getSpread(), a.best.getSpread()
	var reductions []string
	add := func(name string, from, to int) {
		if to < from {
			reductions = append(reductions, fmt.Sprintf("the %s spread from %d to %d", name, from, to))
		}
	}
	add("machine", actual.Host, best.Host)
	add("topic", actual.Topic, best.Topic)
	add("member", actual.Member, best.Member)
	if len(reductions) > 0 {
		return "reduce " + strings.Join(reductions, ", ")
	}
	return "bring members nearer to their shares"
}

// checkMaxSpread returns one problem if spread exceeds --max-spread, and otherwise nil.
func (in *inspector) checkMaxSpread(subject string, spread render.Spread) []string {
	if in.MaxSpread == nil || max(spread.Host, spread.Topic) <= *in.MaxSpread {
		return nil
	}
	return []string{fmt.Sprintf("%sover --max-spread %d: the machine spread is %d and the topic spread %d", subject, *in.MaxSpread, spread.Host, spread.Topic)}
}

// checkTrafficLimits applies --max-peak and --max-lag. A limit that cannot be evaluated is a failure.
func (in *inspector) checkTrafficLimits(a *groupAnalysis) (problems, failures []string) {
	t := a.traffic
	// Compare the peak as it is printed.
	if in.MaxPeak != nil && t.Actual != nil && math.Round(100*t.Actual.Peak)/100 > *in.MaxPeak {
		problems = append(problems, fmt.Sprintf("group %q is over --max-peak %v: its traffic peak is %.2f", a.Name, *in.MaxPeak, t.Actual.Peak))
	}
	switch {
	case in.MaxLag == nil:
	case a.lagErr != nil:
		failures = append(failures, fmt.Sprintf("the lag of group %q cannot be read: %v", a.Name, a.lagErr))
	case t.Lag == nil:
		failures = append(failures, fmt.Sprintf("group %q has no committed offsets, so --max-lag cannot be checked", a.Name))
	case slices.Max(t.memberLags) > *in.MaxLag:
		lag := slices.Max(t.memberLags)
		problems = append(problems, fmt.Sprintf("group %q is over --max-lag %d: %s is %s behind",
			a.Name, *in.MaxLag, a.formatMember(slices.Index(t.memberLags, lag)), render.FormatCount(int(lag), "record")))
	}
	return problems, failures
}

func (a *groupAnalysis) formatMember(index int) string {
	m := &a.Members[index]
	return fmt.Sprintf("member %q on %s", Member{ID: m.ID, ClientID: m.ClientID, InstanceID: m.InstanceID}.formatLabel(), a.machines[index].name)
}
