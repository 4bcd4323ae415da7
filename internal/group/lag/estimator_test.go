package lag

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/kassign/kassign/internal/assign/model"
	_ "github.com/kassign/kassign/internal/testutil/seeded"
	"github.com/kassign/kassign/strategies"
)

func TestCommitDelayHasNoEffect(t *testing.T) {
	for _, commitPeriod := range []int{1, 5, 17, 29, 31, 59, 100, 300} {
		g := newTestGroup(t, 4)
		g.commitPeriod = commitPeriod
		for range 80 {
			require.Empty(t, g.requireNoEffect(t, 1).StalledPartitions, "commitPeriod=%d", commitPeriod)
		}
	}
}

func TestConstantDelayHasNoEffect(t *testing.T) {
	for _, delay := range []int{20, 45, 600, 3000} {
		for _, firstCheck := range []int{0, delay} {
			g := newTestGroup(t, 4)
			g.delays[0], g.delays[1], g.commitPeriod = delay, delay, 7
			g.advanceSeconds(firstCheck)
			for step := range 150 { // the rate varies by 10% in the course of an hour
				g.rates[0] = partitionRate * (1 + 0.05*math.Sin(float64(step)/20))
				g.requireNoEffect(t, 1)
			}
		}
	}
}

// TestHealthyGroupNeedsNoRelief varies everything but the members' headroom.
func TestHealthyGroupNeedsNoRelief(t *testing.T) {
	for seed := range uint64(150) {
		random, g := rand.New(rand.NewPCG(seed, 0)), newTestGroup(t, 4)
		pick := func(values ...int) int { return values[random.IntN(len(values))] }
		scale, batchPeriod, delay := 1/float64(pick(1, 10, 100)), pick(1, 1, 7, 25, 45, 100, 250), pick(0, 0, 40, 600)
		g.commitPeriod, g.delays[0], g.delays[5], g.delays[6] = pick(1, 5, 13, 29, 60, 200), delay, delay, delay
		for m := range g.speeds {
			g.speeds[m] *= scale
		}
		phases, pending := random.Perm(250), make([]float64, len(g.rates))
		nextCheck := pick(0, 1000)
		if delay > 0 && batchPeriod > 3*intervalSeconds {
			nextCheck = 0 // to a new leader, a large delayed batch is a backlog with quiet producers
		}
		for second := range 5000 {
			rate := scale * partitionRate * (1 + 0.1*math.Sin(float64(second)/1000))
			for p := range g.rates {
				pending[p] += rate + math.Sqrt(rate)*random.NormFloat64()
				if g.rates[p] = 0; (second+phases[p])%batchPeriod == 0 && pending[p] > 0 {
					g.rates[p], pending[p] = pending[p], 0
				}
			}
			if g.advanceSecond(); second == nextCheck {
				nextCheck += intervalSeconds + random.IntN(3)
				assert.False(t, g.estimator.Observe(g.group, g.owners, g.takeSample()).NeedsRelief,
					"seed=%d second=%d scale=%v batchPeriod=%d delay=%d commitPeriod=%d", seed, second, scale, batchPeriod, delay, g.commitPeriod)
			}
		}
	}
}

func TestLagThatStopsGrowingBecomesSteady(t *testing.T) {
	g := newTestGroup(t, 4)
	g.runChecks(5)
	g.speeds[0] = 0.8 * partitionsPerMember * partitionRate
	require.True(t, g.runChecks(20).NeedsRelief)
	g.speeds[0] = partitionsPerMember * partitionRate
	assert.False(t, g.runChecks(2*steadyDuration+1).HasSaturatedMember())
}

func TestStalledPartitionIsReportedWithoutEffect(t *testing.T) {
	g := newTestGroup(t, 4)
	g.runChecks(5)
	g.delays[5] = math.MaxInt32
	assert.Equal(t, []int32{5}, g.requireNoEffect(t, 4).StalledPartitions)
	assert.Equal(t, []int32{5}, g.requireNoEffect(t, 40).StalledPartitions)
	g.delays[5] = 0
	assert.Empty(t, g.runChecks(1).StalledPartitions)
}

func TestUnusableCommitsHaveNoEffect(t *testing.T) {
	for name, commit := range map[string]int64{"missing": -1, "before the log": 3, "after the log": 1e15} {
		t.Run(name, func(t *testing.T) {
			g := newTestGroup(t, 4)
			g.speeds[0] /= 2
			g.editSample = func(s *Sample) { s.CommittedOffsets = slices.Repeat([]int64{commit}, len(g.ends)) }
			g.requireNoEffect(t, 30)
		})
	}
}

