package proptest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/kassign/kassign/strategies"
)

// This file is a naive reference implementation of [strategies.Needs.Joined]. A unit is the
// partitions with the same number in a set of co-partitioned topics.

// resolveTopicSets puts each subscribed topic in exactly one set. Overlapping sets are merged,
// and a set with no common subscriber is split by subscribers. An empty set then merges the
// topics with equal subscribers, where the result has a common subscriber.
func (g Group) resolveTopicSets(coPartitionSets [][]string) (resolved [][]string) {
	var sets [][]string
	for _, topic := range g.listSubscribedTopics() {
		sets = append(sets, []string{topic.Name})
	}
	for _, requested := range coPartitionSets {
		merged, rest := mergeOverlappingSets(sets, requested...)
		sets = slices.Concat(rest, [][]string{merged})
	}
	for _, set := range sets {
		hasCommonSubscriber := len(g.listSubscribers(set...)) > 0
		for len(set) > 0 {
			subscribers := g.listSubscribers(set[0])
			subset, rest := splitSlice(set, func(topic string) bool {
				return hasCommonSubscriber || slices.Equal(g.listSubscribers(topic), subscribers)
			})
			resolved, set = append(resolved, subset), rest
		}
	}
	if !hasEmptySet(coPartitionSets) {
		return resolved
	}
	firstBySubscribers := map[string]string{}
	for _, topic := range g.listSubscribedTopics() {
		key := fmt.Sprintf("%q", g.listSubscribers(topic.Name))
		firstBySubscribers[key] = cmp.Or(firstBySubscribers[key], topic.Name)
		if merged, rest := mergeOverlappingSets(resolved, firstBySubscribers[key], topic.Name); len(g.listSubscribers(merged...)) > 0 {
			resolved = slices.Concat(rest, [][]string{merged})
		}
	}
	return resolved
}

func hasEmptySet(sets [][]string) bool {
	return slices.ContainsFunc(sets, func(set []string) bool { return len(set) == 0 })
}

// mergeOverlappingSets returns the union of the sets that contain one of topics, and the other sets.
func mergeOverlappingSets(sets [][]string, topics ...string) (merged []string, rest [][]string) {
	overlapping, rest := splitSlice(sets, func(set []string) bool {
		return slices.ContainsFunc(set, func(topic string) bool { return slices.Contains(topics, topic) })
	})
	return slices.Concat(overlapping...), rest
}

func splitSlice[T any](values []T, predicate func(T) bool) (matching, rest []T) {
	return slices.DeleteFunc(slices.Clone(values), func(v T) bool { return !predicate(v) }), slices.DeleteFunc(slices.Clone(values), predicate)
}

// listSubscribers returns the IDs of the members that subscribe to all of topics.
func (g Group) listSubscribers(topics ...string) (ids []string) {
	for _, m := range g.Members {
		if !slices.ContainsFunc(topics, func(topic string) bool { return !slices.Contains(m.Topics, topic) }) {
			ids = append(ids, m.ID)
		}
	}
	return ids
}

// listUnits returns the partitions of each unit of a set.
func (g Group) listUnits(set []string) (units [][]topicPartition) {
	for _, name := range set {
		for number := range g.findTopic(name).Partitions {
			if number == len(units) {
				units = append(units, nil)
			}
			units[number] = append(units[number], topicPartition{name, int32(number)})
		}
	}
	return units
}

// indexUnits returns the unit of every partition, or nil if there are no coPartitionSets.
func (g Group) indexUnits(coPartitionSets [][]string) map[topicPartition][]topicPartition {
	if len(coPartitionSets) == 0 {
		return nil
	}
	units := map[topicPartition][]topicPartition{}
	for _, set := range g.resolveTopicSets(coPartitionSets) {
		for _, unit := range g.listUnits(set) {
			for _, p := range unit {
				units[p] = unit
			}
		}
	}
	return units
}

// mergedGroup has one topic per set and one partition per unit, so the usual goals apply to it.
type mergedGroup struct {
	Group
	// splitOwners has, for each unit with several previous owners, those that may keep it.
	splitOwners map[topicPartition][]string
}

