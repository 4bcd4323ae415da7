package copartition

import (
	"slices"

	"github.com/kassign/kassign/internal/assign/model"
)

// candidateMatcher computes a maximum bipartite matching of split units to their
// candidates, within each member's quota. As in Hopcroft-Karp, each phase builds a level
// graph from the unmatched units and augments along its paths, in linear time.
//
// A parameter named split is an index into splitUnits.
type candidateMatcher struct {
	*mergedGroup
	locality *model.Locality // nil without the rack goal
	// requiresLocalOwner marks the rack sets whose units never match a cross-rack candidate.
	requiresLocalOwner []bool

	quotaTable
	// owners is the result: the group's previous owners, plus the matched candidates.
	owners []model.MemberIndex

	splitsByMember model.CSRLists
	nodes          []levelNode
	phase          int32
	queue          []int32
}

// levelNode is a member in the level graph. It is stale if phase is not the current one.
type levelNode struct {
	phase, level int32
	// unvisited are the member's split units in the current set that no path has tried.
	unvisited []int32
}

func newCandidateMatcher(g *mergedGroup, rackMode model.RackMode) *candidateMatcher {
	return &candidateMatcher{mergedGroup: g, locality: computeCompleteLocality(g.Group, rackMode), quotas: make([]quota, len(g.Members()))}
}

// excludeCrossRackOwners excludes cross-rack candidates wherever some member is rack-local.
// It is for a solver that does not move an owned partition for locality alone.
func (c *candidateMatcher) excludeCrossRackOwners() {
	if c.locality == nil {
		return
	}
	hasMembers := make([]bool, c.locality.RackCount)
	for _, rack := range c.locality.MemberRack {
		hasMembers[rack] = true
	}
	c.requiresLocalOwner = make([]bool, c.locality.RackSets.Len())
	for set := range c.requiresLocalOwner {
		c.requiresLocalOwner[set] = hasMembers[model.NoRack] ||
			slices.ContainsFunc(c.locality.RackSets.At(int32(set)), func(rack int32) bool { return hasMembers[rack] })
	}
}

// matchSet matches the split units in [first, end), and returns the number of new matches.
func (c *candidateMatcher) matchSet(first, end int32) (matchCount int) {
	unmatchedCount := 0
	for split := first; split < end; split++ {
		switch {
		case c.getMatch(split) != model.NoOwner:
		case c.matchFirstCandidate(split, c.tryConsumeQuota):
			matchCount++
		default:
			unmatchedCount++
		}
	}
	for unmatchedCount > 0 && c.buildLevelGraph(first, end) {
		for split := first; split < end; split++ {
			if c.getMatch(split) == model.NoOwner && c.augmentPath(split, 1) {
				matchCount, unmatchedCount = matchCount+1, unmatchedCount-1
			}
		}
	}
	return matchCount
}

func (c *candidateMatcher) getMatch(split int32) model.MemberIndex {
	return c.owners[c.splitUnits[split].unit]
}

// matchFirstCandidate matches split to the first candidate for which predicate is true.
// Cross-rack candidates are skipped, unless all are cross-rack.
func (c *candidateMatcher) matchFirstCandidate(split int32, predicate func(member int32) bool) bool {
	candidates, unit := c.candidates.At(split), c.splitUnits[split].unit
	isRackLocal := func(member int32) bool {
		return !c.locality.IsCrossRack(c.locality.RackSetIndex(unit), c.locality.MemberRack[member])
	}
	isLocalOnly := c.locality != nil &&
		(c.requiresLocalOwner != nil && c.requiresLocalOwner[c.locality.RackSetIndex(unit)] || slices.ContainsFunc(candidates, isRackLocal))
	for _, member := range candidates {
		if (!isLocalOnly || isRackLocal(member)) && predicate(member) {
			c.owners[unit] = model.MemberIndex(member)
			return true
		}
	}
	return false
}

// buildLevelGraph starts a phase, and reports whether an augmenting path exists.
func (c *candidateMatcher) buildLevelGraph(first, end int32) (hasPath bool) {
	if c.nodes == nil {
		c.splitsByMember, c.nodes = c.candidates.Transpose(len(c.quotas)), make([]levelNode, len(c.quotas))
	}
	c.phase, c.queue = c.phase+1, c.queue[:0]
	level := int32(1)
	visitMember := func(member int32) bool {
		if c.nodes[member].phase != c.phase {
			splits := c.splitsByMember.At(member)
			low, _ := slices.BinarySearch(splits, first)
			high, _ := slices.BinarySearch(splits, end)
			c.nodes[member], c.queue = levelNode{c.phase, level, splits[low:high]}, append(c.queue, member)
			hasPath = hasPath || c.hasQuota(member)
		}
		return false
	}
	for split := first; split < end; split++ {
		if c.getMatch(split) == model.NoOwner {
			c.matchFirstCandidate(split, visitMember)
		}
	}
	for i := 0; i < len(c.queue); i++ {
		member := c.queue[i]
		level = c.nodes[member].level + 1
		for _, split := range c.nodes[member].unvisited {
			if int32(c.getMatch(split)) == member {
				c.matchFirstCandidate(split, visitMember)
			}
		}
	}
	return hasPath
}

// augmentPath matches split to a candidate at level that has quota, or can free some by
// rematching another unit at the next level.
func (c *candidateMatcher) augmentPath(split, level int32) bool {
	return c.matchFirstCandidate(split, func(member int32) bool {
		node := &c.nodes[member]
		if node.phase != c.phase || node.level != level {
			return false
		}
		if c.tryConsumeQuota(member) {
			return true
		}
		for len(node.unvisited) > 0 {
			other := node.unvisited[0]
			if node.unvisited = node.unvisited[1:]; int32(c.getMatch(other)) == member && c.augmentPath(other, level+1) {
				return true
			}
		}
		return false
	})
}
