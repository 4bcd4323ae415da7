package sim

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/internal/assign/loadsolver"
	"github.com/kassign/kassign/internal/assign/model"
	"github.com/kassign/kassign/internal/harness/offline"
	"github.com/kassign/kassign/strategies"
)

const (
	testRolloutTimeout = time.Minute
	// rebalanceDuration bounds a rebalance's two rounds, each of which waits for heartbeats.
	rebalanceDuration = 10 * time.Second
)

// rolloutChecker drives one group and checks the promises of docs/deploys.md. It uses only what it
// can observe of the members, not the planner's state.
type rolloutChecker struct {
	*Simulation
	t          *testing.T
	random     *rand.Rand
	protocol   string
	timeout    time.Duration
	options    []strategies.Option
	hasOldPods bool // revision 0 declares none, as an earlier release does

	// minSize is the smallest planned group since the revisions were last equal.
	minSize              int
	idleSince            map[*process]time.Duration
	lastMembershipChange time.Duration
	checkedGeneration    int32
}

// checkedStrategy passes each plan of the strategy to the checker.
type checkedStrategy struct {
	strategies.Strategy
	checker *rolloutChecker
}

func (s checkedStrategy) Unwrap() strategies.Strategy { return s.Strategy }

func (s checkedStrategy) Assign(group *strategies.Group, plan *strategies.Plan) error {
	err := s.Strategy.Assign(group, plan)
	s.checker.checkPlan((*model.Plan)(plan))
	return err
}

// undeclaredStrategy hides the rollout's needs, so that its member behaves as an earlier release.
type undeclaredStrategy struct{ strategies.Strategy }

func (s undeclaredStrategy) Needs() strategies.Needs {
	needs := strategies.NeedsOf(s.Strategy)
	needs.Rollout = nil
	return needs
}

func newRolloutChecker(t *testing.T, seed uint64, timeout time.Duration, allowsOldPods bool) *rolloutChecker {
	random := rand.New(rand.NewPCG(seed, 24))
	c := &rolloutChecker{
		t: t, random: random, timeout: timeout, idleSince: map[*process]time.Duration{}, hasOldPods: allowsOldPods && random.IntN(4) == 0,
		protocol: []string{strategies.BalanceAwareName, strategies.LoadAwareName}[seed%2],
	}
	client, podCount := []Client{Franz, Sarama, KafkaGo, Mixed}[seed/2%4], 4+random.IntN(7)
	scenario := Scenario{Layout: LayoutA, Seed: seed, Static: allowsOldPods && client != KafkaGo && random.IntN(3) == 0, Timing: DefaultTiming()}
	scenario.Timing.SessionTimeout = 10 * time.Second
	for i := range 1 + random.IntN(3) {
		topic := Topic{Name: fmt.Sprint("topic-", i), Partitions: 30 + random.IntN(30)}
		for range topic.Partitions {
			topic.Traffic = append(topic.Traffic, 1000*math.Exp(0.5*random.NormFloat64()))
		}
		scenario.Topics = append(scenario.Topics, topic)
	}
	if random.IntN(3) == 0 {
		c.options = append(c.options, strategies.CoPartition())
	}
	var err error
	c.Simulation, err = New(t.Context(), scenario, Custom(client, c.newStrategy))
	require.NoError(t, err)
	require.NoError(t, c.Do(t.Context(), Step{Action: Start, Machines: podCount}))
	c.deploying = true
	return c
}

func (c *rolloutChecker) newStrategy(m Member) strategies.Strategy {
	strategy, err := strategies.ByName(c.protocol, append(slices.Clone(c.options), strategies.RolloutTimeout(c.timeout))...)
	require.NoError(c.t, err)
	if c.hasOldPods && m.Revision == "0" {
		strategy = undeclaredStrategy{strategy}
	}
	return checkedStrategy{strategy, c}
}

