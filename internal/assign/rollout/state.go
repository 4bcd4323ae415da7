// Package rollout plans a group during a rolling deploy, so that each partition changes owner
// about once. Balancing at every join and leave would move partitions onto members that are
// about to stop.
//
// A rollout is active while members have more than one revision, and membership has changed
// within a timeout. [State] tracks that across one leader's rounds. While it is active:
//
//  1. Idle members beyond the group's initial size wait with no partitions (planner.go).
//  2. The strategy's own plan for the rollout's smallest group sets a limit on the load of each
//     member and host (limits.go).
//  3. Owners keep their partitions unless they exceed the limit. Other partitions go to members
//     of the new revision where they fit (placement.go).
//  4. If that exceeds a limit or adds cross-rack traffic, the strategy plans the group without
//     the waiting members.
//
// From the round in which the rollout ends, plans meet the strategy's ordinary goals (closing.go).
package rollout

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/kassign/kassign/internal/assign/model"
)

// Observation is the input of one round.
type Observation struct {
	Group *model.Group
	// Revisions has each member's revision. It is nil if all are equal.
	Revisions []Revision
	// Now is on the leader's clock, like every time in this package.
	Now     time.Time
	Timeout time.Duration
}

// Progress is the part of a State that the next leader can inherit. A size is a member count.
type Progress struct {
	// InitialSize is the largest size within a timeout before the rollout, since old members may
	// stop before the first new one joins. MinSize is the smallest since the rollout began.
	InitialSize, MinSize int
	// NewRevision is that of the members that joined last.
	NewRevision Revision
}

// State is what a leader knows after a round. The zero value is that of a new leader. Its
// methods do not modify it.
type State struct {
	Progress
	IsActive bool
	// IsClosing is true from the round in which the last old member has left until the one in which
	// the group regains its initial size.
	IsClosing bool
	// Deadline is when an active rollout times out.
	Deadline time.Time

	group             *model.Group // nil before the leader's first round
	size              int
	start, lastChange time.Time
	// joinTimes is by member identity. It is nil if all revisions are equal, and has the zero time
	// for a member that joined before they differed.
	joinTimes map[string]time.Time
	// oldRevision is known not to be the new one, if hasOldRevision.
	oldRevision    Revision
	hasOldRevision bool
}

// InheritState returns the state of a member that an earlier leader told of an active rollout.
// A size is 0 if it is unknown.
func InheritState(initialSize, minSize int, ownRevision Revision, isNewRevision bool) State {
	if isNewRevision {
		return State{Progress: Progress{initialSize, minSize, ownRevision}, IsActive: true}
	}
	return State{Progress: Progress{InitialSize: initialSize, MinSize: minSize}, IsActive: true, oldRevision: ownRevision, hasOldRevision: true}
}

// Advance returns the state for the round o. If that is active, plan with [NewPlanner] and
// then call [State.RecordWaitingMembers].
func (s State) Advance(o Observation) State {
	size := len(o.Group.Members())
	isMixed := o.Revisions != nil && o.Group.HasClaims() && !isRevisionPerInstance(o)
	isChanged := size != s.size
	if s.group == nil {
		s, isChanged = s.inferFromClaims(o, isMixed)
	}
	s.IsClosing = o.Revisions == nil && (s.IsActive || s.IsClosing && s.size < s.InitialSize && o.Now.Sub(s.lastChange) < o.Timeout)
	if !s.IsActive {
		if o.Now.Sub(s.lastChange) >= o.Timeout {
			s.InitialSize = 0
		}
		s.InitialSize, s.MinSize, s.start = max(s.InitialSize, s.size), s.size, o.Now
	}
	if !isMixed {
		s.joinTimes = nil
	} else if joinerCounts := s.updateJoinTimes(o); len(joinerCounts) > 0 {
		if isChanged = true; joinerCounts[s.NewRevision] == 0 {
			s.NewRevision = findMaxRevision(joinerCounts)
		}
	}
	if isChanged {
		s.lastChange = o.Now
	}
	s.group, s.size, s.MinSize = o.Group, size, min(s.MinSize, size)
	isExpired := s.IsActive && !s.Deadline.IsZero() && !o.Now.Before(s.Deadline)
	if s.IsActive && !s.IsClosing && (!isMixed || isExpired) {
		return s.End()
	}
	s.IsActive = isMixed && (s.IsActive || isChanged)
	s.Deadline = s.lastChange.Add(o.Timeout)
	return s
}

// End returns s with no active rollout. The next membership change can start another.
func (s State) End() State {
	s.IsActive, s.InitialSize = false, s.size
	return s
}

// RecordWaitingMembers returns s with a Deadline by which none of them has waited longer than
// timeout, however often membership changes.
func (s State) RecordWaitingMembers(isWaiting []bool, timeout time.Duration) State {
	for m := range isWaiting {
		since := s.joinTimes[getIdentity(s.group, m)]
		if since.Before(s.start) {
			since = s.start
		}
		if deadline := since.Add(timeout); isWaiting[m] && deadline.Before(s.Deadline) {
			s.Deadline = deadline
		}
	}
	return s
}

// getIdentity returns a key that survives a static member's restart.
func getIdentity(g *model.Group, member int) string {
	return cmp.Or(g.InstanceID(int32(member)), g.Members()[member].ID)
}

// updateJoinTimes replaces s.joinTimes, and counts the members that s.group lacks.
func (s *State) updateJoinTimes(o Observation) (joinerCounts map[Revision]float64) {
	previous := s.joinTimes
	if known := cmp.Or(s.group, o.Group); previous == nil {
		previous = make(map[string]time.Time, len(known.Members()))
		for m := range known.Members() {
			previous[getIdentity(known, m)] = time.Time{}
		}
	}
	s.joinTimes, joinerCounts = make(map[string]time.Time, len(o.Revisions)), map[Revision]float64{}
	for m, revision := range o.Revisions {
		identity := getIdentity(o.Group, m)
		joinTime, found := previous[identity]
		if !found {
			joinTime = o.Now
			joinerCounts[revision]++
		}
		s.joinTimes[identity] = joinTime
	}
	return joinerCounts
}

// findMaxRevision returns the revision with the highest score, and the lowest digest on a tie.
func findMaxRevision(scores map[Revision]float64) Revision {
	return slices.MaxFunc(slices.Sorted(maps.Keys(scores)), func(a, b Revision) int { return cmp.Compare(scores[a], scores[b]) })
}

// isRevisionPerInstance reports whether the revisions identify members or hosts rather than
// deploys, as they do if they are misconfigured or were detected wrongly.
func isRevisionPerInstance(o Observation) bool {
	const minRevisionCount = 3 // an old and a new instance are a rollout
	hosts, hostCount := o.Group.IndexHosts()
	hostByRevision, isPerHost := map[Revision]int32{}, true
	for m, revision := range o.Revisions {
		host, found := hostByRevision[revision]
		hostByRevision[revision], isPerHost = hosts[m], isPerHost && (!found || host == hosts[m])
	}
	count := len(hostByRevision)
	return count >= minRevisionCount && (count == len(hosts) || isPerHost && count == hostCount)
}
