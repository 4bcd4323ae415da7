package countsolver

import (
	"errors"
	"fmt"

	"github.com/kassign/kassign/internal/assign/fleetquota"
	"github.com/kassign/kassign/internal/assign/mincostflow"
	"github.com/kassign/kassign/internal/assign/model"
)

// Goals selects the objectives beyond member balance and minimal moves.
type Goals struct {
	// Spread also balances topics and hosts, and weights members by capacity.
	Spread bool
	Racks  model.RackMode
	// Fleet, if set with Spread, replaces the even host load by a quota per host.
	Fleet fleetquota.Rule
}

// Assign computes the target assignment of plan.
func Assign(plan *model.Plan, goals Goals) error {
	group := plan.Group()
	if group.PartitionCount() == 0 {
		return nil
	}
	racks := computeRackClasses(group, goals.Racks)
	if isSeparable(group, goals, racks) {
		assignPartitions(group, solveCountsByDivision(group, racks), plan.ResetTarget())
		return nil
	}
	counts, err := solveProblem(aggregateProblem(group, goals), racks)
	if err != nil {
		return fmt.Errorf("assign %d partitions to %d members: %w", group.PartitionCount(), len(group.Members()), err)
	}
	assignPartitions(group, counts, plan.ResetTarget())
	return nil
}

// computeRackClasses ignores racks while a replica's broker is missing from the
// metadata, so that a broker restart moves no partitions.
func computeRackClasses(group *model.Group, mode model.RackMode) model.RackClasses {
	if racks := group.ReplicaRacks(); racks != nil && racks.Incomplete {
		mode = model.IgnoreRacks
	}
	return group.ComputeRackClasses(mode)
}

// solveProblem computes the optimal bounds, and the optimal counts within them.
func solveProblem(p *problem, racks model.RackClasses) (batchSeq, error) {
	if ideal, mayBeFeasible := computeIdealBounds(p); mayBeFeasible {
		if counts, err := solveCounts(p, ideal, racks); !errors.Is(err, mincostflow.ErrInfeasible) {
			return counts, err
		}
	}
	best, err := computeOptimalBounds(p)
	if err != nil {
		return nil, err
	}
	return solveCounts(p, best, racks)
}
