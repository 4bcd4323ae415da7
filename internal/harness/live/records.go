package live

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// ByKey is a partition index for which [Group.Produce] hashes the record key, as the Java producer does.
const ByKey = -1

// Record is a record to produce, or one that a member has read.
type Record struct {
	Partition
	// Offset is set by the broker.
	Offset     int64
	Key, Value []byte
	// Time is the record timestamp. Produce defaults it to the current time.
	Time time.Time
}

// Produce writes records and marks them as produced in g.Tracker. It is safe for concurrent use.
func (g *Group) Produce(ctx context.Context, records ...Record) error {
	batch := make([]*kgo.Record, len(records))
	for i, r := range records {
		batch[i] = &kgo.Record{Topic: r.Topic, Partition: r.Index, Key: r.Key, Value: r.Value, Timestamp: r.Time}
	}
	if err := g.cluster.client.ProduceSync(ctx, batch...).FirstErr(); err != nil {
		return fmt.Errorf("producing: %w", err)
	}
	for _, r := range batch {
		g.Tracker.markProduced(recordPosition{Partition{r.Topic, r.Partition}, r.Offset})
	}
	return nil
}

// ProduceProbeRecords writes one empty record to each partition of g.Topics.
func (g *Group) ProduceProbeRecords(ctx context.Context) error {
	var records []Record
	for _, p := range g.Topics.Partitions() {
		records = append(records, Record{Partition: p})
	}
	return g.Produce(ctx, records...)
}

func newPartitioner(topic string) func(*kgo.Record, int) int {
	byKey := kgo.StickyKeyPartitioner(nil).ForTopic(topic)
	return func(r *kgo.Record, partitions int) int {
		if r.Partition == ByKey {
			return byKey.Partition(r, partitions)
		}
		return int(r.Partition)
	}
}
