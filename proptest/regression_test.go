package proptest

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/internal/harness/offline"
	"github.com/kassign/kassign/strategies"
)

// parseGroup parses topics such as "x=2 y=6" and members such as
// "A:x,y@1:x0,y3 B". A member with no list of topics subscribes to all.
func parseGroup(t *testing.T, topics, members string) (g Group) {
	parseInt := func(text string) int {
		n, err := strconv.Atoi(text)
		require.NoError(t, err)
		return n
	}
	var all []string
	for topic := range strings.FieldsSeq(topics) {
		name, size, _ := strings.Cut(topic, "=")
		g.Topics, all = append(g.Topics, strategies.Topic{Name: name, Partitions: parseInt(size)}), append(all, name)
	}
	for member := range strings.FieldsSeq(members) {
		member, claims, hasClaims := strings.Cut(member, "@")
		id, subscription, hasSubscription := strings.Cut(member, ":")
		m := strategies.Member{ID: id, Topics: all, Host: id}
		if hasSubscription {
			m.Topics = strings.Split(subscription, ",")
		}
		if generation, owned, _ := strings.Cut(claims, ":"); hasClaims {
			m.Generation, m.Owned = int32(parseInt(generation)), map[string][]int32{}
			for p := range strings.SplitSeq(owned, ",") {
				m.Owned[p[:1]] = append(m.Owned[p[:1]], int32(parseInt(p[1:])))
			}
		}
		g.Members = append(g.Members, m)
	}
	return g
}

// roundStates is the group after each round of a rebalance.
type roundStates []Group

func runRebalance(t *testing.T, s strategies.Strategy, g Group) (rounds roundStates) {
	require.NoError(t, CheckGroup(s, g))
	g = g.clone()
	c := checker{strategy: s, generation: 10}
	_, err := offline.RunUntilStable(2, func() (bool, error) {
		needsRejoin, err := c.runRound(&g)
		rounds = append(rounds, g.clone())
		return needsRejoin, err
	})
	require.NoError(t, err)
	return rounds
}

func (o roundStates) lastState() Group { return o[len(o)-1] }

// formatOwned prints what members own, as "A{x0,y1} B{}".
func (g Group) formatOwned() string {
	var members []string
	for _, m := range g.Members {
		var owned []string
		for _, p := range g.listPartitions() {
			if slices.Contains(m.Owned[p.topic], p.number) {
				owned = append(owned, fmt.Sprint(p.topic, p.number))
			}
		}
		members = append(members, m.ID+"{"+strings.Join(owned, ",")+"}")
	}
	return strings.Join(members, " ")
}

// countOwned returns how many partitions of the given topics each member owns.
func (g Group) countOwned(topics ...string) (counts []int) {
	for _, m := range g.Members {
		count := 0
		for _, topic := range topics {
			count += len(m.Owned[topic])
		}
		counts = append(counts, count)
	}
	return counts
}

var (
	balanceAwareStrategies = []strategies.Strategy{strategies.BalanceAware()}
	cooperativeStrategies  = append([]strategies.Strategy{strategies.CooperativeSticky()}, balanceAwareStrategies...)
	stickyStrategies       = append([]strategies.Strategy{strategies.Sticky()}, cooperativeStrategies...)
	evenMemberStrategies   = append([]strategies.Strategy{strategies.RoundRobin()}, stickyStrategies...)
	allStrategies          = append([]strategies.Strategy{strategies.Range()}, evenMemberStrategies...)
)