// checkPlan checks promise 3. Trial plans, which have no hook, count as ordinary ones.
func (c *rolloutChecker) checkPlan(plan *model.Plan) {
	g := plan.Group()
	size := len(g.Members())
	if c.minSize = min(c.minSize, size); g.SolverWrapper() == nil && len(c.listRevisions()) == 1 {
		c.minSize = size
	}
	if g.SolverWrapper() == nil {
		return
	}
	owners := plan.TargetAssignment()
	if aggregate, unitOwners, _ := aggregateUnits(g, owners); aggregate != nil {
		g, owners = aggregate, unitOwners
	}
	loads, total, maxWeight := make([]float64, size), 0.0, 0.0
	for p, owner := range owners {
		weight := 1.0
		if c.protocol == strategies.LoadAwareName {
			weight = g.Weights()[p]
		}
		loads[owner], total, maxWeight = loads[owner]+weight, total+weight, max(maxWeight, weight)
	}
	limit := math.Ceil(total / float64(c.minSize))
	if tolerance := 1 + strategies.DefaultTolerance; c.protocol == strategies.LoadAwareName {
		limit = max(total/float64(c.minSize)*tolerance, maxWeight) * tolerance
	}
	assert.LessOrEqual(c.t, slices.Max(loads), limit, "load with %d members, at least %d, at %v", size, c.minSize, c.now())
}

func aggregateUnits(g *model.Group, owners []model.MemberIndex) (*model.Group, []model.MemberIndex, func(int32) []int32) {
	if g.Aggregator() == nil {
		return nil, nil, nil
	}
	return g.Aggregator().Aggregate(g, owners)
}

func (c *rolloutChecker) listPods() []*pod { return interleavePods(c.fleet) }

func (c *rolloutChecker) listRevisions() []int {
	revisions := map[int]bool{}
	for _, pod := range c.listPods() {
		revisions[pod.revision] = true
	}
	return slices.Sorted(maps.Keys(revisions))
}

// advanceTime runs the group, and checks it whenever a round has completed.
func (c *rolloutChecker) advanceTime(duration time.Duration) {
	const step = 250 * time.Millisecond
	for end := c.now() + duration; c.now() < end; {
		c.runUntil(c.t.Context(), c.now()+step)
		require.NoError(c.t, c.err)
		if c.isStable() {
			c.checkStableGroup()
		}
	}
}

// checkStableGroup checks promises 1, 4 and 5.
func (c *rolloutChecker) checkStableGroup() {
	require.Zero(c.t, c.unconsumedCount, "unowned partitions at %v", c.now())
	for p := range c.allProcesses {
		if since, found := c.idleSince[p]; len(p.owned) > 0 {
			delete(c.idleSince, p)
		} else if !found {
			c.idleSince[p] = c.now()
		} else if !c.hasOldPods { // an earlier release has no timer of its own, so a new leader restarts its wait
			require.LessOrEqual(c.t, c.now()-since, c.timeout+rebalanceDuration, "the wait of %s", p.name)
		}
	}
	generation := c.groups["consumers"].generation
	isQuiet := c.now()-c.lastMembershipChange > c.timeout+c.scenario.Timing.SessionTimeout+rebalanceDuration
	// A static member's restart starts no rebalance, so it can end a rollout unnoticed.
	if isQuiet || len(c.listRevisions()) == 1 && !c.scenario.Static {
		if generation != c.checkedGeneration {
			c.requireOrdinaryGoals()
		}
		c.checkedGeneration = generation
	}
}

