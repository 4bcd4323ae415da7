package strategies

import (
	"context"
	"errors"
	"fmt"

	"github.com/kassign/kassign/internal/assign/copartition"
	"github.com/kassign/kassign/internal/assign/model"
	"github.com/kassign/kassign/internal/assign/weightsource"
)

// Run plans one round of a rebalance: it calls the strategy and validates its plan.
// If the strategy fails, panics or makes an invalid plan, the error names it.
//
// If the strategy is cooperative, Run withholds each partition that changes owner
// while a member still lists it in [Member.Owned]: [Plan.Assignments] omits it until
// a second round, after that member has revoked it. To get the whole plan at once,
// because every member has already stopped, use [RunEager].
//
// The partitions that [Needs.Joined] makes a unit must all go to one member, and are
// withheld together.
func Run(s Strategy, group *Group) (*Plan, error) { return planRound(s, group.toModel(), false) }

// RunEager is like [Run], but withholds nothing. It treats [Member.Owned] as a
// member's last assignment, which it no longer consumes.
func RunEager(s Strategy, group *Group) (*Plan, error) { return planRound(s, group.toModel(), true) }

func planRound(s Strategy, g *model.Group, isRevoked bool) (*Plan, error) {
	if s == nil || g == nil || g.IsZero() {
		return nil, errors.New("kassign: Run needs a strategy, and a group from NewGroup")
	}
	needs := NeedsOf(s)
	// Under an eager strategy no member is still consuming. Only plans for traffic or for
	// co-partitioned topics depend on that, so the others skip the copy.
	if isRevoked || needs.Eager && (needs.Traffic != nil || needs.Joined != nil) {
		g = g.ClearOwned()
	}
	var sourceErr error
	if needs.Traffic != nil {
		if err := weightsource.ValidateCosts(needs.Traffic.TopicCost); err != nil {
			return nil, fmt.Errorf("kassign: strategy %q: %w", s.Name(), err)
		}
		g, sourceErr = fetchMissingWeights(g, needs.Traffic)
		g = g.WithCosts(needs.Traffic.TopicCost)
	}
	plan := newPlan(copartition.WithDeclaredSets(g, needs.Joined), &needs)
	if sourceErr != nil {
		plan.AddWarning("traffic is not balanced: the Weights source failed: " + sourceErr.Error())
	}
	if err := callAssign(s, plan); err != nil {
		return nil, fmt.Errorf("kassign: strategy %q: %w", s.Name(), err)
	}
	if !isRevoked && !needs.Eager {
		plan.WithholdTransferredPartitions()
		copartition.WithholdWholeUnits(plan)
	}
	return (*Plan)(plan), nil
}

// newPlan returns an empty plan for a strategy that declares needs.
func newPlan(g *model.Group, needs *Needs) *model.Plan {
	rackMode := model.AnyReplica // the score counts racks even if the strategy does not
	if needs.Racks == LeaderRack {
		rackMode = model.PreferredLeader
	}
	plan := model.NewPlan(g, rackMode)
	if needs.Racks == OptionalRacks {
		plan.SetHiddenOptions(^computeOptionMask(needs))
	}
	return plan
}

// callAssign calls s.Assign and validates the result. A panic becomes an error.
func callAssign(s Strategy, plan *model.Plan) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	if err := s.Assign((*Group)(plan.Input()), (*Plan)(plan)); err != nil {
		return err
	}
	if err := plan.Validate(); err != nil {
		return err
	}
	return copartition.ValidatePlan(plan)
}

// fetchMissingWeights returns g with the weights of needs.Source, unless g has been
// measured already. If the source fails, the result is marked as unmeasured.
func fetchMissingWeights(g *model.Group, needs *TrafficNeeds) (*model.Group, error) {
	if needs.Source == nil || g.Weights() != nil || g.IsUnmeasured() {
		return g, nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), needs.Interval)
	defer cancel()
	weights, err := weightsource.FetchWeights(ctx, needs.Source, g.Topics())
	return g.WithWeights(weights, err != nil), err
}
