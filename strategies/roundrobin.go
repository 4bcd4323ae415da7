package strategies

import (
	"slices"

	"github.com/kassign/kassign/internal/assign/copartition"
	"github.com/kassign/kassign/internal/assign/model"
)

// RoundRobin assigns all partitions, in order of topic and number, cyclically to
// the members that subscribe. It is eager, ignores previous owners, and
// makes the same plan as Java's RoundRobinAssignor.
func RoundRobin(options ...Option) Strategy { return mustBuild(RoundRobinName, options) }

func assignRoundRobin(plan *model.Plan, _ copartition.Goals) error {
	group := plan.Group()
	order, owners := computeJavaOrder(group), plan.ResetTarget()
	cursor := int32(0) // the rank of the next member in the cycle
	for _, topic := range group.Topics() {
		subscribers := order.subscribers.At(topic.SubscriberSet)
		next := int(cursor)
		if len(subscribers) < len(group.Members()) {
			next, _ = slices.BinarySearch(subscribers, cursor)
		}
		for p := topic.Start; p < topic.End; p++ {
			if next == len(subscribers) {
				next = 0
			}
			owners[p] = order.getMember(subscribers[next])
			next++
		}
		cursor = subscribers[next-1] + 1
	}
	return nil
}