func TestIdlePartitionBehindTransactionMarkerIsNotStalled(t *testing.T) {
	g := newTestGroup(t, 4)
	g.rates[0] = 0
	g.editSample = func(s *Sample) { s.EndOffsets[0]++ }
	assert.Empty(t, g.requireNoEffect(t, 30).StalledPartitions)
}

func TestSlowMemberGetsHigherWeights(t *testing.T) {
	for _, commitPeriod := range []int{1, 5, 100} {
		g := newTestGroup(t, 6)
		g.commitPeriod = commitPeriod
		g.runChecks(10)
		g.speeds[1] /= 2
		findings := g.runChecks(7 + commitPeriod/10)
		require.True(t, findings.NeedsRelief, "commitPeriod=%d", commitPeriod)
		assert.False(t, findings.LacksCapacity)
		assert.Empty(t, findings.StalledPartitions)
		for m, member := range findings.Members {
			assert.Equal(t, m == 1, member.IsOverloaded)
		}
		assert.InEpsilon(t, memberSpeed/2, findings.Members[1].ConsumeRate, 0.2)
		weights := g.computeWeights()
		assert.Greater(t, weights[4], 1.7*weights[0])
	}
}

func TestSlowMemberIsFoundByANewEstimator(t *testing.T) {
	g := newTestGroup(t, 6)
	g.speeds[1] /= 2
	g.advanceSeconds(3600)
	assert.True(t, g.runChecks(10).Members[1].IsOverloaded)
}

func TestBacklogIsWeightedByItsSize(t *testing.T) {
	g := newTestGroup(t, 4)
	clear(g.rates)
	g.ends[0] += 400_000
	g.ends[1] += 800_000
	findings := g.runChecks(6)
	require.True(t, findings.NeedsRelief)
	assert.True(t, findings.Members[0].IsSaturated)
	assert.False(t, findings.Members[0].IsOverloaded)
	weights := g.computeWeights()
	assert.InEpsilon(t, 2*weights[0], weights[1], 0.01)
	assert.Zero(t, weights[4])
}

func TestPartitionsReadInTurnAreABacklog(t *testing.T) {
	const backlog = 100_000
	for _, checksBefore := range []int{0, 5} {
		g := newTestGroup(t, 4)
		g.runChecks(checksBefore)
		clear(g.rates)
		for p := range partitionsPerMember {
			g.ends[p] += backlog
		}
		g.editSample = func(s *Sample) {
			var remainingLag int64
			for p := range partitionsPerMember {
				remainingLag += s.EndOffsets[p] - s.CommittedOffsets[p]
			}
			for p := range partitionsPerMember {
				lag := min(remainingLag, backlog)
				s.CommittedOffsets[p], remainingLag = s.EndOffsets[p]-lag, remainingLag-lag
			}
		}
		g.runChecks(5)
		for check := range 15 {
			findings := g.runChecks(1)
			require.True(t, findings.NeedsRelief, "check %d", check)
			require.Empty(t, findings.StalledPartitions)
			require.Positive(t, g.computeWeights()[0], "the last partition to be read")
		}
	}
}

func TestStalledPartitionOfASlowMemberKeepsItsLagOutOfTheWeights(t *testing.T) {
	g := newTestGroup(t, 6)
	g.runChecks(5)
	g.delays[0], g.speeds[0] = math.MaxInt32, memberSpeed/3
	findings := g.runChecks(10)
	assert.True(t, findings.NeedsRelief)
	assert.Equal(t, []int32{0}, findings.StalledPartitions)
	assert.Less(t, g.computeWeights()[0], g.computeWeights()[1])
}

func TestUniformSlowdownLacksCapacity(t *testing.T) {
	g := newTestGroup(t, 4)
	g.runChecks(5)
	g.speeds = slices.Repeat([]float64{0.6 * memberSpeed}, 4)
	for range 20 {
		require.False(t, g.runChecks(1).NeedsRelief)
	}
	assert.True(t, g.runChecks(1).LacksCapacity)
	g.speeds = slices.Repeat([]float64{memberSpeed}, 4)
	assert.False(t, g.runChecks(5).LacksCapacity)
}

