package member

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/internal/kafka/wire"
	"github.com/kassign/kassign/strategies"
)

func newTwoRackGroup(t *testing.T) (*testGroup, *testConsumer) {
	g, strategy := newTestGroup(t, map[string]int{"x": 4}), strategies.BalanceAware(strategies.RackAware())
	a := g.addConsumer("a", strategy, onlyX, withRack("west"), func(o *Options) { o.Client.Timeout = 6 * time.Second })
	g.addConsumer("b", strategy, onlyX, withRack("east"))
	return g, a
}

func TestMetadataTimeoutDoesNotStallGroup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, a := newTwoRackGroup(t)
		g.beforeFetch = func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }
		start := time.Now()
		g.runUntilStable()
		assert.Equal(t, 2*time.Second, time.Since(start), "a third of the timeout, on a virtual clock")
		assert.Equal(t, []int{2, 2}, g.countPartitionsByMember())
		assert.Equal(t, []string{"rack information is incomplete: metadata request failed: context deadline exceeded"}, a.lastSummary().Skipped)

		g.runUntilStable()
		assert.Equal(t, 1, a.log.countOccurrences("metadata request failed"), "once for each change of state")

		g.beforeFetch = nil
		g.runUntilStable()
		assert.Equal(t, []int32{1, 3}, a.owned["x"])
		assert.Equal(t, 1, a.log.countOccurrences("resolved: no goal is skipped"))
	})
}

func TestEveryReasonToSkipRacksIsReported(t *testing.T) {
	for expected, injectFault := range map[string]func(*testGroup){
		"a replica's broker is down": func(g *testGroup) { delete(g.snapshot.BrokerRacks, 1) },
		"no broker has a rack":       func(g *testGroup) { g.snapshot.BrokerRacks = map[int32]string{0: "", 1: ""} },
		"no member has a rack": func(g *testGroup) {
			g.consumers = nil
			g.addConsumer("c", strategies.Sticky(strategies.RackAware()), onlyX)
		},
		"the client's cache lacks": func(g *testGroup) {
			g.consumers[0] = g.newConsumer("c", strategies.BalanceAware(strategies.RackAware()), onlyX, withoutConsumer)
		},
	} {
		g, _ := newTwoRackGroup(t)
		injectFault(g)
		g.runUntilStable()
		require.Len(t, g.consumers[0].lastSummary().Skipped, 1, expected)
		assert.Contains(t, g.consumers[0].lastSummary().Skipped[0], expected)
	}
}

type failingStrategy struct{ err error }

func (failingStrategy) Name() string                                       { return "failingStrategy" }
func (f failingStrategy) Assign(*strategies.Group, *strategies.Plan) error { return f.err }

func TestFailuresReachTheHookAndTheLog(t *testing.T) {
	cause := errors.New("test error")
	g := newTestGroup(t, map[string]int{"x": 1})
	a := g.addConsumer("a", failingStrategy{cause}, onlyX)
	a.encodeJoin()
	for range 2 {
		require.ErrorIs(t, g.planRound(), cause)
		require.ErrorIs(t, a.lastSummary().Err, cause)
	}
	assert.Equal(t, 1, a.log.countOccurrences("test error"))

	a.subscription = a.subscription[:4]
	require.Error(t, g.planRound())
	assert.ErrorContains(t, a.lastSummary().Err, `the subscription of member "a"`)
}

func TestHookPanicIsLogged(t *testing.T) {
	g := newTestGroup(t, map[string]int{"x": 1})
	a := g.addConsumer("a", strategies.Range(), onlyX, func(o *Options) { o.OnPlan = func(strategies.Summary) { panic("oops") } })
	g.runUntilStable()
	assert.Equal(t, []int{1}, g.countPartitionsByMember())
	assert.Equal(t, 1, a.log.countOccurrences("the OnPlan hook panicked"))
}

