package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jedib0t/go-pretty/v6/text"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	kfranz "github.com/kassign/kassign/adapters/franz"
	"github.com/kassign/kassign/coordcore/sim"
	"github.com/kassign/kassign/internal/cli/inspect"
	"github.com/kassign/kassign/internal/cli/render"
	"github.com/kassign/kassign/internal/cli/simulate"
	"github.com/kassign/kassign/internal/kafka/wire"
	"github.com/kassign/kassign/strategies"
)

func getTotalsByMachine(p render.Placement) map[string]int {
	byMachine := map[string]int{}
	for _, load := range p.Machines {
		byMachine[load.Machine] = load.Total
	}
	return byMachine
}

func TestInspectPrintsSpreads(t *testing.T) {
	c := newFakeCluster(t).stubGroups(newSkewedGroup())
	assert.Equal(t, `Group "billing" has uneven partition counts: under BalanceAware, 4 moves would
reduce the machine spread from 6 to 0, the topic spread from 3 to 0, the member
spread from 4 to 0.

                Actual      Best
                        possible
--------------  ------  --------
Machine spread       6         0
Topic spread         3         0
Member spread        4         0

Machine  Total  audit  orders
-------  -----  -----  ------
a            7      3       4
b            4      3       1
c            1      0       1

A spread is the maximum partition count minus the minimum, ignoring capacity.
Moves that BalanceAware would need: 4.
Group "billing": assignor "cooperative-sticky", members: 6.
`, requireSuccess(t, c.buildInspectArgs("billing")...))

	requireSuccess(t, c.buildInspectArgs("billing", "--max-spread=6")...)
	over := runKassign(t, c.buildInspectArgs("billing", "--max-spread=5")...)
	assert.Equal(t, exitCheckFailed, over.status)
	assert.Contains(t, over.stderr, "the machine spread is 6")
	assert.Contains(t, over.stdout, "Machine spread")
}

func TestInspectSendsOnlyReadRequests(t *testing.T) {
	c := newFakeCluster(t, kfake.AllowAutoTopicCreation())
	var sent sync.Map
	c.Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
		sent.Store(kmsg.Key(request.Key()), true)
		return nil, nil, false
	})
	assertFailure(t, `group "nobody" does not exist`, c.buildInspectArgs("nobody")...)

	c.stubGroups(newStableGroup("billing", "range", newMember("a", "orders").withPartitions(0, 1, 2, 3, 4, 5), newMember("a", "deleted").withPartitions(0)))
	assert.Equal(t, map[string]int{"a": 6}, getTotalsByMachine(runAndDecodeJSON[inspect.Inspection](t, c.buildInspectArgs("billing")...).Actual))
	assert.Nil(t, c.TopicInfo("deleted"))
	reads := []kmsg.Key{kmsg.ApiVersions, kmsg.Metadata, kmsg.FindCoordinator, kmsg.DescribeGroups, kmsg.ConsumerGroupDescribe, kmsg.ListGroups}
	var keys []kmsg.Key
	for key := range sent.Range {
		keys = append(keys, key.(kmsg.Key))
	}
	assert.ElementsMatch(t, reads, keys)
}

func TestInspectSnapshotSimulateWithLiveMembers(t *testing.T) {
	c := newFakeCluster(t)
	for i, host := range []string{"small", "large"} {
		client, err := kgo.NewClient(kgo.SeedBrokers(c.address), kgo.ConsumerGroup("billing"), kgo.ConsumeTopics("orders", "audit"),
			kgo.HeartbeatInterval(100*time.Millisecond),
			kgo.Balancers(kfranz.Balancer(strategies.BalanceAware(strategies.Host(host), strategies.Capacity(i+1)))))
		require.NoError(t, err)
		t.Cleanup(client.Close)
	}
	require.Eventually(t, func() bool {
		return strings.Contains(runKassign(t, c.buildInspectArgs("billing")...).stdout, "small        4")
	}, time.Minute, 50*time.Millisecond)

	snapshot := filepath.Join(t.TempDir(), "snapshot.json")
	inspection := runAndDecodeJSON[inspect.Inspection](t, c.buildInspectArgs("billing", "--save", snapshot)...)
	assert.Equal(t, map[string]int{"small": 4, "large": 8}, getTotalsByMachine(inspection.Actual))
	assert.Zero(t, inspection.Moves)

	run := runAndDecodeJSON[simulate.Report](t, "simulate", snapshot, balanceAwareFlag).Runs[0]
	assert.Equal(t, inspection.Actual.Balance, run.Stages[0].Balance)
	assert.Zero(t, run.Stages[1].Moves)
	assert.Equal(t, map[string]int{"machine-0003": 8, "machine-0004": 4}, getTotalsByMachine(run.Final))
}

