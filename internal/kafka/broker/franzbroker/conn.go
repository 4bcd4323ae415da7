// Package franzbroker implements broker.Conn with franz-go.
package franzbroker

import (
	"context"
	"errors"
	"net"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
	"github.com/twmb/franz-go/pkg/sasl"

	"github.com/kassign/kassign/internal/kafka/broker"
)

// NewAdmin returns an admin client with the connection settings of client. It starts from
// client's seed brokers and from listBrokers, which may be nil.
func NewAdmin(client *kgo.Client, listBrokers func() []string) *broker.Admin {
	return broker.NewAdmin(
		func(ctx context.Context, address string) (broker.Conn, error) {
			return dialBroker(ctx, client, address)
		},
		func() []string {
			seeds := GetOption[[]string](client, kgo.SeedBrokers)
			if listBrokers == nil {
				return seeds
			}
			return slices.Concat(listBrokers(), seeds)
		})
}

// GetOption returns the client's value for the option that constructor creates.
func GetOption[T, Constructor any](client *kgo.Client, constructor Constructor) T {
	value, _ := client.OptValue(constructor).(T)
	return value
}

// conn is a client whose only seed is the broker. Requests go to that seed directly, so the
// client neither routes nor retries them, nor loads metadata that could create a topic.
type conn struct {
	client             *kgo.Client
	broker             *kgo.Broker
	maxMetadataVersion int16
}

func dialBroker(ctx context.Context, parent *kgo.Client, address string) (broker.Conn, error) {
	maxVersions := GetOption[*kversion.Versions](parent, kgo.MaxVersions)
	software := parent.OptValues(kgo.SoftwareNameAndVersion)
	options := []kgo.Opt{
		kgo.SeedBrokers(address), kgo.WithContext(parent.Context()), kgo.DisableClientMetrics(),
		// The dialer includes the TLS configuration.
		kgo.Dialer(GetOption[func(context.Context, string, string) (net.Conn, error)](parent, kgo.Dialer)),
		kgo.ClientID(GetOption[string](parent, kgo.ClientID)), kgo.SoftwareNameAndVersion(software[0].(string), software[1].(string)),
		kgo.MaxVersions(maxVersions), kgo.MinVersions(GetOption[*kversion.Versions](parent, kgo.MinVersions)),
	}
	for _, mechanism := range GetOption[[]sasl.Mechanism](parent, kgo.SASL) {
		// The wrapper hides Close, which would destroy the parent's Kerberos client.
		options = append(options, kgo.SASL(struct{ sasl.Mechanism }{mechanism}))
	}
	client, err := kgo.NewClient(options...)
	if err != nil {
		return nil, err
	}
	c := &conn{client: client, broker: client.SeedBrokers()[0]}
	// Later versions of this request are rejected without a software name.
	supported, err := c.broker.Request(ctx, cappedRequest{kmsg.NewPtrApiVersionsRequest(), 0})
	if err != nil {
		c.Close()
		return nil, err
	}
	c.maxMetadataVersion, _ = kversion.FromApiVersionsResponse(supported.(*kmsg.ApiVersionsResponse)).LookupMaxKeyVersion(kmsg.Metadata.Int16())
	if maxVersions != nil {
		limit, _ := maxVersions.LookupMaxKeyVersion(kmsg.Metadata.Int16())
		c.maxMetadataVersion = min(c.maxMetadataVersion, limit)
	}
	return c, nil
}

func (c *conn) Close() { c.client.Close() }

func convertError(code int16) error { return broker.NewCodeError(code, kerr.ErrorForCode(code)) }

func dereferenceString(value *string) string {
	if value == nil {
		return ""
	}
	return *value
}

