package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kassign/kassign/internal/cli/inspect"
	"github.com/kassign/kassign/internal/kafka/wire"
	"github.com/kassign/kassign/strategies"
)

type members = []kmsg.DescribeGroupsResponseGroupMember

// requireCheckProblems requires exit status 2, and returns the reported problems.
func requireCheckProblems(t *testing.T, args ...string) []string {
	t.Helper()
	o := runKassign(t, append(args, "--wait=0s", "--json")...)
	require.Equal(t, exitCheckFailed, o.status, o.stderr)
	var findings inspect.Findings
	require.NoError(t, json.Unmarshal([]byte(o.stdout), &findings))
	assert.Equal(t, "kassign: "+strings.Join(findings.Problems, "\nkassign: ")+"\n", o.stderr)
	return findings.Problems
}

func TestCheckPassesOptimalGroupWithNonZeroSpread(t *testing.T) {
	for name, group := range map[string]members{
		"2, 1 and 1 pods on a node": {
			newMember("a", "x", "y").withPartitions(0), newMember("a", "x", "y").withPartitions(1), newMember("b", "x", "y").withPartitions(2), newMember("c", "x", "y").withPartitions(3),
		},
		"capacities":            {newMember("a", "x").withMetadata(wire.MemberMetadata{Capacity: 3}).withPartitions(0, 1, 2), newMember("b", "x").withPartitions(3)},
		"unequal subscriptions": {newMember("a", "orders").withPartitions(0, 1, 2, 3, 4, 5), newMember("b", "x").withPartitions(0, 1), newMember("c", "x").withPartitions(2, 3)},
	} {
		t.Run(name, func(t *testing.T) {
			c := newFakeCluster(t).stubGroups(newStableGroup("g", strategies.BalanceAwareName, group...))
			requireSuccess(t, c.buildInspectArgs("g", "--check", "--expect", strategies.BalanceAwareName)...)
			assert.Contains(t, requireCheckProblems(t, c.buildInspectArgs("g", "--max-spread=1")...)[0], "over --max-spread 1")
		})
	}
}

// stubTopicRacks serves metadata for topics, on brokers in the racks "0" and "1".
func (c fakeCluster) stubTopicRacks(topics []strategies.Topic) fakeCluster {
	address := netip.MustParseAddrPort(c.address)
	c.stubResponse(kmsg.Metadata, func(r kmsg.Response) {
		metadata, brokerIn := r.(*kmsg.MetadataResponse), map[string]int32{"0": 0, "1": 1}
		for rack, id := range brokerIn {
			metadata.Brokers = append(metadata.Brokers, kmsg.MetadataResponseBroker{NodeID: id, Host: address.Addr().String(), Port: int32(address.Port()), Rack: &rack})
		}
		for _, topic := range topics {
			described := kmsg.MetadataResponseTopic{Topic: &topic.Name}
			for p, racks := range topic.Racks {
				described.Partitions = append(described.Partitions, kmsg.MetadataResponseTopicPartition{Partition: int32(p), Replicas: []int32{brokerIn[racks[0]]}})
			}
			metadata.Topics = append(metadata.Topics, described)
		}
	})
	return c
}