func TestOnAssignmentReportsWhetherStrategyIsActive(t *testing.T) {
	var assignments []strategies.Assignment
	c := newTestGroup(t, nil).newConsumer("a", strategies.CooperativeSticky(), onlyX, func(o *Options) {
		o.OnAssignment = func(a strategies.Assignment) { assignments = append(assignments, a) }
	})
	owned := map[string][]int32{"x": {0}}
	partitions := wire.EncodePartitionList(owned)
	AssignorList{c.Assignor}.HandleSelectedProtocol("range", wire.Assignment{Partitions: partitions}, 1)
	AssignorList{c.Assignor}.HandleSelectedProtocol("range", wire.Assignment{Partitions: partitions}, 2)
	c.HandleAssignment(wire.Assignment{Partitions: partitions}, 3)
	c.HandleAssignment(wire.Assignment{Version: 3, Partitions: partitions}, 4)

	assert.Equal(t, []strategies.Assignment{
		{Group: "g", Generation: 1, Protocol: "range", Partitions: owned},
		{Group: "g", Generation: 2, Protocol: "range", Partitions: owned},
		{Group: "g", Generation: 3, Protocol: "cooperative-sticky", InForce: true, Partitions: owned},
		{Group: "g", Generation: 4, Protocol: "cooperative-sticky", Partitions: owned},
	}, assignments)
	for _, text := range []string{`the group selected \"range\"`, "resolved: the strategy is active", "KIP-848"} {
		assert.Equal(t, 1, c.log.countOccurrences(text), text)
	}
}

func TestStandaloneAssignorLogsAssignmentTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newTestGroup(t, map[string]int{"x": 1})
		c := g.addConsumer("a", strategies.BalanceAware(), onlyX, withoutConsumer)
		g.runUntilStable()
		advanceTime(time.Hour)
		assert.Zero(t, c.log.countOccurrences("WARN"))
		for range 10 {
			c.encodeJoin()
			advanceTime(time.Minute)
		}
		assert.Equal(t, 1, c.log.countOccurrences("probably not active"))
	})
}

type wrapper struct{ strategies.Strategy }

type unwrapper struct{ strategies.Strategy }

func (u unwrapper) Unwrap() strategies.Strategy { return u.Strategy }

func TestWrapperWithoutUnwrapIsLogged(t *testing.T) {
	inner := strategies.BalanceAware(strategies.Capacity(4))
	for strategy, countPartitionsByMember := range map[strategies.Strategy][]int{unwrapper{inner}: {2, 8}, wrapper{inner}: {5, 5}} {
		g := newTestGroup(t, map[string]int{"x": 10})
		g.addConsumer("a", strategies.BalanceAware(), onlyX)
		b := g.addConsumer("b", strategy, onlyX)
		g.runUntilStable()
		assert.Equal(t, countPartitionsByMember, g.countPartitionsByMember())
		assert.Equal(t, countPartitionsByMember[1] == 5, b.log.countOccurrences("hides Capacity from the adapter") == 1)
	}
}

type declaringStrategy struct {
	failingStrategy
	needs strategies.Needs
}

func (n declaringStrategy) Needs() strategies.Needs { return n.needs }

func TestIncompatibleOptionsAreRejected(t *testing.T) {
	for expected, c := range map[string]struct {
		strategy strategies.Strategy
		options  Options
	}{
		"needs a strategy with a name":          {nil, Options{}},
		"option Eager does not apply":           {strategies.CooperativeSticky(), Options{Eager: true}},
		"no field for option InstanceID":        {strategies.Sticky(), Options{InstanceID: "i"}},
		"option Rack needs RackAware":           {strategies.Range(), Options{Rack: "a"}},
		"no client to measure traffic through":  {strategies.LoadAware(), Options{}},
		"needs a capacity of 17":                {declaringStrategy{needs: strategies.Needs{Capacity: 17}}, Options{}},
		"at an interval of 1ns":                 {declaringStrategy{needs: strategies.Needs{Traffic: &strategies.TrafficNeeds{Interval: 1}}}, Options{}},
		"both the member's rack and the client": {strategies.Range(strategies.RackAware()), Options{Client: ClientConfig{Rack: "a", UserData: []byte{1}}}},
	} {
		_, err := New(c.strategy, c.options)
		assert.ErrorContains(t, err, expected)
	}
}
