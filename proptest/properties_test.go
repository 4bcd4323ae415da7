package proptest

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/kassign/kassign/internal/assign/fleetquota"
	_ "github.com/kassign/kassign/internal/testutil/seeded"
	"github.com/kassign/kassign/proptest/internal/oracle"
	"github.com/kassign/kassign/strategies"
)

// Rack faults in particular take more than rapid's default of 100 cases to find.
func TestMain(m *testing.M) {
	if os.Getenv("RAPID_CHECKS") == "" {
		if err := flag.Set("rapid.checks", "300"); err != nil {
			panic(err)
		}
	}
	m.Run()
}

type builtIn struct {
	newStrategy func(...strategies.Option) strategies.Strategy
	promises    []Promise
}

var (
	stickyPromises       = []Promise{EvenMembers, FewestMoves}
	balanceAwarePromises = []Promise{EvenMembers, EvenTopics, EvenHosts, FewestMoves, ByCapacity}
	builtIns             = []builtIn{
		{strategies.Range, nil},
		{strategies.RoundRobin, nil},
		{strategies.Sticky, stickyPromises},
		{strategies.CooperativeSticky, stickyPromises},
		{strategies.BalanceAware, balanceAwarePromises},
	}
)

// drawRackMode returns the strategy in one of the rack modes that it has.
func (b builtIn) drawRackMode(t *rapid.T) (strategies.Strategy, []Promise) {
	mode := rapid.IntRange(0, 2).Draw(t, "rack mode")
	if mode == 0 || b.newStrategy().Name() == strategies.RoundRobinName {
		return b.newStrategy(), b.promises
	}
	option, promise := strategies.RackAware(), NearLeader
	if mode == 2 {
		option, promise = strategies.RackAwareReplicas(), NearReplica
	}
	if b.promises == nil {
		return b.newStrategy(option), nil
	}
	return b.newStrategy(option), append(slices.Clone(b.promises), promise)
}

func forEachBuiltIn(t *testing.T, property func(*rapid.T, strategies.Strategy, []Promise)) {
	for _, b := range builtIns {
		t.Run(b.newStrategy().Name(), func(t *testing.T) {
			t.Parallel()
			rapid.Check(t, func(t *rapid.T) {
				strategy, promises := b.drawRackMode(t)
				property(t, strategy, promises)
			})
		})
	}
}

func TestSmallGroups(t *testing.T) {
	sizes := rapid.SampledFrom([]Size{{3, 2, 3}, {6, 4, 6}, {10, 6, 12}})
	forEachBuiltIn(t, func(t *rapid.T, s strategies.Strategy, promises []Promise) {
		require.NoError(t, CheckGroup(s, Groups(sizes.Draw(t, "size")).Draw(t, "group"), promises...))
	})
}

// These sizes reach the solver's unit-arc matrices, multi-word bit sets and cost scaling.
func TestMediumGroups(t *testing.T) {
	sizes := rapid.SampledFrom([]Size{{30, 12, 16}, {12, 80, 3}, {150, 4, 40}, {8, 4, 150}})
	forEachBuiltIn(t, func(t *rapid.T, s strategies.Strategy, promises []Promise) {
		require.NoError(t, CheckGroup(s, Groups(sizes.Draw(t, "size")).Draw(t, "group"), promises...))
	})
}

// Small topics and many subscriptions make long chains of moves.
func TestManySubscriptions(t *testing.T) {
	groups := rapid.Custom(func(t *rapid.T) Group {
		gen := newGenerator(t, Size{24, 10, 10})
		gen.classes, gen.racks = nil, nil
		return gen.drawGroup()
	})
	rapid.Check(t, func(t *rapid.T) {
		require.NoError(t, CheckGroup(strategies.CooperativeSticky(), groups.Draw(t, "group"), stickyPromises...))
	})
}

func TestHistories(t *testing.T) {
	forEachBuiltIn(t, func(t *rapid.T, s strategies.Strategy, promises []Promise) {
		require.NoError(t, CheckHistory(s, Histories(Size{8, 5, 10}, 10).Draw(t, "history"), promises...))
	})
}

func TestOraclesAgree(t *testing.T) {
	comparedCount := 0
	rapid.Check(t, func(t *rapid.T) {
		promises := rapid.SliceOf(rapid.SampledFrom(append(slices.Clone(balanceAwarePromises), NearLeader))).Draw(t, "promises")
		problem := newProblem(Groups(Size{4, 3, 3}).Draw(t, "group"), promises)
		if minCost, ok := problem.SolveExhaustively(20_000); ok {
			comparedCount++
			require.Equal(t, minCost, problem.SolveByMinCostFlow())
		}
	})
	require.Positive(t, comparedCount)
}

// computeFleetQuotas returns the quota of group "own" on each of the problem's hosts.
func computeFleetQuotas(problem *oracle.Problem, g Group, topicsByGroup map[string][]string) (quotas []int) {
	var hosts []fleetquota.Host
	for i, m := range problem.Members {
		if m.Host == len(hosts) {
			hosts = append(hosts, fleetquota.Host{Name: g.Members[i].Host})
		}
		hosts[m.Host].Capacity = max(hosts[m.Host].Capacity, int32(m.Capacity))
	}
	partitionCounts := map[string]int32{}
	for _, topic := range g.Topics {
		partitionCounts[topic.Name] = int32(topic.Partitions)
	}
	for _, quota := range fleetquota.New("own", topicsByGroup).ComputeQuotas(hosts, func(topic string) int32 { return partitionCounts[topic] }) {
		quotas = append(quotas, int(quota))
	}
	return quotas
}

// For any other groups, a fleet changes only goal 3.
func TestFleetIsExact(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		start := Groups(Size{10, 4, 12}).Draw(t, "group")
		topicsByGroup := map[string][]string{"own": {"t0", "t1", "t2"}}
		for i, size := range rapid.SliceOfN(rapid.IntRange(0, 30), 0, 3).Draw(t, "other groups") {
			name := fmt.Sprintf("other%d", i)
			topicsByGroup[name] = []string{name}
			start.Topics = append(start.Topics, strategies.Topic{Name: name, Partitions: size})
		}
		stable := start.clone()
		c := checker{strategy: strategies.BalanceAware(strategies.Fleet("own", topicsByGroup))}
		require.NoError(t, c.rebalanceAndCheck(&stable))

		problem := newProblem(start, balanceAwarePromises)
		problem.Quotas = computeFleetQuotas(problem, start, topicsByGroup)
		require.Equal(t, problem.SolveByMinCostFlow(), problem.ComputeCost(start.findOwnerIndexes(stable)))
	})
}
