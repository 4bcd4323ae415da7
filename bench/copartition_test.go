package bench

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/internal/harness/offline"
	"github.com/kassign/kassign/strategies"
)

// enableCoPartition is the event in which a stable group enables CoPartition.
const enableCoPartition Event = "adopt"

// coPartitionLayouts co-partition a workload's topics in adjacent pairs.
var coPartitionLayouts = []struct {
	name string
	// maxPairs 1 has the full cost of merging and no smaller problem to solve. With 0, all topics are one set.
	maxPairs int
	// isMatched gives both topics of a pair the same size and subscribers, as a join needs.
	isMatched bool
}{{"one-pair", 1, true}, {"pairs", math.MaxInt, true}, {"all", 0, true}, {"unlike-pairs", math.MaxInt, false}}

func buildPairOptions(w Workload, maxPairs int) (options []strategies.Option) {
	if maxPairs == 0 {
		return []strategies.Option{strategies.CoPartition()}
	}
	for i := range min(maxPairs, len(w.Topics)/2) {
		options = append(options, strategies.CoPartition(w.Topics[2*i].Name, w.Topics[2*i+1].Name))
	}
	return options
}

// withMatchedPairs gives every second topic the partition count and subscribers of the previous one.
func withMatchedPairs(w Workload) Workload {
	w.Topics, w.Members = slices.Clone(w.Topics), slices.Clone(w.Members)
	pairByFirstTopic := map[string][]string{}
	for t, topic := range w.Topics {
		first := w.Topics[t&^1]
		w.Topics[t].Partitions, pairByFirstTopic[first.Name] = first.Partitions, append(pairByFirstTopic[first.Name], topic.Name)
	}
	for i, m := range w.Members {
		w.Members[i].Topics = nil
		for _, topic := range m.Topics {
			w.Members[i].Topics = append(w.Members[i].Topics, pairByFirstTopic[topic]...)
		}
	}
	return w
}

// BenchmarkCoPartition has a franz-go leader plan the same group with and without the
// option, in turn. x-plain is the ratio of the fastest time of each.
func BenchmarkCoPartition(b *testing.B) {
	for _, variant := range []struct {
		name    string
		change  func(Workload) Workload
		options []strategies.Option
	}{
		{strategies.BalanceAwareName, func(w Workload) Workload { return w }, nil},
		{strategies.BalanceAwareName, Workload.WithRacks, []strategies.Option{strategies.RackAware()}},
		{strategies.LoadAwareName, Workload.WithWeights, nil},
	} {
		for _, w := range Workloads(Standard) {
			if w.Partitions() > *MaxPartitionsFlag {
				continue
			}
			for _, event := range []Event{Cold, Join, enableCoPartition} {
				for _, layout := range coPartitionLayouts {
					b.Run(fmt.Sprintf("strategy=%s/racks=%t/workload=%s/event=%s/sets=%s", variant.name, variant.options != nil, w.Name, event, layout.name), func(b *testing.B) {
						plain, err := strategies.ByName(variant.name, variant.options...)
						require.NoError(b, err)
						coPartitioned, err := strategies.ByName(variant.name, append(buildPairOptions(w, layout.maxPairs), variant.options...)...)
						require.NoError(b, err)
						group := w
						if layout.isMatched {
							group = withMatchedPairs(w)
						}
						group = variant.change(group)
						compareRounds(b, prepareRoundAfterEvent(b, group, event, plain, plain), prepareRoundAfterEvent(b, group, event, plain, coPartitioned))
					})
				}
			}
		}
	}
}

func prepareRoundAfterEvent(b *testing.B, w Workload, event Event, plain, strategy strategies.Strategy) offline.Round {
	initialStrategy := strategy
	if event == enableCoPartition {
		// After a leave, equal partition numbers have different owners.
		initialStrategy, event = plain, Leave
	}
	f, err := newFixture(w, event, Kassign(Franz, initialStrategy))
	require.NoError(b, err)
	if event == Leave {
		_, _, err = f.Rebalance(maxRounds)
		require.NoError(b, err)
		f.Members[0].Assignor = Kassign(Franz, strategy).newAssignor(&f.Members[0].Member, f.Cluster)
	}
	round, _, err := f.PrepareRound()
	require.NoError(b, err)
	return round
}

func compareRounds(b *testing.B, plain, coPartitioned offline.Round) {
	minDurations := [2]time.Duration{math.MaxInt64, math.MaxInt64}
	for b.Loop() {
		for i, round := range [2]offline.Round{plain, coPartitioned} {
			start := time.Now()
			err := round.Plan()
			minDurations[i] = min(minDurations[i], time.Since(start))
			require.NoError(b, err)
		}
	}
	b.ReportMetric(float64(minDurations[1]), "ns/op")
	b.ReportMetric(float64(minDurations[1])/float64(minDurations[0]), "x-plain")
}
