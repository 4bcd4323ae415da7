package strategies_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/strategies"
)

func TestInvalidOptionsPanic(t *testing.T) {
	fleet := map[string][]string{"g": {"t"}}
	for expected, build := range map[string]func(){
		`option Host does not apply to strategy "range"`:               func() { strategies.Range(strategies.Host("h")) },
		`option Capacity does not apply to strategy "sticky"`:          func() { strategies.Sticky(strategies.Capacity(2)) },
		`option Fleet does not apply to strategy "cooperative-sticky"`: func() { strategies.CooperativeSticky(strategies.Fleet("g", fleet)) },
		`option RackAware does not apply to strategy "roundrobin"`:     func() { strategies.RoundRobin(strategies.RackAware()) },
		`option Capacity is 0; it must be from 1 to 16`:                func() { strategies.BalanceAware(strategies.Capacity(0)) },
		`option Capacity is 17; it must be from 1 to 16`:               func() { strategies.BalanceAware(strategies.Capacity(17)) },
		`option Host needs a name`:                                     func() { strategies.BalanceAware(strategies.Host("")) },
		`option Fleet lists no topics for its own group "other"`:       func() { strategies.BalanceAware(strategies.Fleet("other", fleet)) },
		`strategy "balance-aware-sticky" was given a zero Option`:      func() { strategies.BalanceAware(strategies.Option{}) },
		`options RackAware and RackAwareReplicas exclude each other`:   func() { strategies.Range(strategies.RackAware(), strategies.RackAwareReplicas()) },
	} {
		assert.PanicsWithValue(t, "kassign: "+expected, build)
	}
}

func TestNewGroupNamesTheCause(t *testing.T) {
	for expected, topics := range map[string][]strategies.Topic{
		`topic "t" is listed twice`:                  {{Name: "t"}, {Name: "t"}},
		`topic "t" has -1 partitions`:                {{Name: "t", Partitions: -1}},
		`topic "t" has 2 partitions but racks for 1`: {{Name: "t", Partitions: 2, Racks: [][]string{{"a"}}}},
	} {
		_, err := strategies.NewGroup(nil, topics)
		require.ErrorContains(t, err, expected)
	}
	_, err := strategies.NewGroup([]strategies.Member{{ID: "a", Capacity: 17}}, nil)
	require.ErrorContains(t, err, `member "a": capacity is 17`)
}