func TestInspectSumsGroups(t *testing.T) {
	c := newFakeCluster(t).stubGroups(
		newStableGroup("one", "cooperative-sticky", newMember("a", "orders").withPartitions(0, 1), newMember("b", "orders").withPartitions(2, 3), newMember("c", "orders").withPartitions(4), newMember("d", "orders").withPartitions(5)),
		newStableGroup("two", "cooperative-sticky", newMember("a", "audit").withPartitions(0, 1), newMember("b", "audit").withPartitions(2, 3), newMember("c", "audit").withPartitions(4), newMember("d", "audit").withPartitions(5)))
	inspection := runAndDecodeJSON[inspect.Inspection](t, c.buildInspectArgs("two", "one", "two")...)
	assert.Equal(t, map[string]int{"a": 4, "b": 4, "c": 2, "d": 2}, getTotalsByMachine(inspection.Actual))
	assert.Equal(t, map[string]int{"a": 3, "b": 3, "c": 3, "d": 3}, getTotalsByMachine(inspection.Best))
	assert.Empty(t, inspection.Warnings)
}

func TestMultipleGroupsArePlannedWithFleetOption(t *testing.T) {
	const machines = 8
	var topics []string
	var groups []kmsg.DescribeGroupsResponseGroup
	for i := range machines {
		topic := fmt.Sprint("single-", i)
		group := newStableGroup(topic, "custom", newMember("0", topic).withPartitions(0))
		for m := 1; m < machines; m++ {
			group.Members = append(group.Members, newMember(fmt.Sprint(m), topic).withPartitions())
		}
		topics, groups = append(topics, topic), append(groups, group)
	}
	c := newFakeCluster(t, kfake.SeedTopics(1, topics...)).stubGroups(groups...)
	inspection := runAndDecodeJSON[inspect.Inspection](t, c.buildInspectArgs(topics...)...)
	assert.Equal(t, []int{machines, 0, machines - 1}, []int{inspection.Actual.Spread.Host, inspection.Best.Spread.Host, inspection.Moves})
}

func TestMachinePatterns(t *testing.T) {
	c := newFakeCluster(t).stubGroups(newSkewedGroup())
	machines := func(flag string) map[string]int {
		return getTotalsByMachine(runAndDecodeJSON[inspect.Inspection](t, c.buildInspectArgs("billing", flag)...).Actual)
	}
	assert.Equal(t, map[string]int{"on-a": 7, "on-b": 4, "on-c": 1}, machines("--client-id-pattern=app-(.*)"))
	assert.Equal(t, map[string]int{"pod-a": 7, "b": 4, "c": 1}, machines("--instance-id-pattern=pod-a"))
	assert.Contains(t, requireSuccess(t, c.buildInspectArgs("billing", "--instance-id-pattern=pod-a")...), "no machine for 4 of 6 members")
	assertFailure(t, "invalid machine pattern", c.buildInspectArgs("billing", "--client-id-pattern=(")...)
}

func TestRacksRequireRackAwareFlag(t *testing.T) {
	rackLocal, crossRack := newMember("a", "orders"), newMember("b", "orders")
	rackLocal.rack, crossRack.rack = new("krack"), new("elsewhere")
	c := newFakeCluster(t).stubGroups(newStableGroup("billing", "cooperative-sticky", rackLocal.withPartitions(0, 1), crossRack.withPartitions(2, 3, 4, 5)))
	assert.Zero(t, runAndDecodeJSON[inspect.Inspection](t, c.buildInspectArgs("billing")...).Actual.OffRack)
	aware := runAndDecodeJSON[inspect.Inspection](t, c.buildInspectArgs("billing", "--rack-aware")...)
	assert.Equal(t, []int{4, 3}, []int{aware.Actual.OffRack, aware.Best.OffRack})
}

