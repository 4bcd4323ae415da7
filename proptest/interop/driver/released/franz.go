//go:build interop

package main

import (
	"context"

	"github.com/twmb/franz-go/pkg/kgo"

	kfranz "github.com/kassign/kassign/adapters/franz"
)

// buildLoadAwareOptions is nil in a release that lacks the strategy.
var buildLoadAwareOptions func() []kgo.Opt

func (m *member) runFranz(ctx context.Context) error {
	newReporter := func(verb string) func(context.Context, *kgo.Client, map[string][]int32) {
		return func(_ context.Context, _ *kgo.Client, topics map[string][]int32) {
			for topic, partitions := range topics {
				for _, partition := range partitions {
					m.reportEvent("%s %s %d", verb, topic, partition)
				}
			}
		}
	}
	balancers := kgo.Balancers(kfranz.Balancer(m.newStrategy()))
	if m.hasRangeFallback() {
		balancers = kgo.Balancers(kfranz.Balancer(m.newStrategy(), kfranz.Eager()), kgo.RangeBalancer())
	}
	options := []kgo.Opt{
		kgo.SeedBrokers(m.settings["bootstrap.servers"]), kgo.ClientID(m.settings["client.id"]), balancers,
		kgo.ConsumerGroup(m.settings["group.id"]), kgo.ConsumeTopics(m.topics...), kgo.HeartbeatInterval(heartbeat),
		kgo.FetchMaxWait(heartbeat), kgo.OnPartitionsAssigned(newReporter("acquire")),
		kgo.OnPartitionsRevoked(newReporter("release")), kgo.OnPartitionsLost(newReporter("release")),
	}
	if m.settings["strategy"] == "load-aware-sticky" {
		options = append(options, buildLoadAwareOptions()...)
	}
	if id := m.settings["group.instance.id"]; id != "" {
		options = append(options, kgo.InstanceID(id))
	}
	client, err := kgo.NewClient(options...)
	if err != nil {
		return err
	}
	defer client.Close()
	for ctx.Err() == nil {
		for _, r := range client.PollFetches(ctx).Records() {
			m.reportEvent("record %s %d %d", r.Topic, r.Partition, r.Offset)
		}
	}
	return nil
}
