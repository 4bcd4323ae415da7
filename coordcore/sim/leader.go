package sim

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kassign/kassign/coordcore"
	"github.com/kassign/kassign/internal/harness/offline"
	"github.com/kassign/kassign/internal/kafka/wire"
	"github.com/kassign/kassign/strategies"
)

func (p *process) computeAssignments(members []coordcore.Member) ([]coordcore.Assignment, error) {
	if p.sim.restoring {
		return p.buildRestoredAssignments(members), nil
	}
	joinMembers := p.sim.memberBuffer[:0]
	for _, i := range p.group.sorter.sortByID(members) {
		member := offline.JoinMember{MemberID: members[i].MemberID, ProtocolMetadata: members[i].Metadata}
		if members[i].InstanceID != "" {
			member.InstanceID = &members[i].InstanceID
		}
		joinMembers = append(joinMembers, member)
	}
	p.sim.memberBuffer = joinMembers
	syncAssignments, err := offline.PlanAsLeader(p.assignor, joinMembers, &p.sim.cluster.Cluster, p.generation)
	p.sim.runtime.sleepOffset = 0
	if err != nil {
		return nil, err
	}
	assignments := p.sim.assignmentBuffer[:0]
	for _, member := range syncAssignments {
		assignments = append(assignments, coordcore.Assignment{MemberID: member.MemberID, Data: member.MemberAssignment})
	}
	p.sim.assignmentBuffer = assignments
	return assignments, nil
}

// buildRestoredAssignments assigns each member its Consumer.Owned partitions.
func (p *process) buildRestoredAssignments(members []coordcore.Member) []coordcore.Assignment {
	// A static member may not have received its member ID yet, so match by client ID.
	clientIDs := map[string]string{}
	for _, member := range p.sim.coordinator.Describe(p.group.name).Members {
		clientIDs[member.MemberID] = member.ClientID
	}
	owned := map[string]map[string][]int32{}
	for other := range p.sim.allProcesses {
		if other.group == p.group {
			owned[other.clientID] = other.consumer.Owned
		}
	}
	assignments := make([]coordcore.Assignment, len(members))
	for i, member := range members {
		partitions := owned[clientIDs[member.MemberID]]
		var assignment kmsg.ConsumerMemberAssignment
		for _, topic := range sortedKeys(partitions) {
			assignment.Topics = append(assignment.Topics, kmsg.ConsumerMemberAssignmentTopic{Topic: topic, Partitions: partitions[topic]})
		}
		// Under "sticky", stock sarama remembers its partitions only through this user data.
		if p.assignor.Name() == strategies.StickyName {
			assignment.UserData = wire.LastAssignment{Partitions: wire.EncodePartitionList(partitions), Generation: p.generation}.Encode()
		}
		assignments[i] = coordcore.Assignment{MemberID: member.MemberID, Data: assignment.AppendTo(nil)}
	}
	return assignments
}
