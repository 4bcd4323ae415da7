package ksegmentio

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"slices"
	"sync/atomic"

	"github.com/segmentio/kafka-go"

	"github.com/kassign/kassign/internal/group/conditionlog"
	"github.com/kassign/kassign/internal/group/member"
	"github.com/kassign/kassign/internal/kafka/broker"
)

// clientMetadata is the partitions that kafka-go passes to a balancer, as broker.Metadata.
type clientMetadata struct {
	partitions      []kafka.Partition
	partitionCounts map[string]int32
	snapshot        *broker.MetadataSnapshot // built on first use
}

// newClientMetadata takes a topic's partition count from its highest partition ID.
func newClientMetadata(partitions []kafka.Partition, topicCountHint int) *clientMetadata {
	c := &clientMetadata{partitions: partitions, partitionCounts: make(map[string]int32, topicCountHint)}
	for i := 0; i < len(partitions); {
		topic, maxID := partitions[i].Topic, -1
		for ; i < len(partitions) && partitions[i].Topic == topic; i++ {
			maxID = max(maxID, partitions[i].ID)
		}
		c.partitionCounts[topic] = max(c.partitionCounts[topic], int32(min(maxID, math.MaxInt32-1)+1))
	}
	return c
}

func (c *clientMetadata) PartitionCount(topic string) int32 { return c.partitionCounts[topic] }

func (c *clientMetadata) BrokerRack(id int32) (string, bool) { return c.buildSnapshot().BrokerRack(id) }

func (c *clientMetadata) VisitReplicas(topic string, visit func(int32, []int32)) {
	c.buildSnapshot().VisitReplicas(topic, visit)
}

func (c *clientMetadata) buildSnapshot() *broker.MetadataSnapshot {
	if c.snapshot != nil {
		return c.snapshot
	}
	c.snapshot = broker.NewMetadataSnapshot()
	for i := range c.partitions {
		p := &c.partitions[i]
		replicas := make([]int32, len(p.Replicas))
		for r, replica := range p.Replicas {
			// An offline broker has only its ID.
			if replicas[r] = int32(replica.ID); replica.Host != "" {
				c.snapshot.BrokerRacks[replicas[r]] = replica.Rack
			}
		}
		c.snapshot.Topics[p.Topic] = append(c.snapshot.Topics[p.Topic], broker.PartitionMetadata{Index: int32(p.ID), Replicas: replicas})
	}
	return c.snapshot
}

const conditionMissingTopic conditionlog.Condition = "every subscribed topic exists"

// partitionLoader works around kafka-go passing no partitions of any topic to the leader
// if one subscribed topic does not exist.
type partitionLoader struct {
	assignor *member.Assignor
	// lastCounts has every topic of the last round that the member led.
	lastCounts atomic.Pointer[map[string]int32]
}

func (l *partitionLoader) loadMetadata(members []kafka.GroupMember, partitions []kafka.Partition) *clientMetadata {
	topicCountHint := 0
	for i := range members {
		topicCountHint = max(topicCountHint, len(members[i].Topics))
	}
	c := newClientMetadata(partitions, topicCountHint)
	if len(partitions) == 0 && topicCountHint > 0 {
		for i := range members {
			for _, topic := range members[i].Topics {
				c.partitionCounts[topic] = 0
			}
		}
		l.fetchPartitions(c)
	} else {
		l.assignor.Log.Resolve(conditionMissingTopic)
	}
	l.lastCounts.Store(&c.partitionCounts)
	return c
}

// fetchPartitions fills in the partitions of the topics in c.partitionCounts.
func (l *partitionLoader) fetchPartitions(c *clientMetadata) {
	client, topics := &l.assignor.Options.Client, slices.Sorted(maps.Keys(c.partitionCounts))
	var metadata broker.Metadata
	err := errors.New("the balancer has no client; give it option Cluster, or " + remediationHint)
	if client.Admin != nil {
		ctx, cancel := client.NewPlanningContext()
		defer cancel()
		metadata, err = client.Admin.FetchMetadata(ctx, topics)
	}
	if err != nil {
		l.assignor.Log.Warn(conditionMissingTopic, "a subscribed topic does not exist and the metadata request failed, "+
			"so only topics that this member has planned before are assigned", slog.Any("error", err))
		metadata = &clientMetadata{partitionCounts: *cmp.Or(l.lastCounts.Load(), &c.partitionCounts)}
	}
	var missing []string
	for _, topic := range topics {
		if c.partitionCounts[topic] = metadata.PartitionCount(topic); c.partitionCounts[topic] == 0 {
			missing = append(missing, topic)
		}
		c.partitions = append(c.partitions, convertPartitions(topic, metadata)...)
	}
	if err == nil && missing != nil {
		l.assignor.Log.Warn(conditionMissingTopic, fmt.Sprintf("the topics %q do not exist; the others are assigned", missing))
	}
}

// convertPartitions uses each partition's preferred leader as its leader.
func convertPartitions(topic string, metadata broker.Metadata) []kafka.Partition {
	partitions := make([]kafka.Partition, metadata.PartitionCount(topic))
	for id := range partitions {
		partitions[id] = kafka.Partition{Topic: topic, ID: id}
	}
	metadata.VisitReplicas(topic, func(id int32, replicas []int32) {
		if uint(id) >= uint(len(partitions)) {
			return
		}
		p := &partitions[id]
		for _, replica := range replicas {
			rack, _ := metadata.BrokerRack(replica)
			p.Replicas = append(p.Replicas, kafka.Broker{ID: int(replica), Rack: rack})
			p.Leader = p.Replicas[0]
		}
	})
	return partitions
}
