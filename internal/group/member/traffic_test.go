package member

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/internal/assign/model"
	"github.com/kassign/kassign/internal/group/traffic"
	"github.com/kassign/kassign/internal/kafka/broker"
	"github.com/kassign/kassign/internal/testutil/traffictest"
	"github.com/kassign/kassign/strategies"
)

const trafficInterval = strategies.DefaultInterval

// trafficGroup is a LoadAware group on topic x, whose time is virtual.
type trafficGroup struct {
	*testGroup
	logs       *traffictest.Logs
	options    []strategies.Option
	addedCount int
}

// newTrafficGroup has no members yet, and traffic that has run for a window. With a
// seed other than 0, records arrive at random.
func newTrafficGroup(t *testing.T, seed uint64, rates []float64, options ...strategies.Option) *trafficGroup {
	g := &trafficGroup{testGroup: newTestGroup(t, nil), logs: traffictest.New(trafficInterval / 10), options: options}
	if seed != 0 {
		g.logs.Random = rand.New(rand.NewPCG(seed, 0))
	}
	g.setRates(rates)
	g.logs.Advance(traffic.WindowIntervals * trafficInterval)
	return g
}

func (g *trafficGroup) ListOffsets(ctx context.Context, topics []model.Topic, timestamp int64) ([]broker.ListedOffset, error) {
	return g.logs.ListOffsets(ctx, topics, timestamp)
}

func (g *trafficGroup) setRates(rates []float64) {
	g.logs.SetRates("x", rates...)
	g.setPartitionCount("x", len(rates))
}

func (g *trafficGroup) addMemberOnHost(host string, topics []string) {
	g.addedCount++
	strategy := strategies.LoadAware(append(g.options, strategies.Host(host))...)
	g.addConsumer(fmt.Sprintf("m%04d", g.addedCount), strategy, topics, func(o *Options) { o.Client.Admin, o.Client.Clock, o.Client.ManualChecks = g, g.logs, true })
}

// addMembers adds members, and returns the partitions that moved.
func (g *trafficGroup) addMembers(memberCount int) (moves int) {
	before := g.listOwners()
	for range memberCount {
		g.addMemberOnHost(fmt.Sprint("host-", g.addedCount), onlyX)
	}
	require.LessOrEqual(g.t, g.runUntilStable(), 2)
	for p, owner := range g.listOwners() {
		if previous, isOwned := before[p]; isOwned && previous != owner {
			moves++
		}
	}
	return moves
}

func (g *trafficGroup) listOwners() map[int32]*testConsumer {
	owners := map[int32]*testConsumer{}
	for _, c := range g.consumers {
		for _, p := range c.owned["x"] {
			owners[p] = c
		}
	}
	return owners
}

// countMovesToOldMembers counts the moves between members that own a partition in before.
func (g *trafficGroup) countMovesToOldMembers(before map[int32]*testConsumer) (moves int) {
	old := slices.Collect(maps.Values(before))
	for p, owner := range g.listOwners() {
		if previous := before[p]; previous != owner && slices.Contains(g.consumers, previous) && slices.Contains(old, owner) {
			moves++
		}
	}
	return moves
}

// runChecks runs the leader's checks, and lists those at which the group rebalanced.
func (g *trafficGroup) runChecks(checkCount int) (rebalances []int) {
	leader := g.consumers[0]
	for check := 1; check <= checkCount; check++ {
		g.logs.Advance(trafficInterval)
		if leader.CheckTraffic(g.t.Context()); leader.rebalanceRequestCount.Swap(0) > 0 {
			rebalances = append(rebalances, check)
			require.LessOrEqual(g.t, g.runUntilStable(), 2)
		}
	}
	return rebalances
}

// computeLoadRatios returns each member's true traffic over the mean.
func (g *trafficGroup) computeLoadRatios() []float64 {
	ratios, total := make([]float64, len(g.consumers)), 0.0
	for i, c := range g.consumers {
		for topic, partitions := range c.owned {
			for _, p := range partitions {
				ratios[i] += g.logs.Topics[topic][p].Rate
			}
		}
		total += ratios[i]
	}
	for i := range ratios {
		ratios[i] *= float64(len(ratios)) / total
	}
	return ratios
}

