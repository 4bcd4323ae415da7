package strategies_test

import (
	"fmt"
	"log"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	_ "github.com/kassign/kassign/internal/testutil/seeded"
	"github.com/kassign/kassign/strategies"
)

func ExampleParse() {
	strategy, err := strategies.Parse("load-aware-sticky, tolerance=0.2, co-partition=orders+payments")
	if err != nil {
		log.Fatal(err)
	}
	needs := strategies.NeedsOf(strategy)
	fmt.Println(strategy.Name(), needs.Traffic.Tolerance, needs.Joined)

	_, err = strategies.Parse("load-aware-sticky,interval=30")
	fmt.Println(err)
	// Output:
	// load-aware-sticky 0.2 [[orders payments]]
	// kassign: strategy setting "interval=30": expected a duration with a unit, such as 30s
}

func TestParseMatchesConstructors(t *testing.T) {
	for spec, expected := range map[string]strategies.Strategy{
		"range":                           strategies.Range(),
		" RoundRobin ,\n":                 strategies.RoundRobin(),
		"sticky,rack-aware":               strategies.Sticky(strategies.RackAware()),
		"sticky, Rack-Aware = true":       strategies.Sticky(strategies.RackAware()),
		"roundrobin,rack-aware=false":     strategies.RoundRobin(),
		"range,,rack-aware-replicas":      strategies.Range(strategies.RackAwareReplicas()),
		"load-aware-sticky,ignore-lag":    strategies.LoadAware(strategies.IgnoreLag()),
		"load-aware-sticky,co-partition":  strategies.LoadAware(strategies.CoPartition()),
		"load-aware-sticky,interval=1m2s": strategies.LoadAware(strategies.Interval(62 * time.Second)),
		"balance-aware-sticky, host = Node-1 , capacity = 3, independent-topics": strategies.BalanceAware(
			strategies.Host("Node-1"), strategies.Capacity(3), strategies.IndependentTopics()),
		"balance-aware-sticky,co-partition=B + a,co-partition=c+d.v2": strategies.BalanceAware(
			strategies.CoPartition("B", "a"), strategies.CoPartition("c", "d.v2")),
		"load-aware-sticky,tolerance=0.2,topic-cost=x:3 + y : 0.5": strategies.LoadAware(
			strategies.Tolerance(0.2), strategies.TopicCost(map[string]float64{"x": 3, "y": 0.5})),
	} {
		actual, err := strategies.Parse(spec)
		require.NoError(t, err, spec)
		assert.Equal(t, expected.Name(), actual.Name(), spec)
		assert.Equal(t, strategies.NeedsOf(expected), strategies.NeedsOf(actual), spec)
	}
}

func TestParseTakesFirstFleetGroupAsOwn(t *testing.T) {
	topicsByGroup := map[string][]string{"team:a": {"x", "y"}, "b": {"z"}}
	members := []strategies.Member{{ID: "a", Host: "h1", Topics: xAndY}, {ID: "b", Host: "h2", Topics: xAndY}}
	topics := []strategies.Topic{{Name: "x", Partitions: 1}, {Name: "y", Partitions: 2}, {Name: "z", Partitions: 1}}
	parsed, err := strategies.Parse("balance-aware-sticky, fleet = team:a : x + y / b:z")
	require.NoError(t, err)
	assert.Equal(t, []string{"x", "y", "z"}, strategies.NeedsOf(parsed).OtherTopics)
	planWithOwnGroup := func(ownGroup string) map[string]partitionsByTopic {
		return runStrategy(t, strategies.BalanceAware(strategies.Fleet(ownGroup, topicsByGroup)), members, topics...).Assignments()
	}
	require.NotEqual(t, planWithOwnGroup("b"), planWithOwnGroup("team:a"))
	assert.Equal(t, planWithOwnGroup("team:a"), runStrategy(t, parsed, members, topics...).Assignments())
}

func TestParseErrorNamesKeyAndValue(t *testing.T) {
	for setting, expected := range map[string]string{
		"slack=0.2":           `unknown key "slack"; the keys are capacity, co-partition, fleet, host,`,
		"=3":                  `unknown key ""`,
		"tolerance=20%":       "expected a fraction, such as 0.1",
		"tolerance":           "expected a fraction",
		"tolerance=NaN":       "option Tolerance is NaN; it must be above 0",
		"capacity=2.5":        "expected an integer",
		"capacity=17":         "option Capacity is 17; it must be from 1 to 16",
		"host=":               "expected a host name",
		"interval=1ms":        "option Interval is 1ms; it must be at least 100ms",
		"rack-aware=maybe":    "expected no value, true or false",
		"co-partition=":       "expected two or more topics",
		"co-partition=true":   "expected two or more topics",
		"co-partition=a+":     "expected two or more topics",
		"co-partition=a b+c":  "expected two or more topics",
		"topic-cost=x":        "expected distinct topics with costs",
		"topic-cost=3":        "expected distinct topics with costs",
		"topic-cost=x:1+x:2":  "expected distinct topics with costs",
		"topic-cost=x:-1":     `option TopicCost gives topic "x" the cost -1`,
		"fleet=billing":       "expected distinct groups with topics",
		"fleet=a:x/a:y":       "expected distinct groups with topics",
		"fleet=billing:x/b:y": `option Fleet does not apply to strategy "load-aware-sticky"`,
	} {
		strategy, err := strategies.Parse("load-aware-sticky, " + setting)
		require.ErrorContains(t, err, fmt.Sprintf("kassign: strategy setting %q: %s", setting, expected))
		assert.Nil(t, strategy)
	}
	for spec, expected := range map[string]string{
		"":                `there is no strategy ""; the names are`,
		"Fair,capacity=2": `there is no strategy "Fair"`,
		"load-aware-sticky,capacity=2,Capacity=3":           `"Capacity=3": key "capacity" is given twice`,
		"load-aware-sticky,co-partition,independent-topics": "options CoPartition and IndependentTopics exclude each other",
	} {
		_, err := strategies.Parse(spec)
		require.ErrorContains(t, err, expected)
	}
}

func TestParseReturnsStrategyOrError(t *testing.T) {
	settings := rapid.StringMatching(`(, ?(host|capacity|fleet|co-partition|topic-cost|rack-aware|interval|x)?=?[ab12 :+/=.s-]{0,8}){0,3}`)
	rapid.Check(t, func(t *rapid.T) {
		strategy, err := strategies.Parse(rapid.SampledFrom(strategies.Names()).Draw(t, "name") + settings.Draw(t, "settings"))
		require.NotEqual(t, strategy == nil, err == nil)
	})
}
