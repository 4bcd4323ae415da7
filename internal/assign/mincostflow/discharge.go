package mincostflow

import (
	"math"
	"slices"

	"github.com/kassign/kassign/internal/assign/bitset"
)

// Depth limits of a recursive discharge. Look-ahead detects dead ends early, and a low
// limit lets excesses on a common path merge.
const (
	lookAheadDepth = 3
	// augmentDepth is enough for most paths to a deficit.
	augmentDepth = 10
)

// noResidualArc is the relabel minimum of a node without outgoing residual arcs.
const noResidualArc = math.MaxInt64

// dischargeActiveNodes pushes and relabels until no excess is left, or it has done
// half the work of the preceding global update.
func (r *pushRelabelSolver) dischargeActiveNodes() {
	// Decreasing distance, so that one pass accumulates the excess along each path.
	r.activeNodes = r.activeNodes[:0]
	for _, v := range slices.Backward(r.scannedNodes) {
		r.dischargeOrEnqueue(v)
	}
	for end := r.work + r.globalUpdateWork/2; len(r.activeNodes) > 0 && r.work < end; {
		passLength := len(r.activeNodes)
		for _, v := range r.activeNodes[:passLength] {
			r.dischargeOrEnqueue(v)
		}
		r.activeNodes = slices.Delete(r.activeNodes, 0, passLength)
	}
}

func (r *pushRelabelSolver) dischargeOrEnqueue(v Node) {
	if r.nodes[v].excess > 0 {
		if r.dischargeNode(v, lookAheadDepth); r.nodes[v].excess > 0 {
			r.activeNodes = append(r.activeNodes, v)
		}
	}
}

// dischargeNode scans the arcs of v once, from its current arc, and pushes along the
// admissible ones with depth levels of look-ahead. If excess remains, it relabels v.
func (r *pushRelabelSolver) dischargeNode(v Node, depth int) {
	nodes, residualArcs, adjacency := r.nodes, r.residualArcs, r.adjacencyList(v)
	u, best := &nodes[v], int64(noResidualArc)
	i := int(u.currentArc)
	for scannedCount := range adjacency {
		if id := adjacency[i]; id < 0 {
			r.dischargeIntoMatrix(r.vectorRefs[^id], u, depth)
			best = u.potential // no remaining matrix arc is admissible
		} else if e := &residualArcs[id]; e.capacity > 0 {
			if r.scaleCost(e.cost)+nodes[e.head].potential < u.potential {
				amount := int32(min(u.excess, int64(r.computeAdmissibleCapacity(residualArcID(id)))))
				r.pushFlow(residualArcID(id), amount)
				if rejected := r.forwardExcess(e.head, amount, depth); rejected > 0 {
					r.pushFlow(residualArcID(id), -rejected)
				}
			}
			if e.capacity > 0 {
				best = min(best, r.scaleCost(e.cost)+nodes[e.head].potential)
			}
		}
		if u.excess == 0 {
			u.currentArc, r.work = int32(i), r.work+scannedCount+1
			return
		}
		if i++; i == len(adjacency) {
			i = 0
		}
	}
	r.work += len(adjacency) + 1
	if best != noResidualArc {
		u.potential = best + 1<<(r.epsilonBits&63)
	}
}

// forwardExcess discharges v, which has just received amount, or enqueues it at depth
// 0. It returns the flow to return to the sender.
func (r *pushRelabelSolver) forwardExcess(v Node, amount int32, depth int) (rejected int32) {
	u := &r.nodes[v]
	switch {
	case u.excess <= 0:
		return 0
	case depth > 0:
		r.dischargeNode(v, depth-1)
		return int32(min(u.excess, int64(amount)))
	case u.excess <= int64(amount): // v was not active
		r.activeNodes = append(r.activeNodes, v)
	}
	return 0
}

// dischargeIntoMatrix pushes the excess of u along the admissible arcs of p.
// Discharges only raise potentials, so an inadmissible head leaves the candidates.
func (r *pushRelabelSolver) dischargeIntoMatrix(p rowOrColumn, u *node, depth int) {
	s, key := p.axis, candidateKey{-r.searchCount, u.potential - r.scaleCost(p.cost())}
	arcs, saturated, candidates := s.arcs.Row(p.index), s.saturated.Row(p.index), s.lookUpCandidates(key)
	// The word of currentArc is scanned twice: first from that bit, and last in full.
	w, part := int(s.currentArc>>6), uint64(math.MaxUint64)<<(s.currentArc&63)
	for range len(arcs) + 1 {
		r.work++
		for residual := arcs[w] & (saturated[w] ^ s.residualMask) & candidates[w] & part; residual != 0; residual &= residual - 1 {
			arcIndex := bitset.MinInWord(w, residual)
			to := s.opposite.vectors[arcIndex]
			r.work++
			if r.nodes[to.node].potential-r.scaleCost(int64(to.cost)) >= key.potential {
				candidates.Remove(arcIndex)
				continue
			}
			if r.pushUnitFlow(p, arcIndex, u, to.node, depth); u.excess == 0 {
				if s.currentArc = arcIndex + 1; int(s.currentArc) == len(s.opposite.vectors) {
					s.currentArc = 0
				}
				return
			}
			candidates = s.lookUpCandidates(key) // the recursion may have evicted key
		}
		if w, part = w+1, math.MaxUint64; w == len(arcs) {
			w = 0
		}
	}
}

// pushUnitFlow pushes one unit along a matrix arc, and undoes that if to rejects it.
func (r *pushRelabelSolver) pushUnitFlow(p rowOrColumn, arcIndex int32, from *node, to Node, depth int) {
	p.toggleFlow(arcIndex)
	r.nodes[to].excess++
	if r.forwardExcess(to, 1, depth) > 0 {
		p.toggleFlow(arcIndex)
		r.nodes[to].excess--
	} else {
		from.excess--
	}
}
