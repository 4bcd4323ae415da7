package ksegmentio_test

import (
	"bytes"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/segmentio/kafka-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	ksegmentio "github.com/kassign/kassign/adapters/segmentio"
	"github.com/kassign/kassign/strategies"
)

func newPartitions(topic string, ids ...int) (all []kafka.Partition) {
	for _, id := range ids {
		all = append(all, kafka.Partition{Topic: topic, ID: id})
	}
	return all
}

// newMembers returns members that read the topics and send what the balancer does.
func newMembers(t *testing.T, balancer kafka.GroupBalancer, topics []string, ids ...string) (members []kafka.GroupMember) {
	for _, id := range ids {
		userData, err := balancer.UserData()
		require.NoError(t, err)
		members = append(members, kafka.GroupMember{ID: id, Topics: topics, UserData: userData})
	}
	return members
}

func newLoggerOption(log *bytes.Buffer) ksegmentio.Option {
	return ksegmentio.Logger(slog.New(slog.NewTextHandler(log, nil)))
}

func TestPartitionsMayComeInAnyOrder(t *testing.T) {
	balancer := ksegmentio.Balancer(strategies.Range())
	partitions := slices.Concat(newPartitions("x", 2, 0), newPartitions("y", 1, 0), newPartitions("x", 1))
	assert.Equal(t, kafka.GroupMemberAssignments{"a": {"x": {0, 1}, "y": {0}}, "b": {"x": {2}, "y": {1}}},
		balancer.AssignGroups(newMembers(t, balancer, []string{"y", "x"}, "b", "a"), partitions))
}

func TestAnIdleMemberGetsAnEmptyAssignment(t *testing.T) {
	balancer := ksegmentio.Balancer(strategies.Range())
	assert.Equal(t, kafka.GroupMemberAssignments{"a": {"x": {0}}, "b": {}},
		balancer.AssignGroups(newMembers(t, balancer, []string{"x"}, "a", "b"), newPartitions("x", 0)))
}

func TestCachedPlanKeepsStandaloneBalancerSticky(t *testing.T) {
	for _, strategy := range []strategies.Strategy{strategies.Sticky(), strategies.BalanceAware()} {
		balancer, topics, partitions := ksegmentio.Balancer(strategy), []string{"x"}, newPartitions("x", 0, 1, 2, 3, 4, 5)
		before := balancer.AssignGroups(newMembers(t, balancer, topics, "b", "c"), partitions)
		after := balancer.AssignGroups(newMembers(t, balancer, topics, "a", "b", "c"), partitions)
		for _, id := range []string{"b", "c"} {
			assert.Len(t, after[id]["x"], 2)
			assert.Subset(t, before[id]["x"], after[id]["x"], strategy.Name())
		}
	}
}

func TestRacksAreReadFromClientPartitions(t *testing.T) {
	strategy := strategies.BalanceAware(strategies.RackAware())
	east, west := kafka.Broker{ID: 1, Host: "one", Rack: "east"}, kafka.Broker{ID: 2, Host: "two", Rack: "west"}
	members := slices.Concat(
		newMembers(t, ksegmentio.Balancer(strategy, ksegmentio.Rack("east")), []string{"x"}, "a"),
		newMembers(t, ksegmentio.Balancer(strategy, ksegmentio.Rack("west")), []string{"x"}, "b"))
	var summary strategies.Summary
	leader := ksegmentio.Balancer(strategy, newLoggerOption(new(bytes.Buffer)), ksegmentio.OnPlan(func(s strategies.Summary) { summary = s }))

	partitions := []kafka.Partition{{Topic: "x", ID: 1, Replicas: []kafka.Broker{east, west}}, {Topic: "x", ID: 0, Replicas: []kafka.Broker{west, east}}}
	assert.Equal(t, kafka.GroupMemberAssignments{"a": {"x": {1}}, "b": {"x": {0}}}, leader.AssignGroups(members, partitions))
	assert.Empty(t, summary.Skipped)

	partitions[0].Replicas[1] = kafka.Broker{ID: 3}
	leader.AssignGroups(members, partitions)
	assert.Contains(t, strings.Join(summary.Skipped, ""), "a replica's broker is down")
}

type failingStrategy func() error

func (failingStrategy) Name() string                                       { return "failingStrategy" }
func (b failingStrategy) Assign(*strategies.Group, *strategies.Plan) error { return b() }

