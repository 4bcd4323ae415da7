package loadsolver_test

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/internal/assign/loadsolver"
	"github.com/kassign/kassign/internal/assign/model"
	"github.com/kassign/kassign/strategies"
)

// solve returns a validated plan for g, and the work units that it took.
func (s shape) solve(t *testing.T, g *model.Group) (*model.Plan, int) {
	plan := model.NewPlan(g, model.IgnoreRacks)
	work := loadsolver.MeasureWork(plan, s.goals())
	require.NoError(t, plan.Validate())
	return plan, work
}

func TestExhaustedBudgetGivesValidPlanAndWarning(t *testing.T) {
	t.Parallel()
	s := hardShapes["tight-tolerance"]
	g := s.buildGroup(t, 5000)
	plan, work := s.solve(t, g)
	require.Len(t, plan.Warnings(), 1)
	assert.Contains(t, plan.Warnings()[0], "stopped at its work limit")
	assert.InEpsilon(t, loadsolver.MinWorkLimit, work, 0.05)
	assert.Greater(t, slices.Max(loadsolver.ComputeBalance(g, g.PreviousOwners()).Members), 10.0)
	assert.Less(t, slices.Max(loadsolver.ComputeBalance(g, plan.TargetAssignment()).Members), 1.25)

	repeated, _ := s.solve(t, g)
	assert.Equal(t, plan.TargetAssignment(), repeated.TargetAssignment(), "an interrupted search is deterministic")
}

func TestHardShapesBalanceHostsWithinBudget(t *testing.T) {
	t.Parallel()
	for name, s := range hardShapes {
		if s.tolerance == 0 {
			g := s.buildGroup(t, 1000)
			plan, _ := s.solve(t, g)
			assert.Subset(t, []string{loadsolver.ExtraRoundWarning}, plan.Warnings(), name)
			assert.LessOrEqual(t, slices.Max(loadsolver.ComputeBalance(g, plan.TargetAssignment()).Hosts), 1.1, name)
		}
	}
}

// At this size the searches sample their candidates.
func TestRandomShapesGiveValidPlansWithNoHigherPeak(t *testing.T) {
	t.Parallel()
	for seed := range uint64(30) {
		s := generateShape(seed)
		g := s.buildGroup(t, 120)
		plan, _ := s.solve(t, g)
		if s.owners == "round-robin" && s.capacities == "equal" {
			before, after := loadsolver.ComputeBalance(g, g.PreviousOwners()), loadsolver.ComputeBalance(g, plan.TargetAssignment())
			assert.LessOrEqual(t, slices.Max(after.Hosts), max(slices.Max(before.Hosts), 1+s.goals().Tolerance)+1e-6, "%+v", s)
		}
	}
}

// Rack indexes follow the order of the input, so no sample may depend on them.
func TestSamplingDoesNotDependOnInputOrder(t *testing.T) {
	t.Parallel()
	f := shape{partitionsPerMember: 10, topicCount: 4, subscriptions: "random", weights: "half-idle", owners: "tenth-joins", rackCount: 70}.buildFixture(200)
	for _, topic := range f.topics {
		for p := range topic.Racks {
			topic.Racks[p] = append(topic.Racks[p], fmt.Sprint(p%90))
		}
	}
	expected := f.computePlan(t, strategies.RackAwareReplicas()).Assignments()
	slices.Reverse(f.members)
	slices.Reverse(f.topics)
	assert.Equal(t, expected, f.computePlan(t, strategies.RackAwareReplicas()).Assignments())
}

// runShapeBenchmarks times one plan at two sizes. The goals are under 1 s for size 5,000,
// and at most 20 times the time for size 500.
func runShapeBenchmarks(b *testing.B, name string, s shape) {
	for _, size := range []int{500, 5000} {
		b.Run(fmt.Sprintf("%s/%d", name, size), func(b *testing.B) {
			g := s.buildGroup(b, size)
			var plan *model.Plan
			var work int
			for b.Loop() {
				plan = model.NewPlan(g, model.IgnoreRacks)
				work = loadsolver.MeasureWork(plan, s.goals())
			}
			b.ReportMetric(float64(work), "work/op")
			b.ReportMetric(slices.Max(loadsolver.ComputeBalance(g, plan.TargetAssignment()).Hosts), "peak")
		})
	}
}

func BenchmarkHardShapes(b *testing.B) {
	for _, name := range slices.Sorted(maps.Keys(hardShapes)) {
		runShapeBenchmarks(b, name, hardShapes[name])
	}
}

var (
	firstShapeSeed = flag.Uint64("shape-seed", 1000, "the first seed of BenchmarkRandomShapes")
	shapeCount     = flag.Uint64("shape-count", 50, "the number of shapes in BenchmarkRandomShapes")
)

func BenchmarkRandomShapes(b *testing.B) {
	for seed := *firstShapeSeed; seed < *firstShapeSeed+*shapeCount; seed++ {
		s := generateShape(seed)
		runShapeBenchmarks(b, fmt.Sprintf("%d-%s-%s-%s", seed, s.subscriptions, s.weights, s.owners), s)
	}
}
