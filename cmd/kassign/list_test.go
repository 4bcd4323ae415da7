package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kassign/kassign/internal/cli/inspect"
)

// newMixedCluster has groups of each type and state.
func newMixedCluster(t *testing.T) fakeCluster {
	return newFakeCluster(t).stubGroups(
		newSkewedGroup(),
		newStableGroup("app/even", "range", newMember("a", "x").withPartitions(0, 1), newMember("b", "x").withPartitions(2, 3)),
		newStableGroup("app/uneven", "sticky", newMember("a", "y").withPartitions(0, 1, 2), newMember("b", "y").withPartitions(3)),
		newStableGroup("broken", "roundrobin", newMember("a", "x").withPartitions(0)),
		newStableGroup("joiner*", "stream", newMember("a", "x").withPartitions(0, 1, 2), newMember("b", "x").withPartitions(3)),
		kmsg.DescribeGroupsResponseGroup{Group: "app/idle", State: "Empty", ProtocolType: "consumer"},
		kmsg.DescribeGroupsResponseGroup{Group: "workers", State: "Stable", ProtocolType: "connect", Members: newSkewedGroup().Members},
		kmsg.DescribeGroupsResponseGroup{Group: "restless", State: "PreparingRebalance", ProtocolType: "consumer", Members: make(members, 2)},
		kmsg.DescribeGroupsResponseGroup{Group: "denied", ErrorCode: kerr.GroupAuthorizationFailed.Code},
	)
}

func listGroupNames(groups []inspect.Group) (names []string) {
	for _, g := range groups {
		names = append(names, g.Name)
	}
	return names
}

func TestListingIsSortedBySeverity(t *testing.T) {
	assert.Equal(t, `Group       Kind     Assignor              Members  Spread  Best  Moves
----------  -------  --------------------  -------  ------  ----  -----
broken      classic  roundrobin                  1       0     0      0
billing     classic  cooperative-sticky          6       6     0      4
app/uneven  classic  sticky                      2       2     0      1
app/even    classic  range                       2       0     0      0
joiner*     classic  stream                      2       2     -      -
app/idle    classic  (Empty)                     -       -     -      -
denied      unknown  (not read)                  -       -     -      -
restless    classic  (PreparingRebalance)        -       -     -      -
workers     connect  (Stable)                    -       -     -      -

A spread is the maximum partition count minus the minimum, ignoring capacity.
Spread is the largest of the machine, topic and member spreads. Best and Moves
are BalanceAware's plan. Name a group for its details.
Warning: group "broken" has partitions with no owner: 3 (x[1], x[2], x[3]).
Warning: group "denied" cannot be described: GROUP_AUTHORIZATION_FAILED: Not
authorized to access group: Group authorization failed.
Warning: group "restless" is still PreparingRebalance after 0s (see --wait).
`, requireSuccess(t, newMixedCluster(t).buildInspectArgs()...))
	assertFailure(t, "the cluster has no group", newFakeCluster(t).buildInspectArgs()...)
}

func TestGlobPatternsSelectGroups(t *testing.T) {
	c := newMixedCluster(t)
	assert.Equal(t, []string{"billing", "app/uneven", "app/even", "app/idle"}, listGroupNames(runAndDecodeJSON[inspect.Listing](t, c.buildInspectArgs("a*", "b?lling")...).Groups))
	assertFailure(t, `no group matches "app.*"`, c.buildInspectArgs("app.*")...)
	assert.Len(t, runAndDecodeJSON[inspect.Inspection](t, c.buildInspectArgs("joiner*")...).Actual.Machines, 2, "an existing group name is not a pattern")

	snapshot := filepath.Join(t.TempDir(), "snapshot.json")
	assertFailure(t, "--sum", c.buildInspectArgs("app/*", "--save", snapshot)...)
	sum := runAndDecodeJSON[inspect.Inspection](t, c.buildInspectArgs("app/*", "--sum", "--save", snapshot)...)
	assert.Equal(t, map[string]int{"a": 5, "b": 3}, getTotalsByMachine(sum.Actual))
	assert.Contains(t, sum.Warnings[0], `"app/idle" is excluded`)
	assert.FileExists(t, snapshot)
}

func TestListingChecksEachGroup(t *testing.T) {
	c := newMixedCluster(t)
	requireSuccess(t, c.buildInspectArgs("*/even", "*idle", "work*", "--check")...)
	assert.Equal(t, []string{
		`group "app/uneven" runs sticky, not range`,
		`group "app/uneven" is less even than it could be: 1 move would reduce the machine spread from 2 to 0, the topic spread from 2 to 0, the member spread from 2 to 0`,
		`group "workers" is a connect group, so it does not run range`,
	}, requireCheckProblems(t, c.buildInspectArgs("app/*", "work*", "--expect=range")...))
	assert.Equal(t, []string{`group "app/uneven" is over --max-spread 1: the machine spread is 2 and the topic spread 2`},
		requireCheckProblems(t, c.buildInspectArgs("app/*", "--max-spread=1")...))

	// A check fails if a group cannot be read.
	for pattern, expected := range map[string]string{"*": `"denied" cannot be described`, "rest*": "is still PreparingRebalance", "*idle": "none of the groups"} {
		o := runKassign(t, c.buildInspectArgs(pattern, "--check", "--wait=0s")...)
		assert.Equal(t, exitFailure, o.status)
		assert.Contains(t, o.stderr, expected)
	}
}

func TestUnreadableNamedGroupFailsWithPartialOutput(t *testing.T) {
	snapshot := filepath.Join(t.TempDir(), "snapshot.json")
	o := runKassign(t, newMixedCluster(t).buildInspectArgs("billing", "denied", "app/idle", "--save", snapshot, "--html", snapshot+".html")...)
	assert.Equal(t, exitFailure, o.status)
	assert.Regexp(t, `^kassign: group "app/idle" is empty.*\nkassign: group "denied" cannot be described.*\n$`, o.stderr)
	assert.Contains(t, o.stdout, "Machine spread       6")
	assert.NoFileExists(t, snapshot)
	assert.NoFileExists(t, snapshot+".html")
}

func TestMemberTable(t *testing.T) {
	long := newMember("web-7d9f8b6c5d-x2x9k.eu-west-1.internal", "audit", "orders", "x", "y").withPartitions(1, 2)
	long.InstanceID, long.ClientID, long.MemberID = nil, "consumer-billing-1", "consumer-billing-1-7c9e6679-7425-40de-944b-e07fc1f90ae7"
	c := newFakeCluster(t).stubGroups(newStableGroup("g", "custom", newMember("a", "orders").withPartitions(0, 3, 4, 5), long, newMember("b", "orders").withPartitions()))
	assert.Equal(t, `Member               Machine                Partitions              Total
-------------------  ---------------------  ----------------------  -----
consumer-billing-1-  web-7d9f8b6c5d-x2x9k.  audit[1-2] orders[1-2]      8
7c9e6679             eu-west-1.internal     x[1-2] y[1-2]
pod-a                a                      orders[0,3-5]               4
pod-b                b                      -                           0`, strings.Split(requireSuccess(t, c.buildInspectArgs("g", "--members")...), "\n\n")[3])
	assert.Equal(t, inspect.Member{
		Group: "g", ID: "aorders", ClientID: "app-on-a", InstanceID: "pod-a", Machine: "a",
		Capacity: 1, Total: 4, Owned: map[string][]int32{"orders": {0, 3, 4, 5}},
	}, runAndDecodeJSON[inspect.Listing](t, c.buildInspectArgs("--members")...).Members[1])
}
