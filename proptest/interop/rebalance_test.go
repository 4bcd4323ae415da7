//go:build interop

package interop

import (
	"cmp"
	"slices"
	"time"

	"github.com/kassign/kassign/bench"
	"github.com/kassign/kassign/internal/harness/offline"
	"github.com/kassign/kassign/strategies"
)

// rebalanceResult is the final score of a membership change and the duration of its first round.
type rebalanceResult struct {
	strategies.Score
	duration time.Duration
}

// plannedGroup is a group that one planner takes through membership changes.
type plannedGroup struct {
	plan   planner
	topics []strategies.Topic
	owned  map[string]map[string][]int32 // by member ID
}

// runUntilStable plans rounds for members until no partition is withheld.
func (r *plannedGroup) runUntilStable(members []strategies.Member, benchTime time.Duration) (result rebalanceResult, err error) {
	const maxRounds = 10
	members = slices.Clone(members)
	for i := range members {
		members[i].Owned = r.owned[members[i].ID]
	}
	_, err = offline.RunUntilStable(maxRounds, func() (bool, error) {
		plan, err := r.plan(members, r.topics, benchTime)
		if err != nil {
			return false, err
		}
		result.duration, benchTime = cmp.Or(result.duration, plan.duration), 0
		for i := range members {
			members[i].Owned = plan.owned[i]
		}
		return !r.isFullyAssigned(members), nil
	})
	if err == nil {
		result.Score, err = r.applyAssignment(members)
	}
	return result, err
}

func (r *plannedGroup) isFullyAssigned(members []strategies.Member) bool {
	missing := bench.Workload{Topics: r.topics}.Partitions()
	for _, m := range members {
		for _, partitions := range m.Owned {
			missing -= len(partitions)
		}
	}
	return missing == 0
}

// applyAssignment scores and stores the owned partitions of members.
func (r *plannedGroup) applyAssignment(members []strategies.Member) (strategies.Score, error) {
	group, err := strategies.NewGroup(members, r.topics)
	if err != nil {
		return strategies.Score{}, err
	}
	score, owned := group.Score(), map[string]map[string][]int32{}
	for _, m := range members {
		score.Moves += offline.CountRevokedPartitions(r.owned[m.ID], m.Owned)
		owned[m.ID] = m.Owned
	}
	r.owned = owned
	return score, nil
}

// runEvent starts from a stable assignment of the same planner.
func runEvent(plan planner, w bench.Workload, event bench.Event, benchTime time.Duration) (rebalanceResult, error) {
	r := plannedGroup{plan: plan, topics: w.Topics}
	before, after := w.Split(event)
	if len(before) > 0 {
		if _, err := r.runUntilStable(before, 0); err != nil {
			return rebalanceResult{}, err
		}
	}
	return r.runUntilStable(after, benchTime)
}

// runRollout starts a workload's machines in eight batches, and then replaces each batch. It returns the maximum
// spreads, the total moves and the mean duration.
func runRollout(plan planner, w bench.Workload, benchTime time.Duration) (total rebalanceResult, err error) {
	const batches = 8
	var steps [][]strategies.Member
	size, replaced := len(w.Members)/batches, slices.Clone(w.Members)
	for i := range replaced {
		replaced[i].ID, replaced[i].Host = replaced[i].ID+"-new", replaced[i].Host+"-new"
	}
	for end := size; end <= len(w.Members); end += size {
		steps = append(steps, w.Members[:end])
	}
	for end := size; end <= len(w.Members); end += size {
		steps = append(steps, slices.Concat(replaced[:end-size], w.Members[end:]), slices.Concat(replaced[:end], w.Members[end:]))
	}

	r, count := plannedGroup{plan: plan, topics: w.Topics}, time.Duration(len(steps))
	for _, members := range steps {
		step, err := r.runUntilStable(members, benchTime/count)
		if err != nil {
			return rebalanceResult{}, err
		}
		total.MemberSpread, total.TopicSpread = max(total.MemberSpread, step.MemberSpread), max(total.TopicSpread, step.TopicSpread)
		total.HostSpread, total.Moves = max(total.HostSpread, step.HostSpread), total.Moves+step.Moves
		total.duration += step.duration / count
	}
	return total, nil
}
