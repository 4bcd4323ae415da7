package model

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// referenceGroup is a Group with its input as names and maps, from which the tests compute
// the expected results by brute force.
type referenceGroup struct {
	*Group
	random          *rand.Rand
	topicsByMember  [][]string // by member, in any order and with repeats
	partitionCounts map[string]int32
}

func checkRandomGroups(t *testing.T, property func(*rapid.T, referenceGroup)) {
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		g := referenceGroup{random: random, topicsByMember: make([][]string, 1+random.IntN(25)), partitionCounts: map[string]int32{}}
		topicCount, rackCount, builder := 1+random.IntN(12), 1+random.IntN(40), NewBuilder(len(g.topicsByMember))
		for m := range g.topicsByMember {
			for range random.IntN(6) {
				name := fmt.Sprint("t", random.IntN(topicCount))
				g.topicsByMember[m], g.partitionCounts[name] = append(g.topicsByMember[m], name), random.Int32N(8)
			}
			subscription, err := builder.InternSubscription(g.topicsByMember[m])
			require.NoError(t, err)
			member, err := builder.AddMember(fmt.Sprintf("m%02d", m), subscription)
			require.NoError(t, err)
			member.Generation = random.Int32N(3)
			builder.SetInstanceIDAndRack("", g.drawRackName(rackCount))
		}
		var err error
		g.Group, err = builder.Build(func(topic string) int32 { return g.partitionCounts[topic] })
		require.NoError(t, err)
		property(t, g)
	})
}

// drawRackName returns one of rackCount names, of which the first is empty.
func (g referenceGroup) drawRackName(rackCount int) string {
	if rack := g.random.IntN(rackCount); rack > 0 {
		return fmt.Sprint("rack-", rack)
	}
	return ""
}

func TestBuildIndexesExistingTopics(t *testing.T) {
	checkRandomGroups(t, func(t *rapid.T, g referenceGroup) {
		names := slices.DeleteFunc(slices.Sorted(maps.Keys(g.partitionCounts)), func(name string) bool { return g.partitionCounts[name] == 0 })
		require.Len(t, g.Topics(), len(names))
		end, setBySubscribers := int32(0), map[string]int32{}
		for i, topic := range g.Topics() {
			require.Equal(t, Topic{names[i], PartitionRange{end, end + g.partitionCounts[names[i]]}, topic.SubscriberSet}, topic)
			end = topic.End
			var subscribers []int32
			for m, topics := range g.topicsByMember {
				if slices.Contains(topics, topic.Name) {
					subscribers = append(subscribers, int32(m))
				}
				require.Equal(t, slices.Contains(topics, topic.Name), g.IsSubscribed(MemberIndex(m), int32(i)))
			}
			require.Equal(t, subscribers, g.Subscribers(nil).At(topic.SubscriberSet))
			setBySubscribers[fmt.Sprint(subscribers)] = topic.SubscriberSet
		}
		if len(names) > 0 {
			require.Equal(t, len(setBySubscribers), g.SubscriberSets().Len())
		}
	})
}

func TestUniqueNewestClaimDeterminesPreviousOwner(t *testing.T) {
	checkRandomGroups(t, func(t *rapid.T, g referenceGroup) {
		claims, claimants := g.NewClaimResolver(), map[int32][]int{}
		for m := range g.topicsByMember {
			claims.BeginMember(m, true)
			for _, i := range g.random.Perm(len(g.Topics())) {
				topic := g.Topics()[i]
				partition := g.random.Int32N(4 * topic.Len())
				if claims.Add(topic.Name, []int32{partition, -1, partition}); partition < topic.Len() {
					claimants[topic.Start+partition] = append(claimants[topic.Start+partition], m)
				}
				claims.Add("unknown", []int32{0})
			}
		}
		claims.ResolveClaims()
		for _, topic := range g.Topics() {
			for p := topic.Start; p < topic.End; p++ {
				expected := NoOwner
				for _, m := range claimants[p] {
					isConflicting := func(other int) bool { return other != m && g.members[other].Generation >= g.members[m].Generation }
					if !slices.ContainsFunc(claimants[p], isConflicting) && slices.Contains(g.topicsByMember[m], topic.Name) {
						expected = MemberIndex(m)
					}
				}
				require.Equal(t, expected, g.PreviousOwners()[p])
			}
		}
	})
}

