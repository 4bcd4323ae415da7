package member

import (
	"fmt"
	"time"

	"github.com/kassign/kassign/internal/assign/model"
	"github.com/kassign/kassign/internal/kafka/broker"
	"github.com/kassign/kassign/internal/kafka/wire"
	"github.com/kassign/kassign/strategies"
)

// Round is the decoded subscriptions of one rebalance that an assignor leads.
type Round struct {
	assignor *Assignor
	builder  model.Builder
	claims   []memberClaims // by member; nil under wire.FormatOpaque
	decoded  DecodedMembers // nil if the round decoded the subscriptions

	fingerprints     fingerprintTable
	coPartitioning   coPartitionRequests
	rollout          rolloutRound
	newestGeneration int32
	oldestVersion    int16
	decodeTime       time.Duration
}

type memberClaims struct {
	partitions wire.PartitionList
	isOwned    bool // false for a last assignment that the member no longer consumes
	version    int16
}

// Result is a validated plan. The adapter encodes it, and then calls Report.
type Result struct {
	*model.Plan
	round  *Round
	member *member
	// start is when planning began, less the decode time and plus the time spent in requests.
	start time.Time
	// isRecovery is true for the plan of ClientConfig.RecoveryStrategy.
	isRecovery bool
	// cached is the plan's cache entry, and replaced the entry before it. Either may be nil.
	cached, replaced *cachedPlan
}

// startTimer returns the zero time unless Summary.Duration has a reader.
func (a *Assignor) startTimer() (start time.Time) {
	if a.Options.OnPlan != nil {
		start = time.Now()
	}
	return start
}

func measureElapsed(start time.Time) time.Duration {
	if start.IsZero() {
		return 0
	}
	return time.Since(start)
}

// SubscribedTopics returns the union of all subscriptions.
func (r *Round) SubscribedTopics() []string { return r.builder.TopicNames() }

// RequiredTopics returns the topics whose partition counts the client must pass to Plan.
// Needs.OtherTopics are among them only without an admin client, because a client may
// create the topics that it loads.
func (r *Round) RequiredTopics() map[string]struct{} {
	topics := make(map[string]struct{}, len(r.SubscribedTopics()))
	for _, name := range r.SubscribedTopics() {
		topics[name] = struct{}{}
	}
	if r.assignor.Options.Client.Admin == nil {
		for _, name := range r.assignor.needs.OtherTopics {
			topics[name] = struct{}{}
		}
	}
	return topics
}

// Plan resolves the claims and runs the strategy. The partition counts of clientMetadata
// are the ones that the client watches, so they take precedence over fetched ones. Plan
// reports a failure itself. generation is only for that report.
func (r *Round) Plan(clientMetadata broker.Metadata, generation int32) (Result, error) {
	a, start := r.assignor, r.assignor.startTimer()
	m := a.findMember(r.SubscribedTopics(), forPlan)
	group, err := r.builder.Build(clientMetadata.PartitionCount)
	if err != nil {
		return Result{}, a.ReportFailure(fmt.Errorf("kassign: %w", err), generation, r.decodeTime+measureElapsed(start))
	}
	group = r.coPartitioning.applyTo(group, a.needs.Joined)
	strategy := a.Strategy
	var replayed *cachedPlan
	if r.claims != nil {
		previous := m.findPreviousPlan(group, r.newestGeneration)
		r.resolveClaims(group, previous)
		if previous != nil && previous.hasPendingTransfers(group) {
			strategy, replayed = replayStrategy{strategy, previous.plan}, previous
		}
	}
	inputs := m.fetchPlanningInputs(group, clientMetadata, replayed)
	result := Result{round: r, member: m}
	if !start.IsZero() {
		result.start = start.Add(inputs.requestTime - r.decodeTime)
	}
	// Run withholds owned partitions even for an eager leader, since others may be cooperative.
	plan, err := strategies.Run(strategy, (*strategies.Group)(r.advanceRollout(m, inputs.group, replayed != nil)))
	if err != nil {
		err = a.ReportFailure(err, generation, measureElapsed(result.start))
		if result.isRecovery = a.Options.Client.RecoveryStrategy != nil; result.isRecovery {
			plan, err = strategies.Run(a.Options.Client.RecoveryStrategy, (*strategies.Group)(inputs.group))
		}
		if err != nil {
			return Result{}, err
		}
	}
	result.Plan = (*model.Plan)(plan)
	for _, warning := range inputs.warnings {
		result.AddWarning(warning)
	}
	r.markLeaderFingerprint(group)
	r.recordRollout(m, result)
	if m.monitor != nil && !a.Protocol.Standard && m.monitor.IsPlannedByLag() {
		r.fingerprints.addLagStatuses(len(group.Members()))
	}
	if r.claims != nil || a.needs.Traffic != nil || a.needs.OtherTopics != nil || a.Options.OnPlan != nil {
		result.cached = &cachedPlan{group: inputs.group, plan: result.Plan, newestGeneration: r.newestGeneration, joinCount: a.joinCount.Load()}
		if r.fingerprints.hasStatuses {
			result.cached.statuses = r.fingerprints.byMember
		}
		result.replaced = m.swapPlan(result.cached)
	}
	return result, nil
}

// resolveClaims sets the previous owners. Owned partitions take precedence over last
// assignments, and those over the previous plan, which may be nil.
func (r *Round) resolveClaims(group *model.Group, previous *cachedPlan) {
	resolver := group.NewClaimResolver()
	buffer := make([]int32, 0, 16)
	var membersWithoutHistory []int
	for _, isOwned := range []bool{true, false} {
		for m := range r.claims {
			switch claims := &r.claims[m]; {
			case claims.isOwned != isOwned:
			case isOwned && r.decoded != nil:
				resolver.BeginMember(m, isOwned)
				r.decoded.AddClaims(group.Members()[m].ID, &resolver)
			case !claims.partitions.IsEmpty():
				resolver.BeginMember(m, isOwned)
				buffer = claims.partitions.VisitTopics(buffer, resolver.Add)
				// A member that repeats an earlier join lacks what the previous plan added.
				if !isOwned && previous != nil && group.Members()[m].Generation <= previous.newestGeneration {
					membersWithoutHistory = append(membersWithoutHistory, m)
				}
			case previous != nil:
				membersWithoutHistory = append(membersWithoutHistory, m)
			}
		}
	}
	resolver.ResolveClaims()
	if membersWithoutHistory != nil {
		previous.restorePreviousOwners(group, membersWithoutHistory)
	}
}

// NeedsLastAssignment reports whether a member's assignment must repeat its partitions as
// user data. Stock sarama, which never sends version 3, has no other state under "sticky".
func (r *Round) NeedsLastAssignment(member int) bool {
	return r.assignor.Protocol.UserDataFormat == wire.FormatLastAssignment && r.claims[member].version < wire.VersionRack
}
