package mincostflow

import (
	"math"
	"slices"

	"github.com/kassign/kassign/internal/assign/bitset"
)

// Arc pricing. An optimal flow uses few arcs per node, so in a dense network arcs
// start inactive at their lower bound, and global updates and pushes skip them. A
// solve ends only when no inactive arc could improve the flow.

const (
	// maxActiveArcsPerNode is the density above which arcs start inactive.
	maxActiveArcsPerNode = 64
	// The number of arcs that one pricing pass activates per node.
	maxFlowActivationsPerNode, convexActivationsPerNode = 32, 8
)

// excludedRank is the rank of an arc that must stay inactive.
const excludedRank = math.MaxInt64

// deactivateArcsIfDense keeps only the best arcs by rankByDegree in a dense network.
func (r *pushRelabelSolver) deactivateArcsIfDense(activationsPerNode int) {
	if r.activeArcs.Count() <= maxActiveArcsPerNode*len(r.nodes) {
		return
	}
	r.activationsPerNode = activationsPerNode
	if r.convexCosts != nil {
		r.convexCosts = append(r.convexCosts, make([]ConvexCost, len(r.lowerBounds)-len(r.convexCosts))...)
	}
	r.inactiveArcs, r.activeArcs, r.degrees = r.activeArcs, make(bitset.Set, len(r.activeArcs)), make([]int32, len(r.nodes))
	for a := range r.inactiveArcs.All() {
		from, to := r.Endpoints(Arc(a))
		r.degrees[from]++
		r.degrees[to]++
	}
	r.activateArcs(r.rankByDegree)
}

// activateLikelyArcs samples the inactive arcs in proportion to their flow in the
// continuous relaxation under the initial potentials. An active set that ignores
// costs can force the potentials arbitrarily far from optimal.
func (r *pushRelabelSolver) activateLikelyArcs() {
	const hashBits, oversampling = 10, 2
	for a := range r.inactiveArcs.All() {
		slope := int64(0)
		if r.isConvex(Arc(a)) {
			slope = r.scaleCost(int64(r.convexCosts[a].Slope))
		}
		// The relaxed flow is 1/2 - reduced cost/slope, in units of Width.
		threshold := slope * int64(hashArc(Arc(a), hashBits)) >> hashBits / oversampling
		if slope == 0 || slope/2-r.computeReducedCost(Arc(a).forwardArc()) > threshold {
			r.inactiveArcs.Remove(a)
			r.activeArcs.Add(a)
		}
	}
}

// compactActiveArcs moves the active arcs to the front of the network's arrays, since
// scattered among the inactive ones each would cost a cache miss.
func (r *pushRelabelSolver) compactActiveArcs() {
	if r.inactiveArcs == nil {
		return
	}
	next := int32(0)
	for a := range r.activeArcs.All() {
		if a != next {
			r.swapArcs(Arc(a), Arc(next))
			r.arcSwaps = append(r.arcSwaps, [2]Arc{Arc(a), Arc(next)})
			r.activeArcs.Remove(a)
			r.activeArcs.Add(next)
			if r.inactiveArcs.Has(next) {
				r.inactiveArcs.Remove(next)
				r.inactiveArcs.Add(a)
			}
		}
		next++
	}
}

// restoreArcOrder undoes compactActiveArcs at the end of a solve.
func (r *pushRelabelSolver) restoreArcOrder() {
	for _, swap := range slices.Backward(r.arcSwaps) {
		r.swapArcs(swap[0], swap[1])
	}
}

func (n *Network) swapArcs(a, b Arc) {
	x, y := (*[2]residualArc)(n.residualArcs[a.forwardArc():]), (*[2]residualArc)(n.residualArcs[b.forwardArc():])
	*x, *y = *y, *x
	n.lowerBounds[a], n.lowerBounds[b] = n.lowerBounds[b], n.lowerBounds[a]
	if n.convexCosts != nil {
		n.convexCosts[a], n.convexCosts[b] = n.convexCosts[b], n.convexCosts[a]
	}
}

// hashArc returns a Fibonacci hash of a with bitCount bits.
func hashArc(a Arc, bitCount int) uint32 { return uint32(a) * 0x9e3779b9 >> (32 - bitCount) }

// rankByDegree prefers arcs with low-degree endpoints, which are the most likely to
// carry flow. A hash breaks ties, so that nodes do not all select the same neighbors.
func (r *pushRelabelSolver) rankByDegree(a Arc) int64 {
	from, to := r.Endpoints(a)
	const noiseBits = 5
	return int64(r.degrees[from]+r.degrees[to]) + int64(hashArc(a, noiseBits))
}

// activateArcs activates the inactive arcs of lowest rank at each node.
func (r *pushRelabelSolver) activateArcs(rankArc func(Arc) int64) (isAnyActivated bool) {
	if r.inactiveArcs == nil {
		return false
	}
	type ranked struct {
		rank int64
		arc  Arc
	}
	// The best arcs of each node so far, in descending order of rank.
	best := slices.Repeat([]ranked{{rank: excludedRank}}, r.activationsPerNode*len(r.nodes))
	candidate := func(v Node, candidateArc ranked) {
		list, i := best[int(v)*r.activationsPerNode:][:r.activationsPerNode], 0
		if candidateArc.rank < list[0].rank {
			for ; i+1 < len(list) && candidateArc.rank < list[i+1].rank; i++ {
				list[i] = list[i+1]
			}
			list[i] = candidateArc
		}
	}
	for a := range r.inactiveArcs.All() {
		if rank := rankArc(Arc(a)); rank != excludedRank {
			from, to := r.Endpoints(Arc(a))
			candidate(from, ranked{rank, Arc(a)})
			candidate(to, ranked{rank, Arc(a)})
		}
	}
	for _, b := range best {
		if b.rank != excludedRank {
			r.inactiveArcs.Remove(int32(b.arc))
			r.activeArcs.Add(int32(b.arc))
			isAnyActivated = true
		}
	}
	if isAnyActivated {
		r.buildAdjacency()
	}
	return isAnyActivated
}

// activateCutArcs activates arcs across the cut at which the last search was
// exhausted, and reports whether there were any.
func (r *pushRelabelSolver) activateCutArcs() bool {
	return r.activateArcs(func(a Arc) int64 {
		from, to := r.Endpoints(a)
		if r.wasSearchReversed {
			from, to = to, from
		}
		if r.nodes[from].distance == infiniteDistance && r.nodes[to].distance != infiniteDistance {
			return r.rankByDegree(a)
		}
		return excludedRank
	})
}

// activateAdmissibleArcs activates the most admissible arcs at each node. It returns the
// largest negated reduced cost of an inactive arc, or 0.
func (r *pushRelabelSolver) activateAdmissibleArcs() (maxViolation int64) {
	r.activateArcs(func(a Arc) int64 {
		reducedCost := r.computeReducedCost(a.forwardArc())
		if maxViolation = max(maxViolation, -reducedCost); reducedCost < 0 {
			return reducedCost
		}
		return excludedRank
	})
	return maxViolation
}

func (r *pushRelabelSolver) activateAllArcs() {
	if r.inactiveArcs != nil {
		for w, word := range r.inactiveArcs {
			r.activeArcs[w] |= word
		}
		r.inactiveArcs = nil
		r.buildAdjacency()
	}
}
