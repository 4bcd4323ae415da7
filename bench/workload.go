// Package bench times what a group's leader and members do in a rebalance, for
// kassign, for the clients' own assignors, and for a strategy of your own:
//
//	func BenchmarkMine(b *testing.B) {
//		suite := bench.Suite{Workloads: bench.Workloads(bench.Standard), Events: bench.Events()}
//		suite.Lead(b,
//			bench.Stock(bench.Franz, strategies.CooperativeStickyName),
//			bench.Kassign(bench.Franz, mine{}))
//	}
//
// A [Workload] is a group, an [Event] is what happens to it, and a [Contender] is
// an assignor in a client. A [Suite] times each combination of the three, as
// a sub-benchmark whose name is made of key=value pairs for benchstat.
//
// [MeasureQuality] times nothing. It reports how evenly a strategy distributes the
// traffic of the [TrafficWorkloads], and how many partitions it moves.
package bench

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/kassign/kassign/internal/harness/rollout"
	"github.com/kassign/kassign/strategies"
)

// Workload is a group with all its members present, none of which owns a partition
// yet. Members may share one slice of topics, so do not change it in place.
type Workload struct {
	Name    string
	Members []strategies.Member
	Topics  []strategies.Topic
}

// Partitions returns the number of partitions of all topics.
func (w Workload) Partitions() int {
	total := 0
	for _, topic := range w.Topics {
		total += topic.Partitions
	}
	return total
}

// Sizing multiplies the numbers of members, topics and partitions per topic of every
// workload, and seeds their random choices. Start from [Standard].
type Sizing struct {
	Members, Topics, Partitions float64
	Seed                        uint64
}

// Standard is the sizing that the published figures use.
var Standard = Sizing{Members: 1, Topics: 1, Partitions: 1, Seed: 1}

// Workloads returns the main workloads, from small to large.
func Workloads(s Sizing) []Workload {
	return []Workload{
		s.newBuilder("tiny").addTopics(3, constantSize(12)).buildWithMembers(6, subscribeToAll),
		s.newBuilder("rollout").addRolloutTopics().buildWithMembers(rollout.MachineCount, subscribeToAll),
		s.newBuilder("per-topic").addRolloutTopics().buildWithConsumerPerTopic(rollout.MachineCount),
		s.newBuilder("mixed").addMixedTopics(50).buildWithMembers(200, subscribeToAll),
		s.newBuilder("regex").addRandomTopics(10_000, 1, 2, 3, 4).buildWithMembers(100, subscribeToAll),
		s.newBuilder("classes").addMixedTopics(200).buildWithMembers(1_000, subscribeByClass),
		s.newBuilder("random").addMixedTopics(300).buildWithMembers(400, subscribeToRandomFifth),
		s.newBuilder("million").addTopics(500, constantSize(2_000)).buildWithMembers(2_000, subscribeToAll),
		s.newBuilder("million-odd").addTopics(500, constantSize(2_000)).buildWithMembers(2_000, subscribeToAll).withSingleTopicMember(),
	}
}

// Shapes returns further workloads that are hard for an assignor: subscriptions that
// form a chain or nest, a few huge topics among tiny ones, and very many members.
func Shapes(s Sizing) []Workload {
	skewedSize := func(t int) int { return []int{5_000, 1}[min(t%1_000, 1)] }
	return []Workload{
		s.newBuilder("chain").addMixedTopics(2_000).buildWithMembers(2_000, subscribeChained),
		s.newBuilder("nested").addMixedTopics(300).buildWithMembers(300, subscribeNested),
		s.newBuilder("few-huge").addTopics(5_000, skewedSize).buildWithMembers(200, subscribeToAll),
		s.newBuilder("crowd").addMixedTopics(40).buildWithMembers(10_000, subscribeToAll),
		s.newBuilder("crowd-per-topic").addTopics(20, func(t int) int { return 100 + 70*t }).buildWithConsumerPerTopic(500),
	}
}

