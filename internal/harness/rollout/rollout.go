package rollout

import "fmt"

// In the standard rollout, MachineCount machines start BatchSize at a time on the
// [Topics]. Stock sticky assignors then keep the small topics on the first batch.
const (
	MachineCount = 80
	BatchSize    = 10
)

// Topic is a topic of the standard rollout.
type Topic struct {
	Name       string
	Partitions int
}

// Topics returns topics of 10, 20, 40 and 80 partitions, named "prefix-10" and so on.
func Topics(prefix string) []Topic {
	var topics []Topic
	for _, partitions := range []int{10, 20, 40, 80} {
		topics = append(topics, Topic{fmt.Sprintf("%s-%d", prefix, partitions), partitions})
	}
	return topics
}
