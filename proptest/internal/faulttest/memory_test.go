package faulttest

import (
	"context"
	"fmt"
	"log/slog"
	"runtime"
	"slices"
	"testing"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	kfranz "github.com/kassign/kassign/adapters/franz"
	"github.com/kassign/kassign/strategies"
)

// leadRound has leader plan for three members whose metadata aliases one buffer, as in a JoinGroup response that
// franz-go has decoded. It returns a weak pointer to the buffer.
func leadRound(t *testing.T, leader kgo.GroupBalancer, newBalancer func() kgo.GroupBalancer) weak.Pointer[byte] {
	response := make([]byte, 0, 1<<20)
	var members []kmsg.JoinGroupResponseMember
	for i, balancer := range []kgo.GroupBalancer{leader, newBalancer(), newBalancer()} {
		// Only the leader owns partitions, so a cooperative plan withholds some and is cached for the second round.
		owned := map[string][]int32{}
		if i == 0 {
			owned["x"] = []int32{0, 1, 2, 3, 4, 5}
		}
		start := len(response)
		response = append(response, balancer.JoinGroupMetadata([]string{"x", "y"}, owned, 1)...)
		members = append(members, kmsg.JoinGroupResponseMember{MemberID: fmt.Sprint("member", i), ProtocolMetadata: response[start:]})
	}
	round, _, err := leader.MemberBalancer(members)
	require.NoError(t, err)
	plan, err := round.(kgo.GroupMemberBalancerOrError).BalanceOrError(map[string]int32{"x": 6, "y": 6})
	require.NoError(t, err)
	_, err = leader.ParseSyncAssignment(plan.IntoSyncAssignment()[0].MemberAssignment)
	require.NoError(t, err)
	return weak.Make(&response[0])
}

func TestFranzLeaderDoesNotRetainJoinResponse(t *testing.T) {
	equalWeights := strategies.Weights(func(context.Context, map[string]int) (map[string][]float64, error) {
		return map[string][]float64{"x": slices.Repeat([]float64{1}, 6), "y": slices.Repeat([]float64{1}, 6)}, nil
	})
	for _, strategy := range []strategies.Strategy{
		strategies.BalanceAware(), strategies.BalanceAware(strategies.CoPartition("x", "y")), strategies.LoadAware(equalWeights),
		strategies.CooperativeSticky(), strategies.Sticky(), strategies.Range(), strategies.RoundRobin(),
	} {
		t.Run(strategy.Name(), func(t *testing.T) {
			newBalancer := func() kgo.GroupBalancer {
				return kfranz.Balancer(strategy, kfranz.Logger(slog.New(slog.DiscardHandler)))
			}
			leader := newBalancer()
			response := leadRound(t, leader, newBalancer)
			runtime.GC()
			runtime.GC() // a sync.Pool keeps its items for one more cycle
			assert.Nil(t, response.Value(), "the JoinGroup response is still reachable")
			runtime.KeepAlive(leader)
		})
	}
}
