// Package broker sends kassign's own requests. They use connections of their own, because
// Kafka serves one request per connection at a time and a slow one would delay the
// consumer's heartbeats and fetches. Pooling, routing and retries are here; the package of
// each client supplies a [Conn] made with that client's dialer, TLS and SASL.
package broker

import (
	"context"
	"errors"

	"github.com/kassign/kassign/internal/assign/model"
)

// AdminClient sends read-only requests, and never creates a topic. Every method returns
// when ctx ends.
type AdminClient interface {
	// FetchMetadata reports no partitions for a topic that is missing or denied.
	FetchMetadata(ctx context.Context, topics []string) (Metadata, error)
	OffsetLister
	CommitFetcher
	// DescribeGroup returns no members unless the group is stable.
	DescribeGroup(ctx context.Context, groupID string) ([]GroupMember, error)
	// CloseConnections closes idle connections, and the others when their requests end.
	// The client remains usable.
	CloseConnections()
}

// OffsetLister looks up log offsets.
type OffsetLister interface {
	// ListOffsets returns an entry for each partition, indexed as in topics. timestamp is in
	// Unix milliseconds, or LatestTimestamp or EarliestTimestamp. A failure that does not
	// affect the whole call is in ListedOffset.Err.
	ListOffsets(ctx context.Context, topics []model.Topic, timestamp int64) ([]ListedOffset, error)
}

// CommitFetcher reads a group's committed offsets.
type CommitFetcher interface {
	// FetchCommittedOffsets returns an offset or NoOffset for each partition, indexed as in topics.
	FetchCommittedOffsets(ctx context.Context, groupID string, topics []model.Topic) ([]int64, error)
}

// Special values of timestamps and offsets.
const (
	LatestTimestamp   = -1
	EarliestTimestamp = -2
	NoOffset          = -1
)

// ListedOffset is the first record at or after a timestamp.
type ListedOffset struct {
	// Offset is negative if there is no such record, or Err is set.
	Offset int64
	// Timestamp is the record's, in Unix milliseconds, for a lookup by time.
	Timestamp int64
	Err       error
}

// GroupStateStable is the state of a group that is not rebalancing.
const GroupStateStable = "Stable"

// GroupMember has a member's bytes as the coordinator stores them.
type GroupMember struct{ Subscription, Assignment []byte }

// Conn is a connection to one broker. Each method sends one request.
type Conn interface {
	FetchMetadata(ctx context.Context, topics []string) (*MetadataSnapshot, error)
	ListOffsets(ctx context.Context, partitions []TopicPartitions, timestamp int64) ([]PartitionOffset, error)
	FindCoordinator(ctx context.Context, groupID string) (address string, err error)
	FetchCommittedOffsets(ctx context.Context, groupID string, partitions []TopicPartitions) ([]PartitionOffset, error)
	DescribeGroup(ctx context.Context, groupID string) ([]GroupMember, error)
	// Close aborts a request in flight. It may be called more than once.
	Close()
}

// MinMetadataVersionWithoutAutoCreate is the first version of the metadata request that can
// disable topic creation. Below it, a Conn requests all topics.
const MinMetadataVersionWithoutAutoCreate = 4

// TopicPartitions is an entry of a request.
type TopicPartitions struct {
	Topic      string
	Partitions []int32
}

// PartitionOffset is an entry of a response.
type PartitionOffset struct {
	Topic     string
	Partition int32
	ListedOffset
}

// ErrUnknownTopic is the error of a partition that the metadata does not list.
var ErrUnknownTopic = errors.New("the topic or partition does not exist")

// codeError is an error code of a response, with the client's error for it.
type codeError struct {
	error
	code int16
}

func (e codeError) Unwrap() error { return e.error }

// NewCodeError returns nil for code 0, and otherwise clientErr marked with its code.
func NewCodeError(code int16, clientErr error) error {
	if code == 0 {
		return nil
	}
	return codeError{clientErr, code}
}

const codeUnknownTopicOrPartition = 3

// retriableCodes has the transient errors of the requests that Conn sends.
var retriableCodes = map[int16]bool{
	codeUnknownTopicOrPartition: true, // from a leader whose metadata is behind
	5:                           true, // LEADER_NOT_AVAILABLE
	6:                           true, // NOT_LEADER_OR_FOLLOWER
	9:                           true, // REPLICA_NOT_AVAILABLE
	14:                          true, // COORDINATOR_LOAD_IN_PROGRESS
	15:                          true, // COORDINATOR_NOT_AVAILABLE
	16:                          true, // NOT_COORDINATOR
	56:                          true, // KAFKA_STORAGE_ERROR
	74:                          true, // FENCED_LEADER_EPOCH
	75:                          true, // UNKNOWN_LEADER_EPOCH
	78:                          true, // OFFSET_NOT_AVAILABLE
}

// isRetriable is true for transient error codes and for connection errors.
func isRetriable(err error) bool {
	if coded, ok := errors.AsType[codeError](err); ok {
		return retriableCodes[coded.code]
	}
	return err != nil && !errors.Is(err, ErrUnknownTopic)
}