func (g *trafficGroup) assertInTriggerRange() {
	g.t.Helper()
	assert.LessOrEqual(g.t, slices.Max(g.computeLoadRatios()), 1.1)
	assert.GreaterOrEqual(g.t, slices.Min(g.computeLoadRatios()), 0.8)
}

// scaleMemberTraffic multiplies the rates of one member's partitions by factor.
func (g *trafficGroup) scaleMemberTraffic(memberIndex int, factor float64) (undo func()) {
	var restore []func()
	for topic, partitions := range g.consumers[memberIndex].owned {
		for _, p := range partitions {
			log := &g.logs.Topics[topic][p]
			rate := log.Rate
			log.Rate *= factor
			restore = append(restore, func() { log.Rate = rate })
		}
	}
	return func() {
		for _, undo := range restore {
			undo()
		}
	}
}

// generateRates returns log-normal rates with about the given total.
func generateRates(partitionCount int, total float64) []float64 {
	const sigma = 0.8
	random, rates := rand.New(rand.NewPCG(7, 7)), make([]float64, partitionCount)
	for p := range rates {
		rates[p] = total / float64(partitionCount) * math.Exp(sigma*random.NormFloat64()-sigma*sigma/2)
	}
	return rates
}

func newBusyTrafficGroup(t *testing.T) *trafficGroup {
	g := newTrafficGroup(t, 1, generateRates(48, 4000))
	g.addMembers(4)
	g.assertInTriggerRange()
	return g
}

func TestTrafficShiftCausesOneRebalance(t *testing.T) {
	for _, factor := range []float64{3, 1.25, 0.6, 0} {
		t.Run(fmt.Sprint("by a factor of ", factor), func(t *testing.T) {
			g := newBusyTrafficGroup(t)
			assert.Empty(t, g.runChecks(10))
			g.scaleMemberTraffic(1, factor)
			assert.Len(t, g.runChecks(traffic.WindowIntervals+traffic.ViolationsToRebalance-1), 1)
			g.assertInTriggerRange()
			assert.Empty(t, g.runChecks(30))
			assert.Equal(t, 1, g.consumers[0].log.countOccurrences("times its fair share of the traffic"))
		})
	}
}

func TestTrafficBurstsMoveNothing(t *testing.T) {
	g := newBusyTrafficGroup(t)
	// Each spans a check, and the next follows while it is still in the weights.
	for burst := range 8 {
		undo := g.scaleMemberTraffic(burst%4, 2)
		assert.Empty(t, g.runChecks(2))
		undo()
		assert.Empty(t, g.runChecks(1))
	}
	assert.Empty(t, g.runChecks(10))
}

func TestTrafficPoissonNoiseCausesAtMostOneRebalance(t *testing.T) {
	const checks = 120
	for _, members := range []int{3, 20, 150} {
		for _, ratePerMember := range []float64{0.05, 0.5, 1, 3, 10, 30, 1000} {
			g := newTrafficGroup(t, uint64(members), generateRates(8*members, ratePerMember*float64(members)))
			g.logs.Step = trafficInterval
			g.addMembers(members)
			// One may be needed, if the first plan rested on few records.
			assert.LessOrEqual(t, len(g.runChecks(checks)), 1, "%d members at %v records a second each", members, ratePerMember)
		}
	}
}

func TestTrafficShiftIsFollowedAtLowRate(t *testing.T) {
	g := newTrafficGroup(t, 1, generateRates(48, 8))
	g.addMembers(4)
	g.scaleMemberTraffic(2, 3)
	assert.Len(t, g.runChecks(10), 1)
	assert.Less(t, slices.Max(g.computeLoadRatios()), 1.2)
}

