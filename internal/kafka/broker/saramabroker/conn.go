// Package saramabroker implements broker.Conn with sarama.
package saramabroker

import (
	"context"
	"errors"
	"net"

	"github.com/IBM/sarama"

	"github.com/kassign/kassign/internal/contextcall"
	"github.com/kassign/kassign/internal/kafka/broker"
)

// NewAdmin returns an admin client with the configuration and the brokers of client.
func NewAdmin(client sarama.Client) *broker.Admin {
	return broker.NewAdmin(
		func(ctx context.Context, address string) (broker.Conn, error) {
			if client.Closed() {
				return nil, sarama.ErrClosedClient
			}
			return dialBroker(ctx, *client.Config(), address)
		},
		func() (addresses []string) {
			for _, b := range client.Brokers() {
				addresses = append(addresses, b.Addr())
			}
			return addresses
		})
}

type conn struct {
	broker  *sarama.Broker
	version sarama.KafkaVersion
	// cancel closes the socket. Broker.Close would wait for the request in flight.
	cancel context.CancelFunc
}

// cancelableDialer closes its connections when ctx ends.
type cancelableDialer struct {
	ctx  context.Context
	dial func(network, address string) (net.Conn, error)
}

func (d cancelableDialer) Dial(network, address string) (net.Conn, error) {
	socket, err := d.dial(network, address)
	if err == nil {
		context.AfterFunc(d.ctx, func() { _ = socket.Close() })
	}
	return socket, err
}

func dialBroker(ctx context.Context, config sarama.Config, address string) (broker.Conn, error) {
	connCtx, cancel := context.WithCancel(context.Background())
	dialer := cancelableDialer{connCtx, func(network, address string) (net.Conn, error) {
		return (&net.Dialer{Timeout: config.Net.DialTimeout, KeepAlive: config.Net.KeepAlive, LocalAddr: config.Net.LocalAddr}).DialContext(connCtx, network, address)
	}}
	if config.Net.Proxy.Enable {
		dialer.dial = config.Net.Proxy.Dialer.Dial
	}
	config.Net.Proxy.Enable, config.Net.Proxy.Dialer = true, dialer
	config.MetricRegistry = sarama.NewConfig().MetricRegistry // closing a broker unregisters its metrics

	c := &conn{sarama.NewBroker(address), config.Version, cancel}
	err := c.broker.Open(&config)
	context.AfterFunc(connCtx, func() {
		_ = c.broker.Close()
		config.MetricRegistry.UnregisterAll()
	})
	if err == nil {
		_, err = contextcall.Call(ctx, c.broker.Connected)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *conn) Close() { c.cancel() }

func convertError(code sarama.KError) error { return broker.NewCodeError(int16(code), code) }

func (c *conn) FetchMetadata(_ context.Context, topics []string) (*broker.MetadataSnapshot, error) {
	request := sarama.NewMetadataRequest(c.version, topics)
	if request.AllowAutoTopicCreation = false; request.Version < broker.MinMetadataVersionWithoutAutoCreate {
		request.Topics = nil
	}
	response, err := c.broker.GetMetadata(request)
	if err != nil {
		return nil, err
	}
	snapshot := broker.NewMetadataSnapshot()
	for _, b := range response.Brokers {
		snapshot.AddBroker(b.ID(), b.Addr(), b.Rack())
	}
	for _, topic := range response.Topics {
		partitions := make([]broker.PartitionMetadata, len(topic.Partitions))
		for i, p := range topic.Partitions {
			partitions[i] = broker.PartitionMetadata{Index: p.ID, Leader: p.Leader, Replicas: p.Replicas}
		}
		snapshot.AddTopic(topic.Name, partitions, convertError(topic.Err))
	}
	return snapshot, nil
}

func (c *conn) ListOffsets(_ context.Context, partitions []broker.TopicPartitions, timestamp int64) (offsets []broker.PartitionOffset, _ error) {
	request := sarama.NewOffsetRequest(c.version)
	for _, topic := range partitions {
		for _, partition := range topic.Partitions {
			request.AddBlock(topic.Topic, partition, timestamp, 1)
		}
	}
	response, err := c.broker.GetAvailableOffsets(request)
	if err != nil {
		return nil, err
	}
	for topic, blocks := range response.Blocks {
		for partition, block := range blocks {
			offsets = append(offsets, broker.PartitionOffset{Topic: topic, Partition: partition, Offset: block.Offset, Timestamp: block.Timestamp, Err: convertError(block.Err)})
		}
	}
	return offsets, nil
}

func (c *conn) FindCoordinator(_ context.Context, groupID string) (string, error) {
	response, err := c.broker.FindCoordinator(&sarama.FindCoordinatorRequest{CoordinatorKey: groupID})
	switch {
	case err != nil:
		return "", err
	case response.Err != sarama.ErrNoError:
		return "", convertError(response.Err)
	case response.Coordinator == nil:
		return "", convertError(sarama.ErrConsumerCoordinatorNotAvailable)
	}
	return response.Coordinator.Addr(), nil
}

func (c *conn) FetchCommittedOffsets(_ context.Context, groupID string, partitions []broker.TopicPartitions) (offsets []broker.PartitionOffset, _ error) {
	byTopic := make(map[string][]int32, len(partitions))
	for _, topic := range partitions {
		byTopic[topic.Topic] = topic.Partitions
	}
	response, err := c.broker.FetchOffset(sarama.NewOffsetFetchRequest(c.version, groupID, byTopic))
	if err != nil {
		return nil, err
	}
	for _, topic := range partitions {
		for _, partition := range topic.Partitions {
			if block := response.GetBlock(topic.Topic, partition); block != nil {
				offsets = append(offsets, broker.PartitionOffset{Topic: topic.Topic, Partition: partition, Offset: block.Offset, Err: convertError(block.Err)})
			}
		}
	}
	return offsets, convertError(response.GroupError())
}

func (c *conn) DescribeGroup(_ context.Context, groupID string) (members []broker.GroupMember, _ error) {
	response, err := c.broker.DescribeGroups(&sarama.DescribeGroupsRequest{Groups: []string{groupID}})
	if err != nil {
		return nil, err
	}
	if len(response.Groups) == 0 {
		return nil, errors.New("the DescribeGroups response has no group")
	}
	group := response.Groups[0]
	if group.State == broker.GroupStateStable {
		for _, m := range group.Members {
			members = append(members, broker.GroupMember{Subscription: m.MemberMetadata, Assignment: m.MemberAssignment})
		}
	}
	return members, convertError(group.Err)
}
