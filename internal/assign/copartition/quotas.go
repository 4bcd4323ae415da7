package copartition

import (
	"slices"

	"github.com/kassign/kassign/internal/assign/model"
)

// quota is the number of further units of the current set that a member may receive.
type quota struct {
	remaining int32
	// acceptsRemainder is true if the member's share is fractional, and not yet rounded up.
	acceptsRemainder bool
}

// consumeUnit reduces the quota by one, and returns the number of remainder units used.
func (q *quota) consumeUnit() int32 {
	if q.remaining > 0 {
		q.remaining--
	} else if q.acceptsRemainder {
		q.acceptsRemainder = false
		return 1
	}
	return 0
}

func (q quota) maxUnitCount() int32 {
	if q.acceptsRemainder {
		return q.remaining + 1
	}
	return q.remaining
}

// quotaTable has each member's quota of the current set.
type quotaTable struct {
	quotas []quota
	// remainder is the number of members that may still exceed their quota by one.
	remainder int32
}

func (t *quotaTable) hasQuota(member int32) bool {
	return t.quotas[member].remaining > 0 || t.remainder > 0 && t.quotas[member].acceptsRemainder
}

func (t *quotaTable) tryConsumeQuota(member int32) bool {
	hasQuota := t.hasQuota(member)
	if hasQuota {
		t.remainder -= t.quotas[member].consumeUnit()
	}
	return hasQuota
}

// capacityHistogram counts the members of each capacity.
type capacityHistogram [model.MaxCapacity + 1]int64

// newCapacityHistogram counts the subscribers of topic.
func newCapacityHistogram(g *model.Group, topic model.Topic) *capacityHistogram {
	histogram := new(capacityHistogram)
	for _, member := range g.Subscribers(nil).At(topic.SubscriberSet) {
		histogram[g.Members()[member].Capacity]++
	}
	return histogram
}

// divideUnits returns the quota of a member of each capacity, and the remainder of unitCount.
func (h *capacityHistogram) divideUnits(unitCount int32) (quotas [model.MaxCapacity + 1]quota, remainder int32) {
	totalCapacity := int64(0)
	for capacity, count := range h {
		totalCapacity += int64(capacity) * count
	}
	remainder = unitCount
	for capacity, count := range h {
		if count > 0 {
			weighted := int64(unitCount) * int64(capacity)
			quotas[capacity] = quota{int32(weighted / totalCapacity), weighted%totalCapacity != 0}
			remainder -= int32(count) * quotas[capacity].remaining
		}
	}
	return quotas, remainder
}

// matchWithinFairShares limits each member to its fair share of each set, including the
// whole units that it has. It returns the previous owners to plan with.
func (c *candidateMatcher) matchWithinFairShares() []model.MemberIndex {
	members, histograms := c.Members(), map[int32]*capacityHistogram{}
	owners, _ := c.matchAllSets(func(topic model.Topic, candidates []int32) int32 {
		if histograms[topic.SubscriberSet] == nil {
			histograms[topic.SubscriberSet] = newCapacityHistogram(c.Group, topic)
		}
		shares, remainder := histograms[topic.SubscriberSet].divideUnits(topic.Len())
		for _, member := range candidates {
			c.quotas[member] = shares[members[member].Capacity]
		}
		wholeUnitOwners := c.PreviousOwners()[topic.Start:topic.End]
		for _, member := range wholeUnitOwners {
			if member != model.NoOwner {
				c.quotas[member] = shares[members[member].Capacity]
			}
		}
		for _, member := range wholeUnitOwners {
			if member != model.NoOwner {
				remainder -= c.quotas[member].consumeUnit()
			}
		}
		return remainder
	})
	return owners
}

// matchWithinPlannedCounts limits each member to the number of units that it gains in target.
func (c *candidateMatcher) matchWithinPlannedCounts(target []model.MemberIndex) (owners []model.MemberIndex, matchCount int) {
	return c.matchAllSets(func(topic model.Topic, candidates []int32) int32 {
		for _, member := range candidates {
			c.quotas[member] = quota{}
		}
		for unit := topic.Start; unit < topic.End; unit++ {
			if target[unit] != c.PreviousOwners()[unit] {
				c.quotas[target[unit]].remaining++
			}
		}
		return 0
	})
}

// matchAllSets matches each set, after resetQuotas has set the quotas of its candidates. It
// returns the previous owners with the matched candidates added, and the number of those.
func (c *candidateMatcher) matchAllSets(resetQuotas func(topic model.Topic, candidates []int32) (remainder int32)) (owners []model.MemberIndex, matchCount int) {
	c.owners = slices.Clone(c.PreviousOwners())
	candidates := c.candidates.Items()
	for first, end := int32(0), int32(0); int(first) < len(c.splitUnits); first = end {
		topic, count := c.splitUnits[first].topic, 0
		for ; int(end) < len(c.splitUnits) && c.splitUnits[end].topic == topic; end++ {
			count += len(c.candidates.At(end))
		}
		remainder := resetQuotas(c.Topics()[topic], candidates[:count])
		candidates = candidates[count:]
		// Remainder units are matched last, since all members compete for them.
		c.remainder = 0
		matchCount += c.matchSet(first, end)
		if c.remainder = remainder; remainder > 0 {
			matchCount += c.matchSet(first, end)
		}
	}
	return c.owners, matchCount
}
