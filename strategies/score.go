package strategies

import (
	"slices"

	"github.com/kassign/kassign/internal/assign/loadsolver"
	"github.com/kassign/kassign/internal/assign/model"
)

// Score measures how partitions are shared. A spread is the most partitions
// minus the fewest, not weighted by capacity.
type Score struct {
	// MemberSpread is over the totals of all members.
	MemberSpread int
	// TopicSpread is the widest over the subscribers of any one topic.
	TopicSpread int
	// HostSpread is over the totals of all hosts.
	HostSpread int
	// Moves counts partitions that leave a previous owner which is still in the
	// group and still reads the topic.
	Moves int
	// Withheld counts partitions that go to nobody until the next round.
	Withheld int
	// OffRack counts partitions whose member is in no replica's rack or, under
	// [RackAware], not in the preferred leader's.
	OffRack int
	// Traffic is nil unless the group has weights.
	Traffic *TrafficScore
}

// TrafficScore measures how traffic is shared. Loads are given over the fair
// share, so 1 is even and 1.5 is half as much again.
//
// A partition that is too heavy for one member counts as exactly one member's
// share, because no plan can do better than give it a member to itself. Its real
// weight is in TooHeavy. Where a host's members read different topics, the hosts'
// figures count it in full, up to one host's share.
type TrafficScore struct {
	BusiestMember, LightestMember float64
	BusiestHost, LightestHost     float64
	// Moved is the fraction of all traffic that leaves a previous owner.
	Moved float64
	// TooHeavy lists the partitions that are above a member's share, heaviest first.
	TooHeavy []HeavyPartition
}

// HeavyPartition is a partition with more traffic than one member should have.
// Under [CoPartition], each partition of such a unit is listed with the unit's weight.
type HeavyPartition struct {
	Topic     string
	Partition int32
	// Weight is its traffic over the fair share of a member with capacity 1.
	Weight float64
}

// Score measures the group's current assignment.
func (g *Group) Score() Score {
	return computeScore(g.toModel(), g.toModel().PreviousOwners(), model.AnyReplica, 0)
}

// Score measures the plan's target assignment, counting withheld partitions as
// already transferred.
func (p *Plan) Score() Score {
	plan := p.toModel()
	return computeScore(plan.Group(), plan.TargetAssignment(), plan.RackMode(), plan.WithheldCount())
}

// computeScore measures owners, which may contain NoOwner.
func computeScore(g *model.Group, owners []model.MemberIndex, rackMode model.RackMode, withheldCount int) Score {
	if len(g.Members()) == 0 {
		return Score{}
	}
	locality, crossRackCount := g.ComputeLocality(rackMode), 0
	hostByMember, hostCount := g.IndexHosts()
	memberLoads, hostLoads := make([]int, len(g.Members())), make([]int, hostCount)
	for p, m := range owners {
		if m != model.NoOwner {
			memberLoads[m]++
			hostLoads[hostByMember[m]]++
			if locality != nil && locality.IsCrossRack(locality.RackSetIndex(int32(p)), locality.MemberRack[m]) {
				crossRackCount++
			}
		}
	}
	return Score{
		MemberSpread: slices.Max(memberLoads) - slices.Min(memberLoads), HostSpread: slices.Max(hostLoads) - slices.Min(hostLoads),
		TopicSpread: computeTopicSpread(g, owners), Moves: model.CountMoves(g.PreviousOwners(), owners),
		Withheld: withheldCount, OffRack: crossRackCount, Traffic: newTrafficScore(g, owners),
	}
}

// computeTopicSpread returns the maximum spread of one topic over its subscribers.
func computeTopicSpread(g *model.Group, owners []model.MemberIndex) (maxSpread int) {
	subscribers, counts := g.Subscribers(nil), make([]int, len(g.Members()))
	for _, topic := range g.Topics() {
		topicOwners := owners[topic.Start:topic.End]
		for _, m := range topicOwners {
			if m != model.NoOwner {
				counts[m]++
			}
		}
		maxCount, minCount, ownerCount := 0, len(topicOwners), 0
		for _, m := range topicOwners {
			if m != model.NoOwner && counts[m] > 0 {
				maxCount, minCount = max(maxCount, counts[m]), min(minCount, counts[m])
				counts[m] = 0
				ownerCount++
			}
		}
		if ownerCount < len(subscribers.At(topic.SubscriberSet)) {
			minCount = 0
		}
		maxSpread = max(maxSpread, maxCount-minCount)
	}
	return maxSpread
}

func newTrafficScore(g *model.Group, owners []model.MemberIndex) *TrafficScore {
	balance := loadsolver.ComputeBalance(g, owners)
	if balance == nil {
		return nil
	}
	score := &TrafficScore{
		BusiestMember: slices.Max(balance.Members), LightestMember: slices.Min(balance.Members),
		BusiestHost: slices.Max(balance.Hosts), LightestHost: slices.Min(balance.Hosts),
		Moved: balance.Moved,
	}
	for _, oversized := range balance.OversizedPartitions {
		topic := g.Topics()[g.FindTopicByPartition(oversized.Partition)]
		score.TooHeavy = append(score.TooHeavy, HeavyPartition{topic.Name, oversized.Partition - topic.Start, oversized.Weight})
	}
	return score
}
