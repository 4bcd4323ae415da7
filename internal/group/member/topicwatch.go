package member

import (
	"context"
	"log/slog"
	"maps"
	"slices"

	"github.com/kassign/kassign/internal/kafka/broker"
	"github.com/kassign/kassign/strategies"
)

// topicWatch starts a rebalance when a topic is created, resized, deleted or replaced.
type topicWatch struct {
	assignor *Assignor
	topics   []string
	// planned has the partition counts that the client supplied for the plan, if any. Only a
	// higher count is compared with it, so that a broker with stale metadata cannot cause a
	// rebalance in every period.
	planned  map[string]int32
	baseline map[string]topicState
}

type topicState struct {
	partitionCount int32
	id             [16]byte // zero if unknown
}

// WatchTopics watches the topics of a client that does not, until ctx ends. Only a new
// generation reloads a kafka-go reader's offsets. planned is nil on a follower.
func (a *Assignor) WatchTopics(ctx context.Context, topics []string, planned map[string]int32) {
	w := topicWatch{a, topics, planned, map[string]topicState{}}
	runWithTimeout(ctx, a.Options.Client.MetadataInterval, w.checkTopics)
	runPeriodically(ctx, a.Options.Client.MetadataInterval, w.checkTopics)
}

// watchPartitionCounts is WatchTopics with counts from the admin client as the baseline.
func (a *Assignor) watchPartitionCounts(ctx context.Context, counts map[string]int32) {
	w := topicWatch{assignor: a, topics: slices.Sorted(maps.Keys(counts)), baseline: map[string]topicState{}}
	for topic, count := range counts {
		w.baseline[topic] = topicState{partitionCount: count}
	}
	runPeriodically(ctx, a.Options.Client.MetadataInterval, w.checkTopics)
}

func (w *topicWatch) checkTopics(ctx context.Context) {
	if len(w.topics) == 0 {
		return
	}
	metadata, err := w.assignor.Options.Client.Admin.FetchMetadata(ctx, w.topics)
	if !w.assignor.logCheckResult(ctx, err) {
		return
	}
	snapshot, _ := metadata.(*broker.MetadataSnapshot)
	for _, topic := range w.topics {
		current := topicState{partitionCount: metadata.PartitionCount(topic)}
		if snapshot != nil {
			if current.id = snapshot.TopicIDs[topic]; snapshot.TopicErrors[topic] != nil {
				continue
			}
		}
		baseline, hasBaseline := w.baseline[topic]
		isReplaced := baseline.id != current.id && baseline.id != [16]byte{} && current.id != [16]byte{}
		if !hasBaseline {
			w.baseline[topic] = current
		} else if isReplaced || baseline.partitionCount != current.partitionCount || w.planned != nil && current.partitionCount > w.planned[topic] {
			w.assignor.primary.requestRebalance(strategies.CauseTopics, "a topic was created, resized, deleted or replaced", slog.String("topic", topic))
			return
		}
	}
}