func TestCheckPassesEveryPlannedAssignment(t *testing.T) {
	const cases = 300
	// This seed has a group where only a plan that ignores racks would even out the traffic.
	random := rand.New(rand.NewPCG(39, 9))
	traffic := ratesByTopic{}
	topics := []strategies.Topic{{Name: "audit", Partitions: 6}, {Name: "orders", Partitions: 6}, {Name: "x", Partitions: 4}, {Name: "y", Partitions: 4}}
	for i, topic := range topics {
		for range topic.Partitions {
			rate := 100 + random.Int64N(1+random.Int64N(5000))
			traffic[topic.Name], topics[i].Weights = append(traffic[topic.Name], rate), append(topics[i].Weights, float64(rate))
			topics[i].Racks = append(topics[i].Racks, []string{fmt.Sprint(random.IntN(2))})
		}
	}
	var groups []kmsg.DescribeGroupsResponseGroup
	for i := range cases {
		name := []string{strategies.BalanceAwareName, strategies.LoadAwareName}[i%2]
		config, options := wire.StrategyConfig{}, []strategies.Option{strategies.RackAware()}
		if random.IntN(2) == 0 {
			config.CoPartitionSets = [][]string{{"x", "y"}, {"audit", "orders"}}
			options = append(options, strategies.CoPartition("x", "y"), strategies.CoPartition("audit", "orders"))
		}
		planned := make([]strategies.Member, 1+random.IntN(8))
		for m := range planned {
			planned[m] = strategies.Member{
				ID: fmt.Sprint(m), Host: fmt.Sprint(random.IntN(4)), Rack: fmt.Sprint(random.IntN(2)), Capacity: 1 + random.IntN(1+i%3),
				Topics: []string{"audit", "orders", "x", "y"}[random.IntN(1+i%4):],
			}
		}
		model, err := strategies.NewGroup(planned, topics)
		require.NoError(t, err)
		strategy, err := strategies.ByName(name, options...)
		require.NoError(t, err)
		plan, err := strategies.Run(strategy, model)
		require.NoError(t, err)

		group := newStableGroup(fmt.Sprint(i), name)
		for _, m := range planned {
			metadata := wire.MemberMetadata{Host: m.Host, Rack: m.Rack, Capacity: int32(m.Capacity), StrategyConfig: config.Encode()}
			group.Members = append(group.Members, newMember(m.ID, m.Topics...).withMetadata(metadata).withAssignment(plan.Assignments()[m.ID]))
		}
		groups = append(groups, group)
	}
	c := newFakeCluster(t).stubGroups(groups...).stubRates(traffic).stubTopicRacks(topics)
	assert.Len(t, runAndDecodeJSON[inspect.Listing](t, c.buildInspectArgs("--check", "--timeout=1m")...).Groups, cases)
}

func TestCheckIgnoresRacks(t *testing.T) {
	rackLocal, crossRack := newMember("a", "x"), newMember("b", "x")
	rackLocal.rack, crossRack.rack = new("krack"), new("elsewhere")
	c := newFakeCluster(t).stubGroups(newStableGroup("g", "custom", rackLocal.withPartitions(0), crossRack.withPartitions(1, 2), newMember("c", "x").withPartitions(3)))
	assert.Equal(t, 1, runAndDecodeJSON[inspect.Inspection](t, c.buildInspectArgs("g", "--check", "--rack-aware")...).Moves)
}

func TestCheckHonoursCoPartitioning(t *testing.T) {
	newCoLocatedCluster := func(config wire.StrategyConfig) fakeCluster {
		member := func(host string) fakeMember {
			return newMember(host, "x", "y").withMetadata(wire.MemberMetadata{StrategyConfig: config.Encode()})
		}
		return newFakeCluster(t).stubGroups(newStableGroup("g", strategies.BalanceAwareName, member("a").withPartitions(0, 1), member("b").withPartitions(2), member("c").withPartitions(3)))
	}
	requireCheckProblems(t, newCoLocatedCluster(wire.StrategyConfig{}).buildInspectArgs("g", "--check")...)
	for _, args := range [][]string{
		newCoLocatedCluster(wire.StrategyConfig{CoPartitionSets: [][]string{{"x", "y"}}}).buildInspectArgs(),
		newCoLocatedCluster(wire.StrategyConfig{CoPartitionSets: [][]string{{}}}).buildInspectArgs(),
		newCoLocatedCluster(wire.StrategyConfig{}).buildInspectArgs("--co-partition=x, y"),
		newCoLocatedCluster(wire.StrategyConfig{}).buildInspectArgs("--co-partition=*"),
	} {
		assert.Zero(t, runAndDecodeJSON[inspect.Inspection](t, append(args, "g", "--check")...).Moves)
	}
	crossed := newFakeCluster(t).stubGroups(newStableGroup("g", "sticky",
		newMember("a", "x", "y").withAssignment(map[string][]int32{"x": {0, 1}, "y": {2, 3}}), newMember("b", "x", "y").withAssignment(map[string][]int32{"x": {2, 3}, "y": {0, 1}})))
	requireSuccess(t, crossed.buildInspectArgs("g", "--check")...)
	assert.Equal(t, []string{`group "g" has co-partitioned topics whose partitions of the same number are on different members`},
		requireCheckProblems(t, crossed.buildInspectArgs("g", "--check", "--co-partition=x,y")...))

	tooLong := newCoLocatedCluster(wire.StrategyConfig{CoPartitionSets: [][]string{{"x", "y", strings.Repeat("z", 249)}}})
	assert.Contains(t, requireSuccess(t, tooLong.buildInspectArgs("g", "--check")...), "is not checked")
}

