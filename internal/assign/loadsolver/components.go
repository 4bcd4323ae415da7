package loadsolver

import (
	"math"
	"slices"

	"github.com/kassign/kassign/internal/assign/model"
	"github.com/kassign/kassign/internal/assign/unionfind"
)

// connectedComponent is a maximal set of members linked by shared topics. No step crosses components.
type connectedComponent struct{ load, capacity, maxWeight float64 }

func (c *connectedComponent) meanRatio() float64 { return c.load / c.capacity }

// findComponents returns the component of each subscription. b must be the member bins.
func (b *binSet) findComponents(g *model.Group) []*connectedComponent {
	count := g.Subscriptions().Len()
	forest := unionfind.New(count)
	for set := range int32(g.SubscriberSets().Len()) {
		subscriptions := g.SubscriberSets().At(set)
		for _, subscription := range subscriptions[1:] {
			forest.Union(subscription, subscriptions[0])
		}
	}
	byRoot, components := make([]connectedComponent, count), make([]*connectedComponent, count)
	for subscription := range components {
		components[subscription] = &byRoot[forest.Find(int32(subscription))]
	}
	for _, topic := range g.Topics() {
		c, weights := components[g.SubscriberSets().At(topic.SubscriberSet)[0]], b.weights[topic.Start:topic.End]
		c.load, c.maxWeight = c.load+sum(weights), max(c.maxWeight, findMax(weights))
	}
	for m, member := range g.Members() {
		components[member.Subscription].capacity += b.capacity[m]
	}
	return components
}

// isTargetRangeUnreachable reports whether some component's mean ratio is outside the target
// range, as when each host runs one consumer per topic and the topics differ in traffic.
func isTargetRangeUnreachable(components []*connectedComponent, tolerance float64) bool {
	return slices.ContainsFunc(components, func(c *connectedComponent) bool {
		return c.load > 0 && !newRatioRange(tolerance/2).contains(c.meanRatio())
	})
}

// relaxUnreachableRange disables the members' trigger range if their target range is
// unreachable, since the search would move partitions on every run and hosts have priority.
// It raises each capacity to the component's mean ratio plus its maximum weight, which
// bounds the members' loads when a host triggers a search.
func (b *binSet) relaxUnreachableRange(g *model.Group, tolerance float64) {
	components := b.findComponents(g)
	if b.isRangeRelaxed = isTargetRangeUnreachable(components, tolerance); !b.isRangeRelaxed {
		return
	}
	for m, member := range g.Members() {
		c := components[member.Subscription]
		b.setCapacity(int32(m), fastMax(b.capacity[m], b.capacity[m]*c.meanRatio()+c.maxWeight))
	}
	b.targetRange.lower, b.triggerRange, b.hasEqualCapacities = 0, ratioRange{0, math.Inf(1)}, false
}
