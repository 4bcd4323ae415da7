package model

import "slices"

// SolverWrapper fills in plan in place of a built-in strategy's solver, which it can call as
// solve on any plan. tolerance is positive if the solver balances weights.
type SolverWrapper func(plan *Plan, racks RackMode, tolerance float64, solve Solver) error

// Solver fills in plan as a built-in strategy with the given tolerance would.
type Solver func(plan *Plan, tolerance float64) error

// SolverWrapper returns the value given to WithSolverWrapper, or nil.
func (g *Group) SolverWrapper() SolverWrapper { return g.solverWrapper }

// WithSolverWrapper returns g with another SolverWrapper.
func (g Group) WithSolverWrapper(hook SolverWrapper) *Group {
	g.solverWrapper = hook
	return &g
}

// SelectMembers returns g with only the members at the ascending indexes, which must include
// one of each subscription. The others' partitions have no previous owner. The result has
// no OwnedPartitions, Aggregator or SolverWrapper.
func (g *Group) SelectMembers(indexes []int32) *Group {
	newIndexes := NewUnassignedOwners(int32(len(g.members)))
	for newIndex, m := range indexes {
		newIndexes[m] = MemberIndex(newIndex)
	}
	owners := slices.Clone(g.previousOwners)
	for p, owner := range owners {
		if owner != NoOwner {
			owners[p] = newIndexes[owner]
		}
	}
	subgroup := g.ApplyAssignment(owners)
	subgroup.aggregator, subgroup.solverWrapper = nil, nil
	subgroup.topology = &topology{
		members: selectRows(g.members, indexes), instanceIDs: selectRows(g.instanceIDs, indexes), hosts: selectRows(g.hosts, indexes),
		racks: selectRows(g.racks, indexes), userData: selectRows(g.userData, indexes),
		topics: g.topics, subscriptions: g.subscriptions, subscriberSets: g.subscriberSets,
		topicNames: g.topicNames, topicByNameIndex: g.topicByNameIndex,
	}
	return subgroup
}

// selectRows returns nil for a nil column.
func selectRows[T any](column []T, indexes []int32) []T {
	if column == nil {
		return nil
	}
	selected := make([]T, len(indexes))
	for i, index := range indexes {
		selected[i] = column[index]
	}
	return selected
}