func TestCheckIgnoresHostSpreadUnderFleetOption(t *testing.T) {
	for _, fleet := range []bool{false, true} {
		member := func(host, topic string) fakeMember {
			return newMember(host, topic).withMetadata(wire.MemberMetadata{StrategyConfig: wire.StrategyConfig{Fleet: fleet}.Encode()})
		}
		// Each topic's remainder partition is on the same machine.
		c := newFakeCluster(t).stubGroups(newStableGroup("g", strategies.BalanceAwareName,
			member("a", "x").withPartitions(0, 1), member("b", "x").withPartitions(2), member("c", "x").withPartitions(3),
			member("a", "y").withPartitions(0, 1), member("b", "y").withPartitions(2), member("c", "y").withPartitions(3)))
		assert.Equal(t, fleet, runKassign(t, c.buildInspectArgs("g", "--check")...).status == 0)
	}
}

func TestCheckDetectsFaultsThatMaxSpreadDoesNot(t *testing.T) {
	for expected, group := range map[string]members{
		"has partitions with no owner: 2 (x[2], x[3])": {newMember("a", "x").withPartitions(0), newMember("b", "x").withPartitions(1)},
		"has partitions assigned to a second member: 1 (x[0])": {
			newMember("a", "x").withPartitions(0, 1, 2), newMember("b", "x").withPartitions(0, 3),
		},
		"is less even than it could be: 1 move would reduce the member spread from 2 to 1": {
			newMember("proxy", "x", "y").withPartitions(0, 1), newMember("proxy", "x", "y").withPartitions(2), newMember("proxy", "x", "y").withPartitions(3),
		},
	} {
		c := newFakeCluster(t).stubGroups(newStableGroup("g", "custom", group...))
		requireSuccess(t, c.buildInspectArgs("g", "--max-spread=1")...)
		assert.Equal(t, []string{`group "g" ` + expected}, requireCheckProblems(t, c.buildInspectArgs("g", "--check")...))
	}
}

func TestUnsubscribedOwnerIsReported(t *testing.T) {
	c := newFakeCluster(t).stubGroups(newStableGroup("g", "custom", newMember("a", "x").withPartitions(0, 1), newMember("b", "y").withAssignment(map[string][]int32{"x": {2, 3}})))
	const expectedProblem = `group "g" has partitions assigned to a member that does not subscribe to their topic: 2 (x[2], x[3])`
	inspection := runAndDecodeJSON[inspect.Inspection](t, c.buildInspectArgs("g")...)
	assert.Contains(t, inspection.Warnings, expectedProblem+".")
	assert.Equal(t, []int{2, 4}, []int{inspection.Groups[0].Skew.UnsubscribedOwner, inspection.Actual.Unowned})
	assert.Equal(t, []string{
		`group "g" runs custom, not range`,
		`group "g" has partitions with no owner: 4 (y[0], y[1], y[2] and 1 more)`,
		expectedProblem,
	}, requireCheckProblems(t, c.buildInspectArgs("g", "--expect=range")...))
	assertFailure(t, "--expect needs", c.buildInspectArgs("g", "--expect=")...)
}

