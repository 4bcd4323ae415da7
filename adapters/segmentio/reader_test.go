package ksegmentio

import (
	"context"
	"errors"
	"net"
	"testing"

	"github.com/segmentio/kafka-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/internal/kafka/wire"
	"github.com/kassign/kassign/strategies"
)

// newOfflineConfig is a configuration whose dialer reaches nothing.
func newOfflineConfig(balancers ...kafka.GroupBalancer) kafka.ReaderConfig {
	refuse := func(context.Context, string, string) (net.Conn, error) { return nil, errors.New("no network") }
	return kafka.ReaderConfig{Brokers: []string{"localhost:1"}, GroupID: "g", Topic: "x", Dialer: &kafka.Dialer{DialFunc: refuse}, GroupBalancers: balancers}
}

func newReader(t *testing.T, config kafka.ReaderConfig, strategy strategies.Strategy, opts ...Option) *Reader {
	reader, err := NewReader(config, strategy, opts...)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, reader.Close()) })
	return reader
}

func listProtocolNames(r *Reader) (names []string) {
	for _, balancer := range r.Reader.Config().GroupBalancers {
		names = append(names, balancer.ProtocolName())
	}
	return names
}

func TestTheStrategyIsOfferedFirst(t *testing.T) {
	const strategy = strategies.BalanceAwareName
	for _, c := range []struct {
		strategy strategies.Strategy
		listed   []kafka.GroupBalancer
		expected []string
	}{
		{strategies.BalanceAware(), nil, []string{strategy, "range", "roundrobin"}},
		{strategies.BalanceAware(strategies.CoPartition()), nil, []string{strategy, "range"}},
		{strategies.RoundRobin(), nil, []string{"roundrobin", "range"}},
		{strategies.BalanceAware(), []kafka.GroupBalancer{kafka.RackAffinityGroupBalancer{}}, []string{strategy, "rack-affinity"}},
		{strategies.BalanceAware(), []kafka.GroupBalancer{Balancer(strategies.BalanceAware())}, []string{strategy}},
		{strategies.LoadAware(), []kafka.GroupBalancer{Balancer(strategies.BalanceAware())}, []string{strategies.LoadAwareName, strategy}},
	} {
		assert.Equal(t, c.expected, listProtocolNames(newReader(t, newOfflineConfig(c.listed...), c.strategy)))
	}
}

func TestRangeFallbackCoPartitions(t *testing.T) {
	fallback := newReader(t, newOfflineConfig(), strategies.BalanceAware(strategies.CoPartition())).Reader.Config().GroupBalancers[1]
	members := []kafka.GroupMember{{ID: "a", Topics: []string{"x", "y"}}, {ID: "b", Topics: []string{"x", "y"}}}
	unsorted := []kafka.Partition{{Topic: "x", ID: 0}, {Topic: "x", ID: 1}, {Topic: "y", ID: 1}, {Topic: "y", ID: 0}}
	assert.Equal(t, kafka.GroupMemberAssignments{"a": {"x": {0}, "y": {0}}, "b": {"x": {1}, "y": {1}}}, fallback.AssignGroups(members, unsorted))
}

func TestConfigCanMakeAnotherReader(t *testing.T) {
	config := newOfflineConfig(kafka.RoundRobinGroupBalancer{})
	config.WatchPartitionChanges = true
	copied := newReader(t, config, strategies.BalanceAware()).Config()
	assert.Same(t, config.Dialer, copied.Dialer)
	assert.Equal(t, []kafka.GroupBalancer{kafka.RoundRobinGroupBalancer{}}, copied.GroupBalancers)
	assert.True(t, copied.WatchPartitionChanges)
}

func TestRackDefaultsToAffinityBalancer(t *testing.T) {
	config, strategy := newOfflineConfig(kafka.RackAffinityGroupBalancer{Rack: "east"}), strategies.BalanceAware(strategies.RackAware())
	for expected, opts := range map[string][]Option{"east": nil, "west": {Rack("west")}} {
		userData, err := newReader(t, config, strategy, opts...).Reader.Config().GroupBalancers[0].UserData()
		require.NoError(t, err)
		var metadata wire.MemberMetadata
		require.True(t, metadata.Decode(userData))
		assert.Equal(t, expected, metadata.Rack)
	}
}

func TestInvalidSettingsReturnErrors(t *testing.T) {
	for cause, change := range map[string]func(*kafka.ReaderConfig){
		"needs a GroupID":             func(c *kafka.ReaderConfig) { c.GroupID = "" },
		"empty list of broker":        func(c *kafka.ReaderConfig) { c.Brokers = nil },
		"either Topic or GroupTopics": func(c *kafka.ReaderConfig) { c.Topic = "" },
		"SessionTimeout":              func(c *kafka.ReaderConfig) { c.SessionTimeout = -1 },
		"StartOffset":                 func(c *kafka.ReaderConfig) { c.StartOffset = 7 },
		"ReadBackoffMax":              func(c *kafka.ReaderConfig) { c.ReadBackoffMin, c.ReadBackoffMax = 2, 1 },
		"assignors is nil":            func(c *kafka.ReaderConfig) { c.GroupBalancers = []kafka.GroupBalancer{nil} },
	} {
		config := newOfflineConfig()
		change(&config)
		_, err := NewReader(config, strategies.BalanceAware())
		require.ErrorContains(t, err, cause)
	}
	_, err := NewReader(newOfflineConfig(), nil)
	require.ErrorContains(t, err, "needs a strategy")
	_, err = NewReader(newOfflineConfig(), strategies.CooperativeSticky())
	require.ErrorContains(t, err, "cannot run cooperative-sticky")
	_, err = NewReader(newOfflineConfig(kafka.RoundRobinGroupBalancer{}), strategies.BalanceAware(strategies.CoPartition()))
	require.ErrorContains(t, err, `"roundrobin" could split`)
	_, err = NewConsumerGroup(kafka.ConsumerGroupConfig{ID: "g", Brokers: []string{"localhost:1"}}, strategies.BalanceAware())
	require.ErrorContains(t, err, "without a topic")
}