func TestWarnings(t *testing.T) {
	all := []int32{0, 1, 2, 3, 4, 5}
	old, noHistory, named := newMember("a", "orders"), newMember("a", "orders"), newMember("b", "orders")
	old.version, noHistory.userData = 1, wire.LastAssignment{Generation: 3}.Encode()
	named.userData = (&wire.MemberMetadata{Host: "web-2"}).Encode()
	for expected, group := range map[string]kmsg.DescribeGroupsResponseGroup{
		"1 of 1 members send a subscription of version 1": newStableGroup("g", "cooperative-sticky", old.withPartitions(all...)),
		"rejoined with no history":                        newStableGroup("g", "sticky", noHistory.withPartitions(all...)),
		"runs range, which is not sticky":                 newStableGroup("g", "range", old.withPartitions(all...)),
		"1 of 2 members send no host name":                newStableGroup("g", "custom", old.withPartitions(all...), named.withPartitions()),
		"all members connect from one address":            newStableGroup("g", "custom", old.withPartitions(all...), newMember("a", "audit").withPartitions(all...)),
		"partitions with no owner: 4":                     newStableGroup("g", "custom", old.withPartitions(0, 1)),
		"partitions assigned to a second member: 1":       newStableGroup("g", "custom", old.withPartitions(all...), newMember("b", "orders").withPartitions(0)),
	} {
		warnings := runAndDecodeJSON[inspect.Inspection](t, newFakeCluster(t).stubGroups(group).buildInspectArgs("g")...).Warnings
		require.Len(t, warnings, 1, expected)
		assert.Contains(t, warnings[0], expected)
	}
}

func TestUnreadableGroupsFail(t *testing.T) {
	for expected, group := range map[string]kmsg.DescribeGroupsResponseGroup{
		`group "g" does not exist`:    {Group: "g", State: "Dead"},
		`group "g" is empty`:          {Group: "g", State: "Empty", ProtocolType: "consumer"},
		`protocol type is "connect"`:  {Group: "g", State: "Stable", ProtocolType: "connect", Members: newSkewedGroup().Members},
		"is still PreparingRebalance": {Group: "g", State: "PreparingRebalance", ProtocolType: "consumer", Members: newSkewedGroup().Members},
		"GROUP_AUTHORIZATION_FAILED":  {Group: "g", ErrorCode: kerr.GroupAuthorizationFailed.Code},
	} {
		assertFailure(t, expected, newFakeCluster(t).stubGroups(group).buildInspectArgs("g", "--wait=10ms")...)
	}
}

func TestInspectWaitsForStableGroup(t *testing.T) {
	c := newFakeCluster(t)
	var asked atomic.Int32
	c.stubResponse(kmsg.DescribeGroups, func(r kmsg.Response) {
		group := newSkewedGroup()
		if asked.Add(1) == 1 {
			group.State, group.Members = "CompletingRebalance", make([]kmsg.DescribeGroupsResponseGroupMember, 6)
		}
		r.(*kmsg.DescribeGroupsResponse).Groups = []kmsg.DescribeGroupsResponseGroup{group}
	})
	assert.Equal(t, 4, runAndDecodeJSON[inspect.Inspection](t, c.buildInspectArgs("billing")...).Moves)
}

func TestInspectKIP848Group(t *testing.T) {
	c := newFakeCluster(t)
	// kfake's own answer has no topic names.
	c.stubResponse(kmsg.ConsumerGroupDescribe, func(r kmsg.Response) {
		busy := kmsg.ConsumerGroupDescribeResponseGroupMember{MemberID: "1", ClientHost: "/a", SubscribedTopicRegex: new("ord.*")}
		idle := busy
		idle.MemberID, idle.ClientHost = "2", "/b"
		busy.Assignment.TopicPartitions = []kmsg.AssignmentTopicPartition{{Topic: "orders", Partitions: []int32{0, 1, 2, 3, 4, 5}}}
		r.(*kmsg.ConsumerGroupDescribeResponse).Groups = []kmsg.ConsumerGroupDescribeResponseGroup{
			{Group: "g", State: "Stable", AssignorName: "uniform", Members: []kmsg.ConsumerGroupDescribeResponseGroupMember{busy, idle}},
		}
	})
	inspection := runAndDecodeJSON[inspect.Inspection](t, c.buildInspectArgs("g")...)
	assert.Equal(t, []inspect.Group{{
		Name: "g", Type: "consumer", Assignor: "uniform", Members: 2, State: "Stable",
		Skew: &inspect.Skew{Spread: render.Spread{Member: 6, Topic: 6, Host: 6}, Best: &render.Spread{}, Moves: 3},
	}}, inspection.Groups)
	assert.Equal(t, 3, inspection.Moves)
	assert.Contains(t, inspection.Warnings[0], "KIP-848")
}