// requireOrdinaryGoals requires that a plain Run would move nothing.
func (c *rolloutChecker) requireOrdinaryGoals() {
	var members []strategies.Member
	var topics []strategies.Topic
	for p := range c.allProcesses {
		members = append(members, strategies.Member{ID: p.name, Topics: p.consumer.Topics, Owned: p.owned})
		_, expire := offline.FindRolloutTimer(p.assignor)
		require.Nil(c.t, expire, "%s has a timer at %v", p.name, c.now())
	}
	for _, topic := range c.scenario.Topics {
		topics = append(topics, strategies.Topic{Name: topic.Name, Partitions: topic.Partitions, Weights: topic.Traffic})
	}
	// The leader's measured weights differ slightly from the true ones.
	const measuredTolerance = strategies.DefaultTolerance + 0.01
	strategy := strategies.BalanceAware(c.options...)
	if c.protocol == strategies.LoadAwareName {
		strategy = strategies.LoadAware(append(slices.Clone(c.options), strategies.Tolerance(measuredTolerance))...)
	}
	_, plan, err := offline.PlanDirectly(strategies.Run, strategy, members, topics)
	require.NoError(c.t, err)
	if group := (*model.Plan)(plan).Group(); c.protocol == strategies.LoadAwareName {
		if inRange, _ := loadsolver.ComputeBalance(group, group.PreviousOwners()).IsInTriggerRange(measuredTolerance); inRange {
			return
		}
	}
	require.Zero(c.t, plan.Score().Moves, "moves of an ordinary plan at %v", c.now())
}

func (c *rolloutChecker) startPod(revision int) {
	c.revision, c.lastMembershipChange = revision, c.now()
	c.startPods(c.addMachineFromTemplate(), 0)
}

func (c *rolloutChecker) stopPod(stopped *pod, gracefully bool) {
	c.lastMembershipChange = c.now()
	stopPods([]*pod{stopped}, gracefully)
	c.removePods([]*pod{stopped})
}

// selectPod returns a random pod that is not of revision, the leader's more often than others, or nil.
func (c *rolloutChecker) selectPod(revision int) *pod {
	pods := slices.DeleteFunc(c.listPods(), func(p *pod) bool { return p.revision == revision })
	if len(pods) == 0 {
		return nil
	}
	if leader := slices.IndexFunc(pods, func(p *pod) bool { return p.processes[0].isLeader }); leader >= 0 && c.random.IntN(2) == 0 {
		return pods[leader]
	}
	return pods[c.random.IntN(len(pods))]
}

func (c *rolloutChecker) waitBriefly() { c.advanceTime(c.drawDuration(15 * time.Second)) }

// TestRolloutsKeepTheirPromises mixes every kind of event. The simulator itself fails a run in which
// a partition has two owners, and Run fails a plan that splits a unit or ignores a subscription.
func TestRolloutsKeepTheirPromises(t *testing.T) {
	t.Parallel()
	for seed := range uint64(96) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			const anyRevision, minPodCount, maxPodCount = -1, 3, 14
			c, revision := newRolloutChecker(t, seed, testRolloutTimeout, true), 1
			for range 30 {
				old, podCount := c.selectPod(revision), len(c.listPods())
				switch event := c.random.IntN(20); {
				case old == nil || event == 0: // another revision, possibly a third
					revision = slices.Max(c.listRevisions()) + 1
				case event == 1: // a roll-back
					revision = old.revision
				case event == 2 && podCount > minPodCount:
					c.stopPod(c.selectPod(anyRevision), false)
				case event == 3: // a canary or a stall
					c.startPod(revision)
					c.advanceTime(2 * testRolloutTimeout)
				case event == 4 && podCount < maxPodCount: // a scale-out, which Kubernetes spreads over the revisions
					c.startPod(revision)
					c.startPod(old.revision)
				case event == 5 && podCount > minPodCount: // a scale-in
					c.stopPod(c.selectPod(anyRevision), true)
				case event < 9: // a restart under the same name
					stopPods([]*pod{old}, true)
					old.revision, c.lastMembershipChange = revision, c.now()
					c.startPods([]*pod{old}, 0)
				case event < 13: // maxUnavailable 1, or a pod that is ready before it joins
					c.stopPod(old, true)
					c.waitBriefly()
					c.startPod(revision)
				default:
					c.startPod(revision)
					c.waitBriefly()
					c.stopPod(old, true)
				}
				c.waitBriefly()
			}
			c.advanceTime(2 * testRolloutTimeout)
			require.True(t, c.isStable())
			assert.Equal(t, c.groups["consumers"].generation, c.checkedGeneration, "the last plan was checked")
		})
	}
}

