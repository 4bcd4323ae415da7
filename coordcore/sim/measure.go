package sim

import (
	"slices"

	"github.com/kassign/kassign/strategies"
)

// Loads returns the current load of each running machine.
func (s *Simulation) Loads() []Load {
	var loads []Load
	for _, m := range s.fleet {
		load := Load{Machine: m.name, Topics: map[string]int{}}
		if s.visitOwnedCounts(m, func(topic string, owned int) { load.Topics[topic] += owned; load.Total += owned }) {
			load.Traffic = s.sumMachineRate(m)
			loads = append(loads, load)
		}
	}
	return loads
}

// visitOwnedCounts calls visit with the partition count of each topic of each of m's
// processes, and reports whether m has any process.
func (s *Simulation) visitOwnedCounts(m *machine, visit func(topic string, owned int)) (running bool) {
	for p := range m.allProcesses {
		running = true
		for topic, partitions := range p.owned {
			if s.cluster.Partitions[topic] > 0 && len(partitions) > 0 {
				visit(topic, len(partitions))
			}
		}
	}
	return running
}

// measureStage sets stage's balance metrics from the current ownership.
func (s *Simulation) measureStage(stage *Stage) error {
	var totals []int
	for _, m := range s.fleet {
		total := 0
		if s.visitOwnedCounts(m, func(_ string, owned int) { total += owned }) {
			totals = append(totals, total)
		}
	}
	stage.Machines, stage.Unowned = len(totals), s.unconsumedCount
	if len(totals) == 0 {
		return nil
	}
	for _, share := range s.computeShares() {
		stage.Busiest, stage.Peak = max(stage.Busiest, share.Rate), max(stage.Peak, share.OfFair)
	}
	stage.Spread.Host = slices.Max(totals) - slices.Min(totals)

	s.collectScoredMembers()
	for _, g := range s.groups {
		var topics []strategies.Topic
		for name := range g.topics {
			topics = append(topics, strategies.Topic{Name: name, Partitions: int(s.cluster.Partitions[name]), Racks: s.cluster.racks[name]})
		}
		scored, err := strategies.NewGroup(g.scoredMembers, topics)
		if err != nil {
			return err
		}
		score := scored.Score()
		stage.Spread.updateMax(Spread{Member: score.MemberSpread, Topic: score.TopicSpread})
		stage.OffRack += score.OffRack
	}
	return nil
}

// collectScoredMembers sets each group's scoredMembers. It includes one member with no
// partitions per memberClass, since more would not change a spread.
func (s *Simulation) collectScoredMembers() {
	for _, g := range s.groups {
		g.scoredMembers = g.scoredMembers[:0]
	}
	stage := len(s.result.Stages) + 1
	for p := range s.allProcesses {
		if len(p.owned) == 0 {
			if p.class.lastScoredStage == stage {
				continue
			}
			p.class.lastScoredStage = stage
		}
		p.group.scoredMembers = append(p.group.scoredMembers, strategies.Member{
			ID: p.name, Topics: p.class.topics, Rack: p.consumer.Rack, Owned: p.owned, Generation: p.generation,
		})
	}
}
