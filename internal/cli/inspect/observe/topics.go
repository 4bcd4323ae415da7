package observe

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kassign/kassign/internal/assign/model"
)

// metadataBatchSize keeps each request well within the timeout on a large cluster.
const metadataBatchSize = 5000

// Topic is a topic of the cluster, or one with no partitions if it does not exist.
type Topic struct {
	replicas    [][]int32 // by partition, the preferred leader first
	brokerRacks map[int32]string
	err         error
}

// PartitionCount returns the number of partitions.
func (t Topic) PartitionCount() int { return len(t.replicas) }

// LeaderRacks returns the rack of each partition's preferred leader, or "".
func (t Topic) LeaderRacks() []string {
	racks := make([]string, len(t.replicas))
	for p, brokers := range t.replicas {
		if len(brokers) > 0 {
			racks[p] = t.brokerRacks[brokers[0]]
		}
	}
	return racks
}

// ReplicaRacks returns the racks of each partition's replicas.
func (t Topic) ReplicaRacks() [][]string {
	racks := make([][]string, len(t.replicas))
	for p, brokers := range t.replicas {
		for _, broker := range brokers {
			racks[p] = append(racks[p], t.brokerRacks[broker])
		}
	}
	return racks
}

// FetchTopics returns the metadata of every topic of groups. It sets Err in a group with an
// unreadable topic. It removes deleted partitions from Owned, because an assignment keeps them
// until the next rebalance.
func (c Cluster) FetchTopics(ctx context.Context, groups []*Group) (map[string]Topic, error) {
	topics, groupTopics := map[string]Topic{}, make([][]string, len(groups))
	for i, g := range groups {
		groupTopics[i] = g.ListTopics()
		for _, name := range groupTopics[i] {
			topics[name] = Topic{err: errors.New("the metadata response omits it")}
		}
	}
	for batch := range slices.Chunk(slices.Sorted(maps.Keys(topics)), metadataBatchSize) {
		if err := c.fetchMetadata(ctx, batch, topics); err != nil {
			return nil, fmt.Errorf("fetching topic metadata: %w", err)
		}
	}
	for i, g := range groups {
		if failedIndex := slices.IndexFunc(groupTopics[i], func(name string) bool { return topics[name].err != nil }); failedIndex >= 0 {
			g.Err = fmt.Errorf("subscribes to topic %q, which cannot be described: %w", groupTopics[i][failedIndex], topics[groupTopics[i][failedIndex]].err)
		}
		for _, m := range g.Members {
			for name, partitions := range m.Owned {
				partitionCount := topics[name].PartitionCount()
				m.Owned[name] = slices.DeleteFunc(model.NewSortedSet(partitions), func(p int32) bool { return p < 0 || int(p) >= partitionCount })
				if len(m.Owned[name]) == 0 {
					delete(m.Owned, name)
				}
			}
		}
	}
	return topics, nil
}

func (c Cluster) fetchMetadata(ctx context.Context, names []string, topics map[string]Topic) error {
	request := kmsg.NewPtrMetadataRequest()
	for i := range names {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &names[i]})
	}
	response, err := c.Client.SendRequest(ctx, func(ctx context.Context) (*kmsg.MetadataResponse, error) {
		return request.RequestWith(ctx, c.Client)
	})
	if err != nil {
		return err
	}
	brokerRacks := map[int32]string{}
	for _, broker := range response.Brokers {
		brokerRacks[broker.NodeID] = derefString(broker.Rack)
	}
	for _, described := range response.Topics {
		topic := Topic{replicas: make([][]int32, len(described.Partitions)), brokerRacks: brokerRacks}
		if err := kerr.ErrorForCode(described.ErrorCode); !errors.Is(err, kerr.UnknownTopicOrPartition) && !errors.Is(err, kerr.InvalidTopicException) {
			topic.err = err
		}
		for _, p := range described.Partitions {
			if p.Partition < 0 || int(p.Partition) >= topic.PartitionCount() {
				topic.err = errors.New("its partition indexes are not contiguous")
			} else {
				topic.replicas[p.Partition] = p.Replicas
			}
		}
		topics[derefString(described.Topic)] = topic
	}
	return nil
}
