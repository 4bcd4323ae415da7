package member

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/internal/kafka/wire"
	"github.com/kassign/kassign/strategies"
)

func newRackAwareStrategy(name string, options ...strategies.Option) strategies.Strategy {
	return strategies.BalanceAware(append(options, strategies.Host(name), strategies.RackAware())...)
}

func TestRestartRequestsRebalanceOnlyAfterChange(t *testing.T) {
	for name, c := range map[string]struct {
		strategy             strategies.Strategy
		topics               []string
		rack                 string
		expectedRequestCount int32
	}{
		"nothing":  {newRackAwareStrategy("h"), onlyX, "east", 0},
		"topics":   {newRackAwareStrategy("h"), xAndY, "east", 1},
		"capacity": {newRackAwareStrategy("h", strategies.Capacity(3)), onlyX, "east", 1},
		"host":     {newRackAwareStrategy("other"), onlyX, "east", 1},
		"rack":     {newRackAwareStrategy("h"), onlyX, "west", 1},
	} {
		for index, instance := range []string{"leader", "follower"} {
			g := newTestGroup(t, map[string]int{"x": 8, "y": 2})
			g.addConsumer("a", newRackAwareStrategy("h"), onlyX, withInstanceID("leader"), withRack("east"))
			g.addConsumer("b", newRackAwareStrategy("h"), onlyX, withInstanceID("follower"), withRack("east"))
			g.runUntilStable()
			next := g.newConsumer("c", c.strategy, c.topics, withInstanceID(instance), withRack(c.rack))
			g.restartMember(index, next)
			assert.Equal(t, c.expectedRequestCount, next.rebalanceRequestCount.Load(), "%s of the %s", name, instance)
			g.runUntilStable()
			assert.Equal(t, c.expectedRequestCount, next.rebalanceRequestCount.Load(), "it expectedRequestCount once at most")
		}
	}
}

func TestAssignmentWithoutFingerprintRequestsNoRebalance(t *testing.T) {
	c := newTestGroup(t, nil).newConsumer("a", strategies.BalanceAware(), onlyX, withInstanceID("a"))
	c.encodeJoin()
	c.HandleAssignment(wire.Assignment{}, 4)
	assert.Zero(t, c.rebalanceRequestCount.Load())
}

func TestStandaloneAssignorLogsChangedRestart(t *testing.T) {
	g := newTestGroup(t, map[string]int{"x": 2, "y": 2})
	g.addConsumer("a", strategies.BalanceAware(), onlyX, withoutConsumer).instanceID = "a"
	g.runUntilStable()
	next := g.newConsumer("b", strategies.BalanceAware(), xAndY, withoutConsumer)
	g.restartMember(0, next)
	assert.Equal(t, 1, next.log.countOccurrences("restarted with other topics or options"))
	assert.Equal(t, 1, next.log.countOccurrences("use the other entry point"))
}

func withDefaultIntervals(o *Options) {
	o.Client.HeartbeatInterval, o.Client.MetadataInterval = 3*time.Second, 10*time.Minute
}

func advanceTime(duration time.Duration) {
	time.Sleep(duration)
	synctest.Wait()
}

func TestRestartedMemberDetectsUnassignedPartitions(t *testing.T) {
	for _, strategy := range []strategies.Strategy{strategies.BalanceAware(), strategies.CooperativeSticky()} {
		synctest.Test(t, func(t *testing.T) {
			g := newTestGroup(t, map[string]int{"x": 2})
			g.addConsumer("a", strategy, onlyX, withInstanceID("a"), withDefaultIntervals)
			g.runUntilStable()
			g.addConsumer("b", strategy, onlyX)
			require.True(t, g.runRound())
			next := g.newConsumer("c", strategy, onlyX, withInstanceID("a"), withDefaultIntervals)
			g.restartMember(0, next)
			advanceTime(10 * time.Second)
			assert.Equal(t, int32(1), next.rebalanceRequestCount.Load())

			g.runUntilStable()
			assert.Equal(t, []int{1, 1}, g.countPartitionsByMember())
			advanceTime(time.Hour)
			assert.Equal(t, int32(1), next.rebalanceRequestCount.Load())
		})
	}
}

func TestRestartedMemberWatchesAllGroupTopics(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newTestGroup(t, map[string]int{"x": 2, "y": 2})
		g.addConsumer("a", strategies.Range(), onlyX, withInstanceID("a"), withDefaultIntervals)
		g.addConsumer("b", strategies.Range(), xAndY)
		g.runUntilStable()
		likeSarama := func(o *Options) {
			o.Client.HidesJoinState, o.Client.ListsOwnedPartitions = true, func() bool { return false }
		}
		next := g.newConsumer("c", strategies.Range(), onlyX, withInstanceID("a"), withDefaultIntervals, likeSarama)
		g.restartMember(0, next)
		stored := next.subscription
		advanceTime(time.Hour)
		assert.Zero(t, next.rebalanceRequestCount.Load())

		g.setPartitionCount("y", 3)
		advanceTime(10 * time.Minute)
		assert.Equal(t, int32(1), next.rebalanceRequestCount.Load())
		next.generation = wire.NoGeneration
		next.encodeJoin()
		assert.NotEqual(t, stored, next.subscription, "the broker ignores a follower whose bytes are the same")
	})
}

func TestLeaderWatchesFleetTopics(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newTestGroup(t, map[string]int{"x": 2})
		fleet := strategies.BalanceAware(strategies.Fleet("g", map[string][]string{"g": onlyX, "other": {"y"}}))
		a, b := g.addConsumer("a", fleet, onlyX, withDefaultIntervals), g.addConsumer("b", fleet, onlyX, withDefaultIntervals)
		g.runUntilStable()
		assert.Equal(t, []string{`the fleet's topics ["y"] count as empty: they do not exist, or Describe is denied`}, a.lastSummary().Skipped)
		advanceTime(time.Hour)
		assert.Zero(t, a.rebalanceRequestCount.Load())

		g.setPartitionCount("y", 1)
		advanceTime(10 * time.Minute)
		assert.Equal(t, int32(1), a.rebalanceRequestCount.Load())
		assert.Zero(t, b.rebalanceRequestCount.Load())
		g.runUntilStable()
		assert.Empty(t, a.lastSummary().Skipped)
	})
}