func TestTrafficNoiseExcludesOversizedPartition(t *testing.T) {
	for _, others := range []float64{0.5, 10} {
		g := newTrafficGroup(t, 1, append(generateRates(64, others), 5000))
		g.addMembers(8)
		assert.Empty(t, g.runChecks(100))
		assert.Equal(t, 1, g.consumers[0].log.countOccurrences("partitions=x/64"))
	}
}

func TestTrafficNearFairShareLogsNoWarning(t *testing.T) {
	g := newTrafficGroup(t, 1, append(slices.Repeat([]float64{10}, 30), 100))
	g.addMembers(4)
	assert.Empty(t, g.runChecks(50))
	assert.Zero(t, g.consumers[0].log.countOccurrences("level=WARN"))
}

func TestTrafficBelowMinRateMovesNothing(t *testing.T) {
	g := newBusyTrafficGroup(t)
	for _, lowRates := range [][]float64{make([]float64, 48), append(make([]float64, 46), 0.1, 0.2)} {
		g.setRates(lowRates)
		assert.Empty(t, g.runChecks(50))
		g.setRates(generateRates(48, 4000))
		assert.Empty(t, g.runChecks(20))
	}
	assert.Equal(t, 2, g.consumers[0].log.countOccurrences("below the minimum"))
}

func TestTrafficAlwaysBelowMinRateIsPlannedByCount(t *testing.T) {
	g := newTrafficGroup(t, 1, generateRates(24, 0.3))
	g.addMembers(3)
	assert.Equal(t, 6, g.addMembers(1))
	assert.Equal(t, []int{6, 6, 6, 6}, g.countPartitionsByMember())
}

func TestTrafficNoiseKeepsOwnersAtJoin(t *testing.T) {
	for _, ratePerMember := range []float64{1, 3} {
		g := newTrafficGroup(t, 1, generateRates(400, 20*ratePerMember))
		g.addMembers(20)
		moveCount := 0
		for range 5 {
			g.runChecks(traffic.WindowIntervals)
			before := g.listOwners()
			g.addMembers(1)
			moveCount += g.countMovesToOldMembers(before)
			assert.InDelta(t, 1, g.computeLoadRatios()[len(g.consumers)-1], 0.4, "the new member's share")
		}
		assert.Zero(t, moveCount, "at %v records a second each", ratePerMember)
	}
}

func TestTrafficImbalanceAboveNoiseIsCorrectedAtJoin(t *testing.T) {
	g := newTrafficGroup(t, 1, generateRates(200, 20))
	g.addMembers(10)
	g.scaleMemberTraffic(3, 5)
	g.runChecks(traffic.WindowIntervals)
	g.addMembers(1)
	assert.Less(t, slices.Max(g.computeLoadRatios()), 1.25)
}

func TestTrafficStaysBalancedWhenLeaderIsReplaced(t *testing.T) {
	for name, skew := range map[string]time.Duration{"live": 0, "lagging": -time.Minute, "backfilled": -24 * time.Hour} {
		t.Run(name, func(t *testing.T) {
			g := newTrafficGroup(t, 1, generateRates(96, 600))
			for p := range g.logs.Topics["x"] {
				g.logs.Topics["x"][p].Skew = skew
			}
			g.logs.Advance(traffic.WindowIntervals * trafficInterval)
			g.addMembers(6)
			g.runChecks(10)
			g.assertInTriggerRange()
			for range 6 {
				before := g.listOwners()
				g.consumers = g.consumers[1:]
				assert.Zero(t, g.addMembers(1), "the new member gets the old leader's partitions")
				assert.Zero(t, g.countMovesToOldMembers(before))
				if skew == 0 {
					g.assertInTriggerRange()
					assert.Empty(t, g.runChecks(6))
					continue
				}
				// The old leader's partitions were assigned by a probe, which may need correction.
				// A ratio at the limit of the trigger range is not outside it at every check.
				assert.LessOrEqual(t, len(g.runChecks(10)), 1)
				assert.Less(t, slices.Max(g.computeLoadRatios()), 1.12)
				assert.Greater(t, slices.Min(g.computeLoadRatios()), 0.78)
			}
		})
	}
}