// TestSurgeMovesEachPartitionOnce checks promise 2, with leaders that stop often and pods that crash.
func TestSurgeMovesEachPartitionOnce(t *testing.T) {
	t.Parallel()
	for seed := range uint64(32) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			c := newRolloutChecker(t, seed, time.Hour, false)
			podCount, maxSurge := len(c.listPods()), 1+c.random.IntN(2)
			c.cost = Cost{}
			for startedCount := 0; c.selectPod(1) != nil; {
				for ; startedCount < podCount && len(c.listPods()) < podCount+maxSurge; startedCount++ {
					c.startPod(1)
				}
				c.advanceTime(rebalanceDuration / 2)
				assert.Len(t, c.idleSince, len(c.listPods())-podCount, "waiting members")
				isCrash := c.random.IntN(4) == 0
				c.stopPod(c.selectPod(1), !isCrash)
				if isCrash {
					c.advanceTime(c.scenario.Timing.SessionTimeout)
				}
				c.advanceTime(rebalanceDuration)
			}
			assert.Equal(t, []int{c.countActivePartitions(), 1, 0}, []int{c.cost.OwnerChanges, c.cost.MaxOwnerChanges, c.cost.Moves})
		})
	}
}

func TestChurnDoesNotExtendAWait(t *testing.T) {
	t.Parallel()
	for seed := range uint64(8) {
		c := newRolloutChecker(t, seed, testRolloutTimeout, false)
		for range 3 {
			c.startPod(1)
		}
		// Each leader's partitions go to one waiting member, and each new leader has a new timer.
		for range 2 {
			c.advanceTime(testRolloutTimeout / 3)
			pods := c.listPods()
			c.stopPod(pods[slices.IndexFunc(pods, func(p *pod) bool { return p.processes[0].isLeader })], true)
		}
		c.advanceTime(testRolloutTimeout/3 + 2*rebalanceDuration)
		for p := range c.allProcesses {
			assert.NotEmpty(t, p.owned, "seed %d: %s", seed, p.name)
		}
	}
}

func TestSaturatedMemberEndsTheWait(t *testing.T) {
	t.Parallel()
	measureWait := func(speed float64, age time.Duration) time.Duration {
		scenario := Scenario{Layout: LayoutA, Topics: []Topic{{Name: "t", Partitions: 12, Traffic: SkewedTraffic("t", 12, 1200, 0, 0)}}, Consumption: Consumption{Speed: speed}}
		s, err := New(t.Context(), scenario, Custom(Franz, func(Member) strategies.Strategy {
			return strategies.LoadAware(strategies.RolloutTimeout(time.Hour))
		}))
		require.NoError(t, err)
		require.NoError(t, s.Do(t.Context(), Step{Action: Start, Machines: 3}, Step{Action: Wait, Duration: age}))
		s.revision++
		start := s.now()
		require.NoError(t, s.Do(t.Context(), Step{Action: Start, Machines: 1}))
		for s.Loads()[3].Total == 0 && s.now() < 2*time.Hour {
			require.NoError(t, s.Do(t.Context(), Step{Action: Wait, Duration: 10 * time.Second}))
		}
		return s.now() - start
	}
	assert.InDelta(t, time.Hour, measureWait(800, time.Second), float64(time.Minute), "members with headroom")
	assert.Less(t, measureWait(350, time.Second), 10*time.Minute, "members that fall behind during the wait")
	assert.Less(t, measureWait(350, 10*time.Minute), rebalanceDuration, "members that are already behind")
}