func TestCheckRetriesDuringCooperativeTransfer(t *testing.T) {
	c := newFakeCluster(t)
	var asked atomic.Int32
	c.stubResponse(kmsg.DescribeGroups, func(r kmsg.Response) {
		group := newStableGroup("g", "cooperative-sticky", newMember("a", "x").withPartitions(0, 1), newMember("b", "x").withPartitions(2, 3))
		if asked.Add(1) == 1 {
			group.Members[1] = newMember("b", "x").withPartitions()
		}
		r.(*kmsg.DescribeGroupsResponse).Groups = []kmsg.DescribeGroupsResponseGroup{group}
	})
	requireSuccess(t, c.buildInspectArgs("g", "--check", "--wait=10ms")...)
}

func TestCheckHonoursRangeCompatibility(t *testing.T) {
	newRangeMember := func(host string) fakeMember {
		return newMember(host, "x", "y").withMetadata(wire.MemberMetadata{RangeCompatible: true})
	}
	group := newStableGroup("g", strategies.BalanceAwareName, newRangeMember("a").withPartitions(0, 1), newRangeMember("b").withPartitions(2), newRangeMember("c").withPartitions(3))
	assert.Zero(t, runAndDecodeJSON[inspect.Inspection](t, newFakeCluster(t).stubGroups(group).buildInspectArgs("g", "--check")...).Moves)
}

func TestCheckIgnoresBalanceDuringRollout(t *testing.T) {
	newRolloutArgs := func(assignor string, partitions ...int32) []string {
		waiting := newMember("b", "x").withPartitions()
		assignment := kmsg.ConsumerMemberAssignment{UserData: wire.RolloutStatus{IsWaiting: true}.Encode().AppendTo(nil)}
		waiting.MemberAssignment = assignment.AppendTo(nil)
		return newFakeCluster(t).stubGroups(newStableGroup("g", assignor, newMember("a", "x").withPartitions(partitions...), waiting)).buildInspectArgs("g", "--check")
	}
	assert.Contains(t, requireSuccess(t, newRolloutArgs(strategies.BalanceAwareName, 0, 1, 2, 3)...), "its leader defers balancing")
	assert.Equal(t, []string{`group "g" has partitions with no owner: 1 (x[3])`}, requireCheckProblems(t, newRolloutArgs(strategies.BalanceAwareName, 0, 1, 2)...))
	assert.Contains(t, requireCheckProblems(t, newRolloutArgs("custom", 0, 1, 2, 3)...)[0], "less even", "another assignor's user data has no such meaning")
}

func TestCheckIgnoresBalanceOfGroupPlannedByLag(t *testing.T) {
	relieved := newMember("b", "x").withPartitions()
	assignment := kmsg.ConsumerMemberAssignment{UserData: wire.LagStatus.AppendTo(nil)}
	relieved.MemberAssignment = assignment.AppendTo(nil)
	c := newFakeCluster(t).stubGroups(newStableGroup("g", strategies.LoadAwareName, newMember("a", "x").withPartitions(0, 1, 2, 3), relieved))
	assert.Contains(t, requireSuccess(t, c.buildInspectArgs("g", "--check")...), "for lag")
}

func TestRevisionsAreShown(t *testing.T) {
	newRevisionMember := func(host string, revision uint32) fakeMember {
		return newMember(host, "x").withMetadata(wire.MemberMetadata{Revision: revision})
	}
	c := newFakeCluster(t).stubGroups(newStableGroup("g", strategies.BalanceAwareName,
		newRevisionMember("a", 0xabc).withPartitions(0, 1), newRevisionMember("b", 0xabc).withPartitions(2), newRevisionMember("c", 0xdef).withPartitions(3)))
	output := requireSuccess(t, c.buildInspectArgs("g", "--members")...)
	assert.Regexp(t, `pod-c +c +x\[3\] +1 +00000def\n`, output)
	assert.Contains(t, output, `Group "g" has 2 revisions: 00000abc (2 members), 00000def (1 member).`)
}
