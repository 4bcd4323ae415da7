package countsolver

import "github.com/kassign/kassign/internal/assign/model"

// isSeparable reports whether goals 1 and 5 alone apply, to each subscription apart.
func isSeparable(group *model.Group, goals Goals, racks model.RackClasses) bool {
	return !goals.Spread && racks.Count == 1 && hasDisjointSubscriptions(group)
}

// hasDisjointSubscriptions reports whether any two subscriptions are equal or disjoint.
func hasDisjointSubscriptions(group *model.Group) bool {
	return group.SubscriberSets().ItemCount() == group.SubscriberSets().Len()
}

// solveCountsByDivision solves a separable group without a flow network.
func solveCountsByDivision(group *model.Group, racks model.RackClasses) batchSeq {
	return func(yield func(*batch) bool) {
		topicsBySet, subscribers := group.TopicsBySubscriberSet(), group.Subscribers(nil)
		b := newBatch(newLocalityClassifier(group, racks))
		for subscriberSet := range int32(topicsBySet.Len()) {
			b.loadTopics(topicsBySet.At(subscriberSet))
			dividePartitions(b, subscribers.At(subscriberSet))
			if !yield(b) {
				return
			}
		}
	}
}

// dividePartitions gives the remainder first to the members that can retain it.
func dividePartitions(b *batch, members []int32) {
	size := b.localities[neutralLocality].size
	perPart, remainder := size/int32(len(members)), size%int32(len(members))
	for _, m := range members {
		b.addReceived(m, perPart)
	}
	for _, owned := range b.ownerships {
		if owned.count > perPart && remainder > 0 {
			b.receivedCounts[owned.member]++
			remainder--
		}
	}
	for _, m := range members {
		if b.receivedCounts[m] == perPart && remainder > 0 {
			b.receivedCounts[m]++
			remainder--
		}
	}
}
