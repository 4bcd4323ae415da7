package mincostflow

import (
	"errors"
	"math"
	"math/bits"
	"slices"
)

// Tuning parameters, which affect only speed.
const (
	// scalingBits is log2 of the factor between successive values of epsilon.
	scalingBits = 3
	// Epsilon is raised unless the total excess falls by a factor of minExcessReduction
	// per initialRoundLimit rounds.
	initialRoundLimit, minExcessReduction = 10, 8
	// pricingTolerance is the violation, in epsilons, that an inactive arc may have
	// before the last phase. Potentials are no more accurate than that.
	pricingTolerance = 4
)

// SetInitialPotential warm-starts SolveConvex. It affects only speed, and should be
// accurate to a fraction of a Slope.
func (n *Network) SetInitialPotential(v Node, potential int64) { n.nodes[v].potential = potential }

// SolveConvex finds an optimal flow and optimal potentials by cost scaling. The
// network must have no UnitArcMatrix, and every linear arc must be bounded.
func (n *Network) SolveConvex() error {
	r := newPushRelabelSolver(n)
	defer r.restoreArcOrder()
	limit := int64(maxAbsPotential/4) >> r.costScaleBits // a bad estimate must not cause ErrOverflow
	for v := range n.nodes {
		n.nodes[v].potential = r.scaleCost(min(max(n.nodes[v].potential, -limit), limit))
	}
	maxSlope := uint32(1)
	for _, cost := range n.convexCosts {
		maxSlope = max(maxSlope, uint32(cost.Slope))
	}
	r.epsilonBits = r.costScaleBits + uint(max(bits.Len32(maxSlope-1)-1, 0))/scalingBits*scalingBits
	r.lowerEpsilon() // from about maxSlope, which is more than the expected error
	r.deactivateArcsIfDense(convexActivationsPerNode)
	r.activateLikelyArcs()
	r.buildAdjacency()
	for roundLimit, isFirstPhase := initialRoundLimit, true; ; isFirstPhase = false {
		if err := r.refineFlow(&roundLimit, isFirstPhase || r.epsilonBits > 0); err != nil {
			return err
		}
		if r.epsilonBits > 0 && r.tryPriceRefinement() {
			r.epsilonBits = 0
		}
		epsilon := int64(1) << r.epsilonBits
		switch violation := r.activateAdmissibleArcs(); {
		case r.epsilonBits == 0 && violation <= epsilon:
			r.computeExactPotentials()
			return nil
		case r.epsilonBits > 0 && violation <= pricingTolerance*epsilon:
			r.lowerEpsilon()
		}
	}
}

// lowerEpsilon divides epsilon by the scaling factor, or goes from the cost scale to 1.
// Until then, potentials stay multiples of the cost scale, so arcs of equal cost tie
// exactly, which minimizes flow changes.
func (r *pushRelabelSolver) lowerEpsilon() {
	if r.epsilonBits > r.costScaleBits {
		r.epsilonBits -= scalingBits
	} else {
		r.epsilonBits = 0
	}
}

// refineFlow finds a feasible epsilon-optimal flow on the active arcs. A relabel changes
// a potential by about epsilon, so slow progress raises epsilon, if mayRaiseEpsilon.
// That doubles roundLimit, which guarantees that cost scaling terminates.
func (r *pushRelabelSolver) refineFlow(roundLimit *int, mayRaiseEpsilon bool) error {
	r.saturateAdmissibleArcs(1 << r.epsilonBits)
	for maxExcess := r.measureImbalance().totalExcess; ; {
		switch err := r.runRounds(*roundLimit); {
		case errors.Is(err, errRoundLimit):
			maxExcess /= minExcessReduction
			if excess := r.measureImbalance().totalExcess; excess > maxExcess && mayRaiseEpsilon {
				r.epsilonBits, *roundLimit, maxExcess = max(r.epsilonBits+scalingBits, r.costScaleBits), 2**roundLimit, excess
			}
		case errors.Is(err, ErrInfeasible) && r.activateCutArcs():
			r.saturateAdmissibleArcs(1 << r.epsilonBits)
			maxExcess = r.measureImbalance().totalExcess
		default:
			return err
		}
	}
}

// tryPriceRefinement searches by Bellman-Ford for potentials that prove the flow
// optimal on the active arcs. With many ties, a flow is optimal long before the last
// phase. It gives up unless each pass halves the number of updates.
func (r *pushRelabelSolver) tryPriceRefinement() bool {
	potentials := make([]int64, len(r.nodes))
	for v := range potentials {
		potentials[v] = r.nodes[v].potential >> r.costScaleBits
	}
	for maxUpdateCount := math.MaxInt; ; {
		updateCount := 0
		for a := range r.activeArcs.All() {
			forward, reverse := &r.residualArcs[Arc(a).forwardArc()], &r.residualArcs[Arc(a).reverseArc()]
			tail, head := &potentials[reverse.head], &potentials[forward.head]
			if forward.capacity > 0 && *tail > *head+forward.cost {
				*tail, updateCount = *head+forward.cost, updateCount+1
			} else if reverse.capacity > 0 && *head > *tail+reverse.cost {
				*head, updateCount = *tail+reverse.cost, updateCount+1
			}
		}
		r.work += len(r.adjacency) / 2
		if updateCount > maxUpdateCount {
			return false
		}
		if maxUpdateCount = updateCount / 2; updateCount == 0 {
			break
		}
	}
	if slices.Min(potentials) < -maxAbsPotential>>r.costScaleBits {
		return false
	}
	for v, potential := range potentials {
		r.nodes[v].potential = r.scaleCost(potential)
	}
	return true
}

// computeExactPotentials converts 1-optimal scaled potentials to optimal unscaled
// ones. Each becomes the node's shortest path cost to any node, plus 1 per arc. Those
// additions total less than the cost scale, so rounding down removes them.
func (r *pushRelabelSolver) computeExactPotentials() {
	r.activateAllArcs()
	maxPotential := int64(math.MinInt64)
	for v := range r.nodes {
		maxPotential = max(maxPotential, r.nodes[v].potential)
	}
	r.resetSearch()
	for v := range r.nodes {
		r.setDistance(Node(v), maxPotential-r.nodes[v].potential)
	}
	r.runDijkstra(math.MaxInt, math.MaxInt)
	for v := range r.nodes {
		u := &r.nodes[v]
		u.potential = (u.potential + u.distance - maxPotential) >> r.costScaleBits
	}
}
