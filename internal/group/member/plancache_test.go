package member

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/internal/kafka/wire"
	"github.com/kassign/kassign/strategies"
)

// nonIdempotentStrategy plans with BalanceAware, and then gives every topic the first one's owners.
// BalanceAware finds that uneven in the next round, so it never agrees with itself.
type nonIdempotentStrategy struct{ calls *int }

func (nonIdempotentStrategy) Name() string { return "nonIdempotentStrategy" }

func (c nonIdempotentStrategy) Assign(group *strategies.Group, plan *strategies.Plan) error {
	if group.Topics() > 0 { // not the probe of CheckUnwrap
		*c.calls++
	}
	err := strategies.BalanceAware().Assign(group, plan)
	for topic := 1; topic < group.Topics(); topic++ {
		for partition := range group.Partitions(topic) {
			owner, _ := plan.Owner(0, partition)
			plan.Assign(topic, partition, owner)
		}
	}
	return err
}

// rotatingStrategy moves every partition to the next member, every time.
type rotatingStrategy struct{}

func (rotatingStrategy) Name() string { return "rotatingStrategy" }

func (rotatingStrategy) Assign(group *strategies.Group, plan *strategies.Plan) error {
	for partition := range group.Partitions(0) {
		previous, _ := group.Previous(0, partition)
		plan.Assign(0, partition, (previous+1)%group.Members())
	}
	return nil
}

func TestAnyStrategyConvergesInTwoRounds(t *testing.T) {
	g, calls := newTestGroup(t, map[string]int{"x": 12, "y": 12, "z": 12}), 0
	for i := range 5 {
		g.addConsumer(fmt.Sprint("m", i), nonIdempotentStrategy{&calls}, []string{"x", "y", "z"})
		assert.LessOrEqual(t, g.runUntilStable(), 2)
	}
	assert.ElementsMatch(t, []int{9, 9, 6, 6, 6}, g.countPartitionsByMember())
	assert.Equal(t, 5, calls, "a second round does not ask the strategy")
}

func TestChangedGroupIsReplanned(t *testing.T) {
	for name, change := range map[string]func(*testGroup){
		"a member joins": func(g *testGroup) { g.addConsumer("c", strategies.BalanceAware(), onlyX) },
		"a topic grows":  func(g *testGroup) { g.setPartitionCount("x", 9) },
		"a subscription": func(g *testGroup) { g.consumers[1].topics = xAndY },
	} {
		g := newTestGroup(t, map[string]int{"x": 6, "y": 3})
		g.addConsumer("a", strategies.BalanceAware(), onlyX)
		g.runUntilStable()
		g.addConsumer("b", strategies.BalanceAware(), onlyX)
		require.True(t, g.runRound())
		change(g)
		g.runUntilStable()
		expected := map[bool][]int{true: {2, 2, 2}, false: {5, 4}}[len(g.consumers) == 3]
		assert.ElementsMatch(t, expected, g.countPartitionsByMember(), name)
	}
}

func TestReplayWithholdsAfterMissedSync(t *testing.T) {
	g := newTestGroup(t, map[string]int{"x": 2})
	a := g.addConsumer("a", rotatingStrategy{}, onlyX)
	g.runUntilStable()
	b := g.addConsumer("b", rotatingStrategy{}, onlyX)
	owned, generation := a.owned, a.generation
	require.True(t, g.runRound())
	a.owned, a.generation = owned, generation

	assert.True(t, g.runRound())
	assert.Empty(t, b.owned)
	assert.False(t, g.runRound())
	assert.Equal(t, []int{0, 2}, g.countPartitionsByMember())
}

func TestRepeatedRoundIgnoresCachedPlan(t *testing.T) {
	g, calls := newTestGroup(t, map[string]int{"x": 4}), 0
	a := g.addConsumer("a", nonIdempotentStrategy{&calls}, onlyX)
	g.runUntilStable()
	a.encodeJoin()
	g.addConsumer("b", nonIdempotentStrategy{&calls}, onlyX).encodeJoin()
	for range 3 {
		require.NoError(t, g.planRound())
	}
	assert.Equal(t, 4, calls)
}

func TestCachedPlanRestoresPreviousOwners(t *testing.T) {
	g := newTestGroup(t, map[string]int{"x": 12})
	for _, id := range []string{"d", "c", "b", "a"} {
		g.addConsumer(id, strategies.BalanceAware(), onlyX, withInstanceID(id))
		g.runUntilStable()
	}
	lostSession, restarted := g.consumers[1].owned, g.consumers[2].owned
	g.consumers[1].owned = nil
	g.consumers[2] = g.newConsumer("z", strategies.BalanceAware(), onlyX, withInstanceID("b"))
	g.consumers[3].owned = nil
	assert.Equal(t, 1, g.runUntilStable())
	assert.Equal(t, lostSession, g.consumers[1].owned)
	assert.Equal(t, restarted, g.consumers[2].owned)
}

func TestClaimOverridesCachedPlan(t *testing.T) {
	g := newTestGroup(t, map[string]int{"x": 2})
	a, b := g.addConsumer("a", strategies.BalanceAware(), onlyX), g.addConsumer("b", strategies.BalanceAware(), onlyX)
	g.runUntilStable()
	taken := b.owned
	a.owned, b.owned = taken, nil
	g.runUntilStable()
	assert.Equal(t, taken, a.owned)
}

func decodeLastAssignment(userData []byte) map[string][]int32 {
	var metadata wire.MemberMetadata
	metadata.Decode(userData)
	return metadata.LastAssignment.Partitions.ToMap()
}

func TestConsumersOfDifferentTopicsShareAssignor(t *testing.T) {
	shared := newTestGroup(t, nil).newConsumer("a", strategies.BalanceAware(), nil, withoutConsumer, func(o *Options) { o.Eager = true })
	assign := func(topic string, partition int32) {
		shared.HandleAssignment(wire.Assignment{Partitions: wire.EncodePartitionList(map[string][]int32{topic: {partition}})}, 1)
	}
	shared.Join([]string{"x"}, wire.NoGeneration)
	shared.Join([]string{"y"}, wire.NoGeneration)
	assign("x", 1)
	assign("y", 2)
	for topic, partition := range map[string]int32{"x": 1, "y": 2} {
		userData, _ := shared.Join([]string{topic}, wire.NoGeneration)
		assert.Equal(t, map[string][]int32{topic: {partition}}, decodeLastAssignment(userData))
	}
	assert.Zero(t, shared.log.countOccurrences("WARN"))

	for partition := range int32(3) {
		assign("x", partition)
	}
	assert.Equal(t, 1, shared.log.countOccurrences("several consumers of the same topics share one adapter value"))
}

func TestLastAssignmentIsOmittedWithOwnedPartitions(t *testing.T) {
	g, listsOwned := newTestGroup(t, map[string]int{"x": 1}), true
	c := g.addConsumer("a", strategies.BalanceAware(), onlyX, func(o *Options) {
		o.Client.HidesJoinState, o.Client.ListsOwnedPartitions = true, func() bool { return listsOwned }
	})
	g.runUntilStable()
	userData, _ := c.Join(onlyX, wire.NoGeneration)
	assert.Empty(t, decodeLastAssignment(userData))
	listsOwned = false
	userData, _ = c.Join(onlyX, wire.NoGeneration)
	assert.Equal(t, c.owned, decodeLastAssignment(userData))
}