func TestRecoveryStrategyAssignsEveryPartition(t *testing.T) {
	for cause, strategy := range map[string]failingStrategy{
		"test error":   func() error { return errors.New("test error") },
		"panic: oops":  func() error { panic("oops") },
		"has no owner": func() error { return nil },
	} {
		var log bytes.Buffer
		var summaries []strategies.Summary
		balancer := ksegmentio.Balancer(strategy, newLoggerOption(&log), ksegmentio.OnPlan(func(s strategies.Summary) { summaries = append(summaries, s) }))
		plan := balancer.AssignGroups(newMembers(t, balancer, []string{"x"}, "a", "b"), newPartitions("x", 0, 1))

		assert.ElementsMatch(t, [][]int{{0}, {1}}, [][]int{plan["a"]["x"], plan["b"]["x"]}, cause)
		require.Len(t, summaries, 1)
		require.ErrorContains(t, summaries[0].Err, cause)
		assert.Contains(t, log.String(), cause)
		assert.Contains(t, log.String(), "plans this rebalance")
	}
}

// failingWrapper fails, but declares what the strategy that it wraps does.
type failingWrapper struct {
	failingStrategy
	inner strategies.Strategy
}

func (b failingWrapper) Unwrap() strategies.Strategy { return b.inner }

func TestRecoveryStrategyCoPartitions(t *testing.T) {
	strategy := failingWrapper{func() error { panic("oops") }, strategies.BalanceAware(strategies.CoPartition())}
	balancer := ksegmentio.Balancer(strategy, newLoggerOption(new(bytes.Buffer)))
	plan := balancer.AssignGroups(newMembers(t, balancer, []string{"x", "y"}, "a", "b"), slices.Concat(newPartitions("x", 0, 1, 2), newPartitions("y", 0, 1, 2)))
	assert.ElementsMatch(t, []int{0, 1, 2}, slices.Concat(plan["a"]["x"], plan["b"]["x"]))
	assert.Equal(t, plan["a"]["x"], plan["a"]["y"])
}

func TestAGroupPastTheLimitsStillGetsAPlan(t *testing.T) {
	var log bytes.Buffer
	balancer := ksegmentio.Balancer(strategies.BalanceAware(), newLoggerOption(&log))
	plan := balancer.AssignGroups(newMembers(t, balancer, []string{"x"}, "a"), newPartitions("x", 0, strategies.MaxPartitions))
	assert.Equal(t, kafka.GroupMemberAssignments{"a": {"x": {0, strategies.MaxPartitions}}}, plan)
	assert.Contains(t, log.String(), "past the limit")
}

func TestMissingTopicWithoutClusterAssignsKnownTopics(t *testing.T) {
	var log bytes.Buffer
	balancer := ksegmentio.Balancer(strategies.Range(), newLoggerOption(&log))
	before := balancer.AssignGroups(newMembers(t, balancer, []string{"x"}, "a", "b"), newPartitions("x", 0, 1))
	for range 2 {
		assert.Equal(t, before, balancer.AssignGroups(newMembers(t, balancer, []string{"x", "missing"}, "a", "b"), nil))
	}
	assert.Equal(t, 1, strings.Count(log.String(), "give it option Cluster"))
}

func TestBalancerRejectsUnsupportedOptions(t *testing.T) {
	fleet := strategies.BalanceAware(strategies.Fleet("g", map[string][]string{"g": {"x"}, "h": {"y"}}))
	for cause, build := range map[string]func(){
		"needs a strategy":   func() { ksegmentio.Balancer(nil) },
		"cooperative-sticky": func() { ksegmentio.Balancer(strategies.CooperativeSticky()) },
		"Fleet":              func() { ksegmentio.Balancer(fleet) },
		"load-aware-sticky":  func() { ksegmentio.Balancer(strategies.LoadAware()) },
		"option Rack":        func() { ksegmentio.Balancer(strategies.RoundRobin(), ksegmentio.Rack("east")) },
		"OnAssignment": func() {
			ksegmentio.Balancer(strategies.Range(), ksegmentio.OnAssignment(func(strategies.Assignment) {}))
		},
	} {
		func() {
			defer func() { assert.Contains(t, recover(), cause) }()
			build()
		}()
	}
}
