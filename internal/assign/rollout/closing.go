package rollout

import "github.com/kassign/kassign/internal/assign/model"

// SolveClosing is a [model.SolverWrapper] for the rounds in which State.IsClosing is true. Its plan
// is one that the strategy would leave unchanged.
//
// Once triggered, the traffic solver aims at a range half as wide as its tolerance, which is wasted
// while members are still arriving. With twice the tolerance it aims at the ordinary range.
func SolveClosing(plan *model.Plan, racks model.RackMode, tolerance float64, solve model.Solver) error {
	g := plan.Group()
	if err := solve(plan, tolerance); err != nil || tolerance == 0 || model.CountMoves(g.PreviousOwners(), plan.TargetAssignment()) == 0 {
		return err
	}
	relaxed := model.NewPlan(g.ClearOwned(), racks)
	if err := solve(relaxed, min(2*tolerance, 1)); err != nil {
		return err
	}
	corrected := model.NewPlan(g.ApplyAssignment(relaxed.TargetAssignment()), racks)
	if err := solve(corrected, tolerance); err != nil {
		return err
	}
	if owners := corrected.TargetAssignment(); model.CountMoves(g.PreviousOwners(), owners) < model.CountMoves(g.PreviousOwners(), plan.TargetAssignment()) {
		copy(plan.ResetTarget(), owners)
	}
	return nil
}
