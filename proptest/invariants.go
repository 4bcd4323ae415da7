package proptest

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/kassign/kassign/strategies"
)

type topicPartition struct {
	topic  string
	number int32
}

func (p topicPartition) String() string {
	return fmt.Sprintf("partition %d of topic %q", p.number, p.topic)
}

func listSortedPartitions[V any](byPartition map[topicPartition]V) []topicPartition {
	return slices.SortedFunc(maps.Keys(byPartition), func(p, q topicPartition) int {
		return cmp.Or(cmp.Compare(p.topic, q.topic), cmp.Compare(p.number, q.number))
	})
}

// listSubscribedTopics omits topics with no partition or no subscriber.
func (g Group) listSubscribedTopics() []strategies.Topic {
	return slices.DeleteFunc(slices.Clone(g.Topics), func(t strategies.Topic) bool {
		return t.Partitions <= 0 || !slices.ContainsFunc(g.Members, func(m strategies.Member) bool { return slices.Contains(m.Topics, t.Name) })
	})
}

// listPartitions returns the partitions of the subscribed topics.
func (g Group) listPartitions() (partitions []topicPartition) {
	for _, topic := range g.listSubscribedTopics() {
		for number := range int32(topic.Partitions) {
			partitions = append(partitions, topicPartition{topic.Name, number})
		}
	}
	return partitions
}

func (g Group) collectOwned() assignments {
	owned := assignments{}
	for _, m := range g.Members {
		owned[m.ID] = m.Owned
	}
	return owned
}

func (g Group) findMember(id string) strategies.Member {
	return g.Members[slices.IndexFunc(g.Members, func(m strategies.Member) bool { return m.ID == id })]
}

func (g Group) findTopic(name string) strategies.Topic {
	return g.Topics[slices.IndexFunc(g.Topics, func(t strategies.Topic) bool { return t.Name == name })]
}

// indexOwners returns the sorted IDs of the members that list each partition.
func indexOwners(a assignments) map[topicPartition][]string {
	owners := map[topicPartition][]string{}
	for _, id := range slices.Sorted(maps.Keys(a)) {
		for topic, numbers := range a[id] {
			for _, number := range numbers {
				owners[topicPartition{topic, number}] = append(owners[topicPartition{topic, number}], id)
			}
		}
	}
	return owners
}

// filterNewestClaimants returns the claimants with the highest generation.
func (g Group) filterNewestClaimants(claimants []string) []string {
	return slices.DeleteFunc(slices.Compact(slices.Clone(claimants)), func(id string) bool {
		return slices.ContainsFunc(claimants, func(other string) bool { return g.findMember(other).Generation > g.findMember(id).Generation })
	})
}

// violationList keeps only the first violations, so that the error stays readable.
type violationList []error

func (v *violationList) addf(format string, args ...any) {
	const maxViolations = 20
	if len(*v) < maxViolations {
		*v = append(*v, fmt.Errorf(format, args...))
	}
}

// checkRound checks one round's assignments, and reports whether a member must revoke a partition.
func checkRound(g Group, assigned assignments, cooperative bool, coPartitionSets ...[]string) (needsRejoin bool, err error) {
	var violations violationList
	units, claimants, assignees := g.indexUnits(coPartitionSets), indexOwners(g.collectOwned()), indexOwners(assigned)
	for _, p := range listSortedPartitions(units) {
		if first := units[p][0]; !slices.Equal(assignees[p], assignees[first]) {
			violations.addf("%v goes to %q, but the co-partitioned %v goes to %q", p, assignees[p], first, assignees[first])
		}
	}
	if !cooperative {
		clear(claimants)
	}
	for p, ids := range claimants {
		needsRejoin = needsRejoin || slices.ContainsFunc(ids, func(id string) bool { return !slices.Contains(assignees[p], id) })
	}
	for _, p := range g.listPartitions() {
		ids, newest := assignees[p], g.filterNewestClaimants(claimants[p])
		delete(assignees, p)
		switch {
		case len(ids) > 1:
			violations.addf("%v goes to all of members %q", p, ids)
		case len(ids) == 0 && len(newest) == 0 && !slices.ContainsFunc(units[p], func(q topicPartition) bool { return len(claimants[q]) > 0 }):
			violations.addf("%v is withheld, although no member will revoke it", p)
		case len(ids) == 1 && !slices.Contains(g.findMember(ids[0]).Topics, p.topic):
			violations.addf("%v goes to member %q, which does not subscribe to it", p, ids[0])
		case len(ids) == 1 && len(newest) > 0 && !slices.Equal(newest, ids):
			violations.addf("%v goes to member %q while owned by %q", p, ids[0], newest)
		}
	}
	for _, p := range listSortedPartitions(assignees) {
		violations.addf("%v goes to %q, but does not exist or has no subscriber", p, assignees[p])
	}
	return needsRejoin, errors.Join(violations...)
}

// checkAllAssigned checks that every partition has an owner.
func checkAllAssigned(g Group) error {
	var violations violationList
	owners := indexOwners(g.collectOwned())
	for _, p := range g.listPartitions() {
		if len(owners[p]) == 0 {
			violations.addf("%v has no owner after two rounds", p)
		}
	}
	return errors.Join(violations...)
}

// compareAssignments returns an error that lists the partitions whose owners differ.
func compareAssignments(firstLabel string, first assignments, secondLabel string, second assignments) error {
	var violations violationList
	a, b := indexOwners(first), indexOwners(second)
	if maps.EqualFunc(a, b, slices.Equal) {
		return nil
	}
	union := maps.Clone(a)
	maps.Copy(union, b)
	for _, p := range listSortedPartitions(union) {
		if !slices.Equal(a[p], b[p]) {
			violations.addf("%v goes to %q %s, but to %q %s", p, a[p], firstLabel, b[p], secondLabel)
		}
	}
	return errors.Join(violations...)
}
