package loadsolver

import (
	"math"

	"github.com/kassign/kassign/internal/assign/model"
)

// countLimits bounds each member's partition count, in total and per topic, by a multiple
// of its expected count.
//
// The expected counts are those of the maximum-entropy fractional assignment with even
// loads: a member receives capacity * subscriptionFactor * setFactor of every partition of a
// subscriber set. With one subscription, that is its fraction of the total capacity.
type countLimits struct {
	group                           *model.Group
	subscriptionFactors, setFactors []float64
	// expectedTotals is the expected count per unit of capacity, by subscription.
	expectedTotals []float64
	// minRatio is the multiple of its expected count that a member may need to reach its fair share.
	minRatio float64
}

// The limits as multiples of the expected count, unless minRatio is higher.
const maxTotalCountRatio, maxTopicCountRatio = 1.4, 1.5

// computeMinRatio accounts for heavy partitions, of which no member can own two. The members
// that own none must reach their fair share with the other partitions alone.
func computeMinRatio(members *binSet) float64 {
	const headroom = 1.15
	threshold, heavyWeight, heavyCount := members.targetRange.upper*findMax(members.capacity)/2, 0.0, 0
	for _, weight := range members.weights {
		if weight > threshold {
			heavyWeight, heavyCount = heavyWeight+weight, heavyCount+1
		}
	}
	total := sum(members.weights)
	if heavyCount >= len(members.capacity) || heavyWeight == total {
		return 1
	}
	return min(headroom*total/(total-heavyWeight), float64(len(members.capacity)))
}

// newCountLimits computes the factors by iterative proportional fitting (Sinkhorn scaling).
// Each iteration ends with every partition fully assigned, so they are usable even if no
// assignment has even loads.
func newCountLimits(g *model.Group, members *binSet) *countLimits {
	const maxIterations, maxLoadError = 12, 0.1
	sets, subscriptionCount := g.SubscriberSets(), g.Subscriptions().Len()
	buffer := make([]float64, 4*subscriptionCount+3*sets.Len())
	allocate := func(length int) (values []float64) {
		values, buffer = buffer[:length], buffer[length:]
		return values
	}
	l := &countLimits{g, allocate(subscriptionCount), allocate(sets.Len()), allocate(subscriptionCount), computeMinRatio(members)}
	capacities, ratios, setWeights, setSizes := allocate(subscriptionCount), allocate(subscriptionCount), allocate(sets.Len()), allocate(sets.Len())
	for _, member := range g.Members() {
		capacities[member.Subscription] += float64(member.Capacity)
		l.subscriptionFactors[member.Subscription] = 1
	}
	for _, topic := range g.Topics() {
		setWeights[topic.SubscriberSet] += sum(members.weights[topic.Start:topic.End])
		setSizes[topic.SubscriberSet] += float64(topic.Len())
	}
	for iteration := 1; ; iteration++ {
		clear(ratios)
		clear(l.expectedTotals)
		for set := range int32(sets.Len()) {
			total := 0.0
			for _, s := range sets.At(set) {
				total += float64(capacities[s] * l.subscriptionFactors[s])
			}
			l.setFactors[set] = 1 / total
			weight, size := setWeights[set]/total, setSizes[set]/total
			for _, s := range sets.At(set) {
				ratios[s] += float64(l.subscriptionFactors[s] * weight)
				l.expectedTotals[s] += float64(l.subscriptionFactors[s] * size)
			}
		}
		maxError := 0.0
		for _, ratio := range ratios {
			maxError = max(maxError, math.Abs(ratio-1))
		}
		if maxError <= maxLoadError || iteration == maxIterations {
			return l
		}
		for s, ratio := range ratios {
			l.subscriptionFactors[s] /= min(max(ratio, 0.25), 4) // a subscription may have no traffic
		}
	}
}

// minCountLimit is the lowest limit. A topic with no more partitions needs no check.
const minCountLimit = 2

// computeLimit allows at least one partition above the expected count, rounded up.
func (l *countLimits) computeLimit(ratio, expected float64) int32 {
	const epsilon = 1e-6
	return max(int32(float64(fastMax(ratio, l.minRatio)*expected)+epsilon), int32(expected-epsilon)+minCountLimit)
}

func (l *countLimits) computeTotalLimit(m model.MemberIndex) int32 {
	member := &l.group.Members()[m]
	return l.computeLimit(maxTotalCountRatio, float64(member.Capacity)*l.expectedTotals[member.Subscription])
}

func (l *countLimits) computeTopicLimit(m model.MemberIndex, topic *model.Topic) int32 {
	member := &l.group.Members()[m]
	return l.computeLimit(maxTopicCountRatio, float64(member.Capacity)*float64(topic.Len())*l.subscriptionFactors[member.Subscription]*l.setFactors[topic.SubscriberSet])
}
