package coordcore_test

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/coordcore"
)

const defaultGroup = "g"

func newValidJoinRequest(clientID string) coordcore.JoinRequest {
	return coordcore.JoinRequest{
		Version:          coordcore.LatestJoinVersion,
		Group:            defaultGroup,
		ClientID:         clientID,
		SessionTimeout:   45 * time.Second,
		RebalanceTimeout: time.Minute,
		ProtocolType:     "consumer",
		Protocols:        newProtocols("v1", "range"),
	}
}

func newProtocols(metadata string, names ...string) []coordcore.Protocol {
	var protocols []coordcore.Protocol
	for _, name := range names {
		protocols = append(protocols, coordcore.Protocol{Name: name, Metadata: []byte(metadata)})
	}
	return protocols
}

// newSyncRequest returns the sync that follows join. A leader gives each member an assignment
// that is unique to the member and the generation.
func newSyncRequest(join coordcore.JoinReply) coordcore.SyncRequest {
	req := coordcore.SyncRequest{
		Group: defaultGroup, MemberID: join.MemberID, Generation: join.Generation, Protocol: join.Protocol,
	}
	for i, m := range join.Members {
		assignment := fmt.Appendf(nil, "plan%d/share%d", join.Generation, i+1)
		req.Assignments = append(req.Assignments, coordcore.Assignment{MemberID: m.MemberID, Data: assignment})
	}
	return req
}

// checkedCoordinator asserts the protocol's safety invariants on all output, so that
// regenerating a transcript cannot approve a violation.
type checkedCoordinator struct {
	*coordcore.Coordinator
	t         require.TestingT
	joins     map[coordcore.Token]coordcore.JoinRequest // not yet answered
	syncs     map[coordcore.Token]coordcore.SyncRequest // not yet answered
	models    map[string]*groupModel
	lastEvent time.Duration
}

// groupModel is a group's state, reconstructed from its events.
type groupModel struct {
	state      coordcore.State
	generation int32
	members    map[string]bool
}

func newCheckedCoordinator(t require.TestingT, config coordcore.Config) *checkedCoordinator {
	return &checkedCoordinator{
		Coordinator: coordcore.New(config),
		t:           t,
		joins:       map[coordcore.Token]coordcore.JoinRequest{},
		syncs:       map[coordcore.Token]coordcore.SyncRequest{},
		models:      map[string]*groupModel{},
	}
}

func (c *checkedCoordinator) Join(token coordcore.Token, req coordcore.JoinRequest) {
	c.joins[token] = req
	c.Coordinator.Join(token, req)
}

func (c *checkedCoordinator) Sync(token coordcore.Token, req coordcore.SyncRequest) {
	c.syncs[token] = req
	c.Coordinator.Sync(token, req)
}

func (c *checkedCoordinator) Delete(group string) coordcore.Code {
	code := c.Coordinator.Delete(group)
	if code == coordcore.OK {
		delete(c.models, group)
	}
	return code
}

// drainAndCheck must follow every call that mutates the coordinator.
func (c *checkedCoordinator) drainAndCheck() coordcore.Output {
	out := c.Drain()
	for _, e := range out.Events {
		c.checkEvent(e)
	}
	for _, join := range out.Joins {
		c.checkJoin(join)
	}
	for _, sync := range out.Syncs {
		c.checkSync(sync)
	}
	for group, h := range c.models {
		c.checkGroup(c.Describe(group), h)
	}
	return out
}

func (c *checkedCoordinator) checkEvent(e coordcore.Event) {
	require.True(c.t, c.lastEvent <= e.At && e.At <= c.Now(), "event out of order: %+v", e)
	c.lastEvent = e.At
	if c.models[e.Group] == nil {
		c.models[e.Group] = &groupModel{state: coordcore.Empty, members: map[string]bool{}}
	}
	h := c.models[e.Group]
	requireTransition := func(to coordcore.State, from ...coordcore.State) {
		require.Contains(c.t, from, h.state, "illegal transition to %s", to)
		h.state = to
	}
	switch e.Kind {
	case coordcore.MemberAdded:
		require.NotContains(c.t, h.members, e.MemberID)
		h.members[e.MemberID] = true
	case coordcore.MemberRemoved:
		require.Contains(c.t, h.members, e.MemberID)
		delete(h.members, e.MemberID)
	case coordcore.RebalanceStarted:
		requireTransition(coordcore.PreparingRebalance, coordcore.Empty, coordcore.CompletingRebalance, coordcore.Stable)
	case coordcore.GenerationStarted:
		require.Contains(c.t, h.members, e.MemberID)
		requireTransition(coordcore.CompletingRebalance, coordcore.PreparingRebalance)
		h.generation++
	case coordcore.GroupEmptied:
		require.Empty(c.t, h.members)
		requireTransition(coordcore.Empty, coordcore.PreparingRebalance)
		h.generation++
	case coordcore.GroupStabilized:
		requireTransition(coordcore.Stable, coordcore.CompletingRebalance)
	}
	require.Equal(c.t, h.generation, e.Generation)
}

func (c *checkedCoordinator) checkJoin(join coordcore.JoinReply) {
	req, isPending := c.joins[join.Token]
	require.True(c.t, isPending, "join answered twice: %+v", join)
	delete(c.joins, join.Token)
	if join.Code != coordcore.OK {
		return
	}
	require.True(c.t, slices.ContainsFunc(req.Protocols, func(p coordcore.Protocol) bool { return p.Name == join.Protocol }),
		"%s does not support %s", join.MemberID, join.Protocol)
	require.Equal(c.t, join.MemberID == join.Leader, len(join.Members) > 0, "only the leader sees the members")
}

func (c *checkedCoordinator) checkSync(sync coordcore.SyncReply) {
	req, isPending := c.syncs[sync.Token]
	require.True(c.t, isPending, "sync answered twice: %+v", sync)
	delete(c.syncs, sync.Token)
	if sync.Code != coordcore.OK {
		require.Empty(c.t, sync.Assignment)
		return
	}
	h := c.models[req.Group]
	require.Equal(c.t, coordcore.Stable, h.state)
	require.Equal(c.t, h.generation, req.Generation, "a stale member was given an assignment")
	require.Contains(c.t, h.members, req.MemberID, "a non-member was given an assignment")
}

func (c *checkedCoordinator) checkGroup(d coordcore.Description, h *groupModel) {
	require.Equal(c.t, h.state, d.State)
	require.Equal(c.t, h.generation, d.Generation)
	var ids, instances, assignments []string
	for _, m := range d.Members {
		ids = append(ids, m.MemberID)
		if m.InstanceID != "" {
			require.NotContains(c.t, instances, m.InstanceID, "one instance is two members")
			instances = append(instances, m.InstanceID)
		}
		if len(m.Assignment) > 0 {
			require.NotContains(c.t, assignments, string(m.Assignment), "one assignment has two owners")
			assignments = append(assignments, string(m.Assignment))
		}
	}
	require.ElementsMatch(c.t, slices.Collect(maps.Keys(h.members)), ids)
	if d.State == coordcore.CompletingRebalance || d.State == coordcore.Stable {
		require.Contains(c.t, ids, d.Leader)
	}
}
