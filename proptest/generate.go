package proptest

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"github.com/kassign/kassign/strategies"
)

// Group is a consumer group at the start of a rebalance. No two members have
// the same ID.
type Group struct {
	Members []strategies.Member
	Topics  []strategies.Topic
}

// String prints the group as Go source, so that a failure can be kept as a test.
func (g Group) String() string {
	return fmt.Sprintf("proptest.Group{\n\tMembers: %s,\n\tTopics: %s,\n}", formatSliceLiteral(g.Members), formatSliceLiteral(g.Topics))
}

func formatSliceLiteral[T strategies.Member | strategies.Topic](elements []T) string {
	var b strings.Builder
	for _, element := range elements {
		fmt.Fprintf(&b, "\t\t%s,\n", strings.TrimPrefix(fmt.Sprintf("%#v", element), fmt.Sprintf("%T", element)))
	}
	return fmt.Sprintf("%T{\n%s\t}", elements, &b)
}

func (g Group) clone() Group {
	g.Members, g.Topics = slices.Clone(g.Members), slices.Clone(g.Topics)
	for i := range g.Members {
		m := &g.Members[i]
		m.Topics, m.UserData, m.Owned = slices.Clone(m.Topics), slices.Clone(m.UserData), maps.Clone(m.Owned)
		for topic, partitions := range m.Owned {
			m.Owned[topic] = slices.Clone(partitions)
		}
	}
	for i := range g.Topics {
		racks := slices.Clone(g.Topics[i].Racks)
		for p := range racks {
			racks[p] = slices.Clone(racks[p])
		}
		g.Topics[i].Racks, g.Topics[i].Weights = racks, slices.Clone(g.Topics[i].Weights)
	}
	return g
}

// Size bounds generated groups. Each field is at least 1.
type Size struct {
	Members, Topics int
	// Partitions is the maximum per topic.
	Partitions int
}

// Groups generates groups whose members all subscribe to the same topics, fall into a few
// classes, or subscribe to random topics or to one topic each. Members may share hosts, be
// static, and have racks and capacities. What they claim to own is arbitrary: a
// claim can be stale, tie with another, or name a partition that does not exist.
func Groups(size Size) *rapid.Generator[Group] {
	return rapid.Custom(func(t *rapid.T) Group { return newGenerator(t, size).drawGroup() })
}

// generator has the parameters that all members and topics of one case share.
type generator struct {
	t         *rapid.T
	size      Size
	hashState uint64 // a hash of all numbers drawn so far

	topicNames  []string // one more than can exist at the start
	classes     [][]string
	hostCount   int
	racks       []string
	capacities  []int
	memberCount int
	// weightDistributions is nil if partitions have no weights.
	weightDistributions []func(*generator) float64
}

// drawInt draws uniformly from 0 to n inclusive, and shrinks to 0. rapid's own ranges favour
// small numbers, but large groups find more faults.
func (gen *generator) drawInt(n int, label string) int {
	const hashMultiplier = 0x9e3779b97f4a7c15
	drawn := uint64Generator.Draw(gen.t, label)
	if drawn == 0 {
		return 0
	}
	gen.hashState = (gen.hashState>>32 ^ gen.hashState ^ drawn) * hashMultiplier
	return int(gen.hashState >> 32 % uint64(n+1))
}

var uint64Generator = rapid.Uint64()

func (gen *generator) drawOneIn(n int, label string) bool { return gen.drawInt(n-1, label) == n-1 }

func drawElement[T any](gen *generator, choices []T, label string) T {
	return choices[gen.drawInt(len(choices)-1, label)]
}

