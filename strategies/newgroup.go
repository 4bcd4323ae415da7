package strategies

import (
	"fmt"
	"slices"

	"github.com/kassign/kassign/internal/assign/model"
	"github.com/kassign/kassign/internal/assign/weightsource"
)

// Limits on a group. Beyond them it is refused before any large allocation.
const (
	MaxMembers    = model.MaxMembers    // 60,000
	MaxTopics     = model.MaxTopics     // 250,000
	MaxPartitions = model.MaxPartitions // 25,000,000
	// MaxSubscribed bounds the sum of the members' numbers of topics.
	MaxSubscribed = model.MaxSubscribedPairs // 100,000,000
	MaxCapacity   = model.MaxCapacity        // 16
)

// Member describes one consumer to [NewGroup]. Only ID and Topics are needed.
type Member struct {
	ID     string
	Topics []string
	// InstanceID is set for a static member.
	InstanceID string
	// Host is the member's machine. Without one, it is a host of its own.
	Host string
	Rack string
	// Capacity is from 1 to [MaxCapacity]; zero means 1.
	Capacity int
	// Owned is what the member was assigned in Generation, by topic. Of conflicting
	// claims the newest generation wins. Under a cooperative strategy the member
	// is taken to be still consuming them.
	Owned      map[string][]int32
	Generation int32
	UserData   []byte
}

// Topic describes one topic to [NewGroup].
type Topic struct {
	Name       string
	Partitions int
	// Racks is empty, or has for each partition the racks of its replicas,
	// preferred leader first.
	Racks [][]string
	// Weights is empty, or has each partition's traffic in any one unit, for
	// [LoadAware]. Beside topics with weights, a topic without counts as idle.
	Weights []float64
}

// NewGroup builds a group to plan or score with no Kafka client. It changes
// neither argument. A member ID that is listed twice counts once, as first
// listed. Subscriptions to and claims on what does not exist are ignored.
func NewGroup(members []Member, topics []Topic) (*Group, error) {
	group, err := newGroup(members, topics)
	if err != nil {
		return nil, fmt.Errorf("kassign: %w", err)
	}
	return (*Group)(group), nil
}

func newGroup(members []Member, topics []Topic) (*model.Group, error) {
	order, err := model.SortMembers(len(members), func(i int32) string { return members[i].ID })
	if err != nil {
		return nil, err
	}
	partitionCounts, err := indexPartitionCounts(topics)
	if err != nil {
		return nil, err
	}
	builder := model.NewBuilder(len(order))
	for _, i := range order {
		if err := addMember(&builder, &members[i]); err != nil {
			return nil, fmt.Errorf("member %q: %w", members[i].ID, err)
		}
	}
	group, err := builder.Build(func(topic string) int32 { return partitionCounts[topic] })
	if err != nil {
		return nil, err
	}
	if len(topics) > len(group.Topics()) {
		group = group.WithOtherPartitionCounts(partitionCounts)
	}
	claims := group.NewClaimResolver()
	for m, i := range order {
		claims.BeginMember(m, true)
		for topic, partitions := range members[i].Owned {
			claims.Add(topic, partitions)
		}
	}
	claims.ResolveClaims()
	if slices.ContainsFunc(topics, func(t Topic) bool { return len(t.Racks) > 0 }) {
		addRacks(group, topics)
	}
	if slices.ContainsFunc(topics, func(t Topic) bool { return len(t.Weights) > 0 }) {
		return addWeights(group, topics)
	}
	return group, nil
}

func addMember(builder *model.Builder, m *Member) error {
	if m.Capacity < 0 || m.Capacity > MaxCapacity {
		return fmt.Errorf("capacity is %d; it must be from 1 to %d", m.Capacity, MaxCapacity)
	}
	subscription, err := builder.InternSubscription(m.Topics)
	if err != nil {
		return err
	}
	added, err := builder.AddMember(m.ID, subscription)
	added.Generation = m.Generation
	builder.SetHost(m.Host, int32(m.Capacity))
	builder.SetInstanceIDAndRack(m.InstanceID, m.Rack)
	builder.SetUserData(string(m.UserData))
	return err
}

func indexPartitionCounts(topics []Topic) (map[string]int32, error) {
	if len(topics) > MaxTopics {
		return nil, fmt.Errorf("there are %d topics; the limit is %d", len(topics), MaxTopics)
	}
	partitionCounts := make(map[string]int32, len(topics))
	for i, topic := range topics {
		partitionCounts[topic.Name] = int32(topic.Partitions)
		switch {
		case topic.Partitions < 0 || topic.Partitions > MaxPartitions:
			return nil, fmt.Errorf("topic %q has %d partitions; the limit is 0 to %d", topic.Name, topic.Partitions, MaxPartitions)
		case len(topic.Racks) > 0 && len(topic.Racks) != topic.Partitions:
			return nil, fmt.Errorf("topic %q has %d partitions but racks for %d", topic.Name, topic.Partitions, len(topic.Racks))
		case len(partitionCounts) <= i:
			return nil, fmt.Errorf("topic %q is listed twice", topic.Name)
		}
	}
	return partitionCounts, nil
}

func addRacks(group *model.Group, topics []Topic) {
	racks := group.InitReplicaRacks()
	for _, topic := range topics {
		if t, found := group.FindTopicByName(topic.Name); found {
			for partition, replicas := range topic.Racks {
				for _, rack := range replicas {
					racks.AddReplica(group.Topics()[t].Start+int32(partition), racks.InternRack(rack))
				}
			}
		}
	}
}

func addWeights(group *model.Group, topics []Topic) (*model.Group, error) {
	weights := make([]float64, group.PartitionCount())
	for _, topic := range topics {
		if len(topic.Weights) == 0 {
			continue
		}
		if err := weightsource.ValidateWeights(topic.Name, topic.Partitions, topic.Weights); err != nil {
			return nil, err
		}
		if t, found := group.FindTopicByName(topic.Name); found {
			copy(weights[group.Topics()[t].Start:], topic.Weights)
		}
	}
	return group.WithWeights(weights, false), nil
}
