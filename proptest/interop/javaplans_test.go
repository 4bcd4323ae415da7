//go:build interop

package interop

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/internal/harness/offline"
	"github.com/kassign/kassign/strategies"
)

const randomGroupCount = 1000

func TestRangeEqualsJava(t *testing.T) { requireJavaPlans(t, strategies.Range(), generateGroup) }
func TestRoundRobinEqualsJava(t *testing.T) {
	requireJavaPlans(t, strategies.RoundRobin(), generateGroup)
}

func TestRackAwareRangeEqualsJava(t *testing.T) {
	plans := requireJavaPlans(t, strategies.Range(strategies.RackAwareReplicas()), generateGroupWithRacks)

	changed := 0
	for seed, plan := range plans {
		members, topics := generateGroupWithRacks(newSeededRand(seed))
		plain, err := newKassignPlanner(strategies.Range(), offline.FranzClient)(members, topics, 0)
		require.NoError(t, err)
		if !hasSameOwners(plan, plain) {
			changed++
		}
	}
	t.Logf("racks changed %d of %d plans", changed, len(plans))
	assert.Greater(t, changed, randomGroupCount/2, "the groups must make racks matter")
}

func newSeededRand(seed int) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 0)) }

func hasSameOwners(a, b roundResult) bool {
	return slices.EqualFunc(a.owned, b.owned, func(a, b map[string][]int32) bool { return maps.EqualFunc(a, b, slices.Equal) })
}

// requireJavaPlans requires that every adapter produces Java's plans, and returns them by seed.
func requireJavaPlans(t *testing.T, strategy strategies.Strategy, generate func(*rand.Rand) ([]strategies.Member, []strategies.Topic)) []roundResult {
	java := startJavaPlanner(t, javaAssignors[strategy.Name()], time.Minute)
	check := func(seed int, members []strategies.Member, topics []strategies.Topic, clients ...*offline.Client) roundResult {
		expected, err := java(members, topics, 0)
		require.NoError(t, err)
		for _, client := range clients {
			actual, err := newKassignPlanner(strategy, client)(members, topics, 0)
			require.NoError(t, err)
			require.True(t, hasSameOwners(expected, actual), "seed %d on %s\nmembers %+v\ntopics  %+v\nJava    %v\nkassign %v",
				seed, client.Name, members, topics, expected.owned, actual.owned)
		}
		return expected
	}
	var plans []roundResult
	for seed := range randomGroupCount {
		members, topics := generate(newSeededRand(seed))
		plans = append(plans, check(seed, members, topics, offline.FranzClient, offline.SaramaClient))
		for i := range members {
			members[i].InstanceID = "" // kafka-go has no static members
		}
		check(seed, members, topics, offline.KafkaGoClient)
	}
	return plans
}

// generateGroup returns a group with static members, missing topics, and names that sort differently as numbers, bytes
// and UTF-16.
func generateGroup(rng *rand.Rand) (members []strategies.Member, topics []strategies.Topic) {
	names := func(count int) (names []string) {
		for _, number := range rng.Perm(30)[:count] {
			names = append(names, fmt.Sprint(pickRandom(rng, "a", "a", "B", "a-", "\uff21", "\U0001f600"), number))
		}
		return names
	}
	// Range treats topics with equal partition counts and subscribers as co-partitioned.
	commonSize, all := 1+rng.IntN(14), []string{"missing"}
	for _, number := range rng.Perm(20)[:1+rng.IntN(5)] {
		topic := strategies.Topic{Name: fmt.Sprint("topic-", number), Partitions: pickRandom(rng, commonSize, 1+rng.IntN(25))}
		topics, all = append(topics, topic), append(all, topic.Name)
	}

	count, staticProbability, skipProbability := 1+rng.IntN(9), pickRandom(rng, 0, 0.5, 1), pickRandom(rng, 0, 0.1, 0.5)
	instanceIDs := names(count)
	for i, id := range names(count) {
		member := strategies.Member{ID: id, Topics: slices.DeleteFunc(slices.Clone(all), func(string) bool { return rng.Float64() < skipProbability })}
		if rng.Float64() < staticProbability {
			member.InstanceID = instanceIDs[i]
		}
		members = append(members, member)
	}
	return members, topics
}

// generateGroupWithRacks adds racks, including members and brokers without one, and a rack with members but no brokers.
func generateGroupWithRacks(rng *rand.Rand) ([]strategies.Member, []strategies.Topic) {
	members, topics := generateGroup(rng)
	for i := range members {
		members[i].Rack = pickRandom(rng, "east", "west", "north", "east", "west", "north", "far", "")
	}
	brokers := []string{"east", "west", "north", pickRandom(rng, "south", "")}[:2+rng.IntN(3)]
	for i := range topics {
		replicas := pickRandom(rng, 1, 1, 2, len(brokers))
		for range topics[i].Partitions {
			rng.Shuffle(len(brokers), func(a, b int) { brokers[a], brokers[b] = brokers[b], brokers[a] })
			topics[i].Racks = append(topics[i].Racks, slices.Clone(brokers[:replicas]))
		}
	}
	return members, topics
}
