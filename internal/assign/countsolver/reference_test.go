package countsolver

import (
	"cmp"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/kassign/kassign/internal/assign/fleetquota"
	"github.com/kassign/kassign/internal/assign/model"
	_ "github.com/kassign/kassign/internal/testutil/seeded"
)

// The reference implementation enumerates every plan and computes its costs.

// fixture is an aggregated problem and its rack classes.
type fixture struct {
	*problem
	racks model.RackClasses
}

// groupLimits is the maximum of members, topics and partitions per topic.
type groupLimits struct{ members, topics, partitions int32 }

var (
	tinyLimits   = groupLimits{4, 3, 3} // small enough to enumerate every plan
	mediumLimits = groupLimits{90, 12, 60}
)

// checkFixtures runs property on random non-empty groups.
func checkFixtures(t *testing.T, size groupLimits, property func(*rapid.T, fixture)) {
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		goals := Goals{Spread: random.IntN(3) > 0, Racks: model.RackMode(random.IntN(3))}
		if goals.Spread && random.IntN(5) == 0 {
			goals.Fleet = fleetquota.New("own", map[string][]string{"own": {"0", "1"}, "other": {"0"}})
		}
		group := generateGroup(t, random, size)
		property(t, fixture{aggregateProblem(group, goals), computeRackClasses(group, goals.Racks)})
	})
}

func generateGroup(t *rapid.T, random *rand.Rand, size groupLimits) *model.Group {
	drawUpTo := func(limit int32) int32 { return 1 + random.Int32N(limit) }
	drawOneOrUpTo := func(limit int32) int32 { return 1 + random.Int32N(2)*(drawUpTo(limit)-1) }
	members, sizes, names := drawUpTo(size.members), map[string]int32{}, []string{}
	for topic, distinct := range slices.Repeat([]int32{drawUpTo(size.partitions)}, int(drawUpTo(size.topics))) {
		names = append(names, fmt.Sprint(topic))
		sizes[names[topic]] = size.partitions + 1 - drawUpTo(distinct)
	}
	lists := make([][]string, drawOneOrUpTo(members))
	for i := range lists {
		random.Shuffle(len(names), func(a, b int) { names[a], names[b] = names[b], names[a] })
		lists[i] = slices.Clone(names[:drawUpTo(int32(len(names)))])
	}
	racks, capacities, hosts := []string{"a", "b", "c", "", "d"}[:drawUpTo(5)], drawOneOrUpTo(model.MaxCapacity), drawUpTo(2*members)
	builder := model.NewBuilder(int(members))
	for m := range members {
		subscription, err := builder.AddSubscription(lists[random.IntN(len(lists))])
		require.NoError(t, err)
		_, err = builder.AddMember(fmt.Sprintf("%03d", m), subscription)
		require.NoError(t, err)
		builder.SetHost(fmt.Sprint(m%hosts), drawUpTo(capacities))
		builder.SetInstanceIDAndRack("", racks[random.IntN(len(racks))])
	}
	group, err := builder.Build(func(topic string) int32 { return sizes[topic] })
	require.NoError(t, err)

	claims, replicas, owners, unowned := group.NewClaimResolver(), group.InitReplicaRacks(), drawUpTo(members), random.Int32N(6)
	for _, topic := range group.Topics() {
		for p := topic.Start; p < topic.End; p++ {
			if drawUpTo(5) > unowned {
				claims.BeginMember(int(random.Int32N(owners)), true)
				claims.Add(topic.Name, []int32{p - topic.Start})
			}
			for range random.IntN(3) {
				replicas.AddReplica(p, replicas.InternRack([]string{"a", "b", "c", "e"}[random.IntN(4)]))
			}
		}
	}
	claims.ResolveClaims()
	return group
}

// enumeratePlans yields every plan in which all partitions go to subscribers.
func (s fixture) enumeratePlans() iter.Seq[[]model.MemberIndex] {
	return func(yield func([]model.MemberIndex) bool) {
		owners, subscribers := model.NewUnassignedOwners(s.group.PartitionCount()), s.group.Subscribers(nil)
		var enumerateFrom func(topic int, p int32) bool
		enumerateFrom = func(topic int, p int32) bool {
			if p == s.group.PartitionCount() {
				return yield(owners)
			}
			if p == s.group.Topics()[topic].End {
				topic++
			}
			for _, m := range subscribers.At(s.group.Topics()[topic].SubscriberSet) {
				if owners[p] = model.MemberIndex(m); !enumerateFrom(topic, p+1) {
					return false
				}
			}
			return true
		}
		enumerateFrom(0, 0)
	}
}

