package model

import (
	"slices"

	"github.com/kassign/kassign/internal/assign/bitset"
)

// Group is the input of a strategy: a shared topology, and the ownership, weights and
// racks of one round. Its creator records the claims and racks before sharing it. After
// that it is immutable: a With method returns a shallow copy that retains its arguments.
type Group struct {
	*topology
	previousOwners       []MemberIndex
	owned                bitset.Set
	weights              []float64
	replicaRacks         *ReplicaRacks
	otherPartitionCounts map[string]int32
	aggregator           Aggregator
	solverWrapper        SolverWrapper

	hasClaims, isUnmeasured, hasTopicCosts bool
}

// Aggregator maps a group onto a smaller one, in which each partition represents
// several that must have one owner.
type Aggregator interface {
	// Aggregate returns the smaller group, its owners, and a function that lists the
	// partitions of g behind each of its own. The group is nil if there is nothing to
	// aggregate, or if owners separates partitions that must have one owner.
	Aggregate(g *Group, owners []MemberIndex) (*Group, []MemberIndex, func(int32) []int32)
}

// NewUnassignedOwners returns count owners, all NoOwner.
func NewUnassignedOwners(count int32) []MemberIndex {
	return slices.Repeat([]MemberIndex{NoOwner}, int(count))
}

// CountMoves counts the partitions that have an owner in before and a different one in after.
func CountMoves(before, after []MemberIndex) (count int) {
	for p, owner := range before {
		if owner != after[p] && owner != NoOwner && after[p] != NoOwner {
			count++
		}
	}
	return count
}

// NewAggregate returns a group of g's members with other topics and weights. The lists
// of subscriptions are indexed like g's. The caller fills in PreviousOwners and
// OwnedPartitions. Its topics cannot be found by name.
func (g *Group) NewAggregate(topics []Topic, subscriptions CSRLists, weights []float64) *Group {
	partitionCount := topics[len(topics)-1].End
	aggregate := &Group{
		topology:       &topology{memberTable: g.memberTable, topics: topics},
		previousOwners: make([]MemberIndex, partitionCount), weights: weights, hasClaims: g.hasClaims, isUnmeasured: g.isUnmeasured,
	}
	if aggregate.setSubscriptions(subscriptions); g.owned != nil {
		aggregate.owned = bitset.New(int(partitionCount))
	}
	return aggregate
}

// IsZero reports whether g is the zero value, and so has no topology.
func (g *Group) IsZero() bool { return g.topology == nil }

// PartitionCount returns the number of partitions of all topics.
func (g *Group) PartitionCount() int32 { return int32(len(g.previousOwners)) }

// PreviousOwners returns each partition's previous owner: the sole claimant of the
// newest generation, if it still subscribes to the topic.
func (g *Group) PreviousOwners() []MemberIndex { return g.previousOwners }

// HasClaims reports whether some partition may have a previous owner.
func (g *Group) HasClaims() bool { return g.hasClaims }

// OwnedPartitions returns the partitions that some member is still consuming, or nil.
// Each must be withheld for a round, unless it stays with its previous owner.
func (g *Group) OwnedPartitions() bitset.Set { return g.owned }

// IsOwned reports whether p is in OwnedPartitions.
func (g *Group) IsOwned(p int32) bool { return g.owned != nil && g.owned.Has(p) }

// Weights returns each partition's traffic, finite and non-negative, or nil.
func (g *Group) Weights() []float64 { return g.weights }

// IsUnmeasured reports whether the traffic measurement failed or timed out. Weights
// then returns the last known values, if any.
func (g *Group) IsUnmeasured() bool { return g.isUnmeasured }

// Aggregator returns the value given to WithAggregator, or nil.
func (g *Group) Aggregator() Aggregator { return g.aggregator }

// LookUpPartitionCount returns the partition count of one of the group's topics, or
// else the value given to WithOtherPartitionCounts, or else 0.
func (g *Group) LookUpPartitionCount(topic string) int32 {
	if t, found := g.FindTopicByName(topic); found {
		return g.topics[t].Len()
	}
	return max(g.otherPartitionCounts[topic], 0)
}

// WithOtherPartitionCounts returns g with the partition counts of topics outside it.
func (g Group) WithOtherPartitionCounts(counts map[string]int32) *Group {
	g.otherPartitionCounts = counts
	return &g
}

// WithAggregator returns g with another Aggregator.
func (g Group) WithAggregator(aggregator Aggregator) *Group {
	g.aggregator = aggregator
	return &g
}

// WithPreviousOwners returns g with other previous owners and the same OwnedPartitions.
func (g Group) WithPreviousOwners(owners []MemberIndex) *Group {
	g.previousOwners = owners
	return &g
}

// ApplyAssignment returns g with owners as its previous owners and no OwnedPartitions.
func (g Group) ApplyAssignment(owners []MemberIndex) *Group {
	g.previousOwners, g.hasClaims, g.owned = owners, true, nil
	return &g
}

// ClearOwned returns g with no OwnedPartitions, as after an eager revocation.
func (g Group) ClearOwned() *Group {
	g.owned = nil
	return &g
}

// WithWeights returns g with other weights.
func (g Group) WithWeights(weights []float64, isUnmeasured bool) *Group {
	g.weights, g.isUnmeasured, g.hasTopicCosts = weights, isUnmeasured, false
	return &g
}

// WithCosts returns g with each listed topic's weights multiplied by its cost. Costs
// apply only once, even if a strategy runs another on the group that it was given.
func (g *Group) WithCosts(costs map[string]float64) *Group {
	if len(costs) == 0 || g.weights == nil || g.hasTopicCosts {
		return g
	}
	scaled := g.WithWeights(slices.Clone(g.weights), g.isUnmeasured)
	scaled.hasTopicCosts = true
	for _, topic := range g.topics {
		if cost, isListed := costs[topic.Name]; isListed {
			for p := topic.Start; p < topic.End; p++ {
				scaled.weights[p] *= cost
			}
		}
	}
	return scaled
}
