package mincostflow

import "slices"

// Node is the index of a node.
type Node int32

// NodeRange is a range of consecutive nodes.
type NodeRange struct{ first, count int32 }

// At returns node i of the range.
func (r NodeRange) At(i int32) Node { return Node(r.first + i) }

// Index returns the index of v in the range, and whether the range contains v.
func (r NodeRange) Index(v Node) (int32, bool) {
	i := int32(v) - r.first
	return i, uint32(i) < uint32(r.count)
}

// Arc is the index of an arc. Arcs are numbered in insertion order.
type Arc int32

// Unbounded is the upper bound of an uncapacitated arc.
const Unbounded = 1 << 30

// Bounds is an inclusive range of flow values.
type Bounds struct{ Low, High int32 }

// Network is a flow problem that can be solved once. The zero value is empty.
type Network struct {
	nodes []node
	// Residual arc 2a is the forward arc of arc a, and 2a+1 is its reverse arc.
	residualArcs []residualArc
	lowerBounds  []int32      // by arc
	convexCosts  []ConvexCost // by arc, up to the last convex arc
	matrices     []*UnitArcMatrix
}

type node struct {
	potential int64
	excess    int64 // supply + inflow - outflow; negative for a deficit
	// Solver state, stored here to share a cache line with potential.
	distance                  int64
	firstAdjacent, currentArc int32 // an offset into the adjacency array, and one from there
}

// residualArc is an arc of the residual graph.
type residualArc struct {
	cost     int64 // marginal cost; negated on a reverse arc
	capacity int32 // residual capacity
	head     Node
}

// residualArcID indexes Network.residualArcs.
type residualArcID int32

func (a Arc) forwardArc() residualArcID            { return residualArcID(2 * a) }
func (a Arc) reverseArc() residualArcID            { return residualArcID(2*a + 1) }
func (e residualArcID) arc() Arc                   { return Arc(e >> 1) }
func (e residualArcID) oppositeArc() residualArcID { return e ^ 1 }

// Reserve preallocates memory for additional nodes and arcs.
func (n *Network) Reserve(nodes, arcs int) {
	n.nodes = slices.Grow(n.nodes, nodes)
	n.residualArcs, n.lowerBounds = slices.Grow(n.residualArcs, 2*arcs), slices.Grow(n.lowerBounds, arcs)
}

// AddNodes adds count nodes.
func (n *Network) AddNodes(count int) NodeRange {
	first := len(n.nodes)
	if first+count > cap(n.nodes) {
		n.Reserve(first+count, 0)
	}
	n.nodes = n.nodes[:first+count]
	return NodeRange{int32(first), int32(count)}
}

// AddNode adds one node.
func (n *Network) AddNode() Node { return n.AddNodes(1).At(0) }

// AddSupply adds amount to the supply of v. A negative amount is a demand.
func (n *Network) AddSupply(v Node, amount int32) { n.nodes[v].excess += int64(amount) }

// AddArc adds an arc with flow bounds and a cost per unit.
func (n *Network) AddArc(from, to Node, bounds Bounds, cost int32) Arc {
	a := n.NextArc()
	if len(n.lowerBounds) == cap(n.lowerBounds) {
		n.Reserve(0, len(n.lowerBounds)+1)
	}
	n.residualArcs = append(n.residualArcs, residualArc{int64(cost), bounds.High - bounds.Low, to}, residualArc{-int64(cost), 0, from})
	n.lowerBounds = append(n.lowerBounds, bounds.Low)
	if bounds.Low != 0 {
		n.AddSupply(from, -bounds.Low)
		n.AddSupply(to, bounds.Low)
	}
	return a
}

// NextArc returns the index of the next arc to be added.
func (n *Network) NextArc() Arc { return Arc(len(n.lowerBounds)) }

// SetInitialFlow warm-starts linear arc a. The initial flow affects only which optimal
// flow is found.
func (n *Network) SetInitialFlow(a Arc, amountAboveLow int32) {
	n.pushFlow(a.forwardArc(), amountAboveLow)
}

// Endpoints returns the tail and the head of a.
func (n *Network) Endpoints(a Arc) (from, to Node) {
	return n.residualArcs[a.reverseArc()].head, n.residualArcs[a.forwardArc()].head
}

// Flow returns the flow on a.
func (n *Network) Flow(a Arc) int32 {
	return n.lowerBounds[a] + n.residualArcs[a.reverseArc()].capacity
}

// OptimalBounds returns the complementary slackness bounds of a: a feasible flow is
// optimal if and only if every arc is within them. They are valid after
// [Network.SolveConvex] and [Network.SolveByDecomposition].
func (n *Network) OptimalBounds(a Arc) Bounds {
	tension := n.computeTension(a.forwardArc())
	return Bounds{n.computeFlowBelowCost(a, tension), n.computeFlowBelowCost(a, tension+1)}
}

// computeFlowBelowCost returns the number of units of a whose marginal cost is below
// limit, clamped to the bounds of a.
func (n *Network) computeFlowBelowCost(a Arc, limit int64) int32 {
	cost := ConvexCost{Base: int32(n.residualArcs[a.forwardArc()].cost)}
	if n.isConvex(a) {
		cost = n.convexCosts[a]
	}
	return min(max(cost.countUnitsBelowCost(limit), n.lowerBounds[a]), n.Flow(a)+n.residualArcs[a.forwardArc()].capacity)
}

// pushFlow pushes amount along a residual arc. A negative amount undoes a push.
func (n *Network) pushFlow(id residualArcID, amount int32) {
	e, opposite := &n.residualArcs[id], &n.residualArcs[id.oppositeArc()]
	e.capacity -= amount
	opposite.capacity += amount
	n.nodes[opposite.head].excess -= int64(amount)
	n.nodes[e.head].excess += int64(amount)
	if n.isConvex(id.arc()) {
		n.updateMarginalCosts(id.arc())
	}
}