func (c *conn) FetchMetadata(ctx context.Context, topics []string) (*broker.MetadataSnapshot, error) {
	request := kmsg.NewPtrMetadataRequest()
	request.AllowAutoTopicCreation = false
	if c.maxMetadataVersion >= broker.MinMetadataVersionWithoutAutoCreate {
		request.Topics = make([]kmsg.MetadataRequestTopic, len(topics))
		for i := range topics {
			request.Topics[i].Topic = &topics[i]
		}
	}
	response, err := request.RequestWith(ctx, c.broker)
	if err != nil {
		return nil, err
	}
	snapshot := broker.NewMetadataSnapshot()
	for _, b := range response.Brokers {
		snapshot.AddBroker(b.NodeID, broker.FormatAddress(b.Host, b.Port), dereferenceString(b.Rack))
	}
	for _, topic := range response.Topics {
		partitions := make([]broker.PartitionMetadata, len(topic.Partitions))
		for i, p := range topic.Partitions {
			partitions[i] = broker.PartitionMetadata{Index: p.Partition, Leader: p.Leader, Replicas: p.Replicas}
		}
		snapshot.AddTopic(dereferenceString(topic.Topic), partitions, convertError(topic.ErrorCode))
	}
	return snapshot, nil
}

// ListOffsets reads uncommitted, so that an open transaction does not hold the end offset back.
func (c *conn) ListOffsets(ctx context.Context, partitions []broker.TopicPartitions, timestamp int64) (offsets []broker.PartitionOffset, _ error) {
	request := kmsg.NewPtrListOffsetsRequest()
	request.ReplicaID = -1
	for _, topic := range partitions {
		entries := make([]kmsg.ListOffsetsRequestTopicPartition, len(topic.Partitions))
		for i, partition := range topic.Partitions {
			entries[i].Default()
			entries[i].Partition, entries[i].Timestamp = partition, timestamp
		}
		request.Topics = append(request.Topics, kmsg.ListOffsetsRequestTopic{Topic: topic.Topic, Partitions: entries})
	}
	response, err := request.RequestWith(ctx, c.broker)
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

// FindCoordinator fills the fields of both the single and the batched versions.
func (c *conn) FindCoordinator(ctx context.Context, groupID string) (string, error) {
	request := kmsg.NewPtrFindCoordinatorRequest()
	request.CoordinatorKey, request.CoordinatorKeys = groupID, []string{groupID}
	response, err := request.RequestWith(ctx, c.broker)
	if err != nil {
		return "", err
	}
	if len(response.Coordinators) > 0 {
		found := response.Coordinators[0]
		return broker.FormatAddress(found.Host, found.Port), convertError(found.ErrorCode)
	}
	return broker.FormatAddress(response.Host, response.Port), convertError(response.ErrorCode)
}

// cappedRequest limits the version that kgo negotiates for a request.
type cappedRequest struct {
	kmsg.Request
	maxVersion int16
}

func (r cappedRequest) MaxVersion() int16 { return r.maxVersion }

func (c *conn) FetchCommittedOffsets(ctx context.Context, groupID string, partitions []broker.TopicPartitions) (offsets []broker.PartitionOffset, _ error) {
	request := kmsg.NewPtrOffsetFetchRequest()
	request.Group = groupID
	for _, topic := range partitions {
		request.Topics = append(request.Topics, kmsg.OffsetFetchRequestTopic{Topic: topic.Topic, Partitions: topic.Partitions})
	}
	untyped, err := c.broker.Request(ctx, cappedRequest{request, 7}) // later versions batch groups, and then need topic IDs
	if err != nil {
		return nil, err
	}
	response := untyped.(*kmsg.OffsetFetchResponse)
	for _, topic := range response.Topics {
		for _, p := range topic.Partitions {
			offsets = append(offsets, broker.PartitionOffset{Topic: topic.Topic, Partition: p.Partition, Offset: p.Offset, Err: convertError(p.ErrorCode)})
		}
	}
	return offsets, convertError(response.ErrorCode)
}

func (c *conn) DescribeGroup(ctx context.Context, groupID string) (members []broker.GroupMember, _ error) {
	request := kmsg.NewPtrDescribeGroupsRequest()
	request.Groups = []string{groupID}
	response, err := request.RequestWith(ctx, c.broker)
	if err != nil {
		return nil, err
	}
	if len(response.Groups) == 0 {
		return nil, errors.New("the DescribeGroups response has no group")
	}
	group := response.Groups[0]
	if group.State == broker.GroupStateStable {
		for _, m := range group.Members {
			members = append(members, broker.GroupMember{Subscription: m.ProtocolMetadata, Assignment: m.MemberAssignment})
		}
	}
	return members, convertError(group.ErrorCode)
}
