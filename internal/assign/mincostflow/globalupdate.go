package mincostflow

import (
	"math"

	"github.com/kassign/kassign/internal/assign/bitset"
)

// infiniteDistance is the distance of a node that the current search has not reached.
const infiniteDistance = math.MaxInt64

// runGlobalUpdate runs Dijkstra's algorithm backward from all deficits, in units of
// epsilon, until it has scanned excessNodeCount nodes with excess. It then lowers
// potentials so that each scanned node has an admissible path to a deficit.
func (r *pushRelabelSolver) runGlobalUpdate(excessNodeCount int) (unreachableCount int) {
	r.resetSearch()
	for v := range r.nodes {
		if r.nodes[v].excess < 0 {
			r.setDistance(Node(v), 0)
		}
	}
	start := r.work
	unreachableCount = r.runDijkstra(excessNodeCount, math.MaxInt)
	r.globalUpdateWork = r.work - start + len(r.nodes)
	r.lowerPotentials()
	return unreachableCount
}

func (r *pushRelabelSolver) resetSearch() {
	for _, entry := range r.queue.entries {
		r.nodes[entry.node].distance = infiniteDistance
	}
	r.searchCount, r.wasSearchReversed = r.searchCount+1, r.isReversed
	r.queue.reset()
	r.scannedNodes = r.scannedNodes[:0]
}

func (r *pushRelabelSolver) setDistance(v Node, distance int64) {
	r.nodes[v].distance = distance
	r.queue.push(v, distance)
}

// runDijkstra scans nodes until excessNodeCount of them had excess, or the work
// exceeds budget. It returns the number of excess nodes not reached.
func (r *pushRelabelSolver) runDijkstra(excessNodeCount, budget int) int {
	for start := r.work; excessNodeCount > 0; {
		v, distance, ok := r.queue.pop()
		if !ok {
			break
		}
		if distance > r.nodes[v].distance {
			continue // stale heap entry
		}
		r.scannedNodes = append(r.scannedNodes, v)
		if distance > 2*maxAbsPotential>>r.epsilonBits {
			return 0 // avoids overflow; the caller detects the out-of-range potentials
		}
		if r.nodes[v].excess > 0 {
			if excessNodeCount--; excessNodeCount == 0 {
				break
			}
		}
		adjacency := r.adjacencyList(v)
		if r.work += len(adjacency); r.work-start > budget {
			break
		}
		r.relaxIncomingArcs(v, adjacency)
	}
	return excessNodeCount
}

func (r *pushRelabelSolver) lowerPotentials() {
	if len(r.scannedNodes) == 0 {
		return
	}
	maxDistance := r.nodes[r.scannedNodes[len(r.scannedNodes)-1]].distance
	for _, v := range r.scannedNodes {
		u := &r.nodes[v]
		u.potential -= (maxDistance - u.distance) << (r.epsilonBits & 63)
	}
}

// computeArcLength returns the multiples of epsilon that make reducedCost negative.
func (r *pushRelabelSolver) computeArcLength(reducedCost int64) int64 {
	return reducedCost>>(r.epsilonBits&63) + 1
}

// relaxIncomingArcs relaxes the residual arcs into v.
func (r *pushRelabelSolver) relaxIncomingArcs(v Node, adjacency []adjacencyEntry) {
	nodes, residualArcs := r.nodes, r.residualArcs
	potential, distance := nodes[v].potential, nodes[v].distance
	for _, e := range adjacency {
		if e < 0 {
			r.relaxMatrixArcs(r.vectorRefs[^e], potential, distance)
			continue
		}
		if in := &residualArcs[residualArcID(e).oppositeArc()]; in.capacity > 0 {
			u := residualArcs[e].head
			if candidate := distance + r.computeArcLength(r.scaleCost(in.cost)+potential-nodes[u].potential); candidate < nodes[u].distance {
				r.setDistance(u, candidate)
			}
		}
	}
}

// relaxMatrixArcs relaxes the residual arcs into p. The candidate cache skips tails
// already relaxed with the same potential + distance.
func (r *pushRelabelSolver) relaxMatrixArcs(p rowOrColumn, potential, distance int64) {
	s := p.axis
	potential -= r.scaleCost(p.cost())
	arcs, saturated, candidates := s.arcs.Row(p.index), s.saturated.Row(p.index), s.lookUpCandidates(candidateKey{r.searchCount, potential + distance})
	r.work += len(arcs)
	for w := range arcs {
		tails := arcs[w] & (saturated[w] ^ s.opposite.residualMask) & candidates[w]
		candidates[w] &^= tails
		for ; tails != 0; tails &= tails - 1 {
			tail := s.opposite.vectors[bitset.MinInWord(w, tails)]
			u := &r.nodes[tail.node]
			if candidate := distance + r.computeArcLength(r.scaleCost(int64(tail.cost))+potential-u.potential); candidate < u.distance {
				r.setDistance(tail.node, candidate)
			}
			r.work++
		}
	}
}
