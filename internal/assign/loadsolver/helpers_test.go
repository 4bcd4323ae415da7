package loadsolver_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/internal/assign/loadsolver"
	"github.com/kassign/kassign/internal/assign/model"
	"github.com/kassign/kassign/strategies"
)

// fixture builds a group. Its members are sorted by ID.
type fixture struct {
	members []strategies.Member
	topics  []strategies.Topic
}

// newSingleTopicFixture returns a group of one topic, in which each member owns the given partitions.
func newSingleTopicFixture(weights []float64, owned ...[]int32) fixture {
	f := fixture{topics: []strategies.Topic{{Name: "t", Partitions: len(weights), Weights: weights}}}
	for _, partitions := range owned {
		f.addMember("", "t").Owned = map[string][]int32{"t": partitions}
	}
	return f
}

func (f *fixture) addMember(host string, topics ...string) *strategies.Member {
	f.members = append(f.members, strategies.Member{ID: fmt.Sprintf("m%03d", len(f.members)), Host: host, Topics: topics})
	return &f.members[len(f.members)-1]
}

func (f fixture) buildGroup(t testing.TB) *strategies.Group {
	group, err := strategies.NewGroup(f.members, f.topics)
	require.NoError(t, err)
	return group
}

func (f fixture) computeBalance(t *testing.T) *loadsolver.Balance {
	g := (*model.Group)(f.buildGroup(t))
	return loadsolver.ComputeBalance(g, g.PreviousOwners())
}

func (f fixture) computePlan(t *testing.T, options ...strategies.Option) *strategies.Plan {
	plan, err := strategies.Run(strategies.LoadAware(options...), f.buildGroup(t))
	require.NoError(t, err)
	return plan
}

// runRound plans one round and applies its assignment.
func (f *fixture) runRound(t *testing.T, options ...strategies.Option) *strategies.Plan {
	plan := f.computePlan(t, options...)
	assignments := plan.Assignments()
	for m := range f.members {
		f.members[m].Owned = assignments[f.members[m].ID]
	}
	return plan
}

// runUntilStable runs three rounds, requires that only the first has moves, and returns its score.
func (f *fixture) runUntilStable(t *testing.T, options ...strategies.Option) strategies.Score {
	f.members = slices.Clone(f.members)
	var scores []strategies.Score
	for range 3 {
		plan := f.runRound(t, options...)
		require.Empty(t, plan.Skipped())
		scores = append(scores, plan.Score())
	}
	require.Zero(t, scores[1].Moves+scores[2].Moves, "moves after the first round")
	return scores[0]
}

// planUnmeasured plans the group after a failed measurement, and returns the plan and
// each member's partition count.
func (f fixture) planUnmeasured(t *testing.T, hasLastKnownWeights bool) (plan *model.Plan, counts []int) {
	g := (*model.Group)(f.buildGroup(t))
	var weights []float64
	if hasLastKnownWeights {
		weights = g.Weights()
	}
	plan = model.NewPlan(g.WithWeights(weights, true), model.IgnoreRacks)
	require.NoError(t, loadsolver.Assign(plan, loadsolver.Goals{Tolerance: 0.1}))
	require.NoError(t, plan.Validate())
	counts = make([]int, len(f.members))
	for _, m := range plan.TargetAssignment() {
		counts[m]++
	}
	return plan, counts
}

func listPartitions(first, end int32) []int32 { return model.NewIndexRange(int(end))[first:] }

func generateLogNormalWeights(count int, seed uint64) []float64 {
	random := rand.New(rand.NewPCG(seed, 0))
	weights := make([]float64, count)
	for p := range weights {
		weights[p] = math.Exp(random.NormFloat64())
	}
	return weights
}
