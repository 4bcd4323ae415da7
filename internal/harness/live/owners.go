package live

// Owners maps partitions to member names.
type Owners map[Partition]string

// CountByMember counts each owner's partitions. A member with none has no entry.
func (o Owners) CountByMember() map[string]int {
	counts := map[string]int{}
	for _, owner := range o {
		counts[owner]++
	}
	return counts
}

// FilterByTopic returns the entries of topic.
func (o Owners) FilterByTopic(topic string) Owners {
	filtered := Owners{}
	for p, owner := range o {
		if p.Topic == topic {
			filtered[p] = owner
		}
	}
	return filtered
}

// CountRevoked counts, by owner in previous, the partitions whose owner has changed.
func (o Owners) CountRevoked(previous Owners) map[string]int {
	revoked := map[string]int{}
	for p, owner := range previous {
		if o[p] != owner {
			revoked[owner]++
		}
	}
	return revoked
}

// Spread returns the maximum minus the minimum partition count of the named members.
func (o Owners) Spread(names []string) int {
	counts := o.CountByMember()
	minCount, maxCount := len(o), 0
	for _, name := range names {
		minCount, maxCount = min(minCount, counts[name]), max(maxCount, counts[name])
	}
	return maxCount - minCount
}
