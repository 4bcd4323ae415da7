package loadsolver_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/kassign/kassign/internal/assign/loadsolver"
	"github.com/kassign/kassign/internal/assign/model"
	"github.com/kassign/kassign/strategies"
)

// shape describes groups of any size. An empty string selects the first value listed.
type shape struct {
	partitionsPerMember int
	// memberDivisor divides the member count, and leaves the partition count unchanged.
	memberDivisor int
	// topicCount is the number of topics or, if negative, minus the partitions per topic.
	topicCount     int
	subscriptions  string // equal, nested, per-topic, random, sparse, chain or hub
	weights        string // log-normal, linear, levels, half-idle, pareto or by-topic
	owners         string // round-robin, none, first-subscriber or tenth-joins
	membersPerHost int
	capacities     string // equal, two or random
	rackCount      int
	tolerance      float64
}

// hardShapes are known to stress one part of the solver each.
var hardShapes = map[string]shape{
	"nested-racks":    {partitionsPerMember: 10, topicCount: 4, subscriptions: "nested", rackCount: 3},
	"linear-hosts":    {partitionsPerMember: 2, weights: "linear", membersPerHost: 50},
	"per-topic":       {partitionsPerMember: 3, topicCount: 4, subscriptions: "per-topic", membersPerHost: 4},
	"capacity-racks":  {partitionsPerMember: 10, capacities: "two", rackCount: 12},
	"tight-tolerance": {partitionsPerMember: 10, topicCount: 4, subscriptions: "nested", weights: "levels", capacities: "random", tolerance: 0.001},
}

func selectRandom[T any](random *rand.Rand, values ...T) T { return values[random.IntN(len(values))] }

func generateShape(seed uint64) shape {
	random := rand.New(rand.NewPCG(seed, 1))
	return shape{
		partitionsPerMember: selectRandom(random, 1, 2, 3, 10, 10),
		memberDivisor:       selectRandom(random, 1, 1, 1, 10, 100),
		topicCount:          selectRandom(random, 1, 4, 4, 50, 300, -20),
		subscriptions:       selectRandom(random, "equal", "equal", "nested", "per-topic", "random", "sparse", "chain", "hub"),
		weights:             selectRandom(random, "log-normal", "log-normal", "linear", "levels", "half-idle", "pareto", "by-topic"),
		owners:              selectRandom(random, "round-robin", "round-robin", "none", "first-subscriber", "tenth-joins"),
		membersPerHost:      selectRandom(random, 1, 1, 1, 4, 4, 50, 1000),
		capacities:          selectRandom(random, "equal", "equal", "two", "random"),
		rackCount:           selectRandom(random, 0, 0, 0, 3, 12, 1000),
		tolerance:           selectRandom(random, 0.1, 0.1, 0.1, 0.1, 0.02, 0.001),
	}
}

func (s shape) goals() loadsolver.Goals {
	if s.tolerance == 0 {
		s.tolerance = strategies.DefaultTolerance
	}
	return loadsolver.Goals{Tolerance: s.tolerance, Racks: model.PreferredLeader}
}

func (s shape) buildGroup(tb testing.TB, size int) *model.Group {
	return (*model.Group)(s.buildFixture(size).buildGroup(tb))
}

// buildFixture returns a group of size * partitionsPerMember partitions.
func (s shape) buildFixture(size int) fixture {
	random := rand.New(rand.NewPCG(uint64(size), 2))
	partitionCount, topicCount := size*s.partitionsPerMember, max(s.topicCount, 1)
	if s.topicCount < 0 {
		topicCount = partitionCount / -s.topicCount
	}
	topics := make([]strategies.Topic, min(max(topicCount, 1), partitionCount))
	for t := range topics {
		topics[t] = s.buildTopic(random, t, partitionCount/len(topics))
	}
	members, subscribers := make([]strategies.Member, max(size/max(s.memberDivisor, 1), 2)), make([][]int, len(topics))
	for m := range members {
		members[m] = s.buildMember(random, m)
		for t := range topics {
			if s.isSubscribed(random, m, t, len(members), len(topics)) {
				members[m].Topics = append(members[m].Topics, topics[t].Name)
				if s.owners != "tenth-joins" || m < len(members)*9/10 {
					subscribers[t] = append(subscribers[t], m)
				}
			}
		}
	}
	for t, topic := range topics {
		for p := 0; p < topic.Partitions && len(subscribers[t]) > 0 && s.owners != "none"; p++ {
			owner := subscribers[t][(t*topic.Partitions+p)%len(subscribers[t])]
			if s.owners == "first-subscriber" {
				owner = subscribers[t][0]
			}
			members[owner].Owned[topic.Name] = append(members[owner].Owned[topic.Name], int32(p))
		}
	}
	return fixture{members, topics}
}

func (s shape) buildTopic(random *rand.Rand, index, partitionCount int) strategies.Topic {
	topic := strategies.Topic{Name: fmt.Sprintf("t%05d", index), Partitions: partitionCount}
	topicRate := math.Exp(1.5 * random.NormFloat64())
	for p := range partitionCount {
		weight := math.Exp(random.NormFloat64())
		switch s.weights {
		case "linear":
			weight = float64(index*partitionCount + p + 1)
		case "levels":
			weight = float64(1 + random.IntN(5))
		case "half-idle":
			weight *= float64(random.IntN(2))
		case "pareto":
			weight = 1 / (1 - random.Float64())
		case "by-topic":
			weight = topicRate * (1 + random.Float64()/4)
		}
		topic.Weights = append(topic.Weights, weight)
		if s.rackCount > 0 {
			topic.Racks = append(topic.Racks, []string{fmt.Sprint(random.IntN(s.rackCount))})
		}
	}
	return topic
}

func (s shape) buildMember(random *rand.Rand, index int) strategies.Member {
	member := strategies.Member{ID: fmt.Sprintf("m%05d", index), Owned: map[string][]int32{}}
	host := index / max(s.membersPerHost, 1)
	if s.membersPerHost > 1 {
		member.Host = fmt.Sprint(host)
	}
	if s.rackCount > 0 {
		member.Rack = fmt.Sprint(host % s.rackCount)
	}
	switch s.capacities {
	case "two":
		member.Capacity = 1 + random.IntN(2)
	case "random":
		member.Capacity = 1 + random.IntN(model.MaxCapacity)
	}
	return member
}

func (s shape) isSubscribed(random *rand.Rand, member, topic, memberCount, topicCount int) bool {
	period := min(memberCount, topicCount)
	isOwnTopic := topic%period == member%period
	switch s.subscriptions {
	case "nested":
		return topic%period <= member%period
	case "per-topic":
		return isOwnTopic
	case "random":
		return isOwnTopic || random.IntN(2) == 0
	case "sparse":
		return isOwnTopic || random.IntN(topicCount) < 2
	case "chain":
		return isOwnTopic || topic%period == member%period+1
	case "hub":
		return isOwnTopic || member >= memberCount/2
	}
	return true
}
