package inspect

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/kassign/kassign/internal/assign/model"
	"github.com/kassign/kassign/internal/cli/render"
	"github.com/kassign/kassign/strategies"
)

// maxScaledMembers bounds the planning time: each factor takes two plans.
const maxScaledMembers = 1000

var scaleFactors = []float64{0.5, 0.75, 1, 1.25, 1.5, 2}

// GroupSize is the busiest member's load if the group had Members members. A load is records
// per second, times the topic's cost, over the member's capacity.
type GroupSize struct {
	Members int `json:"members"`
	// ByCount is under the current assignor, or under BalanceAware if that is LoadAware.
	ByCount   float64 `json:"by_count_records_per_second"`
	LoadAware float64 `json:"load_aware_records_per_second"`
}

// predictGroupSizes plans the group at each scale factor, starting from its current assignment.
func (in *inspector) predictGroupSizes(a *groupAnalysis) (sizes []GroupSize, err error) {
	if a.traffic == nil || a.traffic.LoadAware == nil || len(a.Members) > maxScaledMembers {
		return nil, nil
	}
	topics := in.buildWeightedTopics(a, a.traffic.rates, strategies.IgnoreRacks)
	countStrategy, countErr := a.newCountStrategy()
	loadStrategy, loadErr := newLoadAware(a.config, strategies.IgnoreRacks)
	if err := cmp.Or(countErr, loadErr); err != nil {
		return nil, err
	}
	for _, factor := range scaleFactors {
		members := a.scaleMembers(factor)
		if len(sizes) > 0 && sizes[len(sizes)-1].Members == len(members) {
			continue
		}
		group, err := strategies.NewGroup(members, topics)
		if err != nil {
			return nil, err
		}
		countPlan, countErr := a.runStrategy(countStrategy, group)
		loadPlan, loadErr := a.runStrategy(loadStrategy, group)
		if err := cmp.Or(countErr, loadErr); err != nil {
			return nil, err
		}
		countOwners := (*model.Plan)(countPlan).TargetAssignment()
		if len(members) == len(a.Members) && !a.runsLoadAware() {
			countOwners = (*model.Group)(group).PreviousOwners()
		}
		sizes = append(sizes, GroupSize{len(members), a.computeMaxLoad(group, countOwners), a.computeMaxLoad(group, (*model.Plan)(loadPlan).TargetAssignment())})
	}
	return sizes, nil
}

// newCountStrategy returns kassign's implementation of the group's assignor. An assignor
// that it lacks is modelled as cooperative-sticky, which balances counts.
func (a *groupAnalysis) newCountStrategy() (strategies.Strategy, error) {
	if a.runsLoadAware() || a.Assignor == strategies.BalanceAwareName {
		return strategies.ByName(strategies.BalanceAwareName, buildCoPartitionOptions(a.config.CoPartitionSets)...)
	}
	if strategy, err := strategies.ByName(a.Assignor); err == nil {
		return strategy, nil
	}
	return strategies.ByName(strategies.CooperativeStickyName)
}

// scaleMembers multiplies the member count of each distinct subscription by factor, rounding
// up. Every member gets its own host, because the hosts of new members are unknown.
func (a *groupAnalysis) scaleMembers(factor float64) (scaled []strategies.Member) {
	var classes [][]strategies.Member
	classIndexes := map[string]int{}
	for _, member := range a.buildModelMembers(strategies.IgnoreRacks) {
		key := strings.Join(member.Topics, ",")
		if _, exists := classIndexes[key]; !exists {
			classIndexes[key], classes = len(classes), append(classes, nil)
		}
		classes[classIndexes[key]] = append(classes[classIndexes[key]], member)
	}
	for _, class := range classes {
		for i := range int(math.Ceil(factor * float64(len(class)))) {
			member := class[i%len(class)]
			if i >= len(class) {
				member.ID, member.Owned = fmt.Sprint(member.ID, "\x01", i), nil
			}
			member.Host = strconv.Itoa(len(scaled))
			scaled = append(scaled, member)
		}
	}
	return scaled
}

func (a *groupAnalysis) computeMaxLoad(group *strategies.Group, owners []model.MemberIndex) float64 {
	loads := make([]float64, group.Members())
	for _, topic := range (*model.Group)(group).Topics() {
		cost, hasCost := a.config.TopicCost[topic.Name]
		if !hasCost {
			cost = 1
		}
		for p, owner := range owners[topic.Start:topic.End] {
			if owner != model.NoOwner {
				loads[owner] += cost * a.traffic.rates[topic.Name][p] / float64(group.Capacity(int(owner)))
			}
		}
	}
	return math.Round(10*slices.Max(loads)) / 10
}

// buildGroupSizeTables returns one table per group with predictions.
func (f *Findings) buildGroupSizeTables() (tables []render.Table) {
	for _, g := range f.listGroupsWithTraffic() {
		table := render.Table{Header: []string{"Busiest member (records/s)", "Even counts", "LoadAware"}, WrapText: true}
		for _, size := range g.Traffic.Sizes {
			label := render.FormatCount(size.Members, "member")
			if size.Members == g.Members {
				label += " (now)"
			}
			if len(f.Groups) > 1 {
				label = g.Name + ": " + label
			}
			table.AddRow(label, formatRate(size.ByCount), formatRate(size.LoadAware))
		}
		if g.Assignor != strategies.LoadAwareName {
			table.Header[1] = "Current assignor"
		}
		if table.Rows != nil {
			tables = append(tables, table)
		}
	}
	return tables
}
