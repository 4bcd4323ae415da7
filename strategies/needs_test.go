package strategies_test

import (
	"context"
	"errors"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/strategies"
)

type opaqueWrapper struct{ strategies.Strategy }

type transparentWrapper struct{ strategies.Strategy }

func (u transparentWrapper) Unwrap() strategies.Strategy { return u.Strategy }

type renamedWrapper struct{ transparentWrapper }

func (renamedWrapper) Name() string { return "mine" }

type cyclicWrapper struct{ strategies.Strategy }

func (c cyclicWrapper) Unwrap() strategies.Strategy { return c }

// strategyFunc is a strategy made of a function.
type strategyFunc func(*strategies.Group, *strategies.Plan) error

func (strategyFunc) Name() string                                           { return "mine" }
func (a strategyFunc) Assign(g *strategies.Group, p *strategies.Plan) error { return a(g, p) }

func newSingleTopicGroup(t *testing.T, topic strategies.Topic, ids ...string) *strategies.Group {
	var members []strategies.Member
	for _, id := range ids {
		members = append(members, strategies.Member{ID: id, Topics: []string{topic.Name}})
	}
	group, err := strategies.NewGroup(members, []strategies.Topic{topic})
	require.NoError(t, err)
	return group
}

func TestNeedsFollowUnwrap(t *testing.T) {
	inner := strategies.BalanceAware(strategies.Capacity(4), strategies.Host("h"), strategies.RackAware())
	expected := strategies.Needs{Host: "h", Capacity: 4, Racks: strategies.LeaderRack, Rollout: &strategies.RolloutNeeds{Timeout: strategies.DefaultRolloutTimeout}}
	assert.Equal(t, expected, strategies.NeedsOf(transparentWrapper{transparentWrapper{inner}}))
	require.NoError(t, strategies.CheckUnwrap(transparentWrapper{inner}))

	undeclared := strategies.Needs{Racks: strategies.OptionalRacks}
	assert.Equal(t, undeclared, strategies.NeedsOf(opaqueWrapper{inner}))
	assert.Equal(t, undeclared, strategies.NeedsOf(cyclicWrapper{inner}))

	assert.False(t, strategies.Cooperative(renamedWrapper{transparentWrapper{strategies.Range()}}), "the inner strategy's mode")
	assert.False(t, strategies.Cooperative(opaqueWrapper{strategies.Range()}), "the name's mode")
}

func TestHiddenOptionsAreReported(t *testing.T) {
	inner := strategies.BalanceAware(strategies.Capacity(4), strategies.RackAware())
	const expected = `a strategy wraps "balance-aware-sticky" and hides Capacity and the rack option from the adapter; ` +
		"give it an Unwrap method that returns the inner strategy"
	for _, wrapper := range []strategies.Strategy{opaqueWrapper{inner}, &opaqueWrapper{opaqueWrapper{inner}}, transparentWrapper{opaqueWrapper{inner}}} {
		require.EqualError(t, strategies.CheckUnwrap(wrapper), expected)
	}
	require.NoError(t, strategies.CheckUnwrap(opaqueWrapper{strategies.BalanceAware()}), "there is nothing to hide")

	require.EqualError(t, strategies.CheckUnwrap(strategyFunc(inner.Assign)), expected)
	plan, err := strategies.Run(strategyFunc(inner.Assign), newSingleTopicGroup(t, strategies.Topic{Name: "t", Partitions: 1}, "a"))
	require.NoError(t, err)
	assert.Equal(t, []string{expected}, plan.Skipped())
}

func TestCheckUnwrapToleratesFailingStrategies(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		inner := strategies.LoadAware()
		release := make(chan struct{})
		defer close(release)
		for _, s := range []strategies.Strategy{
			nil, opaqueWrapper{},
			strategyFunc(func(*strategies.Group, *strategies.Plan) error { return errors.New("no plan") }),
			strategyFunc(func(*strategies.Group, *strategies.Plan) error { <-release; return nil }),
		} {
			require.NoError(t, strategies.CheckUnwrap(s))
		}
		require.ErrorContains(t, strategies.CheckUnwrap(strategyFunc(func(g *strategies.Group, p *strategies.Plan) error {
			require.NoError(t, inner.Assign(g, p))
			panic(g.TopicName(0))
		})), "hides the measuring of traffic")
	})
}

func TestCheckUnwrapDoesNotCallStrategyWithNeeds(t *testing.T) {
	callCount := 0
	s := trafficStrategy{strategyFunc: func(*strategies.Group, *strategies.Plan) error { callCount++; return nil }}
	require.NoError(t, strategies.CheckUnwrap(transparentWrapper{s}))
	assert.Zero(t, callCount)
}

func TestAssignRejectsPlanOfAnotherGroup(t *testing.T) {
	topic := strategies.Topic{Name: "t", Partitions: 4}
	for _, name := range strategies.Names() {
		inner, err := strategies.ByName(name)
		require.NoError(t, err)
		subset := strategyFunc(func(_ *strategies.Group, plan *strategies.Plan) error {
			return inner.Assign(newSingleTopicGroup(t, topic, "b"), plan)
		})
		_, err = strategies.Run(subset, newSingleTopicGroup(t, topic, "a", "b"))
		require.ErrorContains(t, err, "the plan is for another group", name)
	}
	_, err := strategies.Run(strategies.Range(), new(strategies.Group))
	assert.ErrorContains(t, err, "a group from NewGroup")
}

