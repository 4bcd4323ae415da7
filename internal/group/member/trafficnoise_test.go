package member

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/internal/group/traffic"
	"github.com/kassign/kassign/internal/harness/trafficgen"
	"github.com/kassign/kassign/strategies"
)

// newGeneratedTrafficGroup is newTrafficGroup with the records of generator.
func newGeneratedTrafficGroup(t *testing.T, generator *trafficgen.Traffic) *trafficGroup {
	g := newTrafficGroup(t, 0, generator.Rates)
	g.logs.Generators["x"], g.logs.Step = generator, trafficInterval/20
	g.logs.Advance(traffic.WindowIntervals * trafficInterval)
	return g
}

func drawLogUniform(random *rand.Rand, low, high float64) float64 {
	return low * math.Pow(high/low, random.Float64())
}

func TestTrafficOfKeylessProducersCausesNoRebalance(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 1))
		memberCount, ratePerMember := int(drawLogUniform(random, 2, 40)), drawLogUniform(random, 5, 5000)
		partitionCount := int(float64(memberCount) * drawLogUniform(random, 1, 12))
		batchBytes := []float64{trafficgen.FranzBatchBytes, trafficgen.JavaBatchBytes}[seed%2]
		batching := trafficgen.Batching{Records: int(math.Ceil(batchBytes / drawLogUniform(random, 20, 10_000))), Producers: 1}
		if seed%4 >= 2 {
			batching.Producers = int(drawLogUniform(random, 2, 30))
		}
		rates := slices.Repeat([]float64{ratePerMember * float64(memberCount) / float64(partitionCount)}, partitionCount)
		g := newGeneratedTrafficGroup(t, &trafficgen.Traffic{Rates: rates, Batching: batching, Seed: seed})
		g.addMembers(memberCount)
		g.logs.Step = trafficInterval
		description := fmt.Sprintf("seed %d: %d members at %.0f/s, %d partitions, %+v", seed, memberCount, ratePerMember, partitionCount, batching)
		counts := g.countPartitionsByMember()
		assert.LessOrEqual(t, slices.Max(counts)-slices.Min(counts), 1, description)
		assert.Empty(t, g.runChecks(100), description)
		assert.Zero(t, g.consumers[0].log.countOccurrences("level=WARN"), description)
	}
}

func TestTrafficHotSpotIsFollowedWithinTenIntervals(t *testing.T) {
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 2))
		memberCount, ratePerMember := int(drawLogUniform(random, 2, 40)), drawLogUniform(random, 5, 5000)
		rates := generateRates(int(float64(memberCount)*drawLogUniform(random, 6, 16)), ratePerMember*float64(memberCount))
		g := newTrafficGroup(t, seed+1, rates)
		g.addMembers(memberCount)
		g.logs.Step = trafficInterval / 2
		g.runChecks(random.IntN(12))
		counts := g.countPartitionsByMember()
		g.scaleMemberTraffic(slices.Index(counts, slices.Max(counts)), 2)
		assert.NotEmpty(t, g.runChecks(10), "seed %d: %d members at %.0f/s", seed, memberCount, ratePerMember)
	}
}

func TestTrafficHotSpotIsFollowedBesideIdlePartitions(t *testing.T) {
	g := newTrafficGroup(t, 1, append(make([]float64, 24), slices.Repeat([]float64{2}, 24)...))
	g.addMembers(4)
	g.runChecks(10)
	g.scaleMemberTraffic(1, 3)
	assert.Len(t, g.runChecks(10), 1)
}

func TestTrafficHotSpotIsFollowedBesideKeylessTopic(t *testing.T) {
	g := newTrafficGroup(t, 1, generateRates(48, 2000))
	keyless := &trafficgen.Traffic{Rates: slices.Repeat([]float64{20}, 12), Batching: trafficgen.Batching{Records: 600}}
	g.logs.SetRates("y", keyless.Rates...)
	g.setPartitionCount("y", 12)
	g.logs.Generators["y"] = keyless
	g.logs.Advance(traffic.WindowIntervals * trafficInterval)
	g.addSubscribers(4, xAndY)
	assert.Empty(t, g.runChecks(100))
	g.scaleMemberTraffic(1, 3)
	assert.Len(t, g.runChecks(10), 1)
}

func TestTrafficNoiseIsEstimatedInUnits(t *testing.T) {
	for seed := range uint64(5) {
		rates := append(slices.Repeat([]float64{100}, 5), slices.Repeat([]float64{0.25}, 25)...)
		g := newTrafficGroup(t, seed+1, rates, strategies.CoPartition())
		g.logs.SetRates("y", rates...)
		g.setPartitionCount("y", len(rates))
		g.logs.Advance(traffic.WindowIntervals * trafficInterval)
		g.addSubscribers(10-int(seed%2), xAndY)
		assert.Empty(t, g.runChecks(200), "seed %d", seed)
	}
}

func TestTrafficOfPeriodicJobBacksOff(t *testing.T) {
	for _, c := range []struct{ period, duration, memberCount int }{{12, 4, 4}, {12, 4, 12}, {16, 8, 6}, {30, 6, 5}, {48, 10, 8}} {
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			job := trafficgen.Job{Period: multiplyInterval(c.period), Duration: multiplyInterval(c.duration), Factor: 10}
			for p := range int32(c.memberCount) {
				job.Partitions = append(job.Partitions, p)
			}
			generator := &trafficgen.Traffic{Rates: generateRates(8*c.memberCount, 500*float64(c.memberCount)), Job: job}
			g := newGeneratedTrafficGroup(t, generator)
			g.addMembers(c.memberCount)
			g.logs.Step = trafficInterval
			rebalances := g.runChecks(6 * c.period)
			assert.LessOrEqual(t, len(rebalances), 4)
			assert.Empty(t, g.runChecks(400))
			require.Equal(t, 1, g.consumers[0].log.countOccurrences("traffic is periodic"))

			meanRates := generator.CountRecords(0, job.Period)
			fairShare := computeSum(meanRates) / float64(len(g.consumers))
			for _, c := range g.consumers {
				load, maxRate := 0.0, 0.0
				for _, p := range c.owned["x"] {
					load, maxRate = load+meanRates[p], max(maxRate, meanRates[p])
				}
				assert.Less(t, load, 1.15*max(fairShare, maxRate), "the mean load of %s", c.id)
			}

			generator.Job = trafficgen.Job{}
			g.runChecks(400)
			assert.Equal(t, 1, g.consumers[0].log.countOccurrences("resolved: traffic is not periodic"))
		})
	}
}

func computeSum(values []float64) (sum float64) {
	for _, value := range values {
		sum += value
	}
	return sum
}
