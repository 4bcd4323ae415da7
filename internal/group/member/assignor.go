// Package member is the consumer logic that all adapters share: the user data of a join,
// the leader's path from subscriptions to a plan, and the checks between rebalances.
//
// An adapter passes three events to an [Assignor]: a join ([Assignor.Join]), leadership
// ([Assignor.StartEncodedRound] or [Assignor.StartDecodedRound], then [Round.Plan]), and
// an assignment ([Assignor.HandleAssignment] or [AssignorList.HandleSelectedProtocol]).
package member

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kassign/kassign/internal/group/conditionlog"
	"github.com/kassign/kassign/internal/group/traffic"
	"github.com/kassign/kassign/internal/kafka/broker"
	"github.com/kassign/kassign/internal/kafka/wire"
	"github.com/kassign/kassign/strategies"
)

// Assignor is one strategy in a client's list of assignors. It is safe for concurrent
// use. Its state only affects stickiness, so sharing one between consumers cannot give
// a partition two owners.
type Assignor struct {
	// These three are read-only.
	Strategy strategies.Strategy
	Protocol wire.Protocol
	Options  Options

	Log conditionlog.Logger

	needs    strategies.Needs
	metadata wire.MemberMetadata // the constant part of the user data

	// joinCount tells whether a cached plan precedes the latest join.
	joinCount atomic.Int64

	primary  member   // the only member, unless the assignor is standalone
	registry registry // the members of a standalone assignor
}

// member is one consumer's use of an Assignor.
type member struct {
	*Assignor
	monitor *traffic.Monitor // nil unless the strategy needs traffic

	mu    sync.Mutex
	state memberState
}

type memberState struct {
	lastAssignment wire.LastAssignment
	// isGenerationPending is true until the next join supplies lastAssignment's generation.
	isGenerationPending bool
	// isJoining is true between a join and its assignment.
	isJoining bool
	// hasAssignment is true from the process's first assignment, made in firstGeneration.
	hasAssignment   bool
	firstGeneration int32
	// topicsHash is that of the latest join before the first assignment.
	topicsHash         uint32
	rebalanceRequested bool
	requestedCause     strategies.Cause
	// lastJoin is the variable part of the latest join's user data, and repeatsJoin is true if
	// the next join is to send it again.
	lastJoin    joinState
	repeatsJoin bool

	rollout    rolloutState
	cachedPlan *cachedPlan
	// fleetPartitionCounts has the last known count for each of Needs.OtherTopics.
	fleetPartitionCounts map[string]int32

	// runsChecks is true from an assignment of the strategy to the next join. isInherited is
	// true if the group has not rebalanced since the process's first assignment.
	runsChecks, isInherited bool

	cancelChecks    context.CancelFunc
	assignmentTimer *time.Timer
}

// New returns an error if strategy and options are incompatible.
func New(strategy strategies.Strategy, options Options) (*Assignor, error) {
	if strategy == nil || strategy.Name() == "" {
		return nil, errors.New("kassign: an adapter needs a strategy with a name")
	}
	a := &Assignor{
		Strategy: strategy, Protocol: wire.FindProtocolByName(strategy.Name()), Options: options, needs: strategies.NeedsOf(strategy),
		Log: conditionlog.Logger{Output: options.Logger, GroupID: options.Client.GroupID, Strategy: strategy.Name()},
	}
	if err := a.validateOptions(); err != nil {
		return nil, fmt.Errorf("kassign: %w", err)
	}
	a.metadata = a.buildMetadata()
	a.initMember(&a.primary)
	a.logIneffectiveOptions()
	return a, nil
}

// Must is for entry points that cannot return an error.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err.Error())
	}
	return value
}

func (a *Assignor) initMember(m *member) *member {
	m.Assignor, m.state.lastAssignment.Generation = a, wire.NoGeneration
	if client := &a.Options.Client; a.needs.Traffic != nil {
		m.monitor = traffic.NewMonitor(a.Strategy, client.Admin, cmp.Or[broker.Clock](client.Clock, broker.WallClock{}), &a.Log)
	}
	return m
}

// IsCooperative reports whether the member may keep consuming while it rejoins.
func (a *Assignor) IsCooperative() bool {
	return !a.needs.Eager && !a.Options.Eager && !a.Options.Client.EagerOnly
}

func (a *Assignor) isStandalone() bool { return a.Options.Client.Consumer == nil }

func (a *Assignor) instanceID() string {
	return cmp.Or(a.Options.InstanceID, a.Options.Client.InstanceID)
}

// rack is "" for a strategy that ignores racks.
func (a *Assignor) rack() string {
	if a.needs.Racks == strategies.IgnoreRacks {
		return ""
	}
	return cmp.Or(a.Options.Rack, a.Options.Client.Rack)
}

func (a *Assignor) isRackAware() bool {
	return a.needs.Racks == strategies.LeaderRack || a.needs.Racks == strategies.ReplicaRacks
}

// buildMetadata repeats the client's rack and instance ID under kassign's own protocol
// names, because the fingerprint is computed from the user data.
func (a *Assignor) buildMetadata() (metadata wire.MemberMetadata) {
	if !a.Protocol.Standard || !a.Options.Client.SendsRackAndInstanceID {
		metadata.InstanceID, metadata.Rack = a.instanceID(), a.rack()
	}
	if a.Protocol.Standard {
		return metadata
	}
	metadata.Host, metadata.Capacity = a.needs.Host, int32(a.needs.Capacity)
	if metadata.Host == "" {
		metadata.Host, _ = os.Hostname() // on failure the member counts as a host of its own
	}
	config := wire.StrategyConfig{CoPartitionSets: a.needs.Joined, Fleet: a.needs.OtherTopics != nil, IndependentTopics: a.needs.IndependentTopics}
	metadata.RangeCompatible = a.Options.Client.ListsRange && len(a.needs.Joined) == 0 && !a.needs.IndependentTopics
	if t := a.needs.Traffic; t != nil {
		config.TopicCost, config.HasWeightSource, config.IgnoreLag = t.TopicCost, t.Source != nil, t.IgnoreLag
		if t.Tolerance != strategies.DefaultTolerance {
			config.Tolerance = t.Tolerance
		}
	}
	metadata.StrategyConfig = config.Encode()
	declareRevision(&metadata, a.needs.Rollout)
	return metadata
}

// Close stops the background checks and closes their connections, until the next assignment
// or a call of AssignorList.ResumeChecks.
func (a *Assignor) Close() {
	a.primary.mu.Lock()
	a.primary.state.stopChecks()
	a.primary.mu.Unlock()
	if admin := a.Options.Client.Admin; admin != nil {
		admin.CloseConnections()
	}
}
