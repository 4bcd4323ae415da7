//go:build interop

package main

import (
	"context"

	"github.com/IBM/sarama"

	ksarama "github.com/kassign/kassign/adapters/sarama"
)

func (m *member) runSarama(ctx context.Context) error {
	config := sarama.NewConfig()
	config.ClientID, config.Metadata.Full = m.settings["client.id"], false
	config.Consumer.Offsets.Initial, config.Consumer.MaxWaitTime = sarama.OffsetOldest, heartbeat/2
	settings := &config.Consumer.Group
	settings.InstanceId, settings.Heartbeat.Interval, settings.Session.Timeout = m.settings["group.instance.id"], heartbeat, 600*heartbeat
	settings.Rebalance.Retry.Backoff = heartbeat
	settings.Rebalance.GroupStrategies = []sarama.BalanceStrategy{ksarama.Strategy(m.newStrategy())}
	if m.hasRangeFallback() {
		settings.Rebalance.GroupStrategies = append(settings.Rebalance.GroupStrategies, sarama.NewBalanceStrategyRange())
	}
	group, err := sarama.NewConsumerGroup([]string{m.settings["bootstrap.servers"]}, m.settings["group.id"], config)
	if err != nil {
		return err
	}
	defer group.Close()
	for {
		if err := group.Consume(ctx, m.topics, m); ctx.Err() != nil {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func (*member) Setup(sarama.ConsumerGroupSession) error   { return nil }
func (*member) Cleanup(sarama.ConsumerGroupSession) error { return nil }

func (m *member) ConsumeClaim(_ sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	m.reportEvent("acquire %s %d", claim.Topic(), claim.Partition())
	defer m.reportEvent("release %s %d", claim.Topic(), claim.Partition())
	for message := range claim.Messages() {
		m.reportEvent("record %s %d %d", message.Topic, message.Partition, message.Offset)
	}
	return nil
}
