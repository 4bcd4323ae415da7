package kfranz_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	kfranz "github.com/kassign/kassign/adapters/franz"
	"github.com/kassign/kassign/strategies"
)

// listBalancers makes a client that reads no topic, and so never connects.
func listBalancers(t *testing.T, opts ...kgo.Opt) []kgo.GroupBalancer {
	client, err := kgo.NewClient(append([]kgo.Opt{kgo.SeedBrokers("127.0.0.1:1"), kgo.ConsumerGroup("g"), kgo.DisableClientMetrics()}, opts...)...)
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return client.OptValue(kgo.Balancers).([]kgo.GroupBalancer)
}

func TestOptsBalancerList(t *testing.T) {
	type entry struct {
		name        string
		cooperative bool
	}
	strategy := strategies.BalanceAware()
	for name, c := range map[string]struct {
		opts     []kgo.Opt
		expected []entry
	}{
		"by default":     {kfranz.Opts(strategy), []entry{{strategy.Name(), true}, {"cooperative-sticky", true}}},
		"no fallback":    {kfranz.Opts(strategy, kfranz.Fallback()), []entry{{strategy.Name(), true}}},
		"the same name":  {kfranz.Opts(strategies.CooperativeSticky()), []entry{{"cooperative-sticky", true}}},
		"an eager first": {kfranz.Opts(strategies.Range()), []entry{{"range", false}, {"cooperative-sticky", false}}},
		"an eager fallback": {
			kfranz.Opts(strategy, kfranz.Fallback(kfranz.Balancer(strategies.CooperativeSticky()), kgo.RangeBalancer())),
			[]entry{{strategy.Name(), false}, {"cooperative-sticky", false}, {"range", false}},
		},
	} {
		var listed []entry
		for _, b := range listBalancers(t, c.opts...) {
			listed = append(listed, entry{b.ProtocolName(), b.IsCooperative()})
		}
		assert.Equal(t, c.expected, listed, name)
	}
}

func TestOptsGiveEachClientItsOwnBalancer(t *testing.T) {
	opts := kfranz.Opts(strategies.BalanceAware())
	earlier, later := listBalancers(t, opts...), listBalancers(t, opts...)
	assert.NotSame(t, earlier[0], later[0])
}

func TestInvalidOptsPanicAtStartup(t *testing.T) {
	strategy := strategies.BalanceAware()
	for expected, start := range map[string]func(){
		"needs a strategy":             func() { kfranz.Opts(nil) },
		"fallback assignors is nil":    func() { kfranz.Opts(strategy, kfranz.Fallback(nil)) },
		"applies to kfranz.Opts":       func() { kfranz.Balancer(strategy, kfranz.Fallback()) },
		"no client to measure traffic": func() { kfranz.Balancer(strategies.LoadAware()) },
		"later kgo.Balancers option":   func() { listBalancers(t, append(kfranz.Opts(strategy), kgo.Balancers(kgo.RangeBalancer()))...) },
	} {
		func() {
			defer func() { assert.Contains(t, recover(), expected) }()
			start()
		}()
	}
}
