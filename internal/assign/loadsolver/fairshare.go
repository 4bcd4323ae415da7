package loadsolver

import (
	"cmp"
	"math"
	"slices"

	"github.com/kassign/kassign/internal/assign/model"
)

// normalizedWeights is a group's traffic in units of the fair share.
type normalizedWeights struct {
	// weights is by partition; the fair load of capacity 1 is 1. An oversized partition
	// has the capacity of the bin that it fills as its weight.
	weights []float64
	// oversized lists those partitions by descending traffic.
	oversized []OversizedPartition
	// hasIdleBins is true if there are fewer active partitions than bins.
	hasIdleBins bool
}

// OversizedPartition is a partition whose traffic exceeds a member's fair share.
type OversizedPartition struct {
	Partition int32
	// Weight is the partition's traffic divided by the fair share.
	Weight float64
}

const (
	// maxRatio exceeds every ratio. Adding and subtracting it rounds a weight to a multiple
	// of 2⁻³². Sums of such weights are exact, so a load does not depend on the order of steps.
	maxRatio = 1 << 20
	// minFairShare is the fraction of the maximum weight that counts as no traffic.
	// Dividing by less could overflow.
	minFairShare = 1e-100
)

// normalizeWeights divides traffic, which must not be all 0, by the fair share. While the
// heaviest partition exceeds the share of the largest capacity, both are excluded and the
// share is recomputed. owners may be nil; see sortByCapacityPriority.
func (b *binSet) normalizeWeights(traffic []float64, owners []model.MemberIndex) {
	maxTraffic, capacities := findMax(traffic), b.capacity
	weights := make([]float64, len(traffic))
	for p, w := range traffic {
		weights[p] = w / maxTraffic
	}
	if b.weights = weights; !b.hasEqualCapacities {
		capacities = slices.Sorted(slices.Values(capacities))
		slices.Reverse(capacities)
	}
	mean := sum(weights) / sum(capacities)
	fairShare := mean
	for !b.hasIdleBins && b.excludeOversized(fairShare, capacities[len(b.oversized):]) {
		fairShare = sum(weights) / sum(capacities[len(b.oversized):])
		b.hasIdleBins = fairShare < minFairShare
	}
	scale := 1 / fairShare
	if b.hasIdleBins {
		scale, fairShare = 0, mean
	}
	for p, w := range weights {
		weights[p] = float64(w*scale) + maxRatio - maxRatio
	}
	for i, o := range b.sortByCapacityPriority(capacities, owners) {
		weights[o.Partition] = capacities[i]
	}
	for i := range b.oversized {
		b.oversized[i].Weight /= fairShare
	}
}

// sortByCapacityPriority returns the oversized partitions in the order in which they are
// matched to the descending capacities. That is by weight, with a tie-break that noise cannot
// change: a factor of up to 2 for an owner of large capacity or, if owners is nil, the partition index.
func (b *binSet) sortByCapacityPriority(capacities []float64, owners []model.MemberIndex) []OversizedPartition {
	if allEqual(capacities[:len(b.oversized)]) {
		return b.oversized
	}
	sorted := slices.Clone(b.oversized)
	if owners == nil {
		sortNearTiesByIndex(sorted)
		return sorted
	}
	for i, o := range sorted {
		if m := owners[o.Partition]; m != model.NoOwner {
			sorted[i].Weight *= math.Sqrt(math.Sqrt(min(b.capacity[b.memberBin[m]]/capacities[len(capacities)-1], 16)))
		}
	}
	slices.SortFunc(sorted, compareByDescendingWeight)
	return sorted
}

// sortNearTiesByIndex sorts each cluster of nearly equal weights by partition. The input is
// sorted by descending weight. A cluster wider than maxClusterRatio keeps that order.
func sortNearTiesByIndex(partitions []OversizedPartition) {
	const maxAdjacentRatio, maxClusterRatio = 1.06, 1.25
	for len(partitions) > 0 {
		end := 1
		for end < len(partitions) && partitions[end-1].Weight <= maxAdjacentRatio*partitions[end].Weight {
			end++
		}
		if partitions[0].Weight <= maxClusterRatio*partitions[end-1].Weight {
			slices.SortFunc(partitions[:end], func(a, b OversizedPartition) int { return cmp.Compare(a.Partition, b.Partition) })
		}
		partitions = partitions[end:]
	}
}

func compareByDescendingWeight(a, b OversizedPartition) int {
	return cmp.Or(cmp.Compare(b.Weight, a.Weight), cmp.Compare(a.Partition, b.Partition))
}

// excludeOversized matches the partitions above the share of capacities[0] to the bins of
// that capacity, sets their weights to 0, and reports whether there were any.
func (n *normalizedWeights) excludeOversized(fairShare float64, capacities []float64) bool {
	start, limit := len(n.oversized), fairShare*capacities[0]*(1+ratioEpsilon)
	for p, w := range n.weights {
		if w > limit {
			if n.oversized == nil {
				n.oversized = make([]OversizedPartition, 0, min(len(capacities), 256))
			}
			n.oversized = append(n.oversized, OversizedPartition{int32(p), w})
		}
	}
	found := n.oversized[start:]
	slices.SortFunc(found, compareByDescendingWeight)
	count := 0
	for ; count < len(found) && capacities[count] == capacities[0]; count++ {
		n.weights[found[count].Partition] = 0
	}
	n.oversized = n.oversized[:start+count]
	return count > 0
}