// WithRacks returns the workload on three racks. Machines take the racks in
// turn, and each partition has two replicas in racks chosen at random.
func (w Workload) WithRacks() Workload {
	racks := []string{"zone-a", "zone-b", "zone-c"}
	var layouts [][]string
	for i, rack := range racks {
		layouts = append(layouts, []string{rack, racks[(i+1)%3]}, []string{rack, racks[(i+2)%3]})
	}
	w = w.mapMembersByHost("+racks", func(m *strategies.Member, host int) { m.Rack = racks[host%3] })
	w.Topics = slices.Clone(w.Topics)
	random := rand.New(rand.NewPCG(uint64(len(w.Members)), uint64(len(w.Topics))))
	for t := range w.Topics {
		topic := &w.Topics[t]
		topic.Racks = make([][]string, topic.Partitions)
		for p := range topic.Racks {
			topic.Racks[p] = layouts[random.IntN(len(layouts))]
		}
	}
	return w
}

// WithCapacities returns the workload on machines of capacity 1, 2 and 4 in turn.
func (w Workload) WithCapacities() Workload {
	return w.mapMembersByHost("+capacities", func(m *strategies.Member, host int) { m.Capacity = 1 << (host % 3) })
}

func (w Workload) mapMembersByHost(suffix string, change func(m *strategies.Member, host int)) Workload {
	w.Name, w.Members = w.Name+suffix, slices.Clone(w.Members)
	hostIndexes, _ := w.indexHosts()
	for i := range w.Members {
		change(&w.Members[i], hostIndexes[i])
	}
	return w
}

// indexHosts returns each member's host index. A member with no Host gets its own index.
func (w Workload) indexHosts() (hostIndexes []int, count int) {
	indexes := map[[2]string]int{}
	for _, m := range w.Members {
		key := [2]string{m.Host}
		if m.Host == "" {
			key[1] = m.ID
		}
		if _, exists := indexes[key]; !exists {
			indexes[key] = len(indexes)
		}
		hostIndexes = append(hostIndexes, indexes[key])
	}
	return hostIndexes, len(indexes)
}

func (w Workload) withSingleTopicMember() Workload {
	member := w.Members[0]
	member.ID, member.Host, member.Topics = member.ID+"x", member.Host+"x", member.Topics[:1]
	w.Members = slices.Insert(w.Members, 0, member)
	return w
}

// Event is what happens to a stable group before the rebalance that is timed.
// Members join and leave by host.
type Event string

// The events.
const (
	Cold     Event = "cold"      // all members start together
	Leave    Event = "leave"     // a tenth leave
	Join     Event = "join"      // a tenth join
	OneJoins Event = "one-joins" // one member joins
	// Hoard starts from one machine that owns all it subscribes to.
	Hoard Event = "hoard"
)

// Events returns the events that the published figures use.
func Events() []Event { return []Event{Cold, Leave, Join, OneJoins} }

// Split returns the members of the stable group before an event, and those present
// after it. It panics on an unknown event.
func (w Workload) Split(event Event) (before, after []strategies.Member) {
	hostIndexes, hostCount := w.indexHosts()
	period := min(10, hostCount)
	var nineTenths, lastHost []strategies.Member
	for i, m := range w.Members {
		if hostIndexes[i]%period != period-1 {
			nineTenths = append(nineTenths, m)
		}
		if hostIndexes[i] == hostCount-1 {
			lastHost = append(lastHost, m)
		}
	}
	switch event {
	case Cold:
		return nil, w.Members
	case Leave:
		return w.Members, nineTenths
	case Join:
		return nineTenths, w.Members
	case OneJoins:
		return slices.Clone(w.Members[:max(len(w.Members)-1, 0)]), w.Members
	case Hoard:
		return lastHost, w.Members
	}
	panic(fmt.Sprintf("bench: unknown event %q", event))
}
