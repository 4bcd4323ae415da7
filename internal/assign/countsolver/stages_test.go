package countsolver

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/kassign/kassign/internal/assign/mincostflow"
	"github.com/kassign/kassign/internal/assign/model"
)

func TestAggregateProblemBuildsEquivalenceClasses(t *testing.T) {
	checkFixtures(t, groupLimits{20, 12, 4}, func(t *rapid.T, s fixture) {
		members, topics := s.group.Members(), s.group.Topics()
		for a := range members {
			for b := range members {
				isEquivalent := members[a].Subscription == members[b].Subscription && (!s.goals.Spread || members[a].Capacity == members[b].Capacity)
				require.Equal(t, isEquivalent, s.classByMember[a] == s.classByMember[b])
			}
		}
		require.ElementsMatch(t, model.NewIndexRange(len(topics)), s.topicsByClass.Items())
		for i, b := range s.topicClasses {
			var expectedTopics, subscribers []int32
			partitions := int32(0)
			for j, topic := range topics {
				if topic.SubscriberSet == b.subscriberSet && (!s.goals.Spread || topic.Len() == b.topicSize) {
					expectedTopics, partitions = append(expectedTopics, int32(j)), partitions+topic.Len()
				}
			}
			for _, c := range s.subscriberClasses(b) {
				subscribers = append(subscribers, s.membersByClass.At(c)...)
			}
			require.Equal(t, expectedTopics, s.topicsByClass.At(int32(i)))
			require.Equal(t, partitions, b.partitionCount())
			require.ElementsMatch(t, s.group.Subscribers(nil).At(b.subscriberSet), subscribers)
		}
	})
}

// computeBoundsByGoal returns the bounds after each of goals 1 to 3 that applies.
func (s fixture) computeBoundsByGoal(t *rapid.T) []planBounds {
	members, err := balanceMembers(s.problem)
	require.NoError(t, err)
	if !s.goals.Spread {
		return []planBounds{members}
	}
	topics, err := balanceTopics(s.problem, members)
	require.NoError(t, err)
	hosts, err := balanceHosts(s.problem, topics)
	require.NoError(t, err)
	return []planBounds{members, topics, hosts}
}

func TestBoundsContainExactlyTheOptimalPlans(t *testing.T) {
	checkFixtures(t, tinyLimits, func(t *rapid.T, s fixture) {
		var best costVector
		for plan := range s.enumeratePlans() {
			best = minCostVector(best, s.computeCosts(plan))
		}
		byGoal := s.computeBoundsByGoal(t)
		for plan := range s.enumeratePlans() {
			c := s.computeCosts(plan)
			for goal, w := range byGoal {
				if slices.Equal(c[:goal+1], best[:goal+1]) != s.isWithinBounds(w, plan) {
					t.Fatalf("after goal %d, plan %v costs %v against %v, with bounds %v", goal+1, plan, c, best, w)
				}
			}
		}
	})
}

func TestSolveCountsIsOptimalWithinBounds(t *testing.T) {
	errorCounts := map[error]int{}
	checkFixtures(t, tinyLimits, func(t *rapid.T, s fixture) {
		byGoal := s.computeBoundsByGoal(t)
		last := byGoal[len(byGoal)-1]
		// Fixing one member's load at its upper bound may be infeasible.
		narrower := planBounds{last.shares, slices.Clone(last.loads), last.hosts}
		narrower.loads[0].Low = narrower.loads[0].High
		for _, w := range []planBounds{last, narrower} {
			var best costVector
			for plan := range s.enumeratePlans() {
				if s.isWithinBounds(w, plan) {
					best = minCostVector(best, s.computeCosts(plan)[3:])
				}
			}
			counts, err := solveCounts(s.problem, w, s.racks)
			if errorCounts[err]++; best == nil {
				require.ErrorIs(t, err, mincostflow.ErrInfeasible)
				continue
			}
			require.NoError(t, err)
			owners := s.assignAndValidate(t, counts)
			require.True(t, s.isWithinBounds(w, owners))
			require.Equal(t, best, s.computeCosts(owners)[3:])
		}
	})
	assert.Positive(t, errorCounts[mincostflow.ErrInfeasible])
}

func TestAssignPartitionsMatchesCounts(t *testing.T) {
	checkFixtures(t, mediumLimits, func(t *rapid.T, s fixture) {
		w, err := computeOptimalBounds(s.problem)
		require.NoError(t, err)
		counts, _ := solveCounts(s.problem, w, s.racks)
		type batchSnapshot struct{ partitions, retained, totals []int32 }
		var snapshots []batchSnapshot
		owners := s.assignAndValidate(t, func(yield func(*batch) bool) {
			for b := range counts {
				g := batchSnapshot{retained: make([]int32, len(b.receivedCounts)), totals: slices.Clone(b.receivedCounts)}
				for _, owned := range b.retained {
					g.retained[owned.member] += owned.count
					g.totals[owned.member] += owned.count
				}
				for _, l := range b.localities {
					for _, partitions := range l.ranges {
						g.partitions = append(g.partitions, model.NewIndexRange(int(partitions.End))[partitions.Start:]...)
					}
				}
				snapshots = append(snapshots, g)
				yield(b)
			}
		})
		for _, g := range snapshots {
			for _, p := range g.partitions {
				if g.totals[owners[p]]--; owners[p] == s.group.PreviousOwners()[p] {
					g.retained[owners[p]]--
				}
			}
			require.Equal(t, make([]int32, len(g.totals)), g.totals)
			require.LessOrEqual(t, slices.Max(g.retained), int32(0))
		}
	})
}
