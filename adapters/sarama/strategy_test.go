package ksarama_test

import (
	"log/slog"
	"testing"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	ksarama "github.com/kassign/kassign/adapters/sarama"
	"github.com/kassign/kassign/strategies"
)

type members = map[string]sarama.ConsumerGroupMemberMetadata

func TestPlanDoesNotModifyClientMetadata(t *testing.T) {
	topics := map[string][]int32{"t": {2, 0, 1}}
	group := members{"a": {Topics: []string{"t"}, OwnedPartitions: []*sarama.OwnedPartition{nil}}, "b": {}}
	plan, err := ksarama.Strategy(strategies.CooperativeSticky()).Plan(group, topics)
	require.NoError(t, err)
	assert.Equal(t, sarama.BalanceStrategyPlan{"a": {"t": {0, 1, 2}}}, plan)
	plan["a"]["t"][0] = 9
	assert.Equal(t, []int32{2, 0, 1}, topics["t"])
}

func TestGapInTheMetadata(t *testing.T) {
	_, err := ksarama.Strategy(strategies.Range()).Plan(members{"a": {Topics: []string{"t"}}}, map[string][]int32{"t": {0, 2}})
	assert.EqualError(t, err, `kassign: the metadata of topic "t" has 2 partitions, but one numbered 2`)
}

func TestAssignmentData(t *testing.T) {
	assigned := map[string][]int32{"t": {1, 4}}
	expected, err := sarama.NewBalanceStrategySticky().AssignmentData("a", assigned, 7)
	require.NoError(t, err)
	actual, err := ksarama.Strategy(strategies.Sticky()).AssignmentData("a", assigned, 7)
	require.NoError(t, err)
	assert.Equal(t, expected, actual)

	actual, err = ksarama.Strategy(strategies.CooperativeSticky()).AssignmentData("a", assigned, 7)
	require.NoError(t, err)
	assert.Nil(t, actual)

	actual, err = ksarama.Strategy(strategies.BalanceAware()).AssignmentData("a", assigned, 7)
	require.NoError(t, err)
	assert.Equal(t, []byte{0, 0, 0, 0, 0xff, 0xff, 0xff, 0xff}, actual, "an empty sticky lastAssignment")
}

func TestInvalidOptionsPanic(t *testing.T) {
	rackAware, fleet := strategies.RackAware(), strategies.Fleet("g", map[string][]string{"g": {"t"}})
	for expected, build := range map[string]func(){
		"an adapter needs a strategy with a name":                                                  func() { ksarama.Strategy(nil) },
		"options RackAware and RackAwareReplicas need ksarama.NewConsumerGroup or ksarama.Cluster": func() { ksarama.Strategy(strategies.Range(rackAware)) },
		"option Fleet needs ksarama.NewConsumerGroup or ksarama.Cluster":                           func() { ksarama.Strategy(strategies.BalanceAware(fleet)) },
		`option Rack needs RackAware or RackAwareReplicas on strategy "range"`:                     func() { ksarama.Strategy(strategies.Range(), ksarama.Rack("a")) },
		`the user data of protocol "sticky" has no field for option InstanceID`:                    func() { ksarama.Strategy(strategies.Sticky(), ksarama.InstanceID("i")) },
	} {
		assert.PanicsWithValue(t, "kassign: "+expected, build)
	}
}

func TestARejectedPlanReachesTheHookAsAnError(t *testing.T) {
	var summaries []strategies.Summary
	s := ksarama.Strategy(strategies.Range(), ksarama.Logger(slog.New(slog.DiscardHandler)),
		ksarama.OnPlan(func(s strategies.Summary) { summaries = append(summaries, s) }))
	_, err := s.Plan(members{"a": {Topics: []string{"t"}}}, map[string][]int32{"t": {0, 2}})
	require.Len(t, summaries, 1)
	require.ErrorIs(t, summaries[0].Err, err)
	assert.Zero(t, summaries[0].Partitions)
}
