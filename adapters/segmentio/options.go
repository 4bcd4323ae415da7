package ksegmentio

import (
	"log/slog"

	"github.com/segmentio/kafka-go"

	"github.com/kassign/kassign/internal/group/member"
	"github.com/kassign/kassign/internal/kafka/broker/segmentiobroker"
	"github.com/kassign/kassign/strategies"
)

// Option configures [NewReader], [NewConsumerGroup] or [Balancer].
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
// standalone [Balancer] runs no checks.
func OnCheck(hook func(strategies.Check)) Option { return func(o *options) { o.OnCheck = hook } }

// ListMoves adds to each summary every owner change, with its hosts and weight.
func ListMoves() Option { return func(o *options) { o.ListMoves = true } }

// OnAssignment calls hook after each rebalance, on every member, with its partitions
// and the selected protocol. It must not block. [Balancer] refuses it.
func OnAssignment(hook func(strategies.Assignment)) Option {
	return func(o *options) { o.OnAssignment = hook }
}

// Rack sets the member's rack, for a rack-aware strategy. The default is that of a
// [kafka.RackAffinityGroupBalancer] among the configuration's GroupBalancers.
func Rack(rack string) Option { return func(o *options) { o.Rack = rack } }

// Cluster gives [Balancer] the brokers and the dialer, which may be nil, to read
// metadata and offsets through. Fleet and LoadAware need it, and so does a group
// that is to go on while one of its topics does not exist. [NewReader] and
// [NewConsumerGroup] take both from their configuration, and ignore this option.
func Cluster(brokers []string, dialer *kafka.Dialer) Option {
	return func(o *options) {
		if len(brokers) > 0 {
			o.Client.Admin = segmentiobroker.NewAdmin(brokers, dialer)
		}
	}
}
