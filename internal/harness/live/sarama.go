package live

import (
	"cmp"
	"context"
	"time"

	"github.com/IBM/sarama"

	ksarama "github.com/kassign/kassign/adapters/sarama"
	"github.com/kassign/kassign/internal/harness/offline"
	"github.com/kassign/kassign/internal/kafka/wire"
)

// Sarama is sarama at the oldest Config.Version that sends its generation.
var Sarama = NewSaramaClient(sarama.V3_2_0_0)

// NewSaramaClient returns a sarama client with the given Config.Version and configuration overrides.
func NewSaramaClient(version sarama.KafkaVersion, overrides ...func(*sarama.Config)) Client {
	return Client{Name: "sarama-" + version.String(), Library: offline.SaramaClient, Run: func(ctx context.Context, member *RunningMember) error {
		config := NewSaramaConfig(member, version)
		for _, override := range overrides {
			override(config)
		}
		if !member.UsesEntryPoint() {
			return runStandaloneSarama(ctx, member, config)
		}
		first := member.Assignors[0]
		config.Consumer.Group.Rebalance.GroupStrategies = buildSaramaStrategies(member, member.Assignors[1:])
		group, err := ksarama.NewConsumerGroup([]string{member.Broker}, member.Group, config, first.Strategy, BuildSaramaOptions(member, first)...)
		if err != nil {
			return err
		}
		return RunSaramaGroup(ctx, member, group)
	}}
}

func runStandaloneSarama(ctx context.Context, member *RunningMember, config *sarama.Config) error {
	client, err := sarama.NewClient([]string{member.Broker}, config)
	if err != nil {
		return err
	}
	defer client.Close()
	if len(member.Assignors) > 0 {
		config.Consumer.Group.Rebalance.GroupStrategies = buildSaramaStrategies(member, member.Assignors, ksarama.Cluster(client))
	}
	group, err := sarama.NewConsumerGroupFromClient(member.Group, client)
	if err != nil {
		return err
	}
	return RunSaramaGroup(ctx, member, group)
}

// RunSaramaGroup consumes from group until ctx is done, and then closes it.
func RunSaramaGroup(ctx context.Context, member *RunningMember, group sarama.ConsumerGroup) error {
	defer group.Close()
	for {
		switch err := group.Consume(ctx, member.Topics, saramaHandler{member}); {
		case ctx.Err() != nil:
			return nil
		case err != nil && !member.RetryGroupErrors:
			return err
		case err != nil:
			time.Sleep(member.HeartbeatInterval)
		}
	}
}

// NewSaramaConfig returns the sarama configuration of member, without assignors.
func NewSaramaConfig(member *RunningMember, version sarama.KafkaVersion) *sarama.Config {
	config := sarama.NewConfig()
	config.Version, config.ClientID, config.RackID = version, member.Name, member.Rack
	config.Net.Proxy.Enable, config.Net.Proxy.Dialer = true, member
	config.Metadata.Full, config.Metadata.Retry.Backoff = false, RetryBackoff
	config.Metadata.RefreshFrequency = cmp.Or(member.MetadataRefreshInterval, config.Metadata.RefreshFrequency)
	config.Consumer.Offsets.Initial, config.Consumer.Retry.Backoff = sarama.OffsetOldest, RetryBackoff
	// A waiting Fetch blocks heartbeats and joins, which use the same connection.
	config.Consumer.MaxWaitTime = member.HeartbeatInterval / 2

	group := &config.Consumer.Group
	group.InstanceId, group.Heartbeat.Interval, group.Session.Timeout = member.InstanceID, member.HeartbeatInterval, member.SessionTimeout
	// Each member of a batch can interrupt a SyncGroup, which uses one retry.
	group.Rebalance.Retry.Max, group.Rebalance.Retry.Backoff = 100, RetryBackoff
	return config
}

// BuildSaramaOptions returns the adapter options for one of member's assignors.
func BuildSaramaOptions(member *RunningMember, assignor Assignor) []ksarama.Option {
	options := []ksarama.Option{ksarama.OnPlan(member.RecordPlan), ksarama.OnAssignment(member.RecordAssignment), ksarama.Logger(member.Logger)}
	if member.ListMoves {
		options = append(options, ksarama.ListMoves())
	}
	if assignor.Eager {
		options = append(options, ksarama.Eager())
	}
	if member.Standalone && wire.FindProtocolByName(assignor.Protocol).UserDataFormat == wire.FormatOpaque {
		options = append(options, ksarama.InstanceID(member.InstanceID))
	}
	return options
}

func buildSaramaStrategies(member *RunningMember, assignors []Assignor, extraOptions ...ksarama.Option) (list []sarama.BalanceStrategy) {
	for _, assignor := range assignors {
		if assignor.Strategy == nil {
			list = append(list, offline.SaramaStrategies[assignor.Protocol]())
		} else {
			list = append(list, ksarama.Strategy(assignor.Strategy, append(BuildSaramaOptions(member, assignor), extraOptions...)...))
		}
	}
	return list
}

type saramaHandler struct{ member *RunningMember }

func (saramaHandler) Setup(sarama.ConsumerGroupSession) error   { return nil }
func (saramaHandler) Cleanup(sarama.ConsumerGroupSession) error { return nil }

func (h saramaHandler) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	h.member.RecordAssignedPartitions(claim.Topic(), claim.Partition())
	defer h.member.RecordRevokedPartitions(claim.Topic(), claim.Partition())
	for message := range claim.Messages() {
		h.member.HandleRecord(Record{Partition{message.Topic, message.Partition}, message.Offset, message.Key, message.Value, message.Timestamp})
		session.MarkMessage(message, "")
	}
	return nil
}
