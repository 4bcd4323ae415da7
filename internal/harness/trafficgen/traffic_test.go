package trafficgen

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestCountsAddUpOverAdjacentSpans(t *testing.T) {
	traffic := Traffic{
		Rates: []float64{5, 0, 10, 5}, Batching: Batching{Records: 100, Producers: 3},
		Job: Job{Period: time.Minute, Duration: 20 * time.Second, Factor: 3, Partitions: []int32{0, 9}},
	}
	sums, total := make([]float64, 4), 0.0
	for start := -2 * time.Minute; start < 5*time.Minute; start += 7 * time.Second {
		for p, count := range traffic.CountRecords(start, start+7*time.Second) {
			sums[p], total = sums[p]+count, total+count
		}
	}
	assert.InDeltaSlice(t, traffic.CountRecords(-2*time.Minute, 5*time.Minute), sums, 1e-6)
	assert.InDelta(t, 20*420+2*5*7*20, total, 1e-6)
	assert.Zero(t, sums[1])
}

func TestIndexOfDispersionIsTheBatchSize(t *testing.T) {
	const spanCount, partitionCount, mean = 300, 20, 3000.0
	for _, size := range []int{2, 200} { // approximated, and exact
		traffic := Traffic{Rates: slices.Repeat([]float64{mean / 60}, partitionCount), Batching: Batching{Records: size}, Seed: 1}
		variance := 0.0
		for i := range time.Duration(spanCount) {
			for _, count := range traffic.CountRecords(i*time.Minute, (i+1)*time.Minute) {
				variance += (count - mean) * (count - mean) / (spanCount * partitionCount)
			}
		}
		assert.InEpsilon(t, float64(size), variance/mean, 0.12)
	}
}

func TestJobRunsAtTheEndOfEachPeriod(t *testing.T) {
	traffic := Traffic{Rates: []float64{1, 2}, Job: Job{Period: 12 * time.Second, Duration: 4 * time.Second, Factor: 10, Partitions: []int32{1}}}
	for second, expected := range map[time.Duration]float64{-1: 20, 0: 2, 7: 2, 8: 20, 11: 20, 12: 2} {
		assert.Equal(t, []float64{1, expected}, traffic.CountRecords(second*time.Second, (second+1)*time.Second), "second %d", second)
	}
	assert.Equal(t, []float64{1, 8}, traffic.ComputeMeanRates())
}
