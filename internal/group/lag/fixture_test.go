package lag

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/internal/assign/model"
	"github.com/kassign/kassign/strategies"
)

const (
	intervalSeconds = 30
	// partitionRate and memberSpeed are in records per second, and give 75% utilization.
	partitionsPerMember, partitionRate, memberSpeed = 4, 75.0, 400.0
)

// testGroup is a fluid model with a step of one second. Member m starts with partitions 4m to 4m+3.
type testGroup struct {
	estimator *Estimator
	group     *model.Group
	owners    []model.MemberIndex

	rates, speeds            []float64
	ends, positions, commits []float64
	// delays is by partition, in seconds.
	delays                []int
	endsBySecond          [][]float64
	seconds, commitPeriod int
	// editSample, if set, changes each sample before the estimator sees it.
	editSample func(*Sample)
}

func newModelGroup(t testing.TB, memberCount int, topics ...strategies.Topic) *model.Group {
	members := make([]strategies.Member, memberCount)
	for m := range members {
		members[m].ID = fmt.Sprintf("member-%04d", m)
		for _, topic := range topics {
			members[m].Topics = append(members[m].Topics, topic.Name)
		}
	}
	group, err := strategies.NewGroup(members, topics)
	require.NoError(t, err)
	return (*model.Group)(group)
}

func newTestGroup(t testing.TB, memberCount int) *testGroup {
	count := memberCount * partitionsPerMember
	fill := func(value float64) []float64 { return slices.Repeat([]float64{value}, count) }
	g := &testGroup{
		estimator: NewEstimator(intervalSeconds*time.Second, nil),
		group:     newModelGroup(t, memberCount, strategies.Topic{Name: "orders", Partitions: count}),
		rates:     fill(partitionRate), speeds: fill(memberSpeed)[:memberCount],
		ends: fill(1e7), positions: fill(1e7), commits: fill(1e7), delays: make([]int, count), commitPeriod: 5,
	}
	for p := range count {
		g.owners = append(g.owners, model.MemberIndex(p/partitionsPerMember))
	}
	return g
}

func (g *testGroup) advanceSecond() {
	g.seconds++
	for p := range g.ends {
		g.ends[p] += g.rates[p]
	}
	g.endsBySecond = append(g.endsBySecond, slices.Clone(g.ends))
	pending, pendingByMember := make([]float64, len(g.ends)), make([]float64, len(g.speeds))
	for p, owner := range g.owners {
		if g.seconds > g.delays[p] {
			pending[p] = max(g.endsBySecond[g.seconds-1-g.delays[p]][p]-g.positions[p], 0)
		}
		pendingByMember[owner] += pending[p]
	}
	for p, owner := range g.owners {
		g.positions[p] += pending[p] * min(g.speeds[owner]/max(pendingByMember[owner], 1e-9), 1)
	}
	if g.seconds%g.commitPeriod == 0 {
		copy(g.commits, g.positions)
	}
}

func (g *testGroup) advanceSeconds(count int) {
	for range count {
		g.advanceSecond()
	}
}

func (g *testGroup) takeSample() Sample {
	sample := Sample{Time: time.Unix(int64(1e9+g.seconds), 0)}
	for p := range g.ends {
		sample.EndOffsets = append(sample.EndOffsets, int64(g.ends[p]))
		sample.CommittedOffsets = append(sample.CommittedOffsets, int64(g.commits[p]))
	}
	if g.editSample != nil {
		g.editSample(&sample)
	}
	return sample
}

// runChecks returns the findings of the last check.
func (g *testGroup) runChecks(count int) (findings Findings) {
	for range count {
		g.advanceSeconds(intervalSeconds)
		findings = g.estimator.Observe(g.group, g.owners, g.takeSample())
	}
	return findings
}

func (g *testGroup) computeWeights() []float64 {
	if weights := g.estimator.ComputeReliefWeights(g.group); weights != nil {
		return weights
	}
	return g.estimator.ApplyFactors(g.group, g.rates)
}

// requireNoEffect requires that no check finds a saturated member or changes a weight.
func (g *testGroup) requireNoEffect(t require.TestingT, checkCount int) (findings Findings) {
	for check := range checkCount {
		findings = g.runChecks(1)
		require.False(t, findings.HasSaturatedMember() || findings.NeedsRelief || findings.LacksCapacity, "check %d: %+v", check, findings)
		require.Equal(t, g.rates, g.computeWeights(), "check %d", check)
	}
	return findings
}
