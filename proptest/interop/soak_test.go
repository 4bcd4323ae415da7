//go:build interop

package interop

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/internal/harness/live"
	"github.com/kassign/kassign/proptest/internal/livetest"
	"github.com/kassign/kassign/strategies"
)

var (
	soakSeed   = flag.Uint64("soak.seed", 1, "the seed of the soak's steps")
	soakRounds = flag.Int("soak.rounds", 4, "the number of the soak's rounds; the broker restarts in every fourth, from the second")
)

const soakMembers, stepsPerRound = 20, 12

// soakTest injects faults faster than the group can rebalance, and periodically waits until it is stable.
type soakTest struct {
	*livetest.Group
	t      *testing.T
	random *rand.Rand
	// members has the configuration of running and stopped members, and recorders the events of each run.
	members   []live.MemberConfig
	recorders map[string][]*livetest.EventRecorder
}

func TestSoak(t *testing.T) {
	t.Parallel()
	broker := startDedicatedKafka(t, "", "")[0]
	s := newSoakTest(t, connectToBroker(t, broker.address, 2*livetest.HeartbeatInterval), *soakSeed)
	for round := range *soakRounds {
		for step := range stepsPerRound {
			s.injectRandomFault()
			if round%4 == 1 && step == stepsPerRound/2 {
				t.Log("the broker restarts")
				broker.stop("TERM")
				require.NoError(t, broker.start())
			}
		}
		s.requireRecovery()
	}
	read, _ := s.Tracker.CountRecords()
	t.Logf("%d generations, %d records, %d overlaps with expelled members", s.LatestGeneration(), read, len(s.Tracker.Overlaps()))
}

func newSoakTest(t *testing.T, cluster *live.Cluster, seed uint64) *soakTest {
	s := &soakTest{
		Group: livetest.NewGroup(t, cluster, 5, 8, 12, 20), t: t,
		random: rand.New(rand.NewPCG(seed, 0)), recorders: map[string][]*livetest.EventRecorder{},
	}
	clients := []live.Client{live.Franz, live.Sarama, live.Franz, livetest.SaramaDefault, live.Franz}
	for i := range soakMembers {
		member := livetest.NewMember(fmt.Sprintf("member-%02d", i), clients[i%len(clients)])
		member.SessionTimeout, member.MetadataRefreshInterval, member.RetryGroupErrors = 6*time.Second, time.Second, true
		if i%2 == 0 {
			member.InstanceID = member.Name
		}
		s.members = append(s.members, member)
		s.randomizeConfig(i)
	}
	s.requireRecovery()
	return s
}

// randomizeConfig draws the topics, capacity, host and fallback of member i for its next run.
func (s *soakTest) randomizeConfig(i int) {
	member, topics := &s.members[i], s.Topics.Names()
	// One topic is always kept, so that every topic has a subscriber.
	kept := topics[i%len(topics)]
	member.Topics = slices.DeleteFunc(topics, func(topic string) bool { return topic != kept && s.random.IntN(3) == 0 })
	strategy := strategies.BalanceAware(strategies.Capacity(1+s.random.IntN(2)), strategies.Host(fmt.Sprint("host-", s.random.IntN(6))))
	fallbacks := []string{strategies.CooperativeStickyName, strategies.CooperativeStickyName, strategies.RangeName}
	member.Assignors = []live.Assignor{live.NewKassignAssignor(strategy), live.NewStockAssignor(fallbacks[s.random.IntN(len(fallbacks))])}
}

func (s *soakTest) startMember(i int) {
	if name := s.members[i].Name; !slices.Contains(s.Members(), name) {
		s.Start(s.members[i])
		s.recorders[name] = append(s.recorders[name], s.Events(name))
	}
}

// injectRandomFault runs one random step, produces records, and sleeps for less than a rebalance.
func (s *soakTest) injectRandomFault() {
	ctx, i := livetest.NewTimeoutContext(s.t), s.random.IntN(soakMembers)
	name := s.members[i].Name
	stop := func() { require.NoError(s.t, s.Stop(ctx, name)) }
	steps := []struct {
		description string
		run         func()
	}{
		{"is killed", func() { s.Kill(name) }},
		{"is killed and restarts", func() { s.Kill(name); s.startMember(i) }},
		{"stops", stop},
		{"restarts", func() { stop(); s.startMember(i) }},
		{"restarts with other topics and options", func() { stop(); s.randomizeConfig(i); s.startMember(i) }},
		{"is killed, and restarts with other topics and options", func() { s.Kill(name); s.randomizeConfig(i); s.startMember(i) }},
		{"sees a topic grow", func() {
			topic := s.members[i].Topics[0]
			s.GrowTopic(topic, s.Topics[topic]+1+s.random.Int32N(3))
		}},
	}
	step := steps[s.random.IntN(len(steps))]
	if !slices.Contains(s.Members(), name) {
		step.description, step.run = "starts", func() { s.startMember(i) }
	}
	s.t.Log(name, step.description)
	step.run()
	require.NoError(s.t, s.ProduceProbeRecords(ctx))
	time.Sleep(time.Duration(s.random.IntN(600)) * time.Millisecond)
}

// requireRecovery starts every member, and requires zero lag and an optimal plan for the current configurations.
func (s *soakTest) requireRecovery() {
	for i := range s.members {
		s.startMember(i)
	}
	// A reconfigured static member requests its rebalance after the group is first stable.
	for ctx := livetest.NewTimeoutContext(s.t); ; {
		state, err := s.WaitUntilStableAndConsumed(ctx)
		require.NoError(s.t, err)
		score := s.scoreOptimalPlan(state.Owners)
		if score.Moves == 0 {
			break
		}
		s.t.Logf("stable, but a better plan has the score %+v", score)
		time.Sleep(restartCheckDelay)
	}
	// An expelled member consumes until its next heartbeat, and may acquire a partition after its next owner has.
	for _, overlap := range s.Tracker.Overlaps() {
		both := s.wasInGeneration(overlap.CurrentOwner, overlap.Generation) && s.wasInGeneration(overlap.NewOwner, overlap.Generation)
		require.False(s.t, both, "two members of one generation owned a partition: %+v", overlap)
	}
}

func (s *soakTest) wasInGeneration(name string, generation int32) bool {
	return slices.ContainsFunc(s.recorders[name], func(recorder *livetest.EventRecorder) bool {
		return slices.ContainsFunc(recorder.Assignments(), func(a strategies.Assignment) bool { return a.Generation == generation })
	})
}

// scoreOptimalPlan scores the optimal plan that starts from owners.
func (s *soakTest) scoreOptimalPlan(owners live.Owners) strategies.Score {
	var topics []strategies.Topic
	for name, size := range s.Topics {
		topics = append(topics, strategies.Topic{Name: name, Partitions: int(size)})
	}
	var members []strategies.Member
	for _, m := range s.members {
		needs, owned := strategies.NeedsOf(m.Assignors[0].Strategy), map[string][]int32{}
		for p, owner := range owners {
			if owner == m.Name {
				owned[p.Topic] = append(owned[p.Topic], p.Index)
			}
		}
		members = append(members, strategies.Member{ID: m.Name, Topics: m.Topics, Host: needs.Host, Capacity: needs.Capacity, Owned: owned})
	}
	group, err := strategies.NewGroup(members, topics)
	require.NoError(s.t, err)
	plan, err := strategies.Run(strategies.BalanceAware(), group)
	require.NoError(s.t, err)
	return plan.Score()
}
