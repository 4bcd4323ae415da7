// Package segmentiobroker implements broker.Conn with kafka-go's protocol package. A
// kafka.Conn creates the topics that it names, and a kafka.Client sends one request per
// partition for offsets.
package segmentiobroker

import (
	"cmp"
	"context"
	"errors"
	"net"
	"slices"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/apiversions"
	"github.com/segmentio/kafka-go/protocol/findcoordinator"
	"github.com/segmentio/kafka-go/protocol/listoffsets"
	"github.com/segmentio/kafka-go/protocol/metadata"
	"github.com/segmentio/kafka-go/protocol/offsetfetch"

	"github.com/kassign/kassign/internal/contextcall"
	"github.com/kassign/kassign/internal/kafka/broker"
)

// NewAdmin returns an admin client that starts from seeds. dialer may be nil.
func NewAdmin(seeds []string, dialer *kafka.Dialer) *broker.Admin {
	seeds = slices.Clone(seeds)
	return broker.NewAdmin(
		func(ctx context.Context, address string) (broker.Conn, error) {
			return dialBroker(ctx, dialer, address)
		},
		func() []string { return seeds })
}

type conn struct {
	socket   *protocol.Conn
	clientID string
	cancel   context.CancelFunc // closes socket
	// maxMetadataVersion is the broker's, which can exceed kafka-go's.
	maxMetadataVersion int16
}

// dialBroker has the user's dialer connect and authenticate, and then takes over the socket.
func dialBroker(ctx context.Context, dialer *kafka.Dialer, address string) (broker.Conn, error) {
	connCtx, cancel := context.WithCancel(context.Background())
	c := &conn{cancel: cancel, clientID: cmp.Or(cmp.Or(dialer, kafka.DefaultDialer).ClientID, kafka.DefaultClientID)}
	dialer = InterceptConnections(dialer, func(socket net.Conn) net.Conn {
		c.socket = protocol.NewConn(socket, c.clientID)
		context.AfterFunc(connCtx, func() { _ = socket.Close() })
		return socket
	})
	// kafka-go's SASL exchange ignores ctx.
	supported, err := contextcall.Call(ctx, func() (*apiversions.Response, error) {
		if _, err := dialer.DialContext(ctx, "tcp", address); err != nil {
			return nil, err
		}
		return c.roundTrip[*apiversions.Response](new(apiversions.Request))
	})
	if err != nil {
		cancel()
		return nil, err
	}
	versions := map[protocol.ApiKey]int16{}
	for _, entry := range supported.ApiKeys {
		key := protocol.ApiKey(entry.ApiKey)
		if versions[key] = key.SelectVersion(entry.MinVersion, entry.MaxVersion); key == protocol.Metadata {
			c.maxMetadataVersion = entry.MaxVersion
		}
	}
	c.socket.SetVersions(versions)
	return c, nil
}

func (c *conn) Close() { c.cancel() }

func (c *conn) roundTrip[Response protocol.Message](request protocol.Message) (Response, error) {
	untyped, err := c.socket.RoundTrip(request)
	response, _ := untyped.(Response)
	return response, err
}

func convertError(code int16) error { return broker.NewCodeError(code, kafka.Error(code)) }

func (c *conn) FetchMetadata(_ context.Context, topics []string) (*broker.MetadataSnapshot, error) {
	if c.maxMetadataVersion >= metadataVersionWithTopicIDs {
		return c.fetchMetadataWithTopicIDs(topics)
	}
	if c.maxMetadataVersion < broker.MinMetadataVersionWithoutAutoCreate {
		topics = nil
	}
	response, err := c.roundTrip[*metadata.Response](&metadata.Request{TopicNames: topics})
	if err != nil {
		return nil, err
	}
	snapshot := broker.NewMetadataSnapshot()
	for _, b := range response.Brokers {
		snapshot.AddBroker(b.NodeID, broker.FormatAddress(b.Host, b.Port), b.Rack)
	}
	for _, topic := range response.Topics {
		partitions := make([]broker.PartitionMetadata, len(topic.Partitions))
		for i, p := range topic.Partitions {
			partitions[i] = broker.PartitionMetadata{Index: p.PartitionIndex, Leader: p.LeaderID, Replicas: p.ReplicaNodes}
		}
		snapshot.AddTopic(topic.Name, partitions, convertError(topic.ErrorCode))
	}
	return snapshot, nil
}

func (c *conn) ListOffsets(_ context.Context, partitions []broker.TopicPartitions, timestamp int64) (offsets []broker.PartitionOffset, _ error) {
	const consumerReplicaID, anyEpoch = -1, -1
	request := &listoffsets.Request{ReplicaID: consumerReplicaID}
	for _, topic := range partitions {
		entries := make([]listoffsets.RequestPartition, len(topic.Partitions))
		for i, partition := range topic.Partitions {
			entries[i] = listoffsets.RequestPartition{Partition: partition, CurrentLeaderEpoch: anyEpoch, Timestamp: timestamp}
		}
		request.Topics = append(request.Topics, listoffsets.RequestTopic{Topic: topic.Topic, Partitions: entries})
	}
	response, err := c.roundTrip[*listoffsets.Response](request)
	if err != nil {
		return nil, err
	}
	for _, topic := range response.Topics {
		for _, p := range topic.Partitions {
			offsets = append(offsets, broker.PartitionOffset{Topic: topic.Topic, Partition: p.Partition, Offset: p.Offset, Timestamp: p.Timestamp, Err: convertError(p.ErrorCode)})
		}
	}
	return offsets, nil
}

func (c *conn) FindCoordinator(_ context.Context, groupID string) (string, error) {
	response, err := c.roundTrip[*findcoordinator.Response](&findcoordinator.Request{Key: groupID})
	if err != nil {
		return "", err
	}
	return broker.FormatAddress(response.Host, response.Port), convertError(response.ErrorCode)
}

func (c *conn) FetchCommittedOffsets(_ context.Context, groupID string, partitions []broker.TopicPartitions) (offsets []broker.PartitionOffset, _ error) {
	request := &offsetfetch.Request{GroupID: groupID}
	for _, topic := range partitions {
		request.Topics = append(request.Topics, offsetfetch.RequestTopic{Name: topic.Topic, PartitionIndexes: topic.Partitions})
	}
	response, err := c.roundTrip[*offsetfetch.Response](request)
	if err != nil {
		return nil, err
	}
	for _, topic := range response.Topics {
		for _, p := range topic.Partitions {
			offsets = append(offsets, broker.PartitionOffset{Topic: topic.Name, Partition: p.PartitionIndex, Offset: p.CommittedOffset, Err: convertError(p.ErrorCode)})
		}
	}
	return offsets, convertError(response.ErrorCode)
}

// DescribeGroup is needed only by static members, which kafka-go does not support.
func (*conn) DescribeGroup(context.Context, string) ([]broker.GroupMember, error) {
	return nil, errors.ErrUnsupported
}
