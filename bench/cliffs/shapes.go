// Package cliffs generates groups on which an exact solver could be slow, and
// measures what a plan for one costs under each goal.
package cliffs

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
)

// Shape parameterizes groups of any size.
type Shape struct {
	Pattern Pattern
	// Capacities gives each member a capacity from 1 to 16.
	Capacities bool
	// UnevenHosts puts about four members on a host, and far more on a few.
	UnevenHosts bool
	// Fleet shares the hosts with a second group.
	Fleet bool
	// Racks is the number of racks that hold brokers. Members are in the first twelve
	// or fewer, and each partition has three replicas.
	Racks int
	// AnyReplica plans with RackAwareReplicas rather than RackAware.
	AnyReplica bool
	History    History
}

// History is who owns the partitions before the plan.
type History string

// The histories.
const (
	Cold      History = "cold"      // no owners
	Scattered History = "scattered" // a random subscriber each
	Hoarded   History = "hoarded"   // the last subscriber of each topic
	Joined    History = "joined"    // the plan for all members but the last
)

// Named returns the shapes that have targets of their own.
func Named() map[string]Shape {
	return map[string]Shape{
		"nested":        {Pattern: Nested, Capacities: true, History: Cold},
		"replicas":      {Pattern: ManyTopics, Racks: 12, AnyReplica: true, History: Joined},
		"zipf-replicas": {Pattern: Zipf, Racks: 12, AnyReplica: true, History: Scattered},
		"sparse":        {Pattern: Sparse, History: Cold},
		"chain-racks":   {Pattern: Chain, Racks: 3, History: Scattered},
		"band-racks":    {Pattern: Band, Racks: 3, History: Scattered},
		"capacities":    {Pattern: Dense, Capacities: true, History: Joined},
		"many-racks":    {Pattern: TinyTopics, Racks: 1_000, History: Cold},
	}
}

// Mixed draws a shape with any pattern and any mix of the other features.
func Mixed(seed uint64) Shape {
	random := rand.New(rand.NewPCG(seed, 1))
	drawOneIn := func(n int) bool { return random.IntN(n) == 0 }
	s := Shape{
		Pattern:    patterns[seed%uint64(len(patterns))],
		Capacities: drawOneIn(2), UnevenHosts: drawOneIn(2), Fleet: drawOneIn(4),
		Racks:   []int{0, 0, 3, 12, 100}[random.IntN(5)],
		History: []History{Cold, Scattered, Hoarded, Joined}[random.IntN(4)],
	}
	s.AnyReplica = s.Racks > 0 && drawOneIn(2)
	return s
}

func (s Shape) String() string {
	name := s.Pattern.name
	for _, feature := range []struct {
		name    string
		present bool
	}{
		{"capacities", s.Capacities}, {"hosts", s.UnevenHosts}, {"fleet", s.Fleet},
		{fmt.Sprint(s.Racks, "racks"), s.Racks > 0}, {"replicas", s.AnyReplica}, {string(s.History), true},
	} {
		if feature.present {
			name += "+" + feature.name
		}
	}
	return name
}

// Pattern is the partition counts and the subscriptions.
type Pattern struct {
	name string
	// generate returns each topic's partition count and each member's topic indexes.
	generate func(n int, random *rand.Rand) (partitionCounts []int, subscriptions [][]int)
	// SizeFor returns the n at which subscriptions and partitions sum to about input.
	SizeFor func(input int) int
}

