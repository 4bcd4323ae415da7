package sim

import (
	"fmt"
	"strconv"

	"github.com/kassign/kassign/internal/assign/loadsolver"
	"github.com/kassign/kassign/internal/assign/model"
	"github.com/kassign/kassign/strategies"
)

// sumMachineRate returns the records per second that m consumes.
func (s *Simulation) sumMachineRate(m *machine) (rate float64) {
	for p := range m.allProcesses {
		if p.paused || len(p.owned) == 0 {
			continue
		}
		// A fixed order makes the floating-point sum deterministic.
		for _, topic := range sortedKeys(p.owned) {
			history := s.cluster.traffic[topic]
			for _, partition := range p.owned[topic] {
				rate += history.getCurrentRate(partition)
			}
		}
	}
	return rate
}

// computeShares scores the running machines as LoadAware scores a group's hosts. The result is
// cached until invalidateShares, and must not be modified.
func (s *Simulation) computeShares() []Share {
	if s.cachedShares != nil || !s.cluster.hasTraffic() {
		return s.cachedShares
	}
	scored, err := s.mergeGroups()
	if err != nil {
		s.recordError(fmt.Errorf("merging groups to score traffic: %w", err))
		return nil
	}
	group, relativeLoads := (*model.Group)(scored), map[string]float64{}
	if balance := loadsolver.ComputeBalance(group, group.PreviousOwners()); balance != nil {
		hostByMember, _ := group.IndexHosts()
		for member, host := range hostByMember {
			relativeLoads[group.MemberDetails(member).Host] = balance.Hosts[host]
		}
	}
	for _, m := range s.fleet {
		if share, running := relativeLoads[m.name]; running {
			s.cachedShares = append(s.cachedShares, Share{m.name, s.sumMachineRate(m), share})
		}
	}
	return s.cachedShares
}

func (s *Simulation) invalidateShares() { s.cachedShares = nil }

// mergeGroups puts every running consumer in one group, so that a machine's share covers all
// its groups. Each original group gets a separate copy of its topics.
func (s *Simulation) mergeGroups() (*strategies.Group, error) {
	var topics []strategies.Topic
	copies := map[[2]string]string{}
	topicsByGroup := s.subscriptions.getTopicsByGroup()
	for _, group := range sortedKeys(topicsByGroup) {
		for _, topic := range topicsByGroup[group] {
			name, history := strconv.Itoa(len(topics)), s.cluster.traffic[topic]
			weights := make([]float64, s.cluster.Partitions[topic])
			for partition := range weights {
				weights[partition] = history.getCurrentRate(int32(partition))
			}
			copies[[2]string{group, topic}] = name
			topics = append(topics, strategies.Topic{Name: name, Partitions: len(weights), Weights: weights})
		}
	}
	var members []strategies.Member
	for _, m := range s.fleet {
		for p := range m.allProcesses {
			member := strategies.Member{ID: p.name, Host: m.name, Capacity: p.consumer.Capacity, Generation: p.generation}
			if !p.paused && len(p.owned) > 0 {
				member.Owned = make(map[string][]int32, len(p.owned))
			}
			for _, topic := range p.class.topics {
				name := copies[[2]string{p.group.name, topic}]
				if member.Topics = append(member.Topics, name); member.Owned != nil && p.owned[topic] != nil {
					member.Owned[name] = p.owned[topic]
				}
			}
			members = append(members, member)
		}
	}
	return strategies.NewGroup(members, topics)
}
