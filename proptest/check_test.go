package proptest

import (
	"errors"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/strategies"
)

// funcStrategy returns each partition's owner, or -1 to leave it unassigned.
type funcStrategy func(g *strategies.Group, topic, partition int) int

func (funcStrategy) Name() string { return "mine" }

func (selectOwner funcStrategy) Assign(g *strategies.Group, plan *strategies.Plan) error {
	for topic := range g.Topics() {
		for partition := range g.Partitions(topic) {
			if m := selectOwner(g, topic, partition); m != -1 {
				plan.Assign(topic, partition, m)
			}
		}
	}
	return nil
}

func selectSubscriberModulo(g *strategies.Group, topic, n int) int {
	subscribers := g.Subscribers(topic)
	return subscribers[n%len(subscribers)]
}

type failingStrategy struct{ funcStrategy }

func (failingStrategy) Assign(*strategies.Group, *strategies.Plan) error {
	return errors.New("assign failed")
}

type eagerFuncStrategy struct{ funcStrategy }

func (eagerFuncStrategy) Eager() bool { return true }

func alternateOwner(g *strategies.Group, topic, partition int) int {
	subscribers := g.Subscribers(topic)
	if previous, _ := g.Previous(topic, partition); previous == subscribers[0] {
		return subscribers[len(subscribers)-1]
	}
	return subscribers[0]
}

func TestCheckAcceptsValidStrategies(t *testing.T) {
	t.Parallel()
	require.NoError(t, Check(funcStrategy(selectSubscriberModulo)))
	require.NoError(t, Check(strategies.BalanceAware(strategies.RackAware()), append(balanceAwarePromises, NearLeader)...))
}

func TestCheckRejectsInvalidStrategies(t *testing.T) {
	var callCount atomic.Int64
	for name, c := range map[string]struct {
		strategy strategies.Strategy
		promises []Promise
		expected string
	}{
		"skips a partition": {
			strategy: funcStrategy(func(g *strategies.Group, topic, partition int) int {
				return []int{selectSubscriberModulo(g, topic, 0), -1}[partition%2]
			}),
			expected: `partition 1 of topic "t\d" has no owner`,
		},
		"ignores subscriptions": {
			strategy: funcStrategy(func(*strategies.Group, int, int) int { return 0 }),
			expected: `partition \d of topic "t\d" goes to member "\w+", which does not subscribe`,
		},
		"assigns to an unknown member": {
			strategy: funcStrategy(func(g *strategies.Group, _, _ int) int { return g.Members() }),
			expected: `partition 0 of topic "t\d" goes to member number \d, which does not exist`,
		},
		"panics": {
			strategy: funcStrategy(func(g *strategies.Group, topic, partition int) int { return g.Subscribers(topic)[partition] }),
			expected: `panic: .*index out of range`,
		},
		"fails": {strategy: failingStrategy{}, expected: `assign failed`},
		"keeps state": {
			strategy: funcStrategy(func(g *strategies.Group, topic, _ int) int {
				return selectSubscriberModulo(g, topic, int(callCount.Add(1)))
			}),
			expected: `partition \d of topic "t\d" goes to \["\w+"\] through the Go API, but to`,
		},
		"never stabilizes": {strategy: funcStrategy(alternateOwner), expected: `partition \d of topic "t\d" (has no owner after two rounds|goes to .* when stable)`},
		"never stabilizes, eager": {
			strategy: eagerFuncStrategy{alternateOwner},
			expected: `partition \d of topic "t\d" goes to \["\w+"\] when stable, but to \["\w+"\] after one more round`,
		},
		"is uneven":       {funcStrategy(selectSubscriberModulo), []Promise{EvenMembers}, `goal of even members`},
		"is not sticky":   {strategies.RoundRobin(), []Promise{FewestMoves}, `goal of fewest moves`},
		"ignores topics":  {strategies.Sticky(), []Promise{EvenMembers, EvenTopics}, `goal of even topics`},
		"ignores hosts":   {strategies.Sticky(), []Promise{EvenMembers, EvenHosts}, `goal of even hosts`},
		"ignores racks":   {strategies.Sticky(), []Promise{EvenMembers, NearReplica}, `goal of racks`},
		"ignores weights": {strategies.Sticky(), []Promise{EvenMembers, ByCapacity}, `goal of even members`},
	} {
		t.Run(name, func(t *testing.T) {
			err := Check(c.strategy, c.promises...)
			require.ErrorContains(t, err, `strategy "`+c.strategy.Name()+`"`)
			assert.Regexp(t, c.expected, err.Error())
			assert.Contains(t, err.Error(), "proptest.Group{")
		})
	}
}

// No strategy can make strategies.Run emit an invalid transfer, so this test supplies the assignments.
func TestCheckRoundRejectsInvalidTransfers(t *testing.T) {
	type ownedPartitions = map[string][]int32
	group := Group{
		Topics: []strategies.Topic{{Name: "t", Partitions: 2}},
		Members: []strategies.Member{
			{ID: "A", Topics: []string{"t"}, Owned: ownedPartitions{"t": {0}}, Generation: 1},
			{ID: "B", Topics: []string{"t"}, Owned: ownedPartitions{"t": {0}}, Generation: 2},
			{ID: "C"},
		},
	}
	for expected, assigned := range map[string]assignments{
		`partition 0 of topic "t" goes to member "A" while owned by ["B"]`:        {"A": {"t": {0, 1}}},
		`partition 1 of topic "t" is withheld, although no member will revoke it`: {"B": {"t": {0}}},
		`partition 1 of topic "t" goes to all of members ["A" "B"]`:               {"A": {"t": {1}}, "B": {"t": {0, 1}}},
		`partition 1 of topic "t" goes to member "C", which does not subscribe`:   {"C": {"t": {1}}},
		`partition 2 of topic "t" goes to ["A"], but does not exist`:              {"A": {"t": {1, 2}}},
	} {
		_, err := checkRound(group, assigned, true)
		assert.ErrorContains(t, err, expected)
	}
}
