package loadsolver

import "github.com/kassign/kassign/internal/assign/model"

// workBudget bounds the running time by counting operations, so that plans stay deterministic.
// One unit is about one evaluation of a candidate, or 10 to 20 ns.
//
// Every search charges the budget, and stops when it is exhausted. The initial assignment and
// the maxLoadConstraint always complete, so an interrupted plan is valid and only less even.
type workBudget struct{ used, limit int }

const (
	// The limit is workPerElement for each member and partition, and at least minWorkLimit.
	minWorkLimit, workPerElement = 40_000_000, 720
	// One unit also pays for this many keys in a copy, or in a scan.
	copiesPerWorkUnit, comparisonsPerWorkUnit = 64, 8
)

func newWorkBudget(g *model.Group) workBudget {
	return workBudget{limit: max(minWorkLimit, workPerElement*(len(g.Members())+int(g.PartitionCount())))}
}

func (w *workBudget) charge(units int) { w.used += units }

func (w *workBudget) isExhausted() bool { return w.used > w.limit }

// reportExhaustion adds a warning to plan if the budget is exhausted, and reports whether it is.
func (w *workBudget) reportExhaustion(plan *model.Plan) bool {
	if w.isExhausted() {
		plan.AddWarning("the traffic search stopped at its work limit, so loads, racks or counts may be uneven; a larger Tolerance needs less work")
	}
	return w.isExhausted()
}
