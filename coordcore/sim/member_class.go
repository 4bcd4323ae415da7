package sim

import (
	"bytes"
	"slices"
)

// memberClass is the members of a group that have the same topics and rack. In a large group
// most members own no partition, and one of those represents all in its class.
type memberClass struct {
	topics []string
	// emptySubscription caches the encoded subscription of a member of this class that owns no
	// partition in emptyGeneration.
	emptySubscription []byte
	emptyGeneration   int32
	// lastScoredStage is the last stage in which such a member was scored.
	lastScoredStage int
}

// memberClassKey identifies a topic list by its address, which copies of a consumer share.
type memberClassKey struct {
	firstTopic *string
	topicCount int
	rack       string
}

func (g *group) getOrCreateClass(consumer *Consumer) *memberClass {
	key := memberClassKey{topicCount: len(consumer.Topics), rack: consumer.Rack}
	if key.topicCount > 0 {
		key.firstTopic = &consumer.Topics[0]
	}
	if g.classes[key] == nil {
		g.classes[key] = &memberClass{topics: consumer.Topics}
	}
	return g.classes[key]
}

// encodeSubscription returns the protocol metadata for a JoinGroup request.
func (p *process) encodeSubscription() ([]byte, error) {
	class := p.class
	if !p.stateless || len(p.owned) > 0 {
		return p.assignor.Subscribe(class.topics, p.owned, p.generation)
	}
	if class.emptySubscription == nil || class.emptyGeneration != p.generation {
		encoded, err := p.assignor.Subscribe(class.topics, nil, p.generation)
		if err != nil {
			return nil, err
		}
		class.emptySubscription, class.emptyGeneration = encoded, p.generation
	}
	return class.emptySubscription, nil
}

// decodeAssignment consumes p.assignment. It returns each topic's sorted partitions, or nil if
// the assignment is empty.
func (p *process) decodeAssignment() (map[string][]int32, error) {
	encoded := p.assignment
	p.assignment = nil
	if p.stateless && len(encoded) > 0 && bytes.Equal(encoded, p.group.emptyAssignment) {
		return nil, nil
	}
	assigned, err := p.assignor.Receive(encoded, p.generation)
	if err != nil {
		return nil, err
	}
	if len(assigned) == 0 {
		p.group.emptyAssignment = encoded
		return nil, nil
	}
	for topic, partitions := range assigned {
		slices.Sort(partitions)
		assigned[topic] = slices.Compact(partitions)
	}
	return assigned, nil
}