func TestTrafficMeasurementFailureMovesNothing(t *testing.T) {
	g := newBusyTrafficGroup(t)
	log := g.consumers[0].log
	g.logs.Failure = errors.New("the broker is down")
	g.scaleMemberTraffic(1, 3)
	assert.Empty(t, g.runChecks(30))
	assert.Equal(t, 1, log.countOccurrences("suspended: measurement failed"))

	before := g.listOwners()
	assert.Positive(t, g.addMembers(1), "a new member gets a share")
	assert.Zero(t, g.countMovesToOldMembers(before))
	assert.Contains(t, g.consumers[0].lastSummary().Skipped[0], "the broker is down")

	g.logs.Failure = nil
	assert.Equal(t, []int{traffic.ViolationsToRebalance}, g.runChecks(10))
	g.assertInTriggerRange()
	assert.Equal(t, 1, log.countOccurrences("resolved: traffic is measured"))
}

func TestTrafficIsFollowedThroughOccasionalFailures(t *testing.T) {
	g := newBusyTrafficGroup(t)
	g.scaleMemberTraffic(1, 3)
	for range 4 {
		g.logs.Failure = nil
		g.runChecks(2)
		g.logs.Failure = errors.New("a partition has no leader")
		assert.Empty(t, g.runChecks(1))
	}
	g.assertInTriggerRange()
}

func TestTrafficTimeoutDoesNotDelayNextPlan(t *testing.T) {
	g := newBusyTrafficGroup(t)
	g.logs.Failure = context.DeadlineExceeded
	g.runChecks(1)
	requestCount := g.logs.RequestCount
	g.addMembers(1)
	assert.Equal(t, requestCount, g.logs.RequestCount)
	assert.NotEmpty(t, g.consumers[0].lastSummary().Skipped)
}

func TestTrafficOfAddedPartitionsIsBalanced(t *testing.T) {
	g := newBusyTrafficGroup(t)
	before, rates := g.listOwners(), generateRates(48, 4000)
	g.setRates(append(rates, make([]float64, 12)...))
	assert.Zero(t, g.addMembers(0))
	assert.Len(t, g.listOwners(), 60)
	assert.Zero(t, g.countMovesToOldMembers(before))

	g.setRates(append(rates, generateRates(12, 3000)...))
	assert.LessOrEqual(t, len(g.runChecks(30)), 1)
	g.assertInTriggerRange()
}

func TestTrafficMinRateAppliesPerHostWithConsumerPerTopic(t *testing.T) {
	// Each member is below the minimum rate, and each host of twelve members is above it.
	g := newTrafficGroup(t, 0, nil)
	var topics []string
	for i := range 12 {
		topics = append(topics, fmt.Sprint("t", i))
		g.logs.SetRates(topics[i], slices.Repeat([]float64{0.08}, 9)...)
		g.setPartitionCount(topics[i], 9)
	}
	g.logs.Advance(traffic.WindowIntervals * trafficInterval)
	for _, host := range []string{"a", "b", "c"} {
		for _, topic := range topics {
			g.addMemberOnHost(host, []string{topic})
		}
	}
	g.runUntilStable()
	assert.Empty(t, g.runChecks(10))
	for member := range topics {
		g.scaleMemberTraffic(member, 3)
	}
	assert.Len(t, g.runChecks(30), 1)
}

func TestTrafficFromWeightSource(t *testing.T) {
	weights := generateRates(48, 1)
	var failure error
	g := newTrafficGroup(t, 0, weights, strategies.Weights(func(context.Context, map[string]int) (map[string][]float64, error) {
		return map[string][]float64{"x": weights}, failure
	}))
	g.addMembers(4)
	g.assertInTriggerRange()
	for _, p := range g.consumers[1].owned["x"] {
		weights[p] *= 3
	}
	g.setRates(weights)
	failure = errors.New("no metrics")
	assert.Empty(t, g.runChecks(20))
	failure = nil
	assert.Equal(t, []int{traffic.ViolationsToRebalance}, g.runChecks(20))
	g.assertInTriggerRange()
	assert.Zero(t, g.logs.RequestCount)
}
