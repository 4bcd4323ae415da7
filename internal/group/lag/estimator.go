// Package lag estimates, from samples of end and committed offsets, which members cannot
// keep up with their partitions, and converts the result to planner weights. It has no
// I/O and no clock.
//
// Each sample passes through four stages:
//
//  1. partition.go: a partition is behind if the age of its next record exceeds its steady
//     value by an interval. Age is read only when the commit advances, so neither the
//     commit period nor a constant delay counts as lag.
//  2. member.go: a member is saturated if it is behind at two commits in a row. Its
//     consumed work is then its capacity.
//  3. relief.go: a saturated member needs relief if it would drain its lag much later than
//     the group could. If it also consumes less than its peers, the cost factor of each of
//     its partitions rises. A factor per partition covers both a slow member and costly records.
//  4. weights.go: weight = factor * (produce rate + lag / horizon).
package lag

import (
	"slices"
	"time"

	"github.com/kassign/kassign/internal/assign/model"
)

// Sample is a group's offsets at one time, by partition index. A negative offset is unknown.
type Sample struct {
	Time                         time.Time
	EndOffsets, CommittedOffsets []int64
}

// Findings is the estimate after one sample.
type Findings struct {
	// Members is indexed like the group's members.
	Members []MemberFindings
	// StalledPartitions lists the partitions that have lag and whose commit does not advance.
	StalledPartitions []int32
	// LacksCapacity is true if most members are behind and the group consumes less than is produced.
	LacksCapacity bool
	// NeedsRelief is true if moving partitions could shorten the lag of a saturated member.
	NeedsRelief bool
}

// MemberFindings is the estimate for one member.
type MemberFindings struct {
	ID string
	// Lag is in records, over the partitions whose offsets are known.
	Lag int64
	// ProduceRate and ConsumeRate are in records per second, and 0 until they are measured.
	ProduceRate, ConsumeRate float64
	// IsSaturated is true while the member has lag beyond its commit delay and any constant delay.
	IsSaturated bool
	// IsOverloaded is true if the member is saturated and its lag is not shrinking.
	IsOverloaded bool
}

// HasSaturatedMember reports whether any member is saturated.
func (f Findings) HasSaturatedMember() bool {
	return slices.ContainsFunc(f.Members, func(m MemberFindings) bool { return m.IsSaturated })
}

// Estimator follows one group. It is not safe for concurrent use. Its times are in
// intervals since the first sample, and its rates in records per interval.
type Estimator struct {
	interval   time.Duration
	topicCosts map[string]float64

	origin     time.Time
	now        float64
	history    history
	topics     []model.Topic
	partitions []partitionState
	members    []memberState
	// restoreTime is how long the latest moved partitions took to commit, beyond their commit period.
	restoreTime float64
	// backlogExpiry is when the backlogs count as constant delays, unless the age of one changes.
	backlogExpiry float64
	episode       episodeState
}

// NewEstimator returns an estimator for samples that are about interval apart. topicCosts
// are the factors that the strategy applies to the weights afterwards, and may be nil.
func NewEstimator(interval time.Duration, topicCosts map[string]float64) *Estimator {
	return &Estimator{interval: interval, topicCosts: topicCosts}
}

// Observe adds a sample, which it retains. owners is the assignment in force. It ignores a
// sample that is not after the previous one, or that has the wrong number of offsets.
func (e *Estimator) Observe(group *model.Group, owners []model.MemberIndex, sample Sample) Findings {
	if e.origin.IsZero() {
		e.origin = sample.Time
	}
	e.setTopics(group.Topics())
	now, count := float64(sample.Time.Sub(e.origin))/float64(e.interval), len(e.partitions)
	if len(sample.EndOffsets) != count || len(sample.CommittedOffsets) != count || len(e.history) > 0 && now <= e.now {
		return Findings{}
	}
	e.now = now
	e.setOwners(group.Members(), owners)
	e.history.add(snapshot{now, sample.EndOffsets, sample.CommittedOffsets, make([]bool, len(e.members))})
	stalled := e.updatePartitions()
	e.updateMembers()
	needsRelief := e.updateEpisode()
	return Findings{e.listMemberFindings(), stalled, e.episode.lacksCapacity, needsRelief}
}

// DiscardLag forgets everything but the cost factors, for when the samples are outdated.
func (e *Estimator) DiscardLag() {
	for p := range e.partitions {
		state := &e.partitions[p]
		*state = newPartitionState(state.topicCost, state.factor, state.decayStart)
	}
	e.history, e.members, e.episode.isActive, e.episode.lacksCapacity = nil, nil, false, false
}

// setTopics keeps only the cost factors if topics differs from the previous list.
func (e *Estimator) setTopics(topics []model.Topic) {
	if slices.EqualFunc(e.topics, topics, func(a, b model.Topic) bool { return a.Name == b.Name && a.PartitionRange == b.PartitionRange }) {
		return
	}
	previous := make(map[string][]partitionState, len(e.topics))
	for _, topic := range e.topics {
		previous[topic.Name] = e.partitions[topic.Start:topic.End]
	}
	e.topics, e.partitions = topics, nil
	e.DiscardLag()
	for _, topic := range topics {
		cost, isListed := e.topicCosts[topic.Name]
		if !isListed {
			cost = 1
		}
		for i := range int(topic.Len()) {
			state := newPartitionState(cost, 1, 0)
			if old := previous[topic.Name]; i < len(old) {
				state.factor, state.decayStart = old[i].factor, old[i].decayStart
			}
			e.partitions = append(e.partitions, state)
		}
	}
}

// setOwners restarts every member's measurement after any change, since an eager member
// pauses at each rebalance.
func (e *Estimator) setOwners(members []model.Member, owners []model.MemberIndex) {
	previous := e.members
	hasChanged := !slices.EqualFunc(previous, members, func(a memberState, b model.Member) bool { return a.id == b.ID })
	if hasChanged {
		stateByID := make(map[string]*memberState, len(previous))
		for m := range previous {
			stateByID[previous[m].id] = &previous[m]
		}
		e.members = make([]memberState, len(members))
		for m, member := range members {
			if state := stateByID[member.ID]; state != nil {
				e.members[m] = *state
			}
		}
	}
	for m, member := range members {
		e.members[m].id, e.members[m].capacity, e.members[m].subscription = member.ID, float64(member.Capacity), member.Subscription
	}
	for p, owner := range owners {
		state := &e.partitions[p]
		if state.owner != model.NoOwner && owner != model.NoOwner && previous[state.owner].id != members[owner].ID {
			state.isRestoring, state.waitStart, e.restoreTime = true, e.now, 0
			state.isSuspect = state.isInSuspectTopic || (state.factor > 1 || state.getLag() > 0) && !e.members[owner].isSaturated
		}
		hasChanged = hasChanged || state.owner != owner
		state.owner = owner
	}
	for m := range e.members {
		if hasChanged {
			e.members[m].restartWindow(e.now)
		}
	}
}

func (e *Estimator) listMemberFindings() []MemberFindings {
	findings := make([]MemberFindings, len(e.members))
	for m := range e.members {
		member := &e.members[m]
		findings[m] = MemberFindings{
			ID: member.id, Lag: member.lagRecords,
			ProduceRate: member.producedRecords / e.interval.Seconds(), ConsumeRate: member.consumedRecords / e.interval.Seconds(),
			IsSaturated: member.isSaturated, IsOverloaded: member.isSaturated && member.isLagGrowing,
		}
	}
	return findings
}

// computeMedian sorts values, and returns 0 if there are none.
func computeMedian(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	return values[len(values)/2]
}
