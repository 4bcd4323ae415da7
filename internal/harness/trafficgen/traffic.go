// Package trafficgen generates a topic's records over time, with batching producers and
// periodic jobs. It is stateless and deterministic, so any time span can be counted in any order.
package trafficgen

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"time"
)

// The bytes that default partitioners send to one partition before they select another.
const (
	FranzBatchBytes = 64 << 10
	JavaBatchBytes  = 16 << 10
)

// Batching describes keyless producers. Each sends Records consecutive records to one
// partition, which it selects at random in proportion to the partitions' rates.
type Batching struct {
	// Records is 0 for no batching.
	Records int
	// Producers share the topic's rate equally. 0 means 1.
	Producers int
}

// Job multiplies the rates of Partitions by Factor for the last Duration of each Period.
// Its additional records are not batched.
type Job struct {
	// Period is 0 for no job.
	Period, Duration time.Duration
	// Factor is at least 1.
	Factor     float64
	Partitions []int32
}

// Traffic is the traffic of one topic.
type Traffic struct {
	// Rates has each partition's mean records per second, without the job.
	Rates    []float64
	Batching Batching
	Job      Job
	Seed     uint64
}

// ComputeMeanRates returns Rates with the job's records added.
func (t *Traffic) ComputeMeanRates() []float64 {
	rates := slices.Clone(t.Rates)
	if t.Job.Period > 0 {
		t.addJobRecords(rates, t.Job.Duration.Seconds()/t.Job.Period.Seconds())
	}
	return rates
}

func (t *Traffic) addJobRecords(counts []float64, seconds float64) {
	for _, p := range t.Job.Partitions {
		if int(p) < len(counts) {
			counts[p] += t.Rates[p] * (t.Job.Factor - 1) * seconds
		}
	}
}

// CountRecords returns each partition's records between two times, which may be negative.
func (t *Traffic) CountRecords(start, end time.Duration) []float64 {
	counts := make([]float64, len(t.Rates))
	if t.Batching.Records > 0 {
		t.addBatches(counts, start, end)
	} else {
		for p, rate := range t.Rates {
			counts[p] = rate * (end - start).Seconds()
		}
	}
	if t.Job.Period > 0 {
		t.addJobRecords(counts, (t.Job.computeRunTime(end) - t.Job.computeRunTime(start)).Seconds())
	}
	return counts
}

func (t *Traffic) addBatches(counts []float64, start, end time.Duration) {
	cumulativeRates, totalRate := make([]float64, len(t.Rates)), 0.0
	for p, rate := range t.Rates {
		totalRate += rate
		cumulativeRates[p] = totalRate
	}
	size, producerCount := float64(t.Batching.Records), cmp.Or(t.Batching.Producers, 1)
	// Above this many batches per partition, a normal approximation bounds the run time.
	const maxExactBatches = 64
	if seconds := (end - start).Seconds(); totalRate*seconds/size > maxExactBatches*float64(len(counts)) {
		random := t.newRandom(uint64(start), uint64(end))
		for p, rate := range t.Rates {
			counts[p] = max(rate*seconds+math.Sqrt(rate*seconds*size)*random.NormFloat64(), 0)
		}
		return
	}
	batchRate := totalRate / size / float64(producerCount)
	for producer := range uint64(producerCount) {
		// Positions are in batches. Producers are not synchronized.
		phase := t.newRandom(producer, math.MaxInt64).Float64()
		for position, last := phase+batchRate*start.Seconds(), phase+batchRate*end.Seconds(); position < last; {
			batch := math.Floor(position)
			next := min(batch+1, last)
			if next <= position {
				break // beyond the precision of a float64
			}
			p, _ := slices.BinarySearch(cumulativeRates, totalRate*(1-t.newRandom(producer, uint64(int64(batch))).Float64()))
			counts[p] += (next - position) * size
			position = next
		}
	}
}

// newRandom returns a generator that depends only on the seed and two keys.
func (t *Traffic) newRandom(a, b uint64) *rand.Rand {
	return rand.New(rand.NewPCG(rand.NewPCG(t.Seed, a).Uint64(), rand.NewPCG(a, b).Uint64()))
}

// computeRunTime returns the time that the job has run from time 0, negative before it.
func (j *Job) computeRunTime(at time.Duration) time.Duration {
	phase := (at%j.Period + j.Period) % j.Period
	return (at-phase)/j.Period*j.Duration + max(phase-(j.Period-j.Duration), 0)
}
