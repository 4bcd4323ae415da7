package bench

import (
	"math"
	"math/rand/v2"
	"slices"
)

// TrafficWorkloads returns workloads whose partitions differ in traffic, each in
// its own way. All but per-topic have one member on each host.
func TrafficWorkloads(s Sizing) []Workload {
	return []Workload{
		s.newBuilder("hot-keys").addTopics(1, constantSize(72)).setWeights(fillZipfKeys).buildWithMembers(9, subscribeToAll),
		s.newBuilder("hot-topic").addRolloutTopics().setWeights(fillHotFirstTopic).buildWithMembers(14, subscribeToAll),
		s.newBuilder("half-idle").addTopics(1, constantSize(120)).setWeights(fillHalfIdle).buildWithMembers(11, subscribeToAll),
		s.newBuilder("many-topics").addRandomTopics(450, 1, 2, 3, 4).setWeights(newLogNormalWeightFunc(1.5)).buildWithMembers(33, subscribeToAll),
		s.newBuilder("coarse").addTopics(1, constantSize(150)).setWeights(newLogNormalWeightFunc(0.6)).buildWithMembers(50, subscribeToAll),
		s.newBuilder("per-topic").addRolloutTopics().setWeights(fillEqualTopicRates).buildWithConsumerPerTopic(24),
		s.newBuilder("overlap").addMixedTopics(60).setWeights(newLogNormalWeightFunc(1)).buildWithMembers(60, subscribeToRandomThreeQuarters),
	}
}

// WithWeights returns the workload with log-normal weights (σ 1) on its partitions.
func (w Workload) WithWeights() Workload {
	w.Name, w.Topics = w.Name+"+weights", slices.Clone(w.Topics)
	b := workloadBuilder{Workload: w, random: rand.New(rand.NewPCG(uint64(len(w.Members)), uint64(w.Partitions())))}
	return b.setWeights(newLogNormalWeightFunc(1)).Workload
}

// weightFunc fills in the weights of one topic.
type weightFunc func(b *workloadBuilder, topic int, weights []float64)

func (b *workloadBuilder) setWeights(fill weightFunc) *workloadBuilder {
	for t := range b.Topics {
		b.Topics[t].Weights = make([]float64, b.Topics[t].Partitions)
		fill(b, t, b.Topics[t].Weights)
	}
	return b
}

func newLogNormalWeightFunc(sigma float64) weightFunc {
	return func(b *workloadBuilder, _ int, weights []float64) {
		for p := range weights {
			weights[p] = math.Exp(sigma * b.random.NormFloat64())
		}
	}
}

// fillNearUniform divides about total between the partitions, with log-normal noise (σ 0.25).
func fillNearUniform(b *workloadBuilder, total float64, weights []float64) {
	newLogNormalWeightFunc(0.25)(b, 0, weights)
	for p := range weights {
		weights[p] *= total / float64(len(weights))
	}
}

// fillZipfKeys hashes keys to partitions. Key n has rate 1/n.
func fillZipfKeys(b *workloadBuilder, _ int, weights []float64) {
	const keyCount = 100_000
	for n := 1; n <= keyCount; n++ {
		weights[b.random.IntN(len(weights))] += 1 / float64(n)
	}
}

// fillHotFirstTopic gives the smallest topic two thirds of the traffic.
func fillHotFirstTopic(b *workloadBuilder, topic int, weights []float64) {
	if topic == 0 {
		fillNearUniform(b, 2*float64(b.Partitions()-len(weights)), weights)
	} else {
		fillNearUniform(b, float64(len(weights)), weights)
	}
}

func fillHalfIdle(b *workloadBuilder, _ int, weights []float64) {
	fillNearUniform(b, 1, weights)
	for _, p := range b.random.Perm(len(weights))[:len(weights)/2] {
		weights[p] = 0
	}
}

func fillEqualTopicRates(b *workloadBuilder, _ int, weights []float64) {
	fillNearUniform(b, 1, weights)
}

func subscribeToRandomThreeQuarters(b *workloadBuilder, _, _ int) []string {
	return slices.DeleteFunc(slices.Clone(b.topicNames), func(string) bool { return b.random.IntN(4) == 0 })
}
