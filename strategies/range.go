package strategies

import (
	"github.com/kassign/kassign/internal/assign/copartition"
	"github.com/kassign/kassign/internal/assign/model"
)

// Range gives each subscriber a contiguous range of each topic, so topics of the
// same size stay aligned, at the cost of uneven totals. It is eager, ignores
// previous owners, and makes the same plan as Java's RangeAssignor.
// With [RackAwareReplicas] it makes Java's rack-aware plan.
func Range(options ...Option) Strategy { return mustBuild(RangeName, options) }

func assignRange(plan *model.Plan, goals copartition.Goals) error {
	g, owners := plan.Group(), plan.ResetTarget()
	order := computeJavaOrder(g)
	if locality := g.ComputeLocality(goals.Racks); locality != nil && (&rackRangeAssignor{g, &order, locality, owners}).tryAssign() {
		return nil
	}
	for _, topic := range g.Topics() {
		subscribers := order.subscribers.At(topic.SubscriberSet)
		share, remainder := topic.Len()/int32(len(subscribers)), topic.Len()%int32(len(subscribers))
		for i, p := int32(0), topic.Start; p < topic.End; i++ {
			end, owner := p+share, order.getMember(subscribers[i])
			if i < remainder {
				end++
			}
			for ; p < end; p++ {
				owners[p] = owner
			}
		}
	}
	return nil
}
