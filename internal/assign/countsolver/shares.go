package countsolver

import "github.com/kassign/kassign/internal/assign/mincostflow"

// shareNetwork is the common part of the networks of goals 1 to 3: topic classes that
// supply member classes. Each goal adds the arcs that leave the member classes.
type shareNetwork struct {
	mincostflow.Network
	problem                     *problem
	inputBounds                 planBounds
	topicClasses, memberClasses mincostflow.NodeRange
}

// costFunc returns the cost of an arc that aggregates parts equal shares of members
// with the given capacity.
type costFunc func(capacity, parts int32) mincostflow.ConvexCost

func computeZeroCost(_, _ int32) mincostflow.ConvexCost { return mincostflow.ConvexCost{} }

func newShareNetwork(p *problem, w planBounds, computeCost costFunc) *shareNetwork {
	n := &shareNetwork{problem: p, inputBounds: w}
	variableShareCount := 0
	for _, share := range w.shares {
		if share.Low < share.High {
			variableShareCount++
		}
	}
	n.Reserve(len(p.topicClasses)+len(p.memberClasses)+p.hostCount+1, variableShareCount+len(p.classByMember))
	n.topicClasses, n.memberClasses = n.AddNodes(len(p.topicClasses)), n.AddNodes(len(p.memberClasses))
	for i, b := range p.topicClasses {
		from, subscriberClasses := n.topicClasses.At(int32(i)), p.subscriberClasses(b)
		n.AddSupply(from, b.partitionCount())
		for s, share := range w.topicClassShares(p, b) {
			to, class := n.memberClasses.At(subscriberClasses[s]), p.memberClasses[subscriberClasses[s]]
			parts := class.memberCount * b.topicCount
			if share.Low < share.High {
				n.AddConvexArc(from, to, multiplyBounds(share, parts), computeCost(class.capacity, parts))
			} else {
				n.AddSupply(from, -share.Low*parts)
				n.AddSupply(to, share.Low*parts)
			}
		}
	}
	return n
}

// readShareBounds returns the optimal bounds of each share, after a solve.
func (n *shareNetwork) readShareBounds() []bounds {
	p, arc := n.problem, mincostflow.Arc(0) // the first arcs are the shares with Low < High, in order
	shares := make([]bounds, 0, p.shareCount)
	for _, b := range p.topicClasses {
		subscriberClasses := p.subscriberClasses(b)
		for s, share := range n.inputBounds.topicClassShares(p, b) {
			if share.Low < share.High {
				share = divideBounds(n.OptimalBounds(arc), p.memberClasses[subscriberClasses[s]].memberCount*b.topicCount)
				arc++
			}
			shares = append(shares, share)
		}
	}
	return shares
}

// quadraticCost is Σ count²/capacity, scaled to integers. Its value is the least
// common multiple of the capacities, or unweightedCost.
type quadraticCost int32

// With equal capacities the marginal cost of partition k is 2k - 1. The equivalent k -
// 1 makes more potentials integral.
const unweightedCost quadraticCost = 0

func newQuadraticCost(p *problem) quadraticCost {
	if p.hasEqualCapacities() {
		return unweightedCost
	}
	multiple := int32(1)
	for _, class := range p.memberClasses {
		for step := multiple; multiple%class.capacity != 0; {
			multiple += step
		}
	}
	return quadraticCost(multiple)
}

// computeArcCost is a costFunc.
func (s quadraticCost) computeArcCost(capacity, parts int32) mincostflow.ConvexCost {
	if s == unweightedCost {
		return mincostflow.ConvexCost{Slope: 1, Width: parts}
	}
	weight := int32(s) / capacity
	return mincostflow.ConvexCost{Base: weight, Slope: 2 * weight, Width: parts}
}