// The patterns. Each is drawn at a size n.
var (
	// Nested has n members and topics. Member i subscribes to topics 0 to i.
	Nested = Pattern{"nested", func(n int, random *rand.Rand) ([]int, [][]int) {
		all := makeIndexRange(n)
		return drawPartitionCounts(200, n, random), generateSlice(n, func(m int) []int { return all[:m+1] })
	}, func(input int) int { return int(math.Sqrt(float64(2*input+10_000))) - 100 }}

	// ManyTopics has 30 members that subscribe to n topics of 33.
	ManyTopics = Pattern{"many-topics", newUniformGenerator(30, 33), newLinearSizeFunc(63)}

	// TinyTopics has 10 members that subscribe to n topics of 3.
	TinyTopics = Pattern{"tiny-topics", newUniformGenerator(10, 3), newLinearSizeFunc(13)}

	// Zipf has n members and topics. Topic i has 4.7 n / (i + 1) partitions, and each
	// member subscribes to 5 topics, drawn log-uniformly.
	Zipf = Pattern{"zipf", func(n int, random *rand.Rand) ([]int, [][]int) {
		drawLogUniform := func(int) int { return int(math.Pow(float64(n+1), random.Float64())) - 1 }
		return generateSlice(n, func(t int) int { return 47 * n / (10 * (t + 1)) }), generateSlice(n, func(int) []int { return generateSlice(5, drawLogUniform) })
	}, newLinearSizeFunc(45)}

	// Sparse has n members that each subscribe to 10 of 25 n / 6 topics of 1 to 20.
	Sparse = Pattern{"sparse", func(n int, random *rand.Rand) ([]int, [][]int) {
		topics := 25 * n / 6
		drawTopic := func(int) int { return random.IntN(topics) }
		return drawPartitionCounts(20, topics, random), generateSlice(n, func(int) []int { return generateSlice(10, drawTopic) })
	}, newLinearSizeFunc(50)}

	// Chain has n members that each share a topic with the next.
	Chain = Pattern{"chain", newBandGenerator(2), newLinearSizeFunc(42)}

	// Band has n members that each subscribe to 20 neighbouring topics.
	Band = Pattern{"band", newBandGenerator(20), newLinearSizeFunc(60)}

	// Dense has n members that each subscribe to a random fifth of n topics.
	Dense = Pattern{"dense", func(n int, random *rand.Rand) ([]int, [][]int) {
		return drawPartitionCounts(60, n, random), generateSlice(n, func(int) []int { return random.Perm(n)[:n/5+1] })
	}, func(input int) int { return int(math.Sqrt(float64(5*input+5_625))) - 75 }}

	// Teams has n members in teams of 20. Each team subscribes to 30 topics of its own, and
	// all subscribe to the first topic, which has n partitions.
	Teams = Pattern{"teams", func(n int, random *rand.Rand) ([]int, [][]int) {
		all := makeIndexRange(1 + (n+19)/20*30)
		partitionCounts := append([]int{n}, drawPartitionCounts(50, len(all)-1, random)...)
		return partitionCounts, generateSlice(n, func(m int) []int { return append([]int{0}, all[1+m/20*30:][:30]...) })
	}, newLinearSizeFunc(70)}

	// Crowd has n members that subscribe to 20 topics of up to 3 n.
	Crowd = Pattern{"crowd", func(n int, random *rand.Rand) ([]int, [][]int) {
		return drawPartitionCounts(3*n, 20, random), slices.Repeat([][]int{makeIndexRange(20)}, n)
	}, newLinearSizeFunc(50)}

	// Square has n members that subscribe to n topics of up to 100.
	Square = Pattern{"square", func(n int, random *rand.Rand) ([]int, [][]int) {
		return drawPartitionCounts(100, n, random), slices.Repeat([][]int{makeIndexRange(n)}, n)
	}, func(input int) int { return int(math.Sqrt(float64(input+625))) - 25 }}

	// Limits has n members in teams of 400. Each team subscribes to 1,666 topics of its own,
	// of 100 partitions. With 60,000 members it is at every limit on a group.
	Limits = Pattern{"limits", func(n int, _ *rand.Rand) ([]int, [][]int) {
		const team, topics = 400, 1_666
		all := makeIndexRange((n + team - 1) / team * topics)
		return slices.Repeat([]int{100}, len(all)), generateSlice(n, func(m int) []int { return all[m/team*topics:][:topics] })
	}, newLinearSizeFunc(2_083)}

	patterns = []Pattern{Nested, ManyTopics, TinyTopics, Zipf, Sparse, Chain, Band, Dense, Teams, Crowd, Square}
)

func newLinearSizeFunc(inputPerUnit int) func(int) int {
	return func(input int) int { return input / inputPerUnit }
}

func newUniformGenerator(members, partitions int) func(int, *rand.Rand) ([]int, [][]int) {
	return func(n int, _ *rand.Rand) ([]int, [][]int) {
		return slices.Repeat([]int{partitions}, n), slices.Repeat([][]int{makeIndexRange(n)}, members)
	}
}

func newBandGenerator(width int) func(int, *rand.Rand) ([]int, [][]int) {
	return func(n int, random *rand.Rand) ([]int, [][]int) {
		all := makeIndexRange(n + width - 1)
		return drawPartitionCounts(80, len(all), random), generateSlice(n, func(m int) []int { return all[m : m+width] })
	}
}

func drawPartitionCounts(maxPartitions, count int, random *rand.Rand) []int {
	return generateSlice(count, func(int) int { return 1 + random.IntN(maxPartitions) })
}

func makeIndexRange(count int) []int { return generateSlice(count, func(i int) int { return i }) }

func generateSlice[T any](count int, value func(i int) T) []T {
	values := make([]T, count)
	for i := range values {
		values[i] = value(i)
	}
	return values
}