func TestNonConsumerGroupTypesAreReported(t *testing.T) {
	for _, kind := range []string{"share", "streams"} {
		c := newFakeCluster(t)
		c.stubResponse(kmsg.ListGroups, func(r kmsg.Response) {
			r.(*kmsg.ListGroupsResponse).Groups = []kmsg.ListGroupsResponseGroup{{Group: "g", GroupType: kind, ProtocolType: kind, GroupState: "Stable"}}
		})
		assertFailure(t, `group "g" is a `+kind+" group", c.buildInspectArgs("g")...)
		assert.EqualValues(t, kind, runAndDecodeJSON[inspect.Listing](t, c.buildInspectArgs()...).Groups[0].Type)
	}
}

func TestTopicAuthorizationFailureIsReported(t *testing.T) {
	c := newFakeCluster(t)
	c.stubResponse(kmsg.ConsumerGroupDescribe, func(r kmsg.Response) {
		r.(*kmsg.ConsumerGroupDescribeResponse).Groups = []kmsg.ConsumerGroupDescribeResponseGroup{{Group: "g", ErrorCode: kerr.TopicAuthorizationFailed.Code}}
	})
	assertFailure(t, `group "g" subscribes to a topic that the principal may not describe`, c.buildInspectArgs("g")...)

	c = newFakeCluster(t).stubGroups(newSkewedGroup(), newStableGroup("open", "range", newMember("a", "orders").withPartitions(0, 1, 2, 3, 4, 5))).denyTopic("audit")
	assertFailure(t, `group "billing" subscribes to topic "audit", which cannot be described: TOPIC_AUTHORIZATION_FAILED`, c.buildInspectArgs("billing")...)
	assert.NotNil(t, runAndDecodeJSON[inspect.Listing](t, c.buildInspectArgs()...).Groups[0].Skew, "the error affects only the topic's subscribers")
}

func TestClientHostIsNormalized(t *testing.T) {
	for machine, forms := range map[string][]string{
		"192.0.2.1":   {"/192.0.2.1:40001", "/192.0.2.1:40002", "192.0.2.1:40003"},
		"192.0.2.7":   {"web.example/192.0.2.7", "/192.0.2.7", "/::ffff:192.0.2.7"},
		"2001:db8::1": {"/2001:db8:0:0:0:0:0:1", "/[2001:db8::1]:40001", "web/2001:db8:0:0:0:0:0:1:40002"},
		"web":         {"web", "web:40001", "web/"},
	} {
		group := newStableGroup("g", "custom")
		for p, host := range append(forms, "/192.0.2.2:40001") {
			member := newMember(host, "x").withPartitions(int32(p))
			member.ClientHost = host
			group.Members = append(group.Members, member)
		}
		actual := runAndDecodeJSON[inspect.Inspection](t, newFakeCluster(t).stubGroups(group).buildInspectArgs("g")...).Actual
		assert.Equal(t, map[string]int{machine: 3, "192.0.2.2": 1}, getTotalsByMachine(actual))
	}
}

