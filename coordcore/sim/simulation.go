package sim

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/kassign/kassign/coordcore"
	"github.com/kassign/kassign/internal/harness/offline"
)

// Simulation is a run in progress. It is not safe for concurrent use.
type Simulation struct {
	// OnStage, if set, is called at the end of each stage.
	OnStage func(Stage)

	scenario  Scenario
	assignor  Assignor
	clients   []*offline.Client // assigned to members round-robin
	runtime   leaderRuntime
	strict    bool // an invariant violation fails the run
	validator *scenarioValidator
	random    *rand.Rand

	coordinator     *coordcore.Coordinator
	events          eventQueue
	output          coordcore.Output
	pendingRequests map[coordcore.Token]*process
	lastToken       coordcore.Token

	// Buffers reused by every join and assignment.
	protocolBuffer   [1]coordcore.Protocol
	memberBuffer     []offline.JoinMember
	assignmentBuffer []coordcore.Assignment

	cluster          *cluster
	groups           map[string]*group
	subscriptions    subscriptionIndex
	fleet            []*machine
	templates        []machineTemplate
	usedMachineNames map[string]bool // includes removed machines
	podNameCount     int
	startedCount     int // machines that Start has added
	revision         int // of new pods: the number of Deploy steps so far
	// restoring is true while Scenario.Machines acquire their Owned partitions.
	restoring bool
	// deploying is true from the first step that is not a setup step.
	deploying bool

	unconsumedCount int           // subscribed partitions with no unpaused owner
	lastChange      time.Duration // to any group or member
	disruptionEnd   time.Duration // when the last fault ends or machine starts
	cost            Cost          // of the current stage
	cachedShares    []Share
	timeline        timeline
	consumption     consumptionModel
	result          Result
	err             error
}

// Run simulates a whole scenario.
func Run(ctx context.Context, scenario Scenario, assignor Assignor) (*Result, error) {
	s, err := New(ctx, scenario, assignor)
	if err != nil {
		return nil, err
	}
	if err := s.Do(ctx, scenario.Steps...); err != nil {
		return nil, err
	}
	return s.Finish(ctx)
}

// New validates scenario and starts its Machines, but runs none of its Steps. It retains the
// scenario's slices and maps, and does not modify them.
func New(ctx context.Context, scenario Scenario, assignor Assignor) (*Simulation, error) {
	validator, err := scenario.newValidator()
	clients, clientErr := assignor.client.resolveLibraries()
	if err = cmp.Or(assignor.Validate(), clientErr, err, scenario.Validate()); err != nil {
		return nil, err
	}
	scenario.Timing = cmp.Or(scenario.Timing, DefaultTiming())
	broker := coordcore.DefaultConfig()
	broker.InitialRebalanceDelay = scenario.Timing.InitialDelay
	s := &Simulation{
		scenario: scenario, assignor: assignor, clients: clients, strict: assignor.newStockAssignor == nil,
		validator: validator, random: rand.New(rand.NewPCG(scenario.Seed, 0)),
		coordinator: coordcore.New(broker), pendingRequests: map[coordcore.Token]*process{}, subscriptions: newSubscriptionIndex(),
		cluster: newCluster(&scenario), groups: map[string]*group{}, usedMachineNames: map[string]bool{},
	}
	s.runtime.sim = s
	interner := topicListInterner{}
	for _, template := range scenario.buildTemplates() {
		for pod, consumers := range template {
			template[pod] = interner.internTopics(consumers)
		}
		s.templates = append(s.templates, template)
	}
	if len(scenario.Machines) > 0 {
		s.restoreMachines(ctx, interner)
	}
	s.timeline = timeline{origin: s.now(), interval: initialSampleInterval}
	s.startConsumption()
	if s.err != nil {
		return nil, s.err
	}
	return s, nil
}

