package loadsolver

import "github.com/kassign/kassign/internal/assign/model"

// computeAggregateBalance is ComputeBalance on the result of g's [model.Aggregator], or
// nil if there is none. An oversized aggregate is listed as each of its partitions, with
// their total weight.
func computeAggregateBalance(g *model.Group, owners []model.MemberIndex) *Balance {
	if g.Aggregator() == nil {
		return nil
	}
	aggregate, aggregateOwners, listPartitions := g.Aggregator().Aggregate(g, owners)
	if aggregate == nil {
		return nil
	}
	b := ComputeBalance(aggregate, aggregateOwners)
	var oversized []OversizedPartition
	for _, o := range b.OversizedPartitions {
		for _, p := range listPartitions(o.Partition) {
			oversized = append(oversized, OversizedPartition{p, o.Weight})
		}
	}
	// An aggregate without a single previous owner still moves traffic.
	b.OversizedPartitions, b.Moved = oversized, computeMovedFraction(g, owners)
	return b
}
