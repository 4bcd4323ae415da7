package strategies

import (
	"fmt"
	"slices"

	"github.com/kassign/kassign/internal/assign/model"
)

// Plan gives each partition of a [Group] to a member, by the group's numbering.
type Plan model.Plan

func (p *Plan) toModel() *model.Plan { return (*model.Plan)(p) }

// Assign gives a partition to a member, in place of any earlier choice. It is
// for [Strategy.Assign] to call. A number out of range fails the plan.
func (p *Plan) Assign(topic, partition, member int) {
	g := p.toModel().Group()
	topics := g.Topics()
	switch {
	case topic < 0 || topic >= len(topics):
		p.toModel().RecordError(fmt.Errorf("there is no topic number %d", topic))
	case partition < 0 || partition >= int(topics[topic].Len()):
		p.toModel().RecordError(fmt.Errorf("topic %q has no partition %d", topics[topic].Name, partition))
	case member < 0 || member >= len(g.Members()):
		p.toModel().RecordError(fmt.Errorf("partition %d of topic %q goes to member number %d, which does not exist",
			partition, topics[topic].Name, member))
	default:
		p.toModel().Assign(topics[topic].Start+int32(partition), model.MemberIndex(member))
	}
}

// Owner returns the member that a partition ends with, even if it is withheld in
// this round. It reports false if the partition is not assigned yet.
func (p *Plan) Owner(topic, partition int) (member int, ok bool) {
	return convertOwner(p.toModel().TargetAssignment()[(*Group)(p.toModel().Group()).getPartitionIndex(topic, partition)])
}

// Assignments returns what members receive in this round, as sorted partitions
// by member ID and topic. Every member has an entry. Withheld partitions are in
// none. The result belongs to the caller.
func (p *Plan) Assignments() map[string]map[string][]int32 { return p.toModel().Assignments(true) }

// Skipped explains each goal that the plan had to leave out, such as racks while
// a broker is down. The adapters log these, and put them in the [Summary].
func (p *Plan) Skipped() []string { return slices.Clone(p.toModel().Warnings()) }
