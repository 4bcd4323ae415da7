package kfranz

import (
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kassign/kassign/internal/kafka/wire"
)

// fallback wraps a stock balancer, so that it runs in the strategy's rebalance mode and
// reports its assignments.
type fallback struct {
	kgo.GroupBalancer
	consumer *consumer
}

func (f *fallback) IsCooperative() bool { return f.consumer.assignors[0].IsCooperative() }

func (f *fallback) JoinGroupMetadata(topics []string, owned map[string][]int32, generation int32) []byte {
	if !f.IsCooperative() {
		owned = nil
	}
	return f.GroupBalancer.JoinGroupMetadata(topics, owned, generation)
}

func (f *fallback) ParseSyncAssignment(encoded []byte) (map[string][]int32, error) {
	partitions, err := f.GroupBalancer.ParseSyncAssignment(encoded)
	if err == nil {
		f.consumer.handleAssignment(f.ProtocolName(), wire.Assignment{Partitions: wire.EncodePartitionList(partitions)})
	}
	return partitions, err
}