// mergeUnits returns the group in units. Every rack listed for a unit counts as local. If addTies
// is set, a claimed unit with no single owner gets two tied claims, so that it is withheld.
func (g Group) mergeUnits(needs strategies.Needs, leaderOnly, addTies bool) mergedGroup {
	merged := mergedGroup{Group{Members: slices.Clone(g.Members)}, map[topicPartition][]string{}}
	for i := range merged.Members {
		merged.Members[i].Topics, merged.Members[i].Owned, merged.Members[i].Generation = nil, map[string][]int32{}, 0
	}
	claimants := indexOwners(g.collectOwned())
	for _, set := range g.resolveTopicSets(needs.Joined) {
		topic, subscribers := strategies.Topic{Name: fmt.Sprint(set)}, g.listSubscribers(set...)
		for number, unit := range g.listUnits(set) {
			topic.Partitions++
			topic.Weights, topic.Racks = append(topic.Weights, g.sumWeights(unit)), append(topic.Racks, g.findMajorityRacks(unit, leaderOnly))
			var mergedClaimants []strategies.Member
			switch ids, hasOtherClaimant := g.findUnitOwners(unit, claimants, subscribers); {
			case len(ids) == 1 && (!hasOtherClaimant || needs.Eager): // an eager claimant has already revoked
				mergedClaimants = append(mergedClaimants, merged.findMember(ids[0]))
			case addTies && (len(ids) > 0 || hasOtherClaimant):
				if mergedClaimants = merged.Members[:2]; len(ids) > 0 {
					merged.splitOwners[topicPartition{topic.Name, int32(number)}] = ids
				}
			}
			for _, m := range mergedClaimants {
				m.Owned[topic.Name] = append(m.Owned[topic.Name], int32(number))
			}
		}
		for i, m := range merged.Members {
			if slices.Contains(subscribers, m.ID) {
				merged.Members[i].Topics = append(merged.Members[i].Topics, topic.Name)
			}
		}
		merged.Topics = append(merged.Topics, topic)
	}
	return merged
}

// findUnitOwners returns the subscribers that own a partition of unit. hasOtherClaimant is set
// if a partition has tied claims, or an owner outside subscribers.
func (g Group) findUnitOwners(unit []topicPartition, claimants map[topicPartition][]string, subscribers []string) (ids []string, hasOtherClaimant bool) {
	for _, p := range unit {
		if newest := g.filterNewestClaimants(claimants[p]); len(newest) != 1 || !slices.Contains(subscribers, newest[0]) {
			hasOtherClaimant = hasOtherClaimant || len(newest) > 0
		} else if !slices.Contains(ids, newest[0]) {
			ids = append(ids, newest[0])
		}
	}
	return ids, hasOtherClaimant
}

func (g Group) sumWeights(unit []topicPartition) (sum float64) {
	for _, p := range unit {
		if weights := g.findTopic(p.topic).Weights; len(weights) > 0 {
			sum += weights[p.number]
		}
	}
	return sum
}

// findMajorityRacks returns the racks with the most partitions of unit. It ignores racks without
// a member, unless no rack of the unit has one.
func (g Group) findMajorityRacks(unit []topicPartition, leaderOnly bool) []string {
	counts, maxCount := map[string]int{}, 0
	for _, p := range unit {
		for _, rack := range g.listLocalRacks(p, leaderOnly) {
			counts[rack]++
		}
	}
	racks, emptyRacks := splitSlice(slices.Sorted(maps.Keys(counts)), func(rack string) bool {
		return slices.ContainsFunc(g.Members, func(m strategies.Member) bool { return m.Rack == rack })
	})
	if len(racks) == 0 {
		racks = emptyRacks
	}
	for _, rack := range racks {
		maxCount = max(maxCount, counts[rack])
	}
	return slices.DeleteFunc(racks, func(rack string) bool { return counts[rack] < maxCount })
}