func TestInvalidSubscriptionsAreInferred(t *testing.T) {
	busy, idle := newMember("a", "x").withPartitions(0, 1, 2, 3), newMember("b", "x").withPartitions()
	twoTopics := kmsg.ConsumerMemberAssignment{Version: 3, Topics: []kmsg.ConsumerMemberAssignmentTopic{{Topic: "x", Partitions: []int32{0}}, {Topic: "y"}}}
	for _, test := range []struct {
		subscription []byte
		expected     string
	}{
		{nil, "is empty"},
		{[]byte("junk"), "cannot be decoded"},
		{newMember("", "placeholder").withPartitions().ProtocolMetadata, "names no topic that the group owns"},
		{newMember("", "^x.*").withPartitions().ProtocolMetadata, `names "^x.*", which is not a valid topic name`},
		{newMember("", "").withPartitions().ProtocolMetadata, `names "", which is not a valid topic name`},
		{busy.MemberAssignment, "contains an encoded assignment"},
		{twoTopics.AppendTo(nil), "cannot be decoded"},
	} {
		busy.ProtocolMetadata, idle.ProtocolMetadata = test.subscription, test.subscription
		c := newFakeCluster(t).stubGroups(newStableGroup("g", "custom", busy, idle))
		inspection := runAndDecodeJSON[inspect.Inspection](t, c.buildInspectArgs("g", "--save", filepath.Join(t.TempDir(), "snapshot.json"))...)
		assert.Equal(t, []int{4, 0, 2}, []int{inspection.Actual.Spread.Topic, inspection.Best.Spread.Topic, inspection.Moves}, test.expected)
		require.Len(t, inspection.Warnings, 1, test.expected)
		assert.Contains(t, inspection.Warnings[0], `the subscription of "ax", "bx" `+test.expected)
	}
}

func TestInferenceAffectsOnlyInvalidSubscriptions(t *testing.T) {
	invalid := newMember("b", "y").withPartitions(2, 3)
	invalid.ProtocolMetadata = nil
	c := newFakeCluster(t).stubGroups(newStableGroup("g", "custom", newMember("a", "x").withPartitions(0, 1), newMember("b", "x").withPartitions(2, 3), newMember("a", "y").withPartitions(0, 1), invalid, newMember("a", "not-yet").withPartitions()))
	inspection := runAndDecodeJSON[inspect.Inspection](t, c.buildInspectArgs("g", "--check")...)
	assert.Equal(t, []string{`in group "g", the subscription of "by" is empty. The topics are inferred from the assignments.`}, inspection.Warnings)
}

func TestTruncatedAssignmentReportsMemberID(t *testing.T) {
	truncated := newMember("b", "x").withPartitions(2, 3)
	truncated.MemberAssignment = truncated.MemberAssignment[:16]
	c := newFakeCluster(t).stubGroups(newStableGroup("g", "custom", newMember("a", "x").withPartitions(0, 1), truncated))
	tables := requireSuccess(t, c.buildInspectArgs("g")...)
	assert.Contains(t, tables, "Machine spread")
	assert.Contains(t, tables, `assignment is truncated: 1 ("bx")`)
	assert.NotContains(t, tables, "no owner")
}

func TestKafkaStreamsGroupHasNoPlan(t *testing.T) {
	c := newFakeCluster(t).stubGroups(newStableGroup("g", "stream",
		newMember("a", "x", "y").withPartitions(0, 1), newMember("b", "x", "y").withPartitions(2), newMember("c", "x", "y").withPartitions(3)))
	inspection := runAndDecodeJSON[inspect.Inspection](t, c.buildInspectArgs("g", "--check")...)
	assert.Equal(t, map[string]int{"a": 4, "b": 2, "c": 2}, getTotalsByMachine(inspection.Actual))
	assert.Equal(t, inspection.Actual, inspection.Best)
	assert.Zero(t, inspection.Moves)
	tables := requireSuccess(t, c.buildInspectArgs("g")...)
	assert.NotRegexp(t, "Best|BalanceAware", tables)
	assert.Contains(t, strings.ReplaceAll(tables, "\n", " "), "kassign cannot run there")
}

func TestRangeGroupWarnsAboutEqualSizedTopics(t *testing.T) {
	warnings := func(assignor string, members ...kmsg.DescribeGroupsResponseGroupMember) string {
		c := newFakeCluster(t).stubGroups(newStableGroup("g", assignor, members...))
		return strings.Join(runAndDecodeJSON[inspect.Inspection](t, c.buildInspectArgs("g")...).Warnings, "\n")
	}
	equalSized := newMember("a", "orders", "x", "y").withPartitions(0, 1, 2, 3)
	assert.Regexp(t, `equal size \(x, y\).*CoPartition`, warnings("range", equalSized))
	assert.NotContains(t, warnings("roundrobin", equalSized), "CoPartition")
	assert.NotContains(t, warnings("range", newMember("a", "orders", "x", "absent", "gone").withPartitions(0)), "CoPartition")
	assert.NotContains(t, warnings("range", newMember("a", "x").withPartitions(0), newMember("b", "y").withPartitions(0)), "CoPartition")
}

