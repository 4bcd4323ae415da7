package member

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kassign/kassign/strategies"
)

func withListMoves(o *Options) { o.ListMoves = true }

func TestSummaryListsMoves(t *testing.T) {
	g := newTestGroup(t, map[string]int{"x": 2})
	a := g.addConsumer("a", strategies.BalanceAware(strategies.Host("host-a")), onlyX, withListMoves)
	g.runUntilStable()
	assert.Empty(t, a.lastSummary().OwnerChanges, "a new group has no previous owners")
	b := g.addConsumer("b", strategies.BalanceAware(strategies.Host("host-b")), onlyX)
	g.runUntilStable()
	firstRound, partition := a.summaries[1], b.owned["x"][0]
	assert.Equal(t, "g", firstRound.Group)
	assert.Equal(t, int32(2), firstRound.Generation)
	assert.Equal(t, []strategies.Move{{Topic: "x", Partition: partition, From: "a", To: "b", FromHost: "host-a", ToHost: "host-b"}}, firstRound.Moved)
	assert.Equal(t, firstRound.Moved, firstRound.OwnerChanges)
	assert.Empty(t, a.lastSummary().Moved)
	assert.Empty(t, a.lastSummary().OwnerChanges)
	assert.Zero(t, a.log.countOccurrences("\n")+b.log.countOccurrences("\n"), "a healthy group logs nothing")

	g.consumers = g.consumers[:1]
	g.setPartitionCount("x", 3)
	g.runUntilStable()
	assert.Empty(t, a.lastSummary().Moved)
	assert.Equal(t, []strategies.Move{{Topic: "x", Partition: partition, From: "b", To: "a", FromHost: "host-b", ToHost: "host-a"}}, a.lastSummary().OwnerChanges)
}

func TestSummaryNamesCause(t *testing.T) {
	g := newTestGroup(t, map[string]int{"x": 4})
	a := g.addConsumer("a", strategies.BalanceAware(), onlyX)
	g.runUntilStable()
	b := g.addConsumer("b", strategies.BalanceAware(), onlyX)
	g.runUntilStable()
	g.runUntilStable()
	g.setPartitionCount("x", 6)
	g.runUntilStable()
	a.primary.requestRebalance(strategies.CauseTraffic, "test")
	g.runUntilStable()
	g.consumers = []*testConsumer{b, a}
	g.runUntilStable()
	g.consumers = []*testConsumer{b}
	g.runUntilStable()

	var causes []strategies.Cause
	for _, summary := range append(a.summaries, b.summaries...) {
		causes = append(causes, summary.Cause)
	}
	assert.Equal(t, []strategies.Cause{"new-group", "member-joined", "second-round", "rejoin", "topics", "traffic", "new-leader", "member-left"}, causes)
}

func TestRangeMovesComeFromPreviousPlan(t *testing.T) {
	g := newTestGroup(t, map[string]int{"x": 6})
	a := g.addConsumer("a", strategies.Range(), onlyX, withListMoves)
	g.runUntilStable()
	assert.False(t, a.lastSummary().MovesUnknown)
	b := g.addConsumer("b", strategies.Range(), onlyX)
	g.runUntilStable()
	assert.Equal(t, 3, a.lastSummary().Moves)
	assert.Len(t, a.lastSummary().Moved, 3)

	g.consumers = []*testConsumer{b, a}
	g.runUntilStable()
	assert.True(t, b.lastSummary().MovesUnknown)
}
