package offline_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/internal/harness/offline"
	"github.com/kassign/kassign/strategies"
)

// rolloutGroup is a group on a stopped clock, whose first member leads.
type rolloutGroup struct {
	offline.Group
	t            *testing.T
	topics       []strategies.Topic
	isStandalone bool
	startedCount int
}

type stoppedClock struct{}

func (stoppedClock) Now() time.Time                             { return time.Unix(1, 0) }
func (stoppedClock) Sleep(context.Context, time.Duration) error { return nil }

func newRolloutGroup(t *testing.T, topics ...strategies.Topic) *rolloutGroup {
	return &rolloutGroup{t: t, topics: topics, Cluster: offline.NewClusterFromTopics(topics)}
}

// addMember subscribes m to all topics unless it lists some.
func (g *rolloutGroup) addMember(m strategies.Member, options ...strategies.Option) {
	g.startedCount++
	if m.ID, m.Host = fmt.Sprint("member-", g.startedCount), fmt.Sprint("host-", g.startedCount); m.Topics == nil {
		for _, topic := range g.topics {
			m.Topics = append(m.Topics, topic.Name)
		}
	}
	config := offline.MemberConfig{Member: &m, Cluster: g.Cluster, Runtime: &offline.Runtime{Clock: stoppedClock{}, Rebalance: func() {}}}
	if g.isStandalone {
		config.Runtime = nil
	}
	added, err := offline.NewMember(m, offline.FranzClient.NewKassignAssignor(strategies.BalanceAware(options...), config))
	require.NoError(g.t, err)
	g.Members = append(g.Members, added)
}

// rebalance returns each member's partition count.
func (g *rolloutGroup) rebalance() (counts []int) {
	_, _, err := g.Rebalance(2)
	require.NoError(g.t, err)
	for _, m := range g.Members {
		counts = append(counts, offline.CountRevokedPartitions(m.Owned, nil))
	}
	return counts
}

func (g *rolloutGroup) computeScore(s strategies.Strategy) (current, ordinary strategies.Score) {
	group, err := strategies.NewGroup(g.SnapshotMembers(), g.topics)
	require.NoError(g.t, err)
	plan, err := strategies.RunEager(s, group)
	require.NoError(g.t, err)
	return group.Score(), plan.Score()
}

func TestWhichJoinerWaits(t *testing.T) {
	v1, v2, off := strategies.Revision("v1"), strategies.Revision("v2"), strategies.RolloutTimeout(0)
	for name, c := range map[string]struct {
		first, second, joiner []strategies.Option
		isStandalone, waits   bool
	}{
		"new revision":          {first: []strategies.Option{v1}, second: []strategies.Option{v1}, joiner: []strategies.Option{v2}, waits: true},
		"same revision":         {first: []strategies.Option{v1}, second: []strategies.Option{v1}, joiner: []strategies.Option{v1}},
		"standalone leader":     {first: []strategies.Option{v1}, second: []strategies.Option{v1}, joiner: []strategies.Option{v2}, isStandalone: true},
		"leader turns it off":   {first: []strategies.Option{v1, off}, second: []strategies.Option{v1}, joiner: []strategies.Option{v2}},
		"joiner turns it off":   {first: []strategies.Option{v1}, second: []strategies.Option{v1}, joiner: []strategies.Option{v2, off}},
		"a revision per member": {first: []strategies.Option{v1}, second: []strategies.Option{v2}, joiner: []strategies.Option{strategies.Revision("v3")}},
	} {
		g := newRolloutGroup(t, strategies.Topic{Name: "t", Partitions: 6})
		g.isStandalone = c.isStandalone
		g.addMember(strategies.Member{}, c.first...)
		g.addMember(strategies.Member{}, c.second...)
		assert.Equal(t, []int{3, 3}, g.rebalance(), "%s: a new group is balanced", name)
		g.addMember(strategies.Member{}, c.joiner...)
		assert.Equal(t, map[bool][]int{true: {3, 3, 0}, false: {2, 2, 2}}[c.waits], g.rebalance(), name)
	}
}

func TestRolloutRespectsCapacitiesAndSubscriptions(t *testing.T) {
	g := newRolloutGroup(t, strategies.Topic{Name: "added", Partitions: 4}, strategies.Topic{Name: "kept", Partitions: 24})
	for range 3 {
		g.addMember(strategies.Member{Topics: []string{"kept"}, Capacity: 4}, strategies.Revision("v1"))
	}
	g.rebalance()
	g.addMember(strategies.Member{}, strategies.Revision("v2"))
	g.rebalance()
	assert.Len(t, g.Members[3].Owned["added"], 4, "the only subscriber cannot wait")
	g.Members = g.Members[1:]
	assert.Equal(t, []int{12, 12, 4}, g.rebalance(), "a small member does not take over from a large one")
}

// TestRolloutKeepsPartitionsRackLocal replaces pods with ones in random racks.
func TestRolloutKeepsPartitionsRackLocal(t *testing.T) {
	const podCount = 9
	racks := []string{"a", "b", "c"}
	topic := strategies.Topic{Name: "t", Partitions: 36}
	for p := range topic.Partitions {
		topic.Racks = append(topic.Racks, []string{racks[p%len(racks)]})
	}
	for seed := range uint64(10) {
		g, random := newRolloutGroup(t, topic), rand.New(rand.NewPCG(seed, 0))
		for i := range podCount {
			g.addMember(strategies.Member{Rack: racks[i%len(racks)]}, strategies.RackAware(), strategies.Revision("v1"))
		}
		g.rebalance()
		for oldCount := podCount; oldCount > 0; oldCount-- {
			g.addMember(strategies.Member{Rack: racks[random.IntN(len(racks))]}, strategies.RackAware(), strategies.Revision("v2"))
			assert.Zero(t, g.rebalance()[podCount], "seed %d", seed)
			leaver := random.IntN(oldCount)
			g.Members = slices.Delete(g.Members, leaver, leaver+1)
			g.rebalance()
			current, ordinary := g.computeScore(strategies.BalanceAware(strategies.RackAware()))
			assert.Equal(t, []int{0, ordinary.OffRack}, []int{current.MemberSpread, current.OffRack}, "seed %d", seed)
		}
	}
}

func TestNewLeaderInfersTheGroupSize(t *testing.T) {
	g := newRolloutGroup(t, strategies.Topic{Name: "t", Partitions: 12})
	for range 3 {
		g.addMember(strategies.Member{}, strategies.Revision("v1"))
	}
	g.rebalance()
	g.Members = g.Members[1:]
	for range 2 {
		g.addMember(strategies.Member{}, strategies.Revision("v2"))
	}
	slices.Reverse(g.Members)
	assert.Equal(t, []int{0, 4, 4, 4}, g.rebalance())
}
