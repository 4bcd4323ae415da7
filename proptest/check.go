// Package proptest checks that a strategy is safe to run in a consumer group.
//
// [Check] runs every check in one call, and needs no broker. Any further arguments
// are goals that the strategy claims to meet; see [Promise].
//
//	if err := proptest.Check(mine{}, proptest.EvenMembers); err != nil {
//		t.Fatal(err)
//	}
//
// To try more cases, or to shrink a failure to a small one, draw from [Groups] or
// [Histories] in a pgregory.net/rapid test and call [CheckGroup] or [CheckHistory].
// For a strategy that balances traffic, use [WeightedGroups] or [WeightedHistories].
package proptest

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/kassign/kassign/strategies"
)

// Check runs a strategy through a fixed series of generated histories, from tiny
// groups to some of a few hundred partitions. It returns the first failure of
// [CheckGroup], or nil. The groups have weights if the strategy needs traffic, and
// their topics have the names of any that it co-partitions.
func Check(s strategies.Strategy, promises ...Promise) error {
	generate := Histories
	if strategies.NeedsOf(s).Traffic != nil {
		generate = WeightedHistories
	}
	for _, series := range []struct {
		size  Size
		count int
	}{{Size{3, 2, 3}, 100}, {Size{8, 5, 10}, 100}, {Size{20, 12, 40}, 5}} {
		const maxChanges = 5
		histories := generate(series.size, maxChanges)
		for seed := range series.count {
			if err := CheckHistory(s, histories.Example(seed).renameTopics(strategies.NeedsOf(s).Joined, seed), promises...); err != nil {
				return err
			}
		}
	}
	return nil
}

// CheckGroup rebalances a group until it is stable, through the Go API and the adapters
// for franz-go, sarama and kafka-go, and checks that:
//
//   - every subscribed partition ends with exactly one subscriber;
//   - that takes at most two rounds, unless LoadAware's plan warns of more, and a
//     further round moves nothing;
//   - no partition is reassigned while its newest claimant owns it, and none is
//     withheld unless some member will revoke it;
//   - after every round, each unit of co-partitioned topics has one owner or none;
//   - the plan does not depend on the client or on the order of the input, and
//     the input is not changed;
//   - a strategy that wraps a built-in one does not hide its options;
//   - the goals among the promises are met exactly, counting each set of
//     co-partitioned topics as one topic, and each unit as one partition.
//
// The error names the members and partitions concerned, and prints the group.
func CheckGroup(s strategies.Strategy, group Group, promises ...Promise) error {
	return CheckHistory(s, History{Start: group}, promises...)
}

// assignments is keyed by member ID, then by topic.
type assignments = map[string]map[string][]int32

type checker struct {
	strategy strategies.Strategy
	promises []Promise
	// generation is the highest so far. The members that have it may have crashed.
	generation int32
}

// rebalanceAndCheck checks a rebalance, and leaves the stable assignment in group.
func (c *checker) rebalanceAndCheck(group *Group) error {
	for i, m := range group.Members {
		c.generation = max(c.generation, m.Generation)
		// The adapters would replace an empty Host with the local host name.
		group.Members[i].Host = cmp.Or(m.Host, "host-of-"+m.ID)
		if sender, ok := c.strategy.(strategies.UserDataStrategy); ok {
			group.Members[i].UserData = sender.UserData()
		}
	}
	start := group.clone()
	if err := c.checkRebalance(start, group); err != nil {
		return fmt.Errorf("strategy %q:\n%w\nin %v", c.strategy.Name(), err, start)
	}
	return nil
}

func (c *checker) checkRebalance(start Group, group *Group) error {
	if err := c.runAnnouncedExtraRounds(&start, group); err != nil {
		return err
	}
	needsRejoin, err := c.runRound(group)
	if err != nil {
		return err
	}
	if needsRejoin {
		if _, err = c.runRound(group); err != nil {
			return fmt.Errorf("in the second round: %w", err)
		}
	}
	stable := group.clone()
	if err := checkAllAssigned(stable); err != nil {
		return err
	}
	if _, err := c.runRound(group); err != nil {
		return fmt.Errorf("when stable: %w", err)
	}
	return errors.Join(compareAssignments("when stable", stable.collectOwned(), "after one more round", group.collectOwned()), c.checkGoals(start, stable))
}

func (c *checker) checkGoals(start, stable Group) error {
	promises := c.promises
	if needs := strategies.NeedsOf(c.strategy); len(needs.Joined) > 0 && len(promises) > 0 {
		from, to, unitPromises := convertToUnits(start, stable, needs, promises)
		if checkAllAssigned(to.Group) != nil {
			return fmt.Errorf("the owner of a unit subscribes to only a part of its set: %v", stable.collectOwned())
		}
		start, stable, promises = from.Group, to.Group, unitPromises
	}
	if slices.Contains(promises, EvenTraffic) {
		return checkTraffic(c.strategy, start, stable, promises)
	}
	return checkPromises(start, stable, promises)
}

// runRound checks and applies one round, and reports whether a member will rejoin.
func (c *checker) runRound(group *Group) (needsRejoin bool, err error) {
	assigned, err := c.planOnAllPaths(*group)
	if err != nil {
		return false, err
	}
	if needsRejoin, err = checkRound(*group, assigned, strategies.Cooperative(c.strategy), strategies.NeedsOf(c.strategy).Joined...); err != nil {
		return false, err
	}
	c.generation++
	for i := range group.Members {
		m := &group.Members[i]
		m.Owned, m.Generation = assigned[m.ID], c.generation
	}
	return needsRejoin, nil
}

// planOnAllPaths plans a round on every planningPath, and checks that all agree.
func (c *checker) planOnAllPaths(group Group) (assignments, error) {
	input := group.clone()
	expected, err := planDirectly(c.strategy, input)
	if err != nil {
		return nil, err
	}
	if !reflect.DeepEqual(input, group) {
		return nil, errors.New("planning modified its input")
	}
	for _, path := range planningPaths {
		actual, err := path.planRound(c.strategy, reverseInputOrder(group), c.generation+1)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path.name, err)
		}
		if err := compareAssignments("through the Go API", expected, path.name, actual); err != nil {
			return nil, err
		}
	}
	return expected, nil
}

func reverseInputOrder(group Group) Group {
	group = group.clone()
	slices.Reverse(group.Members)
	slices.Reverse(group.Topics)
	for _, m := range group.Members {
		slices.Reverse(m.Topics)
		for _, partitions := range m.Owned {
			slices.Reverse(partitions)
		}
	}
	return group
}
