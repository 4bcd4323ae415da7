package ksegmentio

import (
	"github.com/segmentio/kafka-go"

	"github.com/kassign/kassign/internal/group/member"
	"github.com/kassign/kassign/strategies"
)

// ConsumerGroup is a [kafka.ConsumerGroup] that runs a strategy. Closing either stops
// kassign's background work.
type ConsumerGroup struct{ *kafka.ConsumerGroup }

// NewConsumerGroup is [kafka.NewConsumerGroup] with a strategy. It treats config as
// [NewReader] does.
func NewConsumerGroup(config kafka.ConsumerGroupConfig, strategy strategies.Strategy, opts ...Option) (*ConsumerGroup, error) {
	c, err := newConsumer(config, strategy, member.CollectOptions(opts))
	if err != nil {
		return nil, err
	}
	config.Dialer, config.GroupBalancers, config.WatchPartitionChanges = c.dialer, c.balancers, false
	group, err := kafka.NewConsumerGroup(config)
	if err != nil {
		return nil, err
	}
	return &ConsumerGroup{group}, nil
}
