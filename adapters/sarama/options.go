package ksarama

import (
	"log/slog"

	"github.com/IBM/sarama"

	"github.com/kassign/kassign/internal/group/member"
	"github.com/kassign/kassign/internal/kafka/broker/saramabroker"
	"github.com/kassign/kassign/strategies"
)

// Option configures [NewConsumerGroup], [NewConsumerGroupFromClient] or [Strategy].
type Option func(*options)

type options = member.Options

// Logger sets the destination of log messages. The default is [slog.Default].
func Logger(logger *slog.Logger) Option { return func(o *options) { o.Logger = logger } }

// OnPlan calls hook with a summary of each plan that the member makes, or fails to
// make, as leader. The whole group waits for it, so it must not block.
func OnPlan(hook func(strategies.Summary)) Option {
	return func(o *options) { o.OnPlan = hook }
}

// OnCheck calls hook with the leader's figures after each periodic check of a strategy that
// measures traffic. It runs concurrently with the other hooks, and must not block. A
// standalone [Strategy] runs no checks.
func OnCheck(hook func(strategies.Check)) Option { return func(o *options) { o.OnCheck = hook } }

// ListMoves adds to each summary every owner change, with its hosts and weight.
func ListMoves() Option { return func(o *options) { o.ListMoves = true } }

// OnAssignment calls hook after each rebalance, on every member, with its partitions
// and the selected protocol. It must not block. Under [Strategy] it is not called
// while the group runs another assignor.
func OnAssignment(hook func(strategies.Assignment)) Option {
	return func(o *options) { o.OnAssignment = hook }
}

// Eager makes the member revoke all its partitions before each rebalance, even
// under a cooperative strategy, which stays sticky. It is for frameworks such as
// goka, which expect a new session after every rebalance.
func Eager() Option { return func(o *options) { o.Eager = true } }

// NoFallback offers the strategy alone, whatever the configuration lists. It is for
// [NewConsumerGroupFromClient], whose client's list cannot be empty.
func NoFallback() Option { return func(o *options) { o.Fallback = []member.NamedAssignor{} } }

// InstanceID tells [Strategy] a static member's Consumer.Group.InstanceId. Range and
// RoundRobin then order members as Java does, rather than by member ID, and under
// kassign's own protocol names the member warns if it restarts with other topics or
// options. It does not apply to Sticky and CooperativeSticky.
func InstanceID(id string) Option { return func(o *options) { o.InstanceID = id } }

// Rack sets the member's rack, in place of Config.RackID.
func Rack(rack string) Option { return func(o *options) { o.Rack = rack } }

// Cluster gives [Strategy] a client, whose configuration and brokers it uses to read metadata
// and offsets on connections of its own. The rack options, Fleet and LoadAware need that.
// Its configuration also supplies the
// member's Version and RackID, and under kassign's own protocol names its InstanceId.
// [NewConsumerGroup] has a client of its own, and ignores this option.
func Cluster(client sarama.Client) Option {
	return func(o *options) {
		if client != nil {
			o.Client = newClientConfig(client)
		}
	}
}

func newClientConfig(client sarama.Client) member.ClientConfig {
	config := client.Config()
	group := &config.Consumer.Group
	return member.ClientConfig{
		Admin: saramabroker.NewAdmin(client), InstanceID: group.InstanceId, Rack: config.RackID,
		EagerOnly: !config.Version.IsAtLeast(sarama.V2_4_0_0), HidesJoinState: true,
		Timeout:           min(group.Session.Timeout, group.Rebalance.Timeout),
		HeartbeatInterval: group.Heartbeat.Interval, MetadataInterval: config.Metadata.RefreshFrequency,
	}
}
