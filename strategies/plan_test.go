package strategies_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/strategies"
)

type partitionsByTopic = map[string][]int32

func runStrategy(t *testing.T, s strategies.Strategy, members []strategies.Member, topics ...strategies.Topic) *strategies.Plan {
	group, err := strategies.NewGroup(members, topics)
	require.NoError(t, err)
	plan, err := strategies.Run(s, group)
	require.NoError(t, err)
	return plan
}

func TestEmptyGroups(t *testing.T) {
	for _, s := range []strategies.Strategy{strategies.Range(), strategies.RoundRobin(), strategies.Sticky(), strategies.BalanceAware()} {
		plan := runStrategy(t, s, nil, strategies.Topic{Name: "t", Partitions: 1})
		assert.Empty(t, plan.Assignments())
		assert.Zero(t, plan.Score())
		plan = runStrategy(t, s, []strategies.Member{{ID: "a", Topics: []string{"t"}}}, strategies.Topic{Name: "t"})
		assert.Equal(t, map[string]partitionsByTopic{"a": {}}, plan.Assignments())
	}
}

func TestJavaOrder(t *testing.T) {
	topicNames := []string{"x", "y"}
	members := []strategies.Member{
		{ID: "a", Topics: topicNames},
		{ID: "b", Topics: topicNames, InstanceID: "\uff5e"},
		{ID: "c", Topics: topicNames[:1], InstanceID: "\U0001f600"}, // first in UTF-16, though not in UTF-8
	}
	topics := []strategies.Topic{{Name: "x", Partitions: 4}, {Name: "y", Partitions: 3}}
	assert.Equal(t, map[string]partitionsByTopic{"c": {"x": {0, 1}}, "b": {"x": {2}, "y": {0, 1}}, "a": {"x": {3}, "y": {2}}},
		runStrategy(t, strategies.Range(), members, topics...).Assignments())
	assert.Equal(t, map[string]partitionsByTopic{"c": {"x": {0, 3}}, "b": {"x": {1}, "y": {0, 2}}, "a": {"x": {2}, "y": {1}}},
		runStrategy(t, strategies.RoundRobin(), members, topics...).Assignments())
}

func TestRackAwareRangeKeepsTopicsAligned(t *testing.T) {
	racks := [][]string{{"2"}, {"1"}, {"2"}, {"3", "1"}}
	members := []strategies.Member{{ID: "a", Topics: []string{"x", "y"}, Rack: "1"}, {ID: "b", Topics: []string{"x", "y"}, Rack: "2"}}
	plan := runStrategy(t, strategies.Range(strategies.RackAwareReplicas()), members,
		strategies.Topic{Name: "x", Partitions: 4, Racks: racks}, strategies.Topic{Name: "y", Partitions: 4, Racks: racks})
	assert.Equal(t, map[string]partitionsByTopic{"a": {"x": {1, 3}, "y": {1, 3}}, "b": {"x": {0, 2}, "y": {0, 2}}}, plan.Assignments())
	assert.Zero(t, plan.Score().OffRack)
}

func TestScore(t *testing.T) {
	topicNames := []string{"x", "y"}
	members := []strategies.Member{
		{ID: "a", Topics: topicNames, Host: "h", Rack: "1", Owned: partitionsByTopic{"x": {0, 1, 2}, "y": {0}}},
		{ID: "b", Topics: topicNames, Host: "h", Owned: partitionsByTopic{"y": {1, 2}}},
		{ID: "c", Topics: topicNames},
	}
	topics := []strategies.Topic{{Name: "x", Partitions: 3}, {Name: "y", Partitions: 3, Racks: [][]string{{"2"}, {"2"}, {"2"}}}}
	group, err := strategies.NewGroup(members, topics)
	require.NoError(t, err)
	assert.Equal(t, strategies.Score{MemberSpread: 4, TopicSpread: 3, HostSpread: 6, OffRack: 1}, group.Score())
	assert.Equal(t, strategies.Score{HostSpread: 2, Moves: 3, Withheld: 3, OffRack: 1},
		runStrategy(t, strategies.BalanceAware(), members, topics...).Score())
}

// Sticky promises nothing about single topics, but should not start by giving
// each member a topic of its own.
func TestStickyColdStartSpreadsEveryTopic(t *testing.T) {
	topicNames := []string{"x", "y"}
	plan := runStrategy(t, strategies.Sticky(), []strategies.Member{{ID: "a", Topics: topicNames}, {ID: "b", Topics: topicNames}},
		strategies.Topic{Name: "x", Partitions: 8}, strategies.Topic{Name: "y", Partitions: 8})
	assert.Zero(t, plan.Score().TopicSpread)
}

// sequentialStrategy runs one strategy after another on the same plan.
type sequentialStrategy struct{ first, second strategies.Strategy }

func (sequentialStrategy) Name() string { return "chained" }

func (c sequentialStrategy) Assign(group *strategies.Group, plan *strategies.Plan) error {
	return errors.Join(c.first.Assign(group, plan), c.second.Assign(group, plan))
}

func TestBuiltInReplacesAnEarlierPlan(t *testing.T) {
	members := []strategies.Member{{ID: "a", Topics: []string{"t"}, Rack: "1"}, {ID: "b", Topics: []string{"t"}, Rack: "2"}}
	topic := strategies.Topic{Name: "t", Partitions: 2, Racks: [][]string{{"2"}, {"1"}}}
	for _, s := range []strategies.Strategy{strategies.Range(strategies.RackAware()), strategies.Sticky(), strategies.BalanceAware()} {
		assert.Equal(t, runStrategy(t, s, members, topic).Assignments(), runStrategy(t, sequentialStrategy{failover{}, s}, members, topic).Assignments(), s.Name())
	}
}

func TestStickyStartsEvenlyWithOverlappingSubscriptions(t *testing.T) {
	members := []strategies.Member{
		{ID: "a", Topics: []string{"x", "y"}}, {ID: "b", Topics: []string{"y", "z"}}, {ID: "c", Topics: []string{"x", "z"}},
	}
	plan := runStrategy(t, strategies.Sticky(), members,
		strategies.Topic{Name: "x", Partitions: 20}, strategies.Topic{Name: "y", Partitions: 20}, strategies.Topic{Name: "z", Partitions: 20})
	assert.Zero(t, plan.Score().TopicSpread)
}