func newGenerator(t *rapid.T, size Size) *generator {
	gen := &generator{t: t, size: size, capacities: []int{0}}
	for i := range 2 + gen.drawInt(size.Topics-1, "topics") {
		gen.topicNames = append(gen.topicNames, fmt.Sprintf("t%d", i))
	}
	gen.hostCount = gen.drawInt(size.Members, "hosts")
	switch gen.drawInt(3, "subscriptions") {
	case 0:
		gen.classes = [][]string{gen.topicNames}
	case 1:
		for range 2 + gen.drawInt(2, "classes") {
			gen.classes = append(gen.classes, gen.drawTopicSubset())
		}
	case 2:
		for i := range gen.topicNames {
			gen.classes = append(gen.classes, gen.topicNames[i:i+1])
		}
	}
	if gen.drawOneIn(2, "racks") {
		gen.racks = []string{"a", "b", "c", "", "d", "e", "f"}[:2+gen.drawInt(5, "rack count")]
	}
	if gen.drawOneIn(3, "capacities") {
		gen.capacities = []int{1, 2, 1 + gen.drawInt(strategies.MaxCapacity-1, "capacity"), 1 + gen.drawInt(strategies.MaxCapacity-1, "capacity")}
	}
	return gen
}

func (gen *generator) drawTopicSubset() (topics []string) {
	for _, name := range gen.topicNames {
		if gen.drawOneIn(2, "subscribes") {
			topics = append(topics, name)
		}
	}
	return topics
}

func (gen *generator) drawSubscription() []string {
	if gen.classes == nil {
		return gen.drawTopicSubset()
	}
	return drawElement(gen, gen.classes, "class")
}

func (gen *generator) drawMember() strategies.Member {
	gen.memberCount++
	m := strategies.Member{
		ID:       fmt.Sprintf("%c%d", 'A'+gen.drawInt(25, "id"), gen.memberCount),
		Topics:   gen.drawSubscription(),
		Capacity: drawElement(gen, gen.capacities, "capacity"),
	}
	m.Host = "host-of-" + m.ID
	if gen.hostCount > 0 {
		m.Host = fmt.Sprintf("h%d", gen.drawInt(gen.hostCount-1, "host"))
	}
	if gen.drawOneIn(4, "static") {
		m.InstanceID = fmt.Sprintf("i%d-%d", gen.drawInt(9, "instance"), gen.memberCount)
	}
	if gen.racks != nil {
		m.Rack = drawElement(gen, gen.racks, "rack")
	}
	return m
}

func (gen *generator) drawTopic(name string, partitions int) strategies.Topic {
	topic := strategies.Topic{Name: name, Partitions: partitions, Weights: gen.drawWeights(partitions)}
	for i := 0; gen.racks != nil && i < partitions; i++ {
		var racks []string
		for range 1 + gen.drawInt(2, "replicas") {
			racks = append(racks, drawElement(gen, gen.racks, "rack"))
		}
		topic.Racks = append(topic.Racks, racks)
	}
	return topic
}

func (gen *generator) drawGroup() Group {
	var g Group
	for _, name := range gen.topicNames[:len(gen.topicNames)-1] {
		g.Topics = append(g.Topics, gen.drawTopic(name, 1+gen.drawInt(gen.size.Partitions-1, "partitions")))
	}
	for range 1 + gen.drawInt(gen.size.Members-1, "members") {
		g.Members = append(g.Members, gen.drawMember())
	}
	if !gen.drawOneIn(5, "cold") {
		gen.addClaims(g)
	}
	return g
}

// addClaims gives the partitions to some members. Half the time it adds stale, tied and invalid claims.
func (gen *generator) addClaims(g Group) {
	owners := g.Members[:1+gen.drawInt(len(g.Members)-1, "owners")]
	hasConflicts := gen.drawOneIn(2, "conflicts")
	for i := range owners {
		owners[i].Owned, owners[i].Generation = map[string][]int32{}, 3
		if hasConflicts {
			owners[i].Generation = int32(1 + gen.drawInt(2, "generation"))
		}
	}
	addClaim := func(topic string, partition int) {
		m := drawElement(gen, owners, "claimant")
		if hasConflicts || slices.Contains(m.Topics, topic) {
			m.Owned[topic] = append(m.Owned[topic], int32(partition))
		}
	}
	for _, topic := range g.Topics {
		for partition := range topic.Partitions {
			addClaim(topic.Name, partition)
		}
		for i := 0; hasConflicts && i < gen.drawInt(topic.Partitions, "conflicting claims"); i++ {
			addClaim(topic.Name, gen.drawInt(topic.Partitions+1, "partition")-1)
		}
	}
	if hasConflicts {
		addClaim(gen.topicNames[len(gen.topicNames)-1], 0)
	}
}