// TestKnownFaults runs inputs on which other assignors fail, through the Go
// API and every adapter.
func TestKnownFaults(t *testing.T) {
	expectFinal := func(expected string) func(*testing.T, roundStates) {
		return func(t *testing.T, o roundStates) { assert.Equal(t, expected, o.lastState().formatOwned()) }
	}
	expectCounts := func(topics string, expected ...int) func(*testing.T, roundStates) {
		return func(t *testing.T, o roundStates) {
			assert.Equal(t, expected, o.lastState().countOwned(strings.Split(topics, ",")...))
		}
	}
	expectFirstRound := func(expected string) func(*testing.T, roundStates) {
		return func(t *testing.T, o roundStates) {
			assert.Len(t, o, 2)
			assert.Regexp(t, "^"+strings.NewReplacer("{", `\{`, "}", `\}`).Replace(expected)+"$", o[0].formatOwned())
		}
	}
	type checks = []func(*testing.T, roundStates)
	for _, c := range []struct {
		name, topics, members string
		strategies            []strategies.Strategy
		checks                checks
	}{
		{"one topic goes to the new member", "x=2 y=6", "A@1:x0,x1,y0,y1,y2,y3,y4,y5 B", balanceAwareStrategies,
			checks{expectCounts("x", 1, 1), expectCounts("y", 3, 3), expectFirstRound("A{x.,y.,y.,y.} B{}")}},
		{"topic skew persists", "x=4 y=4", "A@1:x0,x1,x2,x3 B@1:y0,y1,y2,y3", balanceAwareStrategies,
			checks{expectCounts("x", 2, 2), expectCounts("y", 2, 2), expectFirstRound("A{x.,x.} B{y.,y.}")}},
		{"idle members under range", "x=2 y=2", "A B C D", allStrategies[:1], checks{expectCounts("x,y", 2, 2, 0, 0)}},
		{"idle members", "x=2 y=2", "A B C D", evenMemberStrategies, checks{expectCounts("x,y", 1, 1, 1, 1)}},
		{"a chain of moves is needed", "a=1 b=1 c=1 d=1 e=1 f=1", "A:a,b@1:a0 B:b,c,d@1:b0,c0 C:d,e,f@1:d0,e0,f0", stickyStrategies,
			checks{expectFinal("A{a0,b0} B{c0,d0} C{e0,f0}")}},
		{"topic listed twice", "t=6", "A:t,t B:t", allStrategies, checks{expectCounts("t", 3, 3)}},
		{"the leader sees only its own topics", "x=2 y=2", "A:x B:y", allStrategies, checks{expectFinal("A{x0,x1} B{y0,y1}")}},
		{"idle member left out of the sync", "t=1", "A B", allStrategies, checks{func(t *testing.T, o roundStates) {
			assert.ElementsMatch(t, []int{0, 1}, o.lastState().countOwned("t"))
		}}},
		{"topic does not exist yet", "x=2", "A:x,y", allStrategies, checks{expectFinal("A{x0,x1}")}},
		{"topic has been created", "x=2 y=1", "A:x,y@1:x0,x1", allStrategies, checks{expectFinal("A{x0,x1,y0}")}},
		{"a returning member reclaims", "t=2", "A@1:t0 B@2:t0,t1", allStrategies, checks{expectCounts("t", 1, 1)}},
		{"tied claims", "t=4", "A@3:t0,t1 B@3:t0,t2 C", cooperativeStrategies, checks{expectFirstRound("A{t1(,t3)?} B{t2(,t3)?} C{(t3)?}")}},
		{"one generation behind, still consuming", "t=4", "A@4:t0,t1 B@5:t2,t3 C", cooperativeStrategies,
			checks{expectFirstRound("(A{t.} B{t2,t3}|A{t0,t1} B{t.}) C{}"), func(t *testing.T, o roundStates) {
				assert.Equal(t, 1, o.lastState().countOwned("t")[2])
			}}},
		{"a stale claim hides a transfer", "t=4", "A@1:t0 B@2:t0,t1,t2,t3", cooperativeStrategies,
			checks{expectFirstRound("A{} B{t.,t.}"), expectCounts("t", 2, 2)}},
		{"the newest claimant has unsubscribed", "t=1 u=1", "A:t@1:t0 B:u@2:t0", cooperativeStrategies,
			checks{expectFirstRound("A{} B{u0}"), expectFinal("A{t0} B{u0}")}},
		{"claims that cannot exist", "t=2", "A@1:t-1,t0,t7 B", stickyStrategies, checks{expectFinal("A{t0} B{t1}")}},
		{"numbers sorted as text", "t=12", "A B C D E", evenMemberStrategies[:1],
			checks{expectFinal("A{t0,t5,t10} B{t1,t6,t11} C{t2,t7} D{t3,t8} E{t4,t9}")}},
	} {
		for _, s := range c.strategies {
			t.Run(c.name+"/"+s.Name(), func(t *testing.T) {
				o := runRebalance(t, s, parseGroup(t, c.topics, c.members))
				for _, check := range c.checks {
					check(t, o)
				}
			})
		}
	}
}

func TestBalanceAwareSpreadsOverHosts(t *testing.T) {
	g := parseGroup(t, "t=4", "A@1:t0 B@1:t1 C@1:t2 D@1:t3 E F G H")
	for i := range g.Members {
		g.Members[i].Host = []string{"first", "second"}[i/4]
	}
	counts := runRebalance(t, strategies.BalanceAware(), g).lastState().countOwned("t")
	assert.ElementsMatch(t, []int{1, 1, 0, 0}, counts[:4])
	assert.ElementsMatch(t, []int{1, 1, 0, 0}, counts[4:])
}

func TestRackMovesAreWithheld(t *testing.T) {
	g := parseGroup(t, "t=2", "A@1:t0 B@1:t1")
	g.Topics[0].Racks = [][]string{{"1"}, {"2"}}
	g.Members[0].Rack, g.Members[1].Rack = "2", "1"
	for _, option := range []strategies.Option{strategies.RackAware(), strategies.RackAwareReplicas()} {
		for _, s := range []strategies.Strategy{strategies.CooperativeSticky(option), strategies.BalanceAware(option)} {
			o := runRebalance(t, s, g)
			assert.Equal(t, "A{} B{}", o[0].formatOwned())
			assert.Equal(t, "A{t1} B{t0}", o.lastState().formatOwned())
		}
	}
}

func TestMemberListedTwice(t *testing.T) {
	g := parseGroup(t, "t=2", "A A")
	for _, s := range allStrategies {
		for _, path := range planningPaths {
			assigned, err := path.planRound(s, g, 1)
			require.NoError(t, err)
			assert.Equal(t, assignments{"A": {"t": {0, 1}}}, assigned, "%s %s", s.Name(), path.name)
		}
	}
}

func TestOneLargeTopic(t *testing.T) {
	g := parseGroup(t, "t=3000", "")
	for i := range 450 {
		g.Members = append(g.Members, strategies.Member{ID: strconv.Itoa(i), Topics: []string{"t"}})
	}
	for _, s := range allStrategies {
		for _, path := range planningPaths {
			assigned, err := path.planRound(s, g, 1)
			require.NoError(t, err)
			sizes := map[int]int{}
			for _, topics := range assigned {
				sizes[len(topics["t"])]++
			}
			assert.Equal(t, map[int]int{6: 150, 7: 300}, sizes, "%s %s", s.Name(), path.name)
		}
	}
}
