package bench

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/kassign/kassign/internal/harness/offline"
	"github.com/kassign/kassign/strategies"
)

// Outcome is the load balance after a rebalance, and its cost in moves.
type Outcome struct {
	// Peak and Trough are the highest and lowest host load, each
	// divided by that host's fair share, so 1 is even.
	Peak, Trough float64
	// Moved is the fraction of the partitions that leave a member which stays.
	Moved float64
}

// Quality is how a strategy handles a workload with weights. It is deterministic.
type Quality struct {
	// Switch is the outcome when a group that ran BalanceAware changes to the
	// strategy. Join and Leave are the outcomes of those events after such a switch.
	Switch, Join, Leave Outcome
	// Noise is the mean outcome of a series of rebalances in which every weight is
	// measured with a 3% error. In Wander the weights are measured exactly, but drift
	// by 5% between rebalances. Both score each plan by the true traffic that follows it.
	Noise, Wander Outcome
}

// MeasureQuality runs a workload through each scenario of a [Quality].
func MeasureQuality(s strategies.Strategy, w Workload, seed uint64) (q Quality, err error) {
	// rebalance plans by the measured weights and scores by the actual ones. It updates *owned,
	// and does nothing after an error.
	rebalance := func(s strategies.Strategy, owned *assignments, members []strategies.Member, measured, actual []strategies.Topic) (o Outcome) {
		before := *owned
		if err == nil {
			*owned, err = planUntilStable(s, before, members, measured)
		}
		if err == nil {
			o, err = scoreOutcome(before, withOwned(members, *owned), actual)
		}
		return o
	}
	subset, all := w.Split(Join)
	var joining, switching assignments
	rebalance(strategies.BalanceAware(), &joining, subset, w.Topics, w.Topics)
	rebalance(s, &joining, subset, w.Topics, w.Topics)
	q.Join = rebalance(s, &joining, all, w.Topics, w.Topics)

	rebalance(strategies.BalanceAware(), &switching, all, w.Topics, w.Topics)
	q.Switch = rebalance(s, &switching, all, w.Topics, w.Topics)
	leaving, noisy, drifting := switching, switching, switching
	q.Leave = rebalance(s, &leaving, subset, w.Topics, w.Topics)

	const checkCount, noiseSigma, driftSigma = 20, 0.03, 0.05
	random, actual := rand.New(rand.NewPCG(seed, 1)), w.Topics
	for range checkCount {
		q.Noise.addToMean(rebalance(s, &noisy, all, perturbWeights(w.Topics, noiseSigma, random), w.Topics), checkCount)
		measured := actual
		actual = perturbWeights(measured, driftSigma, random)
		q.Wander.addToMean(rebalance(s, &drifting, all, measured, actual), checkCount)
	}
	return q, err
}

// MeanQualities returns the quality on each of the [TrafficWorkloads], as the mean
// over a number of seeds that starts at the sizing's.
func MeanQualities(s strategies.Strategy, sizing Sizing, seeds int) (means []Quality, err error) {
	for range seeds {
		workloads := TrafficWorkloads(sizing)
		if means == nil {
			means = make([]Quality, len(workloads))
		}
		for i, w := range workloads {
			q, err := MeasureQuality(s, w, sizing.Seed)
			if err != nil {
				return nil, fmt.Errorf("workload %s, seed %d: %w", w.Name, sizing.Seed, err)
			}
			for j, o := range q.outcomes() {
				means[i].outcomes()[j].addToMean(*o, seeds)
			}
		}
		sizing.Seed++
	}
	return means, nil
}

func (q *Quality) outcomes() []*Outcome {
	return []*Outcome{&q.Switch, &q.Join, &q.Leave, &q.Noise, &q.Wander}
}

// addToMean adds one of count samples to their mean, o.
func (o *Outcome) addToMean(sample Outcome, count int) {
	o.Peak += sample.Peak / float64(count)
	o.Trough += sample.Trough / float64(count)
	o.Moved += sample.Moved / float64(count)
}

// Mean returns the mean of each figure of some outcomes.
func Mean(outcomes ...Outcome) (mean Outcome) {
	for _, o := range outcomes {
		mean.addToMean(o, len(outcomes))
	}
	return mean
}

// assignments is keyed by member ID, then by topic.
type assignments = map[string]map[string][]int32

func withOwned(members []strategies.Member, owned assignments) []strategies.Member {
	members = slices.Clone(members)
	for i := range members {
		members[i].Owned = owned[members[i].ID]
	}
	return members
}

func planUntilStable(s strategies.Strategy, owned assignments, members []strategies.Member, topics []strategies.Topic) (assignments, error) {
	_, err := offline.RunUntilStable(maxRounds, func() (needsRejoin bool, err error) {
		var plan *strategies.Plan
		owned, plan, err = offline.PlanDirectly(strategies.Run, s, withOwned(members, owned), topics)
		return err == nil && plan.Score().Withheld > 0, err
	})
	return owned, err
}

func scoreOutcome(before assignments, after []strategies.Member, topics []strategies.Topic) (Outcome, error) {
	group, err := strategies.NewGroup(after, topics)
	if err != nil {
		return Outcome{}, err
	}
	traffic, moveCount := group.Score().Traffic, 0
	if traffic == nil {
		return Outcome{}, errors.New("the workload has no weights")
	}
	for _, m := range after {
		moveCount += offline.CountRevokedPartitions(before[m.ID], m.Owned)
	}
	return Outcome{traffic.BusiestHost, traffic.LightestHost, float64(moveCount) / float64(Workload{Topics: topics}.Partitions())}, nil
}

// perturbWeights returns a copy of topics with log-normal noise on every weight.
func perturbWeights(topics []strategies.Topic, sigma float64, random *rand.Rand) []strategies.Topic {
	topics = slices.Clone(topics)
	for t := range topics {
		topics[t].Weights = slices.Clone(topics[t].Weights)
		for p := range topics[t].Weights {
			topics[t].Weights[p] *= math.Exp(sigma * random.NormFloat64())
		}
	}
	return topics
}
