//go:build interop

package interop

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kassign/kassign/coordcore"
	"github.com/kassign/kassign/proptest/internal/livetest"
)

// replayFrames replays frames against a new group on the broker, in real time, and returns the number compared. It
// stops early if the broker elects a different leader, which the protocol allows.
func replayFrames(ctx context.Context, frames []frame) (int, error) {
	ctx, cancel := context.WithCancel(ctx)
	g := &brokerGroup{ctx: ctx, name: livetest.GenerateUniqueName("replay"), modelIDs: map[string]string{}}
	defer g.removeMembers()
	defer g.inFlight.Wait()
	defer cancel()

	start := time.Now()
	for i, f := range frames {
		due := start.Add(f.at)
		time.Sleep(time.Until(due))
		lag := time.Since(due)
		if f.request != nil {
			g.sendRequest(f.request, coordcore.Token(i))
		}
		sameLeader, err := g.waitForFrame(f, due.Add(timingTolerance))
		if err != nil {
			return i, fmt.Errorf("frame %d, begun %v late:\n%s%w", i, lag, formatTranscript(frames[:i+1]), err)
		}
		if !sameLeader {
			return i + 1, nil
		}
	}
	return len(frames), nil
}

// brokerGroup is a group on the real broker, with member IDs translated to coordcore's.
type brokerGroup struct {
	ctx      context.Context
	name     string
	inFlight sync.WaitGroup

	mu       sync.Mutex
	modelIDs map[string]string
	arrived  []reply // not yet matched to a frame
}

type failedRequest struct{ err error }

func (f failedRequest) String() string { return "request failed: " + f.err.Error() }

func (g *brokerGroup) sendRequest(req request, token coordcore.Token) {
	g.inFlight.Go(func() {
		r, err := req.sendToBroker(g, token)
		if err != nil {
			r = failedRequest{err}
		}
		g.mu.Lock()
		defer g.mu.Unlock()
		g.arrived = append(g.arrived, r)
	})
}

// waitForFrame polls until the broker's state equals f.expected, or deadline passes.
func (g *brokerGroup) waitForFrame(f frame, deadline time.Time) (sameLeader bool, err error) {
	for {
		time.Sleep(requestInterval / 3)
		isLastAttempt := time.Now().After(deadline)
		actual, err := g.observeGroup()
		if err != nil {
			return false, err
		}
		expected := f.expected
		if elected, ok := actual.findLeaderReply(); ok && f.leaderIsArbitrary {
			expected = expected.withLeader(elected.MemberID)
		}
		if actual.String() == expected.String() {
			g.mu.Lock()
			defer g.mu.Unlock()
			g.arrived = g.arrived[len(actual.replies):]
			return expected.String() == f.expected.String(), nil
		}
		if isLastAttempt {
			return false, fmt.Errorf("but the broker shows:\n%v", actual)
		}
	}
}

func (g *brokerGroup) observeGroup() (observation, error) {
	// Version 6 would make an unknown group an error instead of Dead.
	req := &kmsg.DescribeGroupsRequest{Version: 5, Groups: []string{g.name}}
	resp, err := req.RequestWith(g.ctx, anonymous)
	if err != nil {
		return observation{}, err
	}
	described := resp.Groups[0]
	group := coordcore.Description{
		State:        coordcore.State(described.State),
		ProtocolType: described.ProtocolType,
		Protocol:     described.Protocol,
	}
	for _, m := range described.Members {
		group.Members = append(group.Members, coordcore.MemberDescription{
			Member:     g.toModelMember(m.MemberID, m.InstanceID, m.ProtocolMetadata),
			ClientID:   m.ClientID,
			Assignment: m.MemberAssignment,
		})
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	return observation{replies: g.arrived, group: group}, kerr.ErrorForCode(described.ErrorCode)
}

// removeMembers empties the group. A script can end during a rebalance, which would block a test that inspects all
// groups.
func (g *brokerGroup) removeMembers() {
	ctx := context.WithoutCancel(g.ctx)
	described, err := (&kmsg.DescribeGroupsRequest{Version: 5, Groups: []string{g.name}}).RequestWith(ctx, anonymous)
	if err != nil {
		return // replayFrames has reported any broker error
	}
	leave := &kmsg.LeaveGroupRequest{Version: 5, Group: g.name}
	for _, m := range described.Groups[0].Members {
		leave.Members = append(leave.Members, kmsg.LeaveGroupRequestMember{MemberID: m.MemberID, InstanceID: m.InstanceID})
	}
	_, _ = leave.RequestWith(ctx, anonymous)
}

func (g *brokerGroup) toModelMember(brokerID string, instanceID *string, metadata []byte) coordcore.Member {
	identity := coordcore.Identity{MemberID: g.toModelID(brokerID), InstanceID: emptyIfNull(instanceID)}
	return coordcore.Member{Identity: identity, Metadata: metadata}
}

// toModelID replaces the UUID in a broker's member ID with coordcore's sequence number. A frame issues at most one ID,
// so IDs are first seen in order of issue. An ID without a dash comes from a script and is returned unchanged.
func (g *brokerGroup) toModelID(brokerID string) string {
	prefix, _, issued := strings.Cut(brokerID, "-")
	if !issued {
		return brokerID
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.modelIDs[brokerID] == "" {
		g.modelIDs[brokerID] = fmt.Sprintf("%s-%d", prefix, len(g.modelIDs)+1)
	}
	return g.modelIDs[brokerID]
}

func (g *brokerGroup) toBrokerID(modelID string) string {
	g.mu.Lock()
	defer g.mu.Unlock()
	for brokerID, known := range g.modelIDs {
		if known == modelID {
			return brokerID
		}
	}
	return modelID
}

func (g *brokerGroup) toBrokerGroupName(group string) string {
	if group == scriptGroup {
		return g.name
	}
	return group
}
