package bench

import (
	"errors"
	"slices"

	"github.com/kassign/kassign/internal/harness/offline"
	"github.com/kassign/kassign/strategies"
)

// maxRounds bounds a rebalance. Some stock assignors need more than two rounds.
const maxRounds = 20

// fixture is a group immediately after an event. Its own assignor made the previous assignment.
type fixture struct {
	offline.Group
	topics []strategies.Topic
}

func newFixture(w Workload, event Event, c Contender) (*fixture, error) {
	f := &fixture{offline.Group{Cluster: offline.NewClusterFromTopics(w.Topics)}, w.Topics}
	membersByID := map[string]*offline.Member{}
	setMembers := func(members []strategies.Member) {
		f.Members = nil
		for _, m := range members {
			if membersByID[m.ID] == nil {
				m.Generation = -1
				membersByID[m.ID] = &offline.Member{Member: m, Assignor: c.newAssignor(&m, f.Cluster)}
			}
			f.Members = append(f.Members, membersByID[m.ID])
		}
	}
	before, after := w.Split(event)
	if setMembers(before); len(before) > 0 {
		if _, _, err := f.Rebalance(maxRounds); err != nil {
			return nil, err
		}
	}
	if setMembers(after); len(after) == 0 {
		return nil, errors.New("no member is left")
	}
	return f, nil
}

// rebalanceAndScore returns the metrics of the stable assignment, by benchmark unit.
func (f *fixture) rebalanceAndScore() (map[string]float64, error) {
	roundCount, moveCount, err := f.Rebalance(maxRounds)
	if err != nil {
		return nil, err
	}
	topics := slices.Clone(f.topics)
	for t, topic := range topics {
		topics[t].Racks = nil
		for _, racks := range topic.Racks { // only the preferred leader's rack counts as local
			topics[t].Racks = append(topics[t].Racks, racks[:min(len(racks), 1)])
		}
	}
	group, err := strategies.NewGroup(f.SnapshotMembers(), topics)
	if err != nil {
		return nil, err
	}
	score := group.Score()
	metrics := map[string]float64{
		"member-spread": float64(score.MemberSpread), "topic-spread": float64(score.TopicSpread), "host-spread": float64(score.HostSpread),
		"moves": float64(score.Moves + moveCount), "rounds": float64(roundCount), "off-rack": float64(score.OffRack),
	}
	if score.Traffic != nil {
		metrics["peak"], metrics["trough"] = score.Traffic.BusiestHost, score.Traffic.LightestHost
	}
	return metrics, nil
}
