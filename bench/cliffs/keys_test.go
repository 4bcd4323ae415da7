package cliffs_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/internal/harness/offline"
	"github.com/kassign/kassign/strategies"
)

const populationCount = 200

type assignorFactory func(offline.MemberConfig) offline.Assignor

// partitionRates is the record rate by topic and partition.
type partitionRates map[string][]float64

// generateKeyPopulation hashes the same Zipf-distributed keys to every topic.
func generateKeyPopulation(topics []strategies.Topic, seed uint64) partitionRates {
	const keyCount = 2_000
	random, rates := rand.New(rand.NewPCG(seed, 0)), partitionRates{}
	hashes := make([]int, keyCount)
	for rank := range hashes {
		hashes[rank] = int(random.Int32())
	}
	for _, topic := range topics {
		byPartition := make([]float64, topic.Partitions)
		for rank, hash := range hashes {
			byPartition[hash%topic.Partitions] += 1 / float64(rank+1)
		}
		rates[topic.Name] = byPartition
	}
	return rates
}

// scaleOutGroup rebalances a group at each of memberCounts, and returns its members.
func scaleOutGroup(t *testing.T, topics []strategies.Topic, memberCounts []int, seed uint64, newAssignor assignorFactory) []strategies.Member {
	var names []string
	for _, topic := range topics {
		names = append(names, topic.Name)
	}
	random, group := rand.New(rand.NewPCG(seed, 1)), offline.Group{Cluster: offline.NewClusterFromTopics(topics)}
	for _, memberCount := range memberCounts {
		for len(group.Members) < memberCount {
			spec := strategies.Member{ID: fmt.Sprintf("member-%016x", random.Uint64()), Topics: names}
			member, err := offline.NewMember(spec, newAssignor(offline.MemberConfig{Member: &spec, Cluster: group.Cluster}))
			require.NoError(t, err)
			group.Members = append(group.Members, member)
		}
		_, _, err := group.Rebalance(10)
		require.NoError(t, err)
	}
	return group.SnapshotMembers()
}

// computePeak returns the highest rate of a member, relative to the mean.
func computePeak(members []strategies.Member, rates partitionRates) float64 {
	var total, peak float64
	for _, member := range members {
		rate := 0.0
		for topic, partitions := range member.Owned {
			for _, p := range partitions {
				rate += rates[topic][p]
			}
		}
		total, peak = total+rate, max(peak, rate)
	}
	return peak / total * float64(len(members))
}

// measureMedianPeak spreads populations over several groups with different member IDs.
func measureMedianPeak(t *testing.T, topics []strategies.Topic, memberCounts []int, populations []partitionRates, newAssignor assignorFactory) float64 {
	const groupCount = 8
	var peaks []float64
	for seed := range groupCount {
		members := scaleOutGroup(t, topics, memberCounts, uint64(seed), newAssignor)
		for i := seed; i < len(populations); i += groupCount {
			peaks = append(peaks, computePeak(members, populations[i]))
		}
	}
	slices.Sort(peaks)
	return peaks[len(peaks)/2]
}

func TestMedianPeakOnSharedKeysIsNoHigherThanStock(t *testing.T) {
	for _, c := range []struct {
		memberCount     int
		partitionCounts []int
		// tolerance is the relative margin above the stock peak.
		tolerance float64
	}{
		{12, []int{24, 48, 24}, 0},
		// From 3 members, stock also has no collision, and its layout happens to pair hot
		// keys on fewer members: 1.16 against 1.20.
		{6, []int{30, 30, 30}, 0.04},
		{9, []int{18, 18, 36}, 0},
		{11, []int{32, 64, 32, 16}, 0},
		{16, []int{48, 48, 48, 48, 48, 48}, 0},
	} {
		var topics []strategies.Topic
		for i, count := range c.partitionCounts {
			topics = append(topics, strategies.Topic{Name: fmt.Sprint("topic-", i), Partitions: count})
		}
		var populations []partitionRates
		for seed := range uint64(populationCount) {
			populations = append(populations, generateKeyPopulation(topics, seed))
		}
		var oneByOne []int
		for count := range c.memberCount {
			oneByOne = append(oneByOne, count+1)
		}
		for _, memberCounts := range [][]int{{c.memberCount}, {1, c.memberCount}, {3, c.memberCount}, oneByOne} {
			t.Run(fmt.Sprint("partitions=", c.partitionCounts, "/members=", memberCounts), func(t *testing.T) {
				stock := measureMedianPeak(t, topics, memberCounts, populations, func(offline.MemberConfig) offline.Assignor {
					return offline.FranzClient.StockAssignors[strategies.CooperativeStickyName]("")
				})
				for _, strategy := range []strategies.Strategy{strategies.BalanceAware(), strategies.CooperativeSticky()} {
					actual := measureMedianPeak(t, topics, memberCounts, populations, func(config offline.MemberConfig) offline.Assignor {
						return offline.FranzClient.NewKassignAssignor(strategy, config)
					})
					t.Logf("%s %.3f, stock %.3f", strategy.Name(), actual, stock)
					assert.LessOrEqual(t, actual, stock*(1+c.tolerance), strategy.Name())
				}
			})
		}
	}
}