func TestByNameReturnsWhatConstructorsPanicWith(t *testing.T) {
	_, err := strategies.ByName("fair")
	require.ErrorContains(t, err, `there is no strategy "fair"; the names are balance-aware-sticky, cooperative-sticky, load-aware-sticky, range`)
	for expected, option := range map[string]strategies.Option{
		"Capacity is 0":                strategies.Capacity(0),
		"Host needs a name":            strategies.Host(""),
		"Interval is 30ns":             strategies.Interval(30),
		"Tolerance is 10":              strategies.Tolerance(10),
		`gives topic "t" the cost -1`:  strategies.TopicCost(map[string]float64{"t": -1}),
		"Weights needs a source":       strategies.Weights(nil),
		"Fleet does not apply to stra": strategies.Fleet("g", map[string][]string{"g": {"t"}}),
	} {
		_, err := strategies.ByName(strategies.LoadAwareName, option)
		require.ErrorContains(t, err, expected)
		assert.PanicsWithValue(t, err.Error(), func() { strategies.LoadAware(option) })
	}
}

// trafficStrategy is a user's strategy that asks for weights.
type trafficStrategy struct {
	strategyFunc
	needs strategies.TrafficNeeds
}

func (w trafficStrategy) Needs() strategies.Needs { return strategies.Needs{Traffic: &w.needs} }

func TestStrategyReceivesScaledWeights(t *testing.T) {
	newSource := func(weights []float64, err error) strategies.WeightSource {
		return func(context.Context, map[string]int) (map[string][]float64, error) {
			return map[string][]float64{"t": weights}, err
		}
	}
	cost := map[string]float64{"t": 10}
	for name, c := range map[string]struct {
		topicWeights []float64
		needs        strategies.TrafficNeeds
		expected     float64
		measured     bool
	}{
		"none":                 {},
		"the topic's":          {topicWeights: []float64{2}, expected: 2, measured: true},
		"times the cost":       {topicWeights: []float64{2}, needs: strategies.TrafficNeeds{TopicCost: cost}, expected: 20, measured: true},
		"the source's":         {needs: strategies.TrafficNeeds{Source: newSource([]float64{3}, nil), TopicCost: cost}, expected: 30, measured: true},
		"a source that failed": {needs: strategies.TrafficNeeds{Source: newSource(nil, errors.New("down")), Interval: time.Minute}},
	} {
		s := trafficStrategy{func(g *strategies.Group, p *strategies.Plan) error {
			weight, measured := g.Weight(0, 0)
			assert.InDelta(t, c.expected, weight, 0, name)
			assert.Equal(t, c.measured, measured, name)
			p.Assign(0, 0, 0)
			return nil
		}, c.needs}
		plan, err := strategies.Run(s, newSingleTopicGroup(t, strategies.Topic{Name: "t", Partitions: 1, Weights: c.topicWeights}, "a"))
		require.NoError(t, err)
		assert.Equal(t, c.needs.Source != nil && !c.measured, len(plan.Skipped()) > 0, name)
	}
}

func TestRunEagerWithholdsNothing(t *testing.T) {
	group, err := strategies.NewGroup([]strategies.Member{
		{ID: "a", Topics: []string{"t"}, Owned: map[string][]int32{"t": {0, 1}}}, {ID: "b", Topics: []string{"t"}},
	}, []strategies.Topic{{Name: "t", Partitions: 2}})
	require.NoError(t, err)
	plan, err := strategies.Run(strategies.BalanceAware(), group)
	require.NoError(t, err)
	assert.Empty(t, plan.Assignments()["b"])
	plan, err = strategies.RunEager(strategies.BalanceAware(), group)
	require.NoError(t, err)
	assert.Len(t, plan.Assignments()["b"]["t"], 1)
}

// costStrategy declares a cost for topic t without going through the TopicCost option.
type costStrategy struct {
	strategies.Strategy
	cost float64
}

func (c costStrategy) Needs() strategies.Needs {
	return strategies.Needs{Traffic: &strategies.TrafficNeeds{TopicCost: map[string]float64{"t": c.cost}}}
}

func TestRunRejectsDeclaredCostOutOfRange(t *testing.T) {
	group := newSingleTopicGroup(t, strategies.Topic{Name: "t", Partitions: 2, Weights: []float64{1, 2}}, "a", "b")
	for _, cost := range []float64{-1, math.NaN(), math.Inf(1), math.MaxFloat64} {
		_, err := strategies.Run(costStrategy{strategies.LoadAware(), cost}, group)
		require.ErrorContains(t, err, `strategy "load-aware-sticky": TopicCost gives topic "t" the cost`, cost)
	}
	for _, cost := range []float64{0, 3} {
		_, err := strategies.Run(costStrategy{strategies.LoadAware(), cost}, group)
		assert.NoError(t, err, cost)
	}
}

func TestACostIsAppliedOnce(t *testing.T) {
	needs := strategies.TrafficNeeds{TopicCost: map[string]float64{"t": 3}}
	inner := trafficStrategy{func(g *strategies.Group, p *strategies.Plan) error {
		weight, _ := g.Weight(0, 0)
		assert.InDelta(t, 3, weight, 0)
		p.Assign(0, 0, 0)
		return nil
	}, needs}
	outer := trafficStrategy{func(g *strategies.Group, p *strategies.Plan) error {
		p.Assign(0, 0, 0)
		_, err := strategies.RunEager(inner, g)
		return err
	}, needs}
	_, err := strategies.Run(outer, newSingleTopicGroup(t, strategies.Topic{Name: "t", Partitions: 1, Weights: []float64{1}}, "a"))
	require.NoError(t, err)
}