// restoreMachines forms the groups with Consumer.Owned as the leader's assignment, so that
// each assignor records it through its own mechanism.
func (s *Simulation) restoreMachines(ctx context.Context, interner topicListInterner) {
	for _, configured := range s.scenario.Machines {
		m := s.addMachine(configured.Name)
		for _, consumers := range s.scenario.splitIntoPods(configured) {
			s.addPod(m, interner.internTopics(consumers))
		}
	}
	s.restoring = true
	s.recountUnconsumed()
	s.startPods(interleavePods(s.fleet), 0)
	s.runUntilStable(ctx)
	s.restoring = false
	s.cost = Cost{Overlaps: s.cost.Overlaps}
	s.recordStage("as found", true)
	s.result.Worst, s.result.Setup, s.result.Found = Spread{}, Phase{Cost: s.result.Setup.Cost}, s.Loads()
}

// Do runs steps in order. A [*FieldError] rejects a step and leaves the simulation unchanged
// by it; any other error ends the run.
func (s *Simulation) Do(ctx context.Context, steps ...Step) error {
	for i := 0; i < len(steps) && s.err == nil; i++ {
		if err := s.validator.applyStep(steps[i]); err != nil {
			return err
		}
		s.deploying = s.deploying || !s.isSetupStep(steps[i])
		s.executeStep(ctx, steps[i])
	}
	return s.err
}

// isSetupStep reports whether step belongs to [Result.Setup]: the steps up to the first Start
// or, if the scenario has Machines, a first Rebalance that switches them to the assignor.
func (s *Simulation) isSetupStep(step Step) bool {
	if len(s.scenario.Machines) > 0 {
		return s.validator.stepCount == 1 && step.Action == Rebalance
	}
	return s.startedCount == 0
}

// Finish runs until the groups are stable and returns the result. If partitions are then
// unowned, it runs one more rebalance, which must assign them.
func (s *Simulation) Finish(ctx context.Context) (*Result, error) {
	if s.err == nil && !s.isStable() {
		s.runStage(ctx, "settle", 0)
	}
	if s.err == nil && s.unconsumedCount > 0 {
		s.executeStep(ctx, Step{Action: Rebalance})
	}
	if s.unconsumedCount > 0 && s.strict {
		s.recordError(fmt.Errorf("%w: %d partitions have no owner after a last rebalance", ErrInvariant, s.unconsumedCount))
	}
	if s.err != nil {
		return nil, s.err
	}
	result := s.result
	result.Stages, result.Final = slices.Clone(result.Stages), s.Loads()
	result.FinalShares = slices.Clone(s.computeShares())
	result.Partitions = s.countActivePartitions()
	result.Timeline = slices.Clone(s.timeline.samples)
	return &result, nil
}

// runStage advances the time by interval or, if interval is 0, until the groups are stable.
func (s *Simulation) runStage(ctx context.Context, name string, interval time.Duration) {
	s.recountUnconsumed()
	start := s.now()
	s.lastChange = start
	if interval > 0 {
		s.runUntil(ctx, start+interval)
	} else {
		s.runUntilStable(ctx)
	}
	isStable := s.isStable()
	s.cost.Settle = interval
	if isStable {
		s.cost.Settle = s.lastChange - start
	}
	s.recordStage(name, isStable)
}

func (s *Simulation) recordStage(name string, isStable bool) {
	stage := Stage{Name: name, Deploy: s.deploying, Settled: isStable, Cost: s.cost}
	s.cost = Cost{}
	s.consumption.finishStage(&stage)
	if s.err == nil {
		s.recordError(s.measureStage(&stage))
	}
	if s.err != nil {
		s.err = fmt.Errorf("stage %d (%s): %w", len(s.result.Stages)+1, name, s.err)
		return
	}
	s.result.Stages = append(s.result.Stages, stage)
	s.result.Total.add(stage.Cost)
	phase := &s.result.Setup
	if stage.Deploy {
		phase = &s.result.Deploy
	}
	phase.add(stage.Cost)
	phase.WorstAge = max(phase.WorstAge, stage.WorstAge)
	if isStable {
		s.result.Worst.updateMax(stage.Spread)
		phase.Worst.updateMax(stage.Spread)
		phase.WorstPeak = max(phase.WorstPeak, stage.Peak)
	}
	if s.OnStage != nil {
		s.OnStage(stage)
	}
}

// recordError keeps the first non-nil err, which ends the run.
func (s *Simulation) recordError(err error) {
	if s.err == nil {
		s.err = err
	}
}
