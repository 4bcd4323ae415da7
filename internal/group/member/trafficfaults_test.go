package member

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/kassign/kassign/internal/group/traffic"
	"github.com/kassign/kassign/internal/harness/trafficgen"
)

func multiplyInterval(count int) time.Duration { return time.Duration(count) * trafficInterval }

func (g *trafficGroup) addSubscribers(memberCount int, topics []string) {
	for range memberCount {
		g.addMemberOnHost(fmt.Sprint("host-", g.addedCount), topics)
	}
	g.runUntilStable()
}

func TestTrafficIsBalancedWithoutTimestampLookups(t *testing.T) {
	g := newTrafficGroup(t, 1, generateRates(300, 4000))
	g.logs.TimestampErr = errors.New("UNKNOWN_SERVER_ERROR")
	g.addMembers(6)
	g.runChecks(10)
	g.scaleMemberTraffic(1, 3)
	requestCount := g.logs.RequestCount
	assert.Len(t, g.runChecks(10), 1)
	g.assertInTriggerRange()
	assert.Equal(t, requestCount+10, g.logs.RequestCount)
	assert.Equal(t, 1, g.consumers[0].log.countOccurrences("from end offsets alone"))
}

func TestTrafficIsFollowedBesideDeletedTopic(t *testing.T) {
	g := newTrafficGroup(t, 1, generateRates(48, 4000))
	g.logs.SetRates("y", generateRates(100, 100)...)
	g.setPartitionCount("y", 100)
	g.addSubscribers(4, xAndY)
	g.logs.SetRates("y", make([]float64, 100)...)
	g.scaleMemberTraffic(1, 3)
	deleted := g.logs.Topics["y"]
	delete(g.logs.Topics, "y")
	assert.Len(t, g.runChecks(10), 1)
	g.logs.Topics["y"] = deleted // for computeLoadRatios
	g.assertInTriggerRange()
	assert.Zero(t, g.consumers[0].log.countOccurrences("level=WARN"))
}

func TestTrafficIsFollowedBesideMissingPartition(t *testing.T) {
	g := newBusyTrafficGroup(t)
	p, log := g.consumers[0].owned["x"][0], g.consumers[0].log
	g.scaleMemberTraffic(1, 3)
	rebalanceCount := 0
	for port := range 10 {
		g.logs.Topics["x"][p].Err = fmt.Errorf("read tcp 127.0.0.1:%d: connection reset", 40000+port)
		rebalanceCount += len(g.runChecks(1))
	}
	assert.Equal(t, 1, rebalanceCount)
	g.assertInTriggerRange()
	assert.Equal(t, 1, log.countOccurrences("level=WARN"))
	assert.Equal(t, 1, log.countOccurrences(fmt.Sprintf("partitions=x/%d ", p)))

	g.logs.Topics["x"][p].Err = nil
	assert.Empty(t, g.runChecks(10))
	assert.Equal(t, 1, log.countOccurrences("resolved: every partition has an end offset"))
}

func TestTrafficUsesLastWeightsAtJoinBelowMinRate(t *testing.T) {
	rates := generateRates(48, 4000)
	g := newTrafficGroup(t, 1, rates)
	g.addMembers(6)
	for total := 4000.0; total > 0.01; total /= 2 {
		g.setRates(generateRates(48, total))
		g.runChecks(2)
	}
	g.setRates(make([]float64, 48))
	g.runChecks(20)
	g.addMembers(1)
	g.setRates(rates)
	assert.Less(t, slices.Max(g.computeLoadRatios()), 1.15)
	assert.Greater(t, slices.Min(g.computeLoadRatios()), 0.8)
}

// assertLeaderReplacementMovesNothing expects the new member to get exactly the leader's partitions.
func (g *trafficGroup) assertLeaderReplacementMovesNothing() {
	g.t.Helper()
	expected := maps.Clone(g.consumers[0].owned)
	g.consumers = g.consumers[1:]
	assert.Zero(g.t, g.addMembers(1))
	assert.Equal(g.t, expected, g.consumers[len(g.consumers)-1].owned)
}

func TestTrafficPlanIsKeptByNewLeaderBelowMinRate(t *testing.T) {
	g := newTrafficGroup(t, 1, generateRates(48, 4000))
	g.addMembers(8)
	g.setRates(make([]float64, 48))
	g.runChecks(20)
	for range 4 {
		g.assertLeaderReplacementMovesNothing()
	}
}

func TestTrafficPlanIsKeptAfterRoughFirstEstimate(t *testing.T) {
	for _, batchRecords := range []int{0, 5, 50} {
		g := newGeneratedTrafficGroup(t, &trafficgen.Traffic{Rates: generateRates(48, 20_000), Batching: trafficgen.Batching{Records: batchRecords}})
		g.addMembers(6)
		for p := range g.logs.Topics["x"] {
			g.logs.Topics["x"][p].Skew = -time.Minute
		}
		g.runChecks(2 * traffic.WindowIntervals)
		for range 6 {
			g.assertLeaderReplacementMovesNothing()
			assert.Empty(t, g.runChecks(10))
		}
	}
}