// planCounts is the partition counts of a plan.
type planCounts struct {
	shares       [][]int32 // by shareRowIndex, then by member
	loads, hosts []int32
}

func (s fixture) shareRowIndex(topic int32) int32 {
	if s.goals.Spread {
		return topic
	}
	return s.group.Topics()[topic].SubscriberSet
}

func (s fixture) countPlan(owners []model.MemberIndex) planCounts {
	members := len(s.group.Members())
	t := planCounts{make([][]int32, len(s.group.Topics())), make([]int32, members), make([]int32, s.hostCount)}
	for row := range t.shares {
		t.shares[row] = make([]int32, members)
	}
	for i, topic := range s.group.Topics() {
		for _, m := range owners[topic.Start:topic.End] {
			t.shares[s.shareRowIndex(int32(i))][m]++
			if t.loads[m]++; s.goals.Spread {
				t.hosts[s.hostByMember[m]]++
			}
		}
	}
	return t
}

// costVector is a plan's cost under goals 1 to 5. Compare two with slices.Compare.
type costVector []int64

func (s fixture) computeCosts(owners []model.MemberIndex) costVector {
	t, c, members := s.countPlan(owners), make(costVector, 5), s.group.Members()
	square := func(count, capacity int32) int64 { return int64(count) * int64(count) * 720_720 / int64(capacity) }
	hosts := make([]fleetquota.Host, s.hostCount)
	for m, member := range members {
		if !s.goals.Spread {
			c[0] += square(t.loads[m], 1)
			continue
		}
		c[0] += square(t.loads[m], member.Capacity)
		for _, shares := range t.shares {
			c[1] += square(shares[m], member.Capacity)
		}
		host := &hosts[s.hostByMember[m]]
		*host = fleetquota.Host{Name: s.group.MemberDetails(m).Host, Capacity: max(host.Capacity, member.Capacity)}
	}
	if s.goals.Fleet != nil {
		for host, quota := range s.goals.Fleet.ComputeQuotas(hosts, s.group.LookUpPartitionCount) {
			c[2] += square(t.hosts[host]-quota, 1)
		}
	} else {
		for host, load := range t.hosts {
			c[2] += square(load, hosts[host].Capacity)
		}
	}
	locality := s.group.ComputeLocality(s.goals.Racks)
	for p, m := range owners {
		if locality != nil && locality.IsCrossRack(locality.RackSetIndex(int32(p)), locality.MemberRack[m]) {
			c[3]++
		}
		if previous := s.group.PreviousOwners()[p]; previous != model.NoOwner && previous != m {
			c[4]++
		}
	}
	return c
}

// isWithinBounds reports whether every count of owners is within w.
func (s fixture) isWithinBounds(w planBounds, owners []model.MemberIndex) bool {
	t := s.countPlan(owners)
	isWithin := func(w bounds, count int32) bool { return w.Low <= count && count <= w.High }
	for i, b := range s.topicClasses {
		for j, share := range w.topicClassShares(s.problem, b) {
			for _, topic := range s.topicsByClass.At(int32(i)) {
				for _, m := range s.membersByClass.At(s.subscriberClasses(b)[j]) {
					if !isWithin(share, t.shares[s.shareRowIndex(topic)][m]) {
						return false
					}
				}
			}
		}
	}
	return slices.EqualFunc(w.loads, t.loads, isWithin) && (w.hosts == nil || slices.EqualFunc(w.hosts, t.hosts, isWithin))
}

// assignAndValidate runs assignPartitions on c, and validates the plan.
func (s fixture) assignAndValidate(t require.TestingT, c batchSeq) []model.MemberIndex {
	plan := model.NewPlan(s.group, s.goals.Racks)
	assignPartitions(s.group, c, plan.ResetTarget())
	require.NoError(t, plan.Validate())
	return plan.TargetAssignment()
}

// minCostVector returns the lower of two costs, of which the first may be nil.
func minCostVector(a, b costVector) costVector {
	if cmp.Or(len(b)-len(a), slices.Compare(a, b)) > 0 {
		return b
	}
	return a
}