// convertToUnits translates a rebalance and its promises for a strategy that co-partitions.
func convertToUnits(start, stable Group, needs strategies.Needs, promises []Promise) (mergedStart, mergedStable mergedGroup, _ []Promise) {
	leaderOnly := slices.Contains(promises, NearLeader)
	if leaderOnly {
		promises = append(slices.DeleteFunc(slices.Clone(promises), func(p Promise) bool { return p == NearLeader }), NearReplica)
	}
	mergedStart, mergedStable = start.mergeUnits(needs, leaderOnly, true), stable.mergeUnits(needs, leaderOnly, false)
	// Where goals 1 and 2 in units conflict with the evenness of range, either may prevail.
	if stable.allowsEvenSpread(needs, mergedStable) && mergedStable.isEveryTopicSpreadEvenly() &&
		checkPromises(mergedStart.Group, mergedStable.Group, []Promise{EvenMembers, EvenTopics, ByCapacity}) != nil {
		promises = nil
	}
	return mergedStart, mergedStable, promises
}

// allowsEvenSpread reports whether balancing units can be less even than range: the sets are
// implicit, they differ in subscribers and in topic count, and weights do not decide the plan.
func (g Group) allowsEvenSpread(needs strategies.Needs, merged mergedGroup) bool {
	subscriberSets, topicCounts, weights := map[string]bool{}, map[int]bool{}, map[float64]bool{}
	for i, set := range g.resolveTopicSets(needs.Joined) {
		subscriberSets[fmt.Sprintf("%q", g.listSubscribers(set...))], topicCounts[len(set)] = true, true
		for _, weight := range merged.Topics[i].Weights {
			weights[weight] = true
		}
	}
	return hasEmptySet(needs.Joined) && len(subscriberSets) > 1 && len(topicCounts) > 1 && (needs.Traffic == nil || len(weights) == 1)
}

// isEveryTopicSpreadEvenly reports whether each subscriber owns its share by capacity of each
// topic, rounded down or up.
func (g Group) isEveryTopicSpreadEvenly() bool {
	for _, topic := range g.Topics {
		subscribers, _ := splitSlice(g.Members, func(m strategies.Member) bool { return slices.Contains(m.Topics, topic.Name) })
		totalCapacity := 0
		for _, m := range subscribers {
			totalCapacity += max(m.Capacity, 1)
		}
		for _, m := range subscribers {
			if excess := len(m.Owned[topic.Name])*totalCapacity - topic.Partitions*max(m.Capacity, 1); max(excess, -excess) >= totalCapacity {
				return false
			}
		}
	}
	return true
}

// renameTopics gives the history's topics the names in coPartitionSets, which would otherwise
// match none. It starts at index offset, so that a series of histories uses every name.
func (h History) renameTopics(coPartitionSets [][]string, offset int) History {
	var names []string
	for _, name := range slices.Concat(coPartitionSets...) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return h
	}
	newNames := map[string]string{}
	renameTopic := func(name string) string {
		if _, exists := newNames[name]; !exists {
			// A space is illegal in a topic name, so these cannot collide with names.
			if newNames[name] = "other " + name; len(newNames) <= len(names) {
				newNames[name] = names[(offset+len(newNames)-1)%len(names)]
			}
		}
		return newNames[name]
	}
	renameMemberTopics := func(m *strategies.Member) {
		topics, owned := m.Topics, m.Owned
		m.Topics, m.Owned = slices.Clone(topics), map[string][]int32{}
		for i, name := range topics {
			m.Topics[i] = renameTopic(name)
		}
		for _, name := range slices.Sorted(maps.Keys(owned)) {
			m.Owned[renameTopic(name)] = owned[name]
		}
	}
	h = History{h.Start.clone(), slices.Clone(h.Changes)}
	for i, topic := range h.Start.Topics {
		h.Start.Topics[i].Name = renameTopic(topic.Name)
	}
	for i := range h.Start.Members {
		renameMemberTopics(&h.Start.Members[i])
	}
	for i := range h.Changes {
		change := &h.Changes[i]
		if renameMemberTopics(&change.Member); change.Topic.Name != "" {
			change.Topic.Name = renameTopic(change.Topic.Name)
		}
	}
	return h
}
