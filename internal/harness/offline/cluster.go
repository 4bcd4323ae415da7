package offline

import (
	"context"
	"errors"

	"github.com/kassign/kassign/internal/assign/model"
	"github.com/kassign/kassign/internal/kafka/broker"
	"github.com/kassign/kassign/strategies"
)

// Cluster is the metadata that a leader sees.
type Cluster struct {
	Partitions map[string]int32
	// Replicas has the brokers of each partition of a topic. It may be nil.
	Replicas map[string][][]int32
	// BrokerRacks has the rack of every live broker. It may be nil.
	BrokerRacks map[int32]string
	// Weights has the traffic of each partition of a topic, for members without a
	// Runtime to measure it through. It may be nil, and a topic left out is idle.
	Weights map[string][]float64
}

// NewClusterFromTopics returns a cluster with the topics, and one broker in each rack.
func NewClusterFromTopics(topics []strategies.Topic) *Cluster {
	c := &Cluster{
		Partitions: map[string]int32{}, Replicas: map[string][][]int32{},
		BrokerRacks: map[int32]string{}, Weights: map[string][]float64{},
	}
	brokerByRack := map[string]int32{}
	for _, topic := range topics {
		c.Partitions[topic.Name] = int32(topic.Partitions)
		if len(topic.Weights) > 0 {
			c.Weights[topic.Name] = topic.Weights
		}
		if len(topic.Racks) == 0 {
			continue
		}
		replicas := make([][]int32, len(topic.Racks))
		for partition, racks := range topic.Racks {
			for _, rack := range racks {
				broker, known := brokerByRack[rack]
				if !known {
					broker = int32(len(brokerByRack))
					brokerByRack[rack], c.BrokerRacks[broker] = broker, rack
				}
				replicas[partition] = append(replicas[partition], broker)
			}
		}
		c.Replicas[topic.Name] = replicas
	}
	return c
}

func (c *Cluster) selectWeights(partitions map[string]int) map[string][]float64 {
	weights := make(map[string][]float64, len(partitions))
	for topic, count := range partitions {
		if weights[topic] = c.Weights[topic]; weights[topic] == nil {
			weights[topic] = make([]float64, count)
		}
	}
	return weights
}

// adminClient answers from the cluster's current contents.
type adminClient struct {
	cluster *Cluster
	offsets broker.OffsetLister
	commits broker.CommitFetcher
}

func (r adminClient) FetchMetadata(context.Context, []string) (broker.Metadata, error) { return r, nil }

func (r adminClient) ListOffsets(ctx context.Context, topics []model.Topic, timestamp int64) ([]broker.ListedOffset, error) {
	if r.offsets == nil {
		return nil, errors.ErrUnsupported
	}
	return r.offsets.ListOffsets(ctx, topics, timestamp)
}

func (r adminClient) FetchCommittedOffsets(ctx context.Context, groupID string, topics []model.Topic) ([]int64, error) {
	if r.commits == nil {
		return nil, errors.ErrUnsupported
	}
	return r.commits.FetchCommittedOffsets(ctx, groupID, topics)
}

func (adminClient) CloseConnections() {}

func (adminClient) DescribeGroup(context.Context, string) ([]broker.GroupMember, error) {
	return nil, errors.ErrUnsupported
}

func (r adminClient) PartitionCount(topic string) int32 { return r.cluster.Partitions[topic] }

func (r adminClient) BrokerRack(id int32) (rack string, live bool) {
	rack, live = r.cluster.BrokerRacks[id]
	return rack, live
}

func (r adminClient) VisitReplicas(topic string, visit func(int32, []int32)) {
	for partition, brokers := range r.cluster.Replicas[topic] {
		visit(int32(partition), brokers)
	}
}
