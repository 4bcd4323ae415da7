package rollout

import (
	"cmp"
	"slices"

	"github.com/kassign/kassign/internal/assign/model"
)

// Planner plans one round of an active rollout.
type Planner struct {
	state     State
	revisions []Revision
	// IsUsed is true once Solve has run. A custom strategy may not call a built-in one.
	IsUsed bool
}

// NewPlanner returns the planner for the round o, whose State is state.
func NewPlanner(state State, o Observation) *Planner {
	return &Planner{state: state, revisions: o.Revisions}
}

// maxPlacementWork bounds the product of the members and the partitions to place. The
// placement scans the members for each, and the leader sends no heartbeat meanwhile.
const maxPlacementWork = 30_000_000

// Solve is a [model.SolverWrapper].
func (p *Planner) Solve(plan *model.Plan, racks model.RackMode, tolerance float64, solver model.Solver) error {
	g, solve := plan.Group(), func(plan *model.Plan) error { return solver(plan, tolerance) }
	if p.IsUsed = true; g.PartitionCount() == 0 {
		return solve(plan)
	}
	isIdle := findIdleMembers(g, g.PreviousOwners(), p.revisions)
	order := p.sortByPriority(g, isIdle)
	reference, _, err := solveForSubgroup(g, order, p.state.MinSize, racks, solve)
	if err != nil {
		return err
	}
	activeCount := min(len(order), p.state.InitialSize)
	for activeCount < len(order) && !isIdle[order[activeCount]] {
		activeCount++
	}
	placement := newPlacement(plan, reference, racks, tolerance)
	for i, m := range order {
		switch isNew := p.revisions[m] == p.state.NewRevision; {
		case isNew && isIdle[m] && i < activeCount && activeCount <= p.state.MinSize:
			placement.addCandidate(m, tierSuccessor)
		case isNew && i < activeCount:
			placement.addCandidate(m, tierNew)
		case isIdle[m]:
			placement.addCandidate(m, tierIdle)
		default:
			placement.addCandidate(m, tierOld)
		}
	}
	if placement.assignPartitions() {
		return nil
	}
	fallback, members, err := solveForSubgroup(g, order, activeCount, racks, solve)
	if err != nil {
		return err
	}
	for partition, owner := range fallback.TargetAssignment() {
		plan.Assign(int32(partition), model.MemberIndex(members[owner]))
	}
	return nil
}

// sortByPriority lists the members that own partitions, and then the idle ones in the order in
// which they stop waiting. The members of a process are adjacent.
func (p *Planner) sortByPriority(g *model.Group, isIdle []bool) []int32 {
	hosts, _ := g.IndexHosts()
	order, ranks, joinTimes := make([]int32, len(hosts)), make([]int, len(hosts)), make([]int64, len(hosts))
	for m := range order {
		if order[m], joinTimes[m] = int32(m), p.state.joinTimes[getIdentity(g, m)].UnixMilli(); isIdle[m] {
			ranks[m] = 2
		}
		if p.revisions[m] != p.state.NewRevision {
			ranks[m]++
		}
	}
	slices.SortStableFunc(order, func(a, b int32) int {
		return cmp.Or(ranks[a]-ranks[b], cmp.Compare(joinTimes[a], joinTimes[b]), int(hosts[a]-hosts[b]))
	})
	return order
}

// solveForSubgroup returns the ordinary plan for size members from the start of order, and their
// indexes in g. It keeps a member of every subscription, even beyond size.
func solveForSubgroup(g *model.Group, order []int32, size int, racks model.RackMode, solve func(*model.Plan) error) (*model.Plan, []int32, error) {
	subscriberCounts := make([]int, g.Subscriptions().Len())
	for _, member := range g.Members() {
		subscriberCounts[member.Subscription]++
	}
	members, surplus := make([]int32, 0, len(order)), len(order)-size
	for _, m := range slices.Backward(order) {
		if count := &subscriberCounts[g.Members()[m].Subscription]; surplus > 0 && *count > 1 {
			*count, surplus = *count-1, surplus-1
		} else {
			members = append(members, m)
		}
	}
	slices.Sort(members)
	plan := model.NewPlan(g.SelectMembers(members), racks)
	return plan, members, solve(plan)
}
