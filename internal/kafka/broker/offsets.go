package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/kassign/kassign/internal/assign/model"
)

// maxTimestampBatchSize bounds a lookup by time. On a tiered topic each partition is a task
// in a broker-wide queue of 100, which consumers' remote fetches and other groups share.
const maxTimestampBatchSize = 20

var (
	errNoLeader   = errors.New("the partition has no leader")
	errNoResponse = errors.New("the response omits the partition")
)

// ListOffsets implements OffsetLister. It queries the leaders concurrently, and retries the
// partitions whose errors are transient with new metadata.
func (a *Admin) ListOffsets(ctx context.Context, topics []model.Topic, timestamp int64) ([]ListedOffset, error) {
	offsets := slices.Repeat([]ListedOffset{{Offset: NoOffset, Err: errNoResponse}}, int(CountPartitions(topics)))
	ranges := indexPartitionRanges(topics)
	for attempt := 0; ; attempt++ {
		metadata, err := a.fetchSnapshot(ctx, ListTopicNames(topics))
		if err != nil && attempt == 0 {
			return nil, err
		} else if err != nil {
			break
		}
		var requests sync.WaitGroup
		for address, partitions := range routeToLeaders(topics, metadata, offsets) {
			requests.Go(func() { a.listLeaderOffsets(ctx, address, partitions, timestamp, ranges, offsets) })
		}
		requests.Wait()
		if !slices.ContainsFunc(offsets, func(o ListedOffset) bool { return isRetriable(o.Err) }) || !waitForRetry(ctx, attempt) {
			break
		}
	}
	for _, topic := range topics {
		for p := topic.Start; p < topic.End; p++ {
			if err := offsets[p].Err; err != nil {
				offsets[p] = ListedOffset{Offset: NoOffset, Err: fmt.Errorf("partition %d of topic %q: %w", p-topic.Start, topic.Name, err)}
			}
		}
	}
	return offsets, nil
}

type partitionKey struct {
	topic     string
	partition int32
}

// routeToLeaders groups the partitions with a retriable error by their leader's address, and
// sets the error of those that cannot be routed.
func routeToLeaders(topics []model.Topic, metadata *MetadataSnapshot, offsets []ListedOffset) map[string][]partitionKey {
	byAddress := map[string][]partitionKey{}
	for _, topic := range topics {
		leaders := make(map[int32]int32, topic.Len())
		for _, partition := range metadata.Topics[topic.Name] {
			leaders[partition.Index] = partition.Leader
		}
		for partition := range topic.Len() {
			leader, exists := leaders[partition]
			switch address, offset := metadata.addresses[leader], &offsets[topic.Start+partition]; {
			case !isRetriable(offset.Err):
			case !exists:
				offset.Err = cmp.Or(metadata.TopicErrors[topic.Name], ErrUnknownTopic)
			case address == "":
				offset.Err = errNoLeader
			default:
				byAddress[address] = append(byAddress[address], partitionKey{topic.Name, partition})
			}
		}
	}
	return byAddress
}

// listLeaderOffsets writes only the entries of partitions in offsets. After a request fails,
// or a lookup by time is rejected for good, the remaining batches get the same error.
func (a *Admin) listLeaderOffsets(ctx context.Context, address string, partitions []partitionKey, timestamp int64, ranges map[string]model.PartitionRange, offsets []ListedOffset) {
	batchSize := math.MaxInt32
	if timestamp >= 0 {
		batchSize = maxTimestampBatchSize
	}
	var failure error
	for batch := range slices.Chunk(partitions, batchSize) {
		var response []PartitionOffset
		if failure == nil {
			response, failure = a.sendRequest(ctx, address, func(conn Conn) ([]PartitionOffset, error) {
				return conn.ListOffsets(ctx, groupByTopic(batch), timestamp)
			})
		}
		byKey := make(map[partitionKey]ListedOffset, len(response))
		for _, entry := range response {
			byKey[partitionKey{entry.Topic, entry.Partition}] = entry.ListedOffset
		}
		missingErr := cmp.Or(failure, errNoResponse)
		for _, key := range batch {
			offset, found := byKey[key]
			if !found {
				offset.Err = missingErr
			} else if offset.Err != nil && !isRetriable(offset.Err) {
				failure = offset.Err
			}
			offsets[ranges[key.topic].Start+key.partition] = offset
		}
	}
}

// groupByTopic expects the partitions of a topic to be adjacent.
func groupByTopic(partitions []partitionKey) (topics []TopicPartitions) {
	for _, key := range partitions {
		if len(topics) == 0 || topics[len(topics)-1].Topic != key.topic {
			topics = append(topics, TopicPartitions{Topic: key.topic})
		}
		last := &topics[len(topics)-1]
		last.Partitions = append(last.Partitions, key.partition)
	}
	return topics
}

// FetchCommittedOffsets implements CommitFetcher. A partition with an error has NoOffset.
func (a *Admin) FetchCommittedOffsets(ctx context.Context, groupID string, topics []model.Topic) ([]int64, error) {
	request := make([]TopicPartitions, len(topics))
	for t, topic := range topics {
		request[t] = TopicPartitions{topic.Name, model.NewIndexRange(int(topic.Len()))}
	}
	response, err := a.sendToCoordinator(ctx, groupID, func(conn Conn) ([]PartitionOffset, error) {
		return conn.FetchCommittedOffsets(ctx, groupID, request)
	})
	if err != nil {
		return nil, err
	}
	offsets, ranges := slices.Repeat([]int64{NoOffset}, int(CountPartitions(topics))), indexPartitionRanges(topics)
	for _, entry := range response {
		if r := ranges[entry.Topic]; entry.Err == nil && entry.Partition >= 0 && entry.Partition < r.Len() {
			offsets[r.Start+entry.Partition] = max(entry.Offset, NoOffset)
		}
	}
	return offsets, nil
}

func indexPartitionRanges(topics []model.Topic) map[string]model.PartitionRange {
	ranges := make(map[string]model.PartitionRange, len(topics))
	for _, topic := range topics {
		ranges[topic.Name] = topic.PartitionRange
	}
	return ranges
}

// CountPartitions expects the topics' partitions to be numbered consecutively.
func CountPartitions(topics []model.Topic) int32 {
	if len(topics) == 0 {
		return 0
	}
	return topics[len(topics)-1].End
}

// ListTopicNames returns a new slice.
func ListTopicNames(topics []model.Topic) []string {
	names := make([]string, len(topics))
	for t := range topics {
		names[t] = topics[t].Name
	}
	return names
}