func TestAssignmentsListEachOwnersPartitions(t *testing.T) {
	checkRandomGroups(t, func(t *rapid.T, g referenceGroup) {
		plan, expected := NewPlan(g.Group, IgnoreRacks), map[string]map[string][]int32{}
		for _, topic := range g.Topics() {
			for partition := range topic.Len() {
				if m := g.random.IntN(len(g.topicsByMember) + 1); m < len(g.topicsByMember) {
					plan.Assign(topic.Start+partition, MemberIndex(m))
					id := g.members[m].ID
					if expected[id] == nil {
						expected[id] = map[string][]int32{}
					}
					expected[id][topic.Name] = append(expected[id][topic.Name], partition)
				}
			}
		}
		require.Equal(t, expected, plan.Assignments(false))
		require.Len(t, plan.Assignments(true), len(g.topicsByMember))
	})
}

func TestLocalityAndRackClassesIdentifyCrossRackMembers(t *testing.T) {
	checkRandomGroups(t, func(t *rapid.T, g referenceGroup) {
		racks, replicas, count := g.InitReplicaRacks(), make([][]string, g.PartitionCount()), 1+g.random.IntN(60)
		for p := range g.PartitionCount() {
			for range g.random.IntN(4) {
				replicas[p] = append(replicas[p], g.drawRackName(count))
				racks.AddReplica(p, racks.InternRack(replicas[p][len(replicas[p])-1]))
			}
		}
		for p := range g.PartitionCount() {
			var names []string
			for _, rack := range racks.Replicas(p) {
				names = append(names, racks.Names()[rack])
			}
			require.Equal(t, replicas[p], names)
		}
		for mode, replicaCount := range map[RackMode]int{PreferredLeader: 1, AnyReplica: 3} {
			locality, classes := g.ComputeLocality(mode), g.ComputeRackClasses(mode)
			if require.LessOrEqual(t, classes.Count, len(g.topicsByMember)); locality == nil {
				require.False(t, g.HasMemberRacks())
				continue
			}
			for p := range g.PartitionCount() {
				selected := slices.DeleteFunc(slices.Clone(replicas[p][:min(replicaCount, len(replicas[p]))]), func(rack string) bool { return rack == "" })
				localClasses := classes.RackSets.At(classes.RackSetIndex(p))
				for m := range int32(len(g.topicsByMember)) {
					rack := g.MemberDetails(int(m)).Rack
					isCrossRack := rack != "" && len(selected) > 0 && !slices.Contains(selected, rack)
					require.Equal(t, isCrossRack, locality.IsCrossRack(locality.RackSetIndex(p), locality.MemberRack[m]))
					require.Equal(t, !isCrossRack && len(selected) > 0, slices.Contains(localClasses, classes.MemberClass(m)))
				}
			}
		}
	})
}

func TestExpandReplacesItemsWithRanges(t *testing.T) {
	lists := CSRLists{items: []int32{0, 2, 1}, ends: []int32{2, 2, 3}}
	require.Equal(t, lists, lists.Expand([]int32{0, 1, 2, 3}))
	require.Equal(t, CSRLists{items: []int32{0, 1, 3, 4, 5, 2}, ends: []int32{5, 5, 6}}, lists.Expand([]int32{0, 2, 3, 6}))
}

func TestListsBeyondTheLinearScanAreInterned(t *testing.T) {
	builder := NewBuilder(0)
	internTopics := func(topics ...string) int32 {
		index, err := builder.InternSubscription(topics)
		require.NoError(t, err)
		return index
	}
	for i := range MaxLinearScanLists {
		internTopics(fmt.Sprint(i))
	}
	index := internTopics("a", "b", "z")
	internTopics("other")
	require.Equal(t, index, internTopics("a", "b", "z"))
	require.NotEqual(t, index, internTopics("a", "c", "z"))
}
