package mincostflow

import (
	"math/bits"
	"slices"

	"github.com/kassign/kassign/internal/assign/bitset"
)

// pushRelabelSolver routes excess to deficits. It maintains epsilon-optimality: no
// residual arc has a reduced cost below -epsilon.
type pushRelabelSolver struct {
	*Network
	// Costs are scaled by 1<<costScaleBits, and epsilon is 1<<epsilonBits.
	costScaleBits, epsilonBits uint

	// Only activeArcs are in adjacency. An arc with equal bounds is in neither set.
	activeArcs, inactiveArcs bitset.Set
	degrees                  []int32 // by node, over both sets; nil without arc pricing

	activationsPerNode int      // in one pricing pass
	arcSwaps           [][2]Arc // made by compactActiveArcs, in order

	adjacency  []adjacencyEntry // CSR, indexed by node.firstAdjacent
	vectorRefs []rowOrColumn
	isReversed bool

	searchCount       int
	wasSearchReversed bool
	queue             radixHeap
	scannedNodes      []Node // by the last search, in order of distance
	activeNodes       []Node // FIFO queue of nodes with excess
	// Arcs scanned in total, and by the last global update.
	work, globalUpdateWork int
}

// adjacencyEntry is an outgoing residualArcID or, if negative, the complement of an
// index into vectorRefs.
type adjacencyEntry int32

// newPushRelabelSolver returns a solver with every arc active and no adjacency lists.
func newPushRelabelSolver(n *Network) *pushRelabelSolver {
	n.matrices = slices.DeleteFunc(n.matrices, func(m *UnitArcMatrix) bool { return m.NextRow() == 0 })
	r := &pushRelabelSolver{Network: n, activeArcs: bitset.New(len(n.lowerBounds)), scannedNodes: make([]Node, 0, len(n.nodes))}
	r.queue.entries = make([]heapEntry, 0, len(n.nodes))
	vectorCount := 0
	for _, m := range n.matrices {
		vectorCount += len(m.rows.vectors) + len(m.columns.vectors)
	}
	r.vectorRefs = make([]rowOrColumn, 0, vectorCount)
	// The cost scale must exceed the length of any simple cycle. Every residual arc is
	// incident to a head, and such a cycle has at most two at each.
	heads := bitset.New(len(n.nodes))
	for _, m := range n.matrices {
		for _, column := range m.columns.vectors {
			heads.Add(int32(column.node))
		}
		m.buildColumnAxis()
		for _, s := range []*matrixAxis{&m.rows, &m.columns} {
			for i := range s.vectors {
				r.vectorRefs = append(r.vectorRefs, rowOrColumn{s, int32(i)})
			}
		}
	}
	for v := range n.nodes {
		n.nodes[v].distance = infiniteDistance
	}
	for a := range n.NextArc() {
		if forward := n.residualArcs[a.forwardArc()]; forward.capacity > 0 || n.residualArcs[a.reverseArc()].capacity > 0 {
			r.activeArcs.Add(int32(a))
			heads.Add(int32(forward.head))
		}
	}
	r.costScaleBits = uint(bits.Len(uint(2 * heads.Count())))
	return r
}

// buildAdjacency builds the adjacency lists from activeArcs and vectorRefs.
func (r *pushRelabelSolver) buildAdjacency() {
	r.compactActiveArcs()
	nodes := r.nodes
	for v := range nodes {
		nodes[v].firstAdjacent = 0
	}
	for a := range r.activeArcs.All() {
		from, to := r.Endpoints(Arc(a))
		nodes[from].firstAdjacent++
		nodes[to].firstAdjacent++
	}
	for _, p := range r.vectorRefs {
		nodes[p.node()].firstAdjacent++
	}
	total := int32(0)
	for v := range nodes {
		u := &nodes[v]
		u.firstAdjacent, u.currentArc, total = total, total, total+u.firstAdjacent
	}
	adjacency := slices.Grow(r.adjacency[:0], int(total))[:total]
	add := func(v Node, e adjacencyEntry) {
		adjacency[nodes[v].currentArc] = e
		nodes[v].currentArc++
	}
	for a := range r.activeArcs.All() {
		from, to := r.Endpoints(Arc(a))
		add(from, adjacencyEntry(Arc(a).forwardArc()))
		add(to, adjacencyEntry(Arc(a).reverseArc()))
	}
	for i, p := range r.vectorRefs {
		add(p.node(), ^adjacencyEntry(i))
	}
	for v := range nodes {
		nodes[v].currentArc = 0
	}
	r.adjacency = adjacency
}

func (r *pushRelabelSolver) adjacencyList(v Node) []adjacencyEntry {
	if int(v)+1 == len(r.nodes) {
		return r.adjacency[r.nodes[v].firstAdjacent:]
	}
	return r.adjacency[r.nodes[v].firstAdjacent:r.nodes[v+1].firstAdjacent]
}

// scaleCost converts cost to the unit of potentials.
func (r *pushRelabelSolver) scaleCost(cost int64) int64 { return cost << (r.costScaleBits & 63) }

// computeTension returns the potential of an arc's tail less that of its head.
func (n *Network) computeTension(id residualArcID) int64 {
	return n.nodes[n.residualArcs[id.oppositeArc()].head].potential - n.nodes[n.residualArcs[id].head].potential
}

func (r *pushRelabelSolver) computeReducedCost(id residualArcID) int64 {
	return r.scaleCost(r.residualArcs[id].cost) - r.computeTension(id)
}

// computeAdmissibleCapacity returns the flow that an admissible arc can take before it
// is saturated or its reduced cost is no longer negative.
func (r *pushRelabelSolver) computeAdmissibleCapacity(id residualArcID) int32 {
	if a := id.arc(); r.isConvex(a) {
		tension := r.computeTension(a.forwardArc())
		if id == a.forwardArc() {
			return r.computeFlowBelowCost(a, (tension-1)>>r.costScaleBits+1) - r.Flow(a)
		}
		return r.Flow(a) - r.computeFlowBelowCost(a, tension>>r.costScaleBits+1)
	}
	return r.residualArcs[id].capacity
}

// saturateAdmissibleArcs saturates the active arcs with a reduced cost below -tolerance.
func (r *pushRelabelSolver) saturateAdmissibleArcs(tolerance int64) {
	for a := range r.activeArcs.All() {
		for id := Arc(a).forwardArc(); id <= Arc(a).reverseArc(); id++ {
			if r.residualArcs[id].capacity > 0 && r.computeReducedCost(id) < -tolerance {
				r.pushFlow(id, r.computeAdmissibleCapacity(id))
			}
		}
	}
}

// reverseNetwork reverses every arc and negates every excess and potential. The
// problem is equivalent, but searches and pushes run in the opposite direction.
func (r *pushRelabelSolver) reverseNetwork() {
	r.isReversed = !r.isReversed
	for v := range r.nodes {
		u := &r.nodes[v]
		u.potential, u.excess = -u.potential, -u.excess
	}
	for a := range r.activeArcs.All() {
		forward, reverse := &r.residualArcs[Arc(a).forwardArc()], &r.residualArcs[Arc(a).reverseArc()]
		forward.head, reverse.head = reverse.head, forward.head
	}
	for i, e := range r.adjacency {
		if e >= 0 {
			r.adjacency[i] = adjacencyEntry(residualArcID(e).oppositeArc())
		}
	}
	for _, m := range r.matrices {
		m.reverseArcs()
	}
}
