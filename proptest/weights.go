package proptest

import (
	"math"
	"slices"
	"time"

	"pgregory.net/rapid"

	"github.com/kassign/kassign/internal/harness/trafficgen"
	"github.com/kassign/kassign/strategies"
)

// WeightedGroups is [Groups] with traffic on the partitions: equal, idle, close,
// spread out, or with a few partitions far heavier than the rest.
func WeightedGroups(size Size) *rapid.Generator[Group] {
	return rapid.Custom(func(t *rapid.T) Group { return newWeightedGenerator(t, size).drawGroup() })
}

// WeightedHistories is [Histories] for [WeightedGroups]. Its changes include [Reweigh], to new
// weights, drifted ones, or a sample of batching producers and a periodic job.
func WeightedHistories(size Size, changes int) *rapid.Generator[History] {
	return rapid.Custom(func(t *rapid.T) History { return newWeightedGenerator(t, size).drawHistory(changes) })
}

// weightDistributions each draw the weight of one partition.
var weightDistributions = []func(gen *generator) float64{
	func(*generator) float64 { return 0 },
	func(*generator) float64 { return 100 },
	func(gen *generator) float64 { return float64(90 + gen.drawInt(20, "weight")) },
	func(gen *generator) float64 { return float64(gen.drawInt(200, "weight")) },
	func(gen *generator) float64 { return math.Exp2(float64(gen.drawInt(100, "weight")) / 10) },
	func(gen *generator) float64 { return drawElement(gen, []float64{0, 0, 0.001, 70, 100}, "weight") },
	func(gen *generator) float64 {
		return drawElement(gen, []float64{10, 10, 10, 11, 12, 13, 14, 15, 300, 5000}, "weight")
	},
}

func newWeightedGenerator(t *rapid.T, size Size) *generator {
	gen := newGenerator(t, size)
	// With several distributions, topics also differ in mean rate.
	for range 1 + gen.drawInt(2, "distributions") {
		gen.weightDistributions = append(gen.weightDistributions, drawElement(gen, weightDistributions, "distribution"))
	}
	return gen
}

// drawWeights returns nil if the generator has no weightDistributions.
func (gen *generator) drawWeights(partitions int) (weights []float64) {
	if gen.weightDistributions == nil {
		return nil
	}
	drawWeight := drawElement(gen, gen.weightDistributions, "distribution")
	for range partitions {
		weights = append(weights, drawWeight(gen))
	}
	return weights
}

// drawSampledWeights returns the rates that one minute of traffic with mean rates shows, if
// producers batch and a periodic job may be running.
func (gen *generator) drawSampledWeights(rates []float64) []float64 {
	traffic := trafficgen.Traffic{
		Rates: rates, Seed: uint64(gen.drawInt(1000, "traffic seed")),
		Batching: trafficgen.Batching{Records: drawElement(gen, []int{0, 100, 2500}, "batch records"), Producers: 1 + gen.drawInt(3, "producers")},
		Job:      trafficgen.Job{Period: 3 * time.Minute, Duration: time.Minute, Factor: 10},
	}
	for p := range int32(len(rates)) {
		if gen.drawOneIn(8, "job partition") {
			traffic.Job.Partitions = append(traffic.Job.Partitions, p)
		}
	}
	start := time.Duration(gen.drawInt(2, "minute")) * time.Minute
	weights := traffic.CountRecords(start, start+time.Minute)
	for p := range weights {
		weights[p] = math.Round(weights[p]) / time.Minute.Seconds()
	}
	return weights
}

// drawReweigh samples a topic's weights, redraws them, or perturbs them by up to 5%.
func (gen *generator) drawReweigh(topic strategies.Topic) Change {
	if gen.drawOneIn(3, "sample") {
		topic.Weights = gen.drawSampledWeights(topic.Weights)
		return Change{Kind: Reweigh, Topic: topic}
	}
	if gen.drawOneIn(2, "redraw") {
		topic.Weights = gen.drawWeights(topic.Partitions)
		return Change{Kind: Reweigh, Topic: topic}
	}
	topic.Weights = slices.Clone(topic.Weights)
	for p := range topic.Weights {
		topic.Weights[p] *= float64(95+gen.drawInt(10, "drift")) / 100
	}
	return Change{Kind: Reweigh, Topic: topic}
}
