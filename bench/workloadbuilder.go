package bench

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/kassign/kassign/internal/harness/rollout"
	"github.com/kassign/kassign/strategies"
)

// workloadBuilder builds a workload: first its topics, then its members.
type workloadBuilder struct {
	Workload
	sizing     Sizing
	random     *rand.Rand
	topicNames []string
}

func (s Sizing) newBuilder(name string) *workloadBuilder {
	return &workloadBuilder{Workload: Workload{Name: name}, sizing: s, random: rand.New(rand.NewPCG(s.Seed, 0))}
}

func scaleCount(count int, factor float64) int { return max(int(math.Round(float64(count)*factor)), 1) }

func constantSize(size int) func(int) int { return func(int) int { return size } }

func (b *workloadBuilder) addTopics(count int, size func(topic int) int) *workloadBuilder {
	for t := range scaleCount(count, b.sizing.Topics) {
		name := fmt.Sprintf("orders.events.v1.%07d", t)
		b.topicNames = append(b.topicNames, name)
		b.Topics = append(b.Topics, strategies.Topic{Name: name, Partitions: scaleCount(size(t), b.sizing.Partitions)})
	}
	return b
}

// addRolloutTopics adds the topics of the standard rollout. A sizing that asks for more
// topics repeats their sizes in turn.
func (b *workloadBuilder) addRolloutTopics() *workloadBuilder {
	standard := rollout.Topics("")
	return b.addTopics(len(standard), func(t int) int { return standard[t%len(standard)].Partitions })
}

func (b *workloadBuilder) addRandomTopics(count int, sizes ...int) *workloadBuilder {
	return b.addTopics(count, func(int) int { return sizes[b.random.IntN(len(sizes))] })
}

func (b *workloadBuilder) addMixedTopics(count int) *workloadBuilder {
	return b.addRandomTopics(count, 1, 3, 6, 10, 12, 20, 24, 40, 80, 128)
}

// subscriptionFunc returns the subscription of one of count members.
type subscriptionFunc func(b *workloadBuilder, member, count int) []string

func (b *workloadBuilder) buildWithMembers(count int, topics subscriptionFunc) Workload {
	count = scaleCount(count, b.sizing.Members)
	for m := range count {
		b.addMember(m, topics(b, m, count))
	}
	return b.Workload
}

func (b *workloadBuilder) buildWithConsumerPerTopic(hostCount int) Workload {
	for host := range scaleCount(hostCount, b.sizing.Members) {
		for t := range b.topicNames {
			b.addMember(host, b.topicNames[t:t+1])
		}
	}
	return b.Workload
}

// addMember generates a random ID, as a broker does, so ID order is not join order.
func (b *workloadBuilder) addMember(host int, topics []string) {
	high, low := b.random.Uint64(), b.random.Uint64()
	id := fmt.Sprintf("consumer-%08x-%04x-%04x-%04x-%012x", high>>32, uint16(high>>16), uint16(high), low>>48, low<<16>>16)
	b.Members = append(b.Members, strategies.Member{ID: id, Host: fmt.Sprintf("machine-%05d", host), Topics: topics})
}

func subscribeToAll(b *workloadBuilder, _, _ int) []string { return b.topicNames }

// subscribeByClass makes four classes. Each has two fifths of the topics, and shares half with the next.
func subscribeByClass(b *workloadBuilder, member, _ int) []string {
	class := member % 4
	return b.topicNames[class*len(b.topicNames)/5 : (class+2)*len(b.topicNames)/5]
}

func subscribeToRandomFifth(b *workloadBuilder, _, _ int) (topics []string) {
	for _, name := range b.topicNames {
		if b.random.IntN(5) == 0 {
			topics = append(topics, name)
		}
	}
	return topics
}

// subscribeChained shares topics only between adjacent members.
func subscribeChained(b *workloadBuilder, member, count int) []string {
	first, last := member*len(b.topicNames)/count, (member+1)*len(b.topicNames)/count
	return b.topicNames[first:min(last+1, len(b.topicNames))]
}

// subscribeNested makes each subscription a superset of the previous member's.
func subscribeNested(b *workloadBuilder, member, count int) []string {
	return b.topicNames[:max((member+1)*len(b.topicNames)/count, 1)]
}
