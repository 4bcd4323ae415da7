package livetest

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/internal/harness/live"
	"github.com/kassign/kassign/strategies"
)

var (
	// KassignStrategies have protocol names of their own.
	KassignStrategies = []strategies.Strategy{strategies.BalanceAware(), strategies.LoadAware()}
	// StandardStrategies share a protocol name with stock assignors.
	StandardStrategies = []strategies.Strategy{
		strategies.Range(), strategies.RoundRobin(), strategies.Sticky(), strategies.CooperativeSticky(),
	}
	// CountStrategies are the built-in strategies that balance partition counts.
	CountStrategies = append([]strategies.Strategy{strategies.BalanceAware()}, StandardStrategies...)
)

// NewAssignorWithOptions returns an assignor for the built-in strategy of the same name, with options.
func NewAssignorWithOptions(t *testing.T, strategy strategies.Strategy, options ...strategies.Option) live.Assignor {
	changed, err := strategies.ByName(strategy.Name(), options...)
	require.NoError(t, err)
	return live.NewKassignAssignor(changed)
}

// AddForEachPair adds a case for each strategy and each client that supports it.
func (c Cases) AddForEachPair(all []strategies.Strategy, clients []live.Client, test func(*testing.T, live.Client, strategies.Strategy)) Cases {
	for _, strategy := range all {
		for _, client := range clients {
			if client.Library.SupportsStrategy(strategy) {
				c[strategy.Name()+"/"+client.Name] = func(t *testing.T) { test(t, client, strategy) }
			}
		}
	}
	return c
}

func isSticky(protocol string) bool {
	return protocol != strategies.RangeName && protocol != strategies.RoundRobinName
}

// RunLifecycle grows a group to four members and stops its leader. The returned group has 36 partitions on three
// members.
func RunLifecycle(t *testing.T, cluster *live.Cluster, client live.Client, strategy strategies.Strategy) *Group {
	g := NewGroup(t, cluster, 12, 24)
	member := func(name string) live.MemberConfig { return NewMember(name, client, live.NewKassignAssignor(strategy)) }
	g.Join(member("b"))
	three := g.Join(member("c"), member("d"))
	g.AssertBalanced(strategy, three)

	// The joining member sorts first, so that a non-sticky plan would change every assignment.
	releases := g.Tracker.ReleaseCounts()
	four := g.Join(member("a"))
	g.AssertBalanced(strategy, four)
	expectedMoves := map[string]int{"b": 3, "c": 3, "d": 3}
	g.AssertMoves(strategy, three, four, expectedMoves)
	if isCooperative(client, strategy) {
		assert.Equal(t, expectedMoves, g.CountReleasesSince(releases), "retained partitions must not be revoked")
	} else {
		assert.GreaterOrEqual(t, g.CountReleasesSince(releases)["b"], 12, "an eager member revokes all its partitions")
	}

	left := g.Leave("b")
	g.AssertBalanced(strategy, left)
	g.AssertMoves(strategy, four, left, map[string]int{"b": 9})
	return g
}

// AssertMoves asserts the number of partitions revoked from each member, if strategy is sticky.
func (g *Group) AssertMoves(strategy strategies.Strategy, before, after live.State, expectedMoves map[string]int) {
	g.t.Helper()
	if isSticky(strategy.Name()) {
		assert.Equal(g.t, expectedMoves, after.Owners.CountRevoked(before.Owners), "moves")
	}
}

// AssertBalanced asserts the balance guarantee of strategy. Partition counts must be multiples of the member count.
func (g *Group) AssertBalanced(strategy strategies.Strategy, state live.State) {
	g.t.Helper()
	members := g.Members()
	assert.Equal(g.t, strategy.Name(), state.Protocol)
	assert.Zero(g.t, state.Owners.Spread(members), "partition counts: %v", state.Owners.CountByMember())

	expected, count := live.Owners{}, int32(len(members))
	switch strategy.Name() {
	case strategies.BalanceAwareName:
		for topic := range g.Topics {
			assert.Zero(g.t, state.Owners.FilterByTopic(topic).Spread(members), topic)
		}
	case strategies.RangeName:
		for _, p := range g.Topics.Partitions() {
			expected[p] = members[p.Index*count/g.Topics[p.Topic]]
		}
		assert.Equal(g.t, expected, state.Owners)
	case strategies.RoundRobinName:
		for _, p := range g.Topics.Partitions() {
			expected[p] = members[p.Index%count]
		}
		assert.Equal(g.t, expected, state.Owners)
	}
}

// RunCapacityTest checks that each topic is divided in proportion to the members' capacities.
func RunCapacityTest(t *testing.T, cluster *live.Cluster, leader live.Client) {
	g := NewGroup(t, cluster, 6, 12)
	g.Join(NewMember("single", leader, live.NewKassignAssignor(strategies.BalanceAware())))
	owners := g.Join(
		NewMember("double", SelectCompatibleClient(leader, live.Franz), live.NewKassignAssignor(strategies.BalanceAware(strategies.Capacity(2)))),
		NewMember("triple", SelectCompatibleClient(leader, SaramaDefault), live.NewKassignAssignor(strategies.BalanceAware(strategies.Capacity(3)))),
	).Owners
	for topic, size := range g.Topics {
		share := int(size) / 6
		assert.Equal(t, map[string]int{"single": share, "double": 2 * share, "triple": 3 * share}, owners.FilterByTopic(topic).CountByMember())
	}
}
