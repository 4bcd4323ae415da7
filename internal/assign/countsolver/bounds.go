package countsolver

import (
	"slices"

	"github.com/kassign/kassign/internal/assign/mincostflow"
)

// bounds is an inclusive range of partition counts.
type bounds = mincostflow.Bounds

// planBounds admit exactly the plans that are optimal for the goals solved so far.
type planBounds struct {
	// shares bound one member's count of one topic, per (topic class, member class). After
	// goal 2, High - Low is at most 1.
	shares []bounds
	loads  []bounds // by member
	hosts  []bounds // by host; nil if implied by loads
}

func (w planBounds) topicClassShares(p *problem, b topicClass) []bounds {
	return w.shares[b.firstShare:][:len(p.subscriberClasses(b))]
}

// computeOptimalBounds solves goals 1 to 3 in order.
func computeOptimalBounds(p *problem) (planBounds, error) {
	w, err := balanceMembers(p)
	if err == nil && p.goals.Spread {
		w, err = balanceTopics(p, w)
	}
	if err == nil && p.hasHostObjective() {
		w, err = balanceHosts(p, w)
	}
	return w, err
}

// balanceMembers solves goal 1.
func balanceMembers(p *problem) (planBounds, error) {
	n := newShareNetwork(p, planBounds{shares: slices.Repeat([]bounds{unbounded}, p.shareCount)}, computeZeroCost)
	quadratic, costs := newQuadraticCost(p), make([]mincostflow.ConvexCost, len(p.memberClasses))
	for c, class := range p.memberClasses {
		costs[c] = quadratic.computeArcCost(class.capacity, class.memberCount)
	}
	totals, err := n.SolveByDecomposition(n.memberClasses, costs)
	if err != nil {
		return planBounds{}, err
	}
	return planBounds{shares: n.readShareBounds(), loads: p.computeMemberBounds(totals)}, nil
}

// balanceTopics solves goal 2.
func balanceTopics(p *problem, w planBounds) (planBounds, error) {
	quadratic := newQuadraticCost(p)
	n := newShareNetwork(p, w, quadratic.computeArcCost)
	sink := n.AddNode()
	n.AddSupply(sink, -p.group.PartitionCount())
	firstSinkArc := n.NextArc()
	for c, class := range p.memberClasses {
		load := w.loads[p.membersByClass.At(int32(c))[0]]
		n.AddArc(n.memberClasses.At(int32(c)), sink, multiplyBounds(load, class.memberCount), 0)
	}
	n.setRelaxedPotentials(quadratic)
	if err := n.SolveConvex(); err != nil {
		return planBounds{}, err
	}
	totals := make([]bounds, len(p.memberClasses))
	for c := range totals {
		totals[c] = n.OptimalBounds(firstSinkArc + mincostflow.Arc(c))
	}
	return planBounds{shares: n.readShareBounds(), loads: p.computeMemberBounds(totals)}, nil
}

// computeMemberBounds divides the bounds of each member class among its members.
func (p *problem) computeMemberBounds(totals []bounds) []bounds {
	loads := make([]bounds, len(p.classByMember))
	for m, c := range p.classByMember {
		loads[m] = divideBounds(totals[c], p.memberClasses[c].memberCount)
	}
	return loads
}

// multiplyBounds returns the bounds of the sum of parts values within perPart.
func multiplyBounds(perPart bounds, parts int32) bounds {
	return bounds{Low: perPart.Low * parts, High: int32(min(int64(perPart.High)*int64(parts), mincostflow.Unbounded))}
}

// divideBounds is the inverse of multiplyBounds.
func divideBounds(sum bounds, parts int32) bounds {
	if parts == 1 || sum.High == mincostflow.Unbounded {
		return bounds{Low: sum.Low / parts, High: sum.High}
	}
	return bounds{Low: sum.Low / parts, High: sum.High / parts}
}

func addBounds(a, b bounds) bounds { return bounds{Low: a.Low + b.Low, High: a.High + b.High} }