func TestFactorsAreHeldAndThenDecay(t *testing.T) {
	g := newTestGroup(t, 6)
	g.runChecks(5)
	g.speeds = slices.Repeat([]float64{1.5 * memberSpeed}, 6)
	g.speeds[0] = memberSpeed / 2
	g.runChecks(7)
	g.owners[1], g.owners[2], g.owners[3] = 1, 2, 3
	g.runChecks(30)
	require.Nil(t, g.estimator.ComputeReliefWeights(g.group))
	heldWeights := g.computeWeights()
	assert.Greater(t, heldWeights[0], 1.5*partitionRate)
	g.runChecks(minHoldDuration / 2)
	assert.Equal(t, heldWeights, g.computeWeights())

	g.group = newModelGroup(t, 6, strategies.Topic{Name: "orders", Partitions: 24}, strategies.Topic{Name: "refunds", Partitions: 1})
	assert.Equal(t, heldWeights, g.estimator.ApplyFactors(g.group, append(slices.Clone(g.rates), 0))[:24], "a new topic keeps the factors")
	g.group = newModelGroup(t, 6, strategies.Topic{Name: "orders", Partitions: 24})

	g.runChecks(minHoldDuration)
	assert.Equal(t, g.rates, g.computeWeights())
}

func TestFactorsFallWhenAMemberRecoversWithLag(t *testing.T) {
	g := newTestGroup(t, 6)
	g.runChecks(5)
	g.speeds[0] /= 2
	require.True(t, g.runChecks(7).NeedsRelief)
	g.speeds[0] *= 2
	g.runChecks(20)
	assert.InEpsilonSlice(t, g.rates, g.computeWeights(), 0.11)
}

func TestWeightsLeaveASlowMemberAQuarterOfItsShare(t *testing.T) {
	g := newTestGroup(t, 12)
	g.runChecks(5)
	g.speeds[0] /= 20
	require.True(t, g.runChecks(10).NeedsRelief)
	weights := g.computeWeights()
	assert.GreaterOrEqual(t, computeSum(weights)/float64(len(weights))/weights[0], 0.25)
}

func computeSum(values []float64) (sum float64) {
	for _, value := range values {
		sum += value
	}
	return sum
}

func TestArbitrarySamplesGiveValidWeights(t *testing.T) {
	const partitionCount = 6
	topic := strategies.Topic{Name: "orders", Partitions: partitionCount}
	groups := []*model.Group{newModelGroup(t, 2, topic), newModelGroup(t, 3, topic)}
	rapid.Check(t, func(t *rapid.T) {
		estimator := NewEstimator(time.Second, map[string]float64{"orders": rapid.SampledFrom([]float64{0, 1, 1e50}).Draw(t, "cost")})
		group, owners := groups[0], make([]model.MemberIndex, partitionCount)
		sample := Sample{time.Unix(1, 0), make([]int64, partitionCount), make([]int64, partitionCount)}
		for range 40 {
			if rapid.IntRange(0, 9).Draw(t, "rebalance") == 5 {
				group = rapid.SampledFrom(groups).Draw(t, "group")
				for p := range owners {
					owners[p] = model.MemberIndex(rapid.IntRange(-1, len(group.Members())-1).Draw(t, "owner"))
				}
			}
			elapsed := time.Duration(rapid.IntRange(-100, 3000).Draw(t, "elapsed")) * time.Millisecond
			sample = Sample{sample.Time.Add(time.Second + elapsed), slices.Clone(sample.EndOffsets), slices.Clone(sample.CommittedOffsets)}
			for p := range partitionCount {
				sample.EndOffsets[p] += rapid.Int64Range(-200, 5000).Draw(t, "produced")
				sample.CommittedOffsets[p] += rapid.Int64Range(-20, 500).Draw(t, "consumed")
			}
			estimator.Observe(group, owners, sample)
			for _, weight := range slices.Concat(estimator.ComputeReliefWeights(group), estimator.ApplyFactors(group, slices.Repeat([]float64{1}, partitionCount))) {
				require.True(t, weight >= 0 && !math.IsInf(weight, 0), "weight=%v", weight)
			}
		}
	})
}

// BenchmarkEstimate measures one check of 10,000 partitions with a full history, while a tenth
// of the members are slow.
func BenchmarkEstimate(b *testing.B) {
	const memberCount, partitionCount = 1000, 10_000
	group := newModelGroup(b, memberCount, strategies.Topic{Name: "orders", Partitions: partitionCount})
	estimator, owners := NewEstimator(time.Second, nil), make([]model.MemberIndex, partitionCount)
	for p := range owners {
		owners[p] = model.MemberIndex(p % memberCount)
	}
	var check int64
	runCheck := func() {
		check++
		sample := Sample{time.Unix(check, 0), slices.Repeat([]int64{1000 * check}, partitionCount), slices.Repeat([]int64{1000 * check}, partitionCount)}
		for p := 0; p < partitionCount; p += 10 {
			sample.CommittedOffsets[p] /= 2
		}
		estimator.Observe(group, owners, sample)
		estimator.ComputeReliefWeights(group)
	}
	for range maxSnapshotCount {
		runCheck()
	}
	require.NotNil(b, estimator.ComputeReliefWeights(group))
	for b.Loop() {
		runCheck()
	}
}
