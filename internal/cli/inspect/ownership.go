package inspect

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kassign/kassign/internal/cli/inspect/observe"
)

// maxExamples is the number of partitions, members or topics that a message lists.
const maxExamples = 3

// ownershipFaults are the partitions that do not have exactly one subscribed owner.
type ownershipFaults struct {
	unowned           exampleList // the topic has subscribers, but the partition has no owner
	unsubscribedOwner exampleList // the owner does not subscribe to the topic, so nobody consumes it
	duplicateOwner    exampleList // several members own the partition
}

// exampleList counts items, and keeps the names of the first maxExamples.
type exampleList struct {
	count    int
	examples []string
}

func (l *exampleList) addExample(name string) {
	if l.count++; l.count <= maxExamples {
		l.examples = append(l.examples, name)
	}
}

// String lists the examples, and the number of omitted items.
func (l exampleList) String() string {
	list := strings.Join(l.examples, ", ")
	if omittedCount := l.count - len(l.examples); omittedCount > 0 {
		list += fmt.Sprintf(" and %d more", omittedCount)
	}
	return list
}

func (a *groupAnalysis) findOwnershipFaults(topics map[string]observe.Topic) (found ownershipFaults) {
	type ownerCounts struct{ total, subscribed uint16 } // above the limit on group size
	subscribedTopics, countsByTopic := a.countPartitionsByTopic(), map[string][]ownerCounts{}
	for _, name := range a.ListTopics() {
		countsByTopic[name] = make([]ownerCounts, topics[name].PartitionCount())
	}
	for _, m := range a.Members {
		for name, partitions := range m.Owned {
			counts, isSubscribed := countsByTopic[name], m.Subscription.Has(name)
			for _, p := range partitions {
				if counts[p].total++; isSubscribed {
					counts[p].subscribed++
				}
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(countsByTopic)) {
		for p, counts := range countsByTopic[name] {
			switch {
			case counts.total > 1:
				found.duplicateOwner.addExample(formatPartition(name, p))
			case counts.total > counts.subscribed:
				found.unsubscribedOwner.addExample(formatPartition(name, p))
			case counts.total == 0 && subscribedTopics[name] > 0:
				found.unowned.addExample(formatPartition(name, p))
			}
		}
	}
	return found
}

func formatPartition(topic string, partition int) string {
	return fmt.Sprintf("%s[%d]", topic, partition)
}