func TestInspectIgnoresSimulatorLimits(t *testing.T) {
	const members = sim.MaxMachines + 1
	group := newStableGroup("g", "cooperative-sticky", newMember("busy", "orders").withPartitions(0, 1, 2, 3, 4, 5))
	for i := range members - 1 {
		group.Members = append(group.Members, newMember(fmt.Sprint("idle-", i), "orders").withPartitions())
	}
	c := newFakeCluster(t).stubGroups(group)
	inspection := runAndDecodeJSON[inspect.Inspection](t, c.buildInspectArgs("g", "--timeout=1m")...)
	assert.Len(t, inspection.Actual.Machines, members)
	assert.Equal(t, 5, inspection.Moves)
	assertFailure(t, "limit", c.buildInspectArgs("g", "--timeout=1m", "--save", filepath.Join(t.TempDir(), "snapshot.json"))...)
}

func TestClusterNamesAreEscaped(t *testing.T) {
	const name = "<script>alert(1)</script>\x1b[2J\"'\\\n#: \u202e\u00e9\U0001F600&"
	c := newFakeCluster(t).stubGroups(newStableGroup("g", name, newMember(name, "orders").withPartitions(0, 1, 2, 3, 4, 5)))
	page, snapshot := filepath.Join(t.TempDir(), "page.html"), filepath.Join(t.TempDir(), "snapshot.json")
	tables := requireSuccess(t, c.buildInspectArgs("g", "--html", page, "--save", snapshot)...)
	assert.Contains(t, tables, `\x1b[2J`)
	assert.False(t, strings.ContainsAny(tables, "\x1b\u202e"))

	content, err := os.ReadFile(page)
	require.NoError(t, err)
	assert.Contains(t, string(content), "&lt;script&gt;")
	assert.NotContains(t, string(content), "<script")

	run := runAndDecodeJSON[simulate.Report](t, "simulate", snapshot, balanceAwareFlag, "--deploy=none").Runs[0]
	assert.Equal(t, name, run.Final.Machines[0].Machine)
}

func TestNamesAreEscapedAndWrappedInEveryFormat(t *testing.T) {
	name := "<b>\x1b[2J\u009b\u202e\n" + strings.Repeat("注文.", 20)
	member := newMember(name, "orders").withPartitions(0, 1, 2, 3, 4)
	member.ProtocolMetadata = nil
	c := newFakeCluster(t).stubRates(skewedRates).stubGroups(newStableGroup(name, name, member, newMember("b", "orders").withPartitions()))
	page := filepath.Join(t.TempDir(), "page.html")
	for _, view := range [][]string{{}, {name}, {"--json"}, {name, "--json"}} {
		o := runKassign(t, c.buildInspectArgs(append(view, "--members", "--traffic", "--expect=range", "--wait=0s", "--html", page)...)...)
		require.Equal(t, exitCheckFailed, o.status, o.stderr)
		content, err := os.ReadFile(page)
		require.NoError(t, err)
		assert.NotContains(t, string(content), "<b>\\x1b")
		assert.False(t, strings.ContainsAny(o.stdout+o.stderr+string(content), "\x1b\u009b\u202e"))
		for line := range strings.SplitSeq(o.stdout, "\n") {
			assert.True(t, slices.Contains(view, "--json") || text.StringWidth(line) <= defaultWidth, line)
		}
	}
}

func BenchmarkInspect1000(b *testing.B) {
	const members, each = 1000, 10
	group := newStableGroup("g", "cooperative-sticky")
	for i := range members {
		var partitions []int32
		for p := i * each * 2; p < min((i+1)*each*2, members*each); p++ {
			partitions = append(partitions, int32(p))
		}
		group.Members = append(group.Members, newMember(fmt.Sprint("host-", i), "large").withPartitions(partitions...))
	}
	c := newFakeCluster(b, kfake.SeedTopics(members*each, "large")).stubGroups(group)
	directory := b.TempDir()
	args := c.buildInspectArgs("g", "--html", filepath.Join(directory, "page.html"), "--save", filepath.Join(directory, "snapshot.json"))
	for b.Loop() {
		require.Zero(b, runCommand(b.Context(), args, io.Discard, os.Stderr))
	}
}
