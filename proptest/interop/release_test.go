//go:build interop

package interop

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/internal/harness/live"
	"github.com/kassign/kassign/proptest/internal/livetest"
	"github.com/kassign/kassign/strategies"
)

// releaseCommits are commits of this repository, so a shallow clone cannot run these tests.
var releaseCommits = []string{"8271298e9522648d34893a2511bf02afe65f008c", "597cd29ec416d35bd980149583cfa9c81cc1fa53"}

// buildReleasedMember builds driver/released against commit and returns the executable's path.
func buildReleasedMember(t *testing.T, commit string) string {
	directory := t.TempDir()
	archive, program := filepath.Join(directory, "source.tar"), filepath.Join(directory, "program")
	run := func(in string, command ...string) {
		process := exec.CommandContext(t.Context(), command[0], command[1:]...)
		process.Dir = in
		output, err := process.CombinedOutput()
		require.NoError(t, err, "%v: %s", command, output)
	}
	run("../..", "git", "archive", "--output", archive, commit)
	run(directory, "tar", "-xf", archive)
	require.NoError(t, os.CopyFS(filepath.Join(directory, "released"), os.DirFS("driver/released")))
	run(directory, "go", "build", "-tags", "interop,release_"+commit[:7], "-buildvcs=false", "-o", program, "./released")
	return program
}

// newReleasedMember returns member with the same settings, running program.
func newReleasedMember(program string, member live.MemberConfig) live.MemberConfig {
	strategy := member.Assignors[0].Strategy
	settings := []string{
		"library=" + member.Client.Library.Name, "strategy=" + strategy.Name(), "group.instance.id=" + member.InstanceID,
		fmt.Sprint("capacity=", strategies.NeedsOf(strategy).Capacity),
	}
	for _, fallback := range member.Assignors[1:] {
		settings = append(settings, "fallback="+fallback.Protocol)
	}
	member.Client.Name += " on an earlier release"
	member.Client.Run = func(ctx context.Context, member *live.RunningMember) error {
		return runMemberProcess(ctx, member, []string{program}, settings)
	}
	return member
}

// mixedReleaseCase is a group of three. The follower differs from the leader in client and release, and the third
// member in release only.
type mixedReleaseCase struct {
	program          string
	strategy         strategies.Strategy
	fallbacks        []live.Assignor
	static, oldLeads bool
	leader, follower live.Client
	roundsPerJoin    int32
}

func TestMixedWithEarlierReleases(t *testing.T) {
	t.Parallel()
	for _, commit := range releaseCommits {
		t.Run(commit[:7], func(t *testing.T) { testMixedWithRelease(t, buildReleasedMember(t, commit)) })
	}
}

func testMixedWithRelease(t *testing.T, program string) {
	cluster, cases := connectToSharedBroker(t, livetest.HeartbeatInterval), livetest.Cases{}
	eager := []live.Assignor{live.NewStockAssignor(strategies.RangeName)}
	for name, mix := range map[string]mixedReleaseCase{
		"cooperative":        {strategy: strategies.BalanceAware(), roundsPerJoin: 2},
		"cooperative static": {strategy: strategies.BalanceAware(), roundsPerJoin: 2, static: true},
		"eager":              {strategy: strategies.BalanceAware(), roundsPerJoin: 1, fallbacks: eager},
		"eager static":       {strategy: strategies.BalanceAware(), roundsPerJoin: 1, fallbacks: eager, static: true},
		// Current members send a rack under these protocols, in a format that the first release does not know.
		"sticky":             {strategy: strategies.Sticky(strategies.RackAware()), roundsPerJoin: 1},
		"cooperative-sticky": {strategy: strategies.CooperativeSticky(strategies.RackAware()), roundsPerJoin: 2},
	} {
		for release, oldLeads := range map[string]bool{"old": true, "new": false} {
			for i, leader := range staticClients {
				mix.program, mix.oldLeads, mix.leader, mix.follower = program, oldLeads, leader, staticClients[1-i]
				mix := mix
				cases[fmt.Sprintf("%s/leader %s %s", name, release, leader.Name)] = func(t *testing.T) { mix.run(t, cluster) }
			}
		}
	}
	cases.Run(t)
}

func (mix mixedReleaseCase) newMemberConfig(name string, client live.Client, old bool) live.MemberConfig {
	strategy := mix.strategy
	if name == "follower" && strategy.Name() == strategies.BalanceAwareName {
		strategy = strategies.BalanceAware(strategies.Capacity(3))
	}
	member := livetest.NewMember(name, client, append([]live.Assignor{live.NewKassignAssignor(strategy)}, mix.fallbacks...)...)
	member.Rack = "east"
	if mix.static {
		member.InstanceID = name
	}
	if old {
		return newReleasedMember(mix.program, member)
	}
	return member
}

// run has each join revoke partitions from one member only. With more, one could miss the first round of a cooperative
// rebalance and cause a third.
func (mix mixedReleaseCase) run(t *testing.T, cluster *live.Cluster) {
	partitionCounts, expectedCounts, moves := []int32{2, 2}, map[string]int{"leader": 2, "follower": 2}, 1
	if mix.strategy.Name() == strategies.BalanceAwareName {
		partitionCounts, expectedCounts, moves = []int32{4, 4}, map[string]int{"leader": 2, "follower": 6}, 2
	}
	g := livetest.NewGroup(t, cluster, partitionCounts...)
	g.Join(mix.newMemberConfig("leader", mix.leader, mix.oldLeads))
	before := g.Join(mix.newMemberConfig("follower", mix.follower, !mix.oldLeads))
	assert.Equal(t, mix.strategy.Name(), before.Protocol)
	assert.Equal(t, expectedCounts, before.Owners.CountByMember())

	after := g.Join(mix.newMemberConfig("joiner", mix.leader, !mix.oldLeads))
	assert.Equal(t, map[string]int{"joiner": moves}, before.Owners.CountRevoked(after.Owners), "moves, by new owner")
	if mix.static {
		// Each member is upgraded or rolled back in place. At least one current member is always running.
		swaps := []live.MemberConfig{
			mix.newMemberConfig("follower", mix.follower, mix.oldLeads), mix.newMemberConfig("leader", mix.leader, !mix.oldLeads),
			mix.newMemberConfig("joiner", mix.leader, mix.oldLeads),
		}
		for _, member := range swaps {
			assert.Equal(t, after, g.Restart(member), "after restarting the %s", member.Name)
			time.Sleep(restartCheckDelay)
		}
	}
	assert.Equal(t, after, g.RequireStable())
	assert.Equal(t, 1+2*mix.roundsPerJoin, g.LatestGeneration(), "rebalances")
}
