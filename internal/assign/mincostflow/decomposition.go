package mincostflow

import (
	"math"
	"slices"
	"sort"

	"github.com/kassign/kassign/internal/assign/bitset"
)

// subproblem is a set of nodes whose optimal potentials lie in one inclusive range.
// The flow across its cut is final.
type subproblem struct {
	minPotential, maxPotential int64
	nodes                      []Node
	pivot                      int64 // the potential at which it is split
}

// decompositionSolver is the state of SolveByDecomposition. Slices are by node.
type decompositionSolver struct {
	*pushRelabelSolver
	sinkCosts         []ConvexCost // zero for a node without a sink
	sinkFlows         []int32      // the current demand of the sink
	subproblemIndexes []int32      // in the current round, or solvedIndex
	potentials        []int64      // valid once the node is solved
}

const solvedIndex = -1

// SolveByDecomposition routes all supplies to sinks at minimum cost, and returns the
// optimal bounds of each sink. Sink i absorbs any amount at costs[i], or nothing if
// that has no Slope. The network must have only zero-cost explicit arcs.
//
// It splits each subproblem at a pivot potential with two maximum flows. Nodes that
// cannot meet their sinks' demand at the pivot have a lower potential, nodes that
// cannot route their excess have a higher one, and the rest are solved.
func (n *Network) SolveByDecomposition(sinks NodeRange, costs []ConvexCost) ([]Bounds, error) {
	count := len(n.nodes)
	d := decompositionSolver{newPushRelabelSolver(n), make([]ConvexCost, count), make([]int32, count), make([]int32, count), make([]int64, count)}
	all, supply := subproblem{nodes: make([]Node, count)}, int64(0)
	for v := range all.nodes {
		all.nodes[v], supply = Node(v), supply+n.nodes[v].excess
	}
	copy(d.sinkCosts[sinks.first:], costs)
	for _, cost := range costs {
		all.minPotential, all.maxPotential = min(all.minPotential, int64(cost.Base)), max(all.maxPotential, cost.computeMarginalCost(int32(supply)))
	}
	defer d.restoreArcOrder()
	d.deactivateArcsIfDense(maxFlowActivationsPerNode)
	for subproblems := []subproblem{all}; len(subproblems) > 0; {
		if slices.ContainsFunc(subproblems, func(t subproblem) bool { return t.minPotential > t.maxPotential }) {
			return nil, ErrInfeasible
		}
		d.buildAdjacency()
		subproblems = d.splitSubproblems(subproblems)
		d.removeCutArcs()
	}
	for v, potential := range d.potentials {
		n.nodes[v].potential = potential
	}
	optimalBounds := make([]Bounds, len(costs))
	for i, cost := range costs {
		potential := d.potentials[sinks.At(int32(i))]
		optimalBounds[i] = Bounds{cost.countUnitsBelowCost(potential), cost.countUnitsBelowCost(potential + 1)}
	}
	return optimalBounds, nil
}

// splitSubproblems splits each subproblem at its pivot, and returns the unsolved
// parts.
func (d *decompositionSolver) splitSubproblems(subproblems []subproblem) (next []subproblem) {
	for i := range subproblems {
		t := &subproblems[i]
		t.pivot = d.choosePivot(t)
		for _, v := range t.nodes {
			d.setSinkDemand(v, t.pivot)
		}
	}
	underloaded := d.computeMaxFlow()
	for _, t := range subproblems {
		for _, v := range t.nodes {
			if !underloaded.Has(int32(v)) {
				d.setSinkDemand(v, t.pivot+1)
			}
		}
	}
	canReachDeficit := d.computeMaxFlow()

	for _, t := range subproblems {
		lower, upper := subproblem{minPotential: t.minPotential, maxPotential: t.pivot - 1}, subproblem{minPotential: t.pivot + 1, maxPotential: t.maxPotential}
		hasExcess := slices.ContainsFunc(t.nodes, func(v Node) bool { return d.nodes[v].excess > 0 })
		for _, v := range t.nodes {
			switch {
			case underloaded.Has(int32(v)):
				lower.nodes = append(lower.nodes, v)
			case hasExcess && !canReachDeficit.Has(int32(v)):
				upper.nodes = append(upper.nodes, v)
			default:
				d.subproblemIndexes[v], d.potentials[v], d.nodes[v].excess = solvedIndex, t.pivot, 0
			}
		}
		for _, part := range []subproblem{lower, upper} {
			for _, v := range part.nodes {
				d.subproblemIndexes[v] = int32(len(next))
			}
			if len(part.nodes) > 0 {
				next = append(next, part)
			}
		}
	}
	return next
}

// removeCutArcs removes the arcs between subproblems, and those of solved nodes.
func (d *decompositionSolver) removeCutArcs() {
	for _, arcs := range []bitset.Set{d.activeArcs, d.inactiveArcs} {
		for a := range arcs.All() {
			if from, to := d.Endpoints(Arc(a)); d.subproblemIndexes[from] != d.subproblemIndexes[to] || d.subproblemIndexes[from] == solvedIndex {
				arcs.Remove(a)
			}
		}
	}
}

// choosePivot returns the lowest potential at which the sinks of t can absorb its
// supply. Any potential in its range is correct, but this one converges fastest.
func (d *decompositionSolver) choosePivot(t *subproblem) int64 {
	var supply int64
	var costs []ConvexCost
	for _, v := range t.nodes {
		supply += d.nodes[v].excess + int64(d.sinkFlows[v])
		if d.sinkCosts[v].Slope != 0 {
			costs = append(costs, d.sinkCosts[v])
		}
	}
	return t.minPotential + int64(sort.Search(int(t.maxPotential-t.minPotential), func(above int) bool {
		capacity := int64(0)
		for _, cost := range costs {
			if capacity += int64(cost.countUnitsBelowCost(t.minPotential + int64(above) + 1)); capacity >= supply {
				break
			}
		}
		return capacity >= supply
	}))
}

// setSinkDemand sets the demand of v's sink, if any, to the units that cost less than
// limit.
func (d *decompositionSolver) setSinkDemand(v Node, limit int64) {
	if d.sinkCosts[v].Slope != 0 {
		amount := d.sinkCosts[v].countUnitsBelowCost(limit)
		d.AddSupply(v, d.sinkFlows[v]-amount)
		d.sinkFlows[v] = amount
	}
}

// computeMaxFlow routes as much excess as possible to deficits. It returns the nodes
// that still have a residual path to a deficit.
func (r *pushRelabelSolver) computeMaxFlow() bitset.Set {
	for {
		for v := range r.nodes {
			r.nodes[v].potential = 0
		}
		r.runGlobalUpdate(math.MaxInt)
		reached, excessNodeCount := bitset.New(len(r.nodes)), 0
		for _, v := range r.scannedNodes {
			if reached.Add(int32(v)); r.nodes[v].excess > 0 {
				excessNodeCount++
			}
		}
		if excessNodeCount == 0 {
			if r.activateCutArcs() {
				continue
			}
			return reached
		}
		for v := range r.nodes {
			if r.nodes[v].distance == infiniteDistance {
				r.nodes[v].potential = maxAbsPotential // makes arcs into v inadmissible
			}
		}
		r.dischargeActiveNodes()
	}
}
