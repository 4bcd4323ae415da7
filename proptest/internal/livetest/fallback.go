package livetest

import (
	"fmt"
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/internal/harness/live"
	"github.com/kassign/kassign/strategies"
)

// NewFallbackCases has a stock member join, which selects each of the client's stock protocols, and then leave.
func NewFallbackCases(cluster *live.Cluster) Cases {
	cases := Cases{}
	for _, client := range live.Clients {
		for _, protocol := range client.Library.Protocols() {
			cases[client.Name+"/"+protocol] = func(t *testing.T) { testFallback(t, cluster, client, live.NewStockAssignor(protocol)) }
		}
	}
	return cases
}

func testFallback(t *testing.T, cluster *live.Cluster, client live.Client, old live.Assignor) {
	g, upgraded := NewGroup(t, cluster, 12), []string{"a", "b"}
	for _, name := range upgraded {
		member := NewMember(name, client, balanceAware, old)
		// A member that revoked only after SyncGroup would still be in OnRevoke when the next owner starts.
		member.OnRevoke = func() { time.Sleep(HeartbeatInterval) }
		g.Join(member)
	}
	for _, name := range upgraded {
		g.WaitForAssignmentHook(name, balanceAware.Protocol, true)
		assert.Empty(t, g.Warnings(name))
	}

	for _, oldName := range []string{"old-1", "old-2"} {
		require.Equal(t, old.Protocol, g.Join(NewMember(oldName, client, old)).Protocol)
		for _, name := range upgraded {
			g.WaitForAssignmentHook(name, old.Protocol, false)
			g.RequireSingleWarning(name, fmt.Sprintf(MessageFallbackActiveFormat, old.Protocol))
		}
	}

	before := g.Leave("old-1")
	after := g.Leave("old-2")
	g.AssertBalanced(balanceAware.Strategy, after)
	g.AssertMoves(balanceAware.Strategy, before, after, map[string]int{"old-2": 4})
	for _, name := range upgraded {
		g.WaitForAssignmentHook(name, balanceAware.Protocol, true)
		assert.Equal(t, []string{MessageStrategyResolved}, g.Events(name).Messages(slog.LevelInfo))
		var generations []int32
		for _, assignment := range g.Events(name).Assignments() {
			generations = append(generations, assignment.Generation)
		}
		assert.IsIncreasing(t, generations, "the hook must be called once for each rebalance")
	}
}

// WaitForAssignmentHook waits until the last OnAssignment call of a member has its owned partitions, protocol and
// isActive.
func (g *Group) WaitForAssignmentHook(name, protocol string, isActive bool) {
	g.t.Helper()
	g.WaitUntilNoError(func() error {
		assignment, owners := g.Events(name).LastAssignment(), g.Tracker.Owners()
		var actualOwners []string
		for topic, indexes := range assignment.Partitions {
			for _, index := range indexes {
				actualOwners = append(actualOwners, owners[live.Partition{Topic: topic, Index: index}])
			}
		}
		if assignment.Protocol != protocol || assignment.InForce != isActive || !slices.Equal(actualOwners, slices.Repeat([]string{name}, owners.CountByMember()[name])) {
			return fmt.Errorf("last assignment of member %s is %+v", name, assignment)
		}
		return nil
	})
}

// NewOldSaramaCases runs cooperative strategies without a fallback at sarama versions that support only eager
// rebalancing.
func NewOldSaramaCases(cluster *live.Cluster) Cases {
	clients := []live.Client{live.NewSaramaClient(sarama.V2_1_0_0), live.NewSaramaClient(sarama.V2_3_0_0), NewStandaloneClient(live.NewSaramaClient(sarama.V2_3_0_0))}
	return Cases{}.AddForEachPair(KassignStrategies, clients, func(t *testing.T, client live.Client, strategy strategies.Strategy) {
		testEagerStickiness(t, cluster, client, live.NewKassignAssignor(strategy))
	})
}
