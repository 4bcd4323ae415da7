// Package copartition keeps partition p of every topic in a set on one member. Those
// partitions are a unit. The package resolves the sets, merges each unit into one
// partition for a solver that has no notion of units, expands the result, validates
// plans, and withholds units whole.
package copartition

import (
	"fmt"
	"slices"
	"sync"

	"github.com/kassign/kassign/internal/assign/model"
)

// constraint is a group's co-partitioning input. It is stored as the group's
// [model.Aggregator], so copies of the group share it and it is resolved once.
type constraint struct {
	declaredSets [][]string
	request      Request
	// appliedRequest is the part of request that is active, besides declaredSets.
	appliedRequest Request

	once     sync.Once
	resolved topicSets
}

// noConstraint stands for a group without an Aggregator.
var noConstraint constraint

func getConstraint(g *model.Group) *constraint {
	if c, ok := g.Aggregator().(*constraint); ok {
		return c
	}
	return &noConstraint
}

// getSets returns the sets that are active in g.
func getSets(g *model.Group) *topicSets {
	c := getConstraint(g)
	c.once.Do(func() {
		active := c.appliedRequest
		if active.Sets = slices.Concat(c.declaredSets, active.Sets); !active.isEmpty() {
			c.resolved = resolveSets(g, active)
		}
	})
	return &c.resolved
}

// WithDeclaredSets returns g with sets as its only active sets, and the same Request.
func WithDeclaredSets(g *model.Group, sets [][]string) *model.Group {
	c := getConstraint(g)
	if len(sets) == 0 && len(c.declaredSets) == 0 && c.appliedRequest.isEmpty() {
		return g
	}
	return g.WithAggregator(&constraint{declaredSets: sets, request: c.request})
}

// activateSets adds ownSets and the group's Request to the plan's active sets. ownSets
// are declared already, unless a wrapper hides them. It returns false if both are empty.
func activateSets(plan *model.Plan, ownSets [][]string) bool {
	c := getConstraint(plan.Group())
	sets, hasRequest := c.declaredSets, !c.request.isEmpty()
	if !slices.EqualFunc(sets, ownSets, slices.Equal) {
		sets = slices.Concat(sets, ownSets)
	}
	if len(sets) > len(c.declaredSets) || hasRequest && c.appliedRequest.isEmpty() {
		plan.SetAggregator(&constraint{declaredSets: sets, request: c.request, appliedRequest: c.request})
	}
	return len(ownSets) > 0 || hasRequest
}

// IsCoLocated reports whether owners gives every unit of sets one owner.
func IsCoLocated(g *model.Group, sets [][]string, owners []model.MemberIndex) bool {
	resolved := resolveSets(g, Request{Sets: sets})
	return resolved.checkUnits(g, owners) == nil
}

// ValidatePlan returns an error if plan splits a unit of an active set. It also adds
// the warnings about those sets to plan. If a wrapper has split a set that is active only
// for Request.RangeCompatible, those sets are deactivated instead.
func ValidatePlan(plan *model.Plan) error {
	c, sets := getConstraint(plan.Group()), getSets(plan.Group())
	err := sets.checkUnits(plan.Group(), plan.TargetAssignment())
	if applied := c.appliedRequest; err != nil && applied.RangeCompatible {
		applied.RangeCompatible = false
		plan.SetAggregator(&constraint{declaredSets: c.declaredSets, request: c.request, appliedRequest: applied})
		return ValidatePlan(plan)
	}
	for _, warning := range sets.warnings {
		plan.AddWarning(warning)
	}
	return err
}

// checkUnits returns an error that names the first unit with several owners.
func (s *topicSets) checkUnits(g *model.Group, owners []model.MemberIndex) error {
	describeOwner := func(m model.MemberIndex) string {
		if m == model.NoOwner {
			return "no member"
		}
		return fmt.Sprintf("member %q", g.Members()[m].ID)
	}
	for largest, topic := range s.iterateTopicPairs(g) {
		if p := findMismatch(owners, largest, topic, 0); p < topic.Len() {
			return fmt.Errorf("topics %q and %q are co-partitioned, but partition %d of one goes to %s, and of the other to %s",
				largest.Name, topic.Name, p, describeOwner(owners[largest.Start+p]), describeOwner(owners[topic.Start+p]))
		}
	}
	return nil
}

// findMismatch returns the lowest partition number, from first on, at which topic and
// largest have different owners, or topic.Len() if there is none.
func findMismatch(owners []model.MemberIndex, largest, topic *model.Topic, first int32) int32 {
	a, b := owners[topic.Start:topic.End], owners[largest.Start:][:topic.Len()]
	if first == 0 && model.AliasAsString(a) == model.AliasAsString(b) {
		return topic.Len()
	}
	for first < topic.Len() && a[first] == b[first] {
		first++
	}
	return first
}

// WithholdWholeUnits withholds the rest of each unit that a valid plan withholds in part.
func WithholdWholeUnits(plan *model.Plan) {
	if plan.WithheldCount() == 0 {
		return
	}
	owners := plan.RoundAssignment()
	// The first pass propagates to the largest topic of each set, and the second from it.
	for range 2 {
		for largest, topic := range getSets(plan.Group()).iterateTopicPairs(plan.Group()) {
			for p := findMismatch(owners, largest, topic, 0); p < topic.Len(); p = findMismatch(owners, largest, topic, p+1) {
				if owners[topic.Start+p] == model.NoOwner {
					plan.WithholdPartition(largest.Start + p)
				} else {
					plan.WithholdPartition(topic.Start + p)
				}
			}
		}
	}
}
