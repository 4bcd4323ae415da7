package model

import (
	"cmp"
	"fmt"
	"slices"
)

// Plan assigns each partition of a group to a member.
type Plan struct {
	input, group    *Group
	target          []MemberIndex
	roundAssignment []MemberIndex // aliases target until a partition is withheld
	withheldCount   int
	err             error
	warnings        []string

	rackMode      RackMode
	hiddenOptions uint8
	isModified    bool
}

// NewPlan returns a plan in which nothing is assigned. rackMode is used only for scoring.
func NewPlan(g *Group, rackMode RackMode) *Plan {
	target := NewUnassignedOwners(g.PartitionCount())
	return &Plan{input: g, group: g, target: target, roundAssignment: target, rackMode: rackMode}
}

// Input returns the group that was given to NewPlan.
func (p *Plan) Input() *Group { return p.input }

// Group returns Input with the change made by SetAggregator.
func (p *Plan) Group() *Group { return p.group }

// SetAggregator replaces the Aggregator of the plan's group.
func (p *Plan) SetAggregator(aggregator Aggregator) { p.group = p.group.WithAggregator(aggregator) }

// RackMode returns the value given to NewPlan.
func (p *Plan) RackMode() RackMode { return p.rackMode }

// HiddenOptions returns the value given to SetHiddenOptions.
func (p *Plan) HiddenOptions() uint8 { return p.hiddenOptions }

// SetHiddenOptions sets the bit mask of options that the outermost strategy does not declare.
func (p *Plan) SetHiddenOptions(mask uint8) { p.hiddenOptions = mask }

// ResetTarget unassigns every partition, since a custom strategy may have assigned some
// before calling a built-in one. It returns the target assignment, to be filled in.
func (p *Plan) ResetTarget() []MemberIndex {
	if p.isModified {
		copy(p.target, NewUnassignedOwners(p.group.PartitionCount()))
	}
	p.isModified = true
	return p.target
}

// CopyFrom copies the target assignment, Aggregator and warnings of source, which must
// have the same members, topics and subscriptions.
func (p *Plan) CopyFrom(source *Plan) {
	copy(p.ResetTarget(), source.target)
	p.SetAggregator(source.group.aggregator)
	for _, warning := range source.warnings {
		p.AddWarning(warning)
	}
}

// Assign assigns partition to member.
func (p *Plan) Assign(partition int32, member MemberIndex) {
	p.target[partition], p.isModified = member, true
}

// TargetAssignment returns each partition's final owner.
func (p *Plan) TargetAssignment() []MemberIndex { return p.target }

// RoundAssignment returns each partition's owner after this round, NoOwner if withheld.
func (p *Plan) RoundAssignment() []MemberIndex { return p.roundAssignment }

// RecordError records a strategy's first error, for Validate to return.
func (p *Plan) RecordError(err error) { p.err = cmp.Or(p.err, err) }

// AddWarning records, for the operator, a goal that the plan omits and the reason.
func (p *Plan) AddWarning(warning string) {
	if !slices.Contains(p.warnings, warning) {
		p.warnings = append(p.warnings, warning)
	}
}

// Warnings returns the distinct values given to AddWarning.
func (p *Plan) Warnings() []string { return p.warnings }

// WithheldCount returns the number of partitions that are unassigned in this round.
func (p *Plan) WithheldCount() int { return p.withheldCount }

// Validate returns the recorded error, or an error for a partition that is not
// assigned to a subscriber.
func (p *Plan) Validate() error {
	g := p.group
	if p.err != nil || g.subscriptions.Len() == 1 && !slices.Contains(p.target, NoOwner) {
		return p.err
	}
	// stamps[s] is 1 + the last subscriber set that contained subscription s.
	stamps, stamp := make([]int32, g.subscriptions.Len()), int32(0)
	members := g.members
	for _, topic := range g.topics {
		if stamp != topic.SubscriberSet+1 {
			stamp = topic.SubscriberSet + 1
			for _, s := range g.subscriberSets.At(topic.SubscriberSet) {
				stamps[s] = stamp
			}
		}
		for partition, m := range p.target[topic.Start:topic.End] {
			if m == NoOwner {
				return fmt.Errorf("partition %d of topic %q has no owner", partition, topic.Name)
			}
			if stamps[members[m].Subscription] != stamp {
				return fmt.Errorf("partition %d of topic %q goes to member %q, which does not subscribe to it", partition, topic.Name, members[m].ID)
			}
		}
	}
	return nil
}

// WithholdTransferredPartitions withholds every owned partition whose target is not its
// previous owner. The current owner revokes it and rejoins, which starts the round
// that assigns it.
func (p *Plan) WithholdTransferredPartitions() {
	target, previousOwners := p.target, p.group.previousOwners
	for partition := range p.group.owned.All() {
		if target[partition] != previousOwners[partition] {
			p.WithholdPartition(partition)
		}
	}
}

// WithholdPartition removes a partition, which must not be withheld yet, from this round.
func (p *Plan) WithholdPartition(partition int32) {
	if p.withheldCount == 0 {
		p.roundAssignment = slices.Clone(p.target)
	}
	p.roundAssignment[partition] = NoOwner
	p.withheldCount++
}
