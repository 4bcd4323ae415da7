package coordcore_test

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/kassign/kassign/coordcore"
	_ "github.com/kassign/kassign/internal/testutil/seeded"
)

// TestRandomRequestsPreserveInvariants sends valid and invalid requests to two coordinators.
// Both must preserve the invariants, agree, and become empty once requests stop.
func TestRandomRequestsPreserveInvariants(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		config := coordcore.DefaultConfig()
		config.InitialRebalanceDelay = drawOneOf(t, "delay", 0, 3*time.Second, -1)
		config.MaxGroupSize = drawOneOf(t, "max size", 100, 3, 0)
		f := &fuzzer{c: newCheckedCoordinator(t, config), replica: coordcore.New(config), joinReplies: []coordcore.JoinReply{{}}}
		t.Repeat(map[string]func(*rapid.T){
			"join": f.sendJoin, "sync": f.sendSync, "heartbeat": f.sendHeartbeat, "leave": f.sendLeave,
			"wait": f.advanceClock, "delete": f.deleteGroup, "": f.compareOutputs,
		})

		f.c.Advance(f.c.Now() + time.Hour)
		f.c.drainAndCheck()
		_, running := f.c.NextDeadline()
		require.False(t, running, "a timer outlives the members")
		for _, group := range groups {
			require.Contains(t, []coordcore.State{coordcore.Empty, coordcore.Dead}, f.c.Describe(group).State)
		}
	})
}

var groups = []string{defaultGroup, "other", ""}

type fuzzer struct {
	c       *checkedCoordinator
	replica *coordcore.Coordinator
	// All requests to the replica share one bookmark, so it is usually stale.
	bookmark    coordcore.Bookmark
	output      coordcore.Output // of the replica
	token       coordcore.Token
	joinReplies []coordcore.JoinReply // replies with a member ID, newest first
}

func drawOneOf[T any](t *rapid.T, label string, choices ...T) T {
	return rapid.SampledFrom(choices).Draw(t, label)
}

// drawMostlyValid returns valid 7 times in 8, so that groups can form.
func drawMostlyValid[T any](t *rapid.T, label string, valid T, others ...T) T {
	if rapid.IntRange(0, 7).Draw(t, label+" odds") != 5 {
		return valid
	}
	return drawOneOf(t, label, others...)
}

func (f *fuzzer) drawSender(t *rapid.T) (group, instanceID string, last coordcore.JoinReply) {
	return drawMostlyValid(t, "group", defaultGroup, groups...), drawMostlyValid(t, "instance", "", "x", "y"), drawOneOf(t, "sender", f.joinReplies...)
}

func (f *fuzzer) sendJoin(t *rapid.T) {
	req := newValidJoinRequest("client")
	var last coordcore.JoinReply
	req.Group, req.InstanceID, last = f.drawSender(t)
	if req.MemberID = drawOneOf(t, "id", last.MemberID, ""); req.MemberID == "" {
		req.InstanceID = drawOneOf(t, "new instance", "", "x", "y")
	}
	req.Version = drawOneOf[int16](t, "version", 3, 9, 5, -1)
	req.SessionTimeout = drawMostlyValid(t, "session", req.SessionTimeout, 6*time.Second, 0, -1, math.MaxInt64)
	req.RebalanceTimeout = drawMostlyValid(t, "rebalance", 10*time.Second, 0, math.MinInt64, math.MaxInt64)
	req.ProtocolType = drawMostlyValid(t, "type", req.ProtocolType, "connect", "")
	names := rapid.SliceOfN(rapid.SampledFrom([]string{"range", "sticky", ""}), 0, 3).Draw(t, "protocols")
	req.Protocols = drawOneOf(t, "offer", req.Protocols, newProtocols("v2", names...))
	f.token++
	f.c.Join(f.token, req)
	req.Bookmark = &f.bookmark
	f.replica.Join(f.token, req)
}

func (f *fuzzer) sendSync(t *rapid.T) {
	group, instanceID, last := f.drawSender(t)
	req := newSyncRequest(last)
	req.Group, req.InstanceID = group, instanceID
	req.ProtocolType = drawMostlyValid(t, "type", "consumer", "connect", "")
	f.token++
	f.c.Sync(f.token, req)
	req.Bookmark = &f.bookmark
	f.replica.Sync(f.token, req)
}

func (f *fuzzer) sendHeartbeat(t *rapid.T) {
	group, instanceID, last := f.drawSender(t)
	req := coordcore.HeartbeatRequest{Group: group, MemberID: last.MemberID, InstanceID: instanceID, Generation: last.Generation}
	code := f.c.Heartbeat(req)
	req.Bookmark = &f.bookmark
	require.Equal(t, code, f.replica.Heartbeat(req))
}

func (f *fuzzer) sendLeave(t *rapid.T) {
	group, instanceID, last := f.drawSender(t)
	identity := coordcore.Identity{MemberID: last.MemberID, InstanceID: instanceID}
	req := coordcore.LeaveRequest{Group: group, Members: drawOneOf(t, "members", nil, []coordcore.Identity{identity, identity})}
	require.Equal(t, f.replica.Leave(req), f.c.Leave(req))
}

func (f *fuzzer) advanceClock(t *rapid.T) {
	now := f.c.Now() + drawOneOf(t, "wait", 3*time.Second, 7*time.Second, 0, time.Minute, -time.Second)
	deadline, due := f.replica.DeadlineBy(now)
	next, running := f.c.NextDeadline()
	require.Equal(t, running && next <= now, due)
	require.True(t, !due || deadline == next)
	f.c.Advance(now)
	f.replica.Advance(now)
}

func (f *fuzzer) deleteGroup(t *rapid.T) {
	group := drawOneOf(t, "group", groups...)
	require.Equal(t, f.replica.Delete(group), f.c.Delete(group))
}

func (f *fuzzer) compareOutputs(t *rapid.T) {
	out := f.c.drainAndCheck()
	f.replica.DrainInto(&f.output)
	// Appending to nil makes an empty list nil, as Drain's are.
	reused := coordcore.Output{
		Joins:  append([]coordcore.JoinReply(nil), f.output.Joins...),
		Syncs:  append([]coordcore.SyncReply(nil), f.output.Syncs...),
		Events: append([]coordcore.Event(nil), f.output.Events...),
	}
	require.Equal(t, out, reused)
	state, members := f.replica.Size(defaultGroup)
	require.Equal(t, f.c.Describe(defaultGroup).State, state)
	require.Len(t, f.c.Describe(defaultGroup).Members, members)
	for _, join := range out.Joins {
		if join.MemberID != "" {
			f.joinReplies = append([]coordcore.JoinReply{join}, f.joinReplies...)
		}
	}
}

func TestUnknownCodeString(t *testing.T) {
	require.Equal(t, "Code(16)", coordcore.Code(16).String())
}
