package livetest

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kassign/kassign/internal/harness/live"
	"github.com/kassign/kassign/strategies"
)

// NewKassignMembers returns a kassign member on each of [InteroperableClients].
func NewKassignMembers(strategy strategies.Strategy) []live.MemberConfig {
	var members []live.MemberConfig
	for _, client := range InteroperableClients {
		members = append(members, NewMember("kassign-"+client.Name, client, live.NewKassignAssignor(strategy)))
	}
	return members
}

// NewStockMembers returns a member with the stock assignor for protocol on each client.
func NewStockMembers(protocol string, clients ...live.Client) []live.MemberConfig {
	var members []live.MemberConfig
	for _, client := range clients {
		members = append(members, NewMember(formatStockName(client), client, live.NewStockAssignor(protocol)))
	}
	return members
}

func formatStockName(client live.Client) string { return "stock-" + client.Name }

// AddForEachLeader adds a case for each member, in which it leads the others and one more member joins.
func (c Cases) AddForEachLeader(cluster *live.Cluster, strategy strategies.Strategy, members []live.MemberConfig) {
	for i, leader := range members {
		c.AddForLeader(cluster, strategy, leader, slices.Delete(slices.Clone(members), i, i+1))
	}
}

// AddForLeader adds one case of AddForEachLeader.
func (c Cases) AddForLeader(cluster *live.Cluster, strategy strategies.Strategy, leader live.MemberConfig, followers []live.MemberConfig) {
	c[strategy.Name()+"/led by "+leader.Name] = func(t *testing.T) { testMixedGroup(t, cluster, strategy, leader, slices.Clone(followers)) }
}

func testMixedGroup(t *testing.T, cluster *live.Cluster, strategy strategies.Strategy, leader live.MemberConfig, followers []live.MemberConfig) {
	// This partition count divides evenly before and after the join, and each member must lose one partition.
	count := int32(len(followers) + 1)
	g := NewGroup(t, cluster, count*(count+1))
	g.Join(leader)
	before := g.Join(followers...)
	after := g.Join(NewMember("joiner", SelectCompatibleClient(leader.Client, live.Franz), live.NewKassignAssignor(strategy)))
	assert.Equal(t, strategy.Name(), after.Protocol)
	assert.Zero(t, after.Owners.Spread(g.Members()), "loads: %v", after.Owners.CountByMember())

	if leader.Assignors[0].Strategy == nil {
		assert.Empty(t, g.Leaders())
	} else {
		assert.Equal(t, []string{leader.Name}, g.Leaders())
		g.AssertBalanced(strategy, after)
	}
	if !isSticky(strategy.Name()) {
		return
	}
	revoked := after.Owners.CountRevoked(before.Owners)
	for _, member := range append(followers, leader) {
		if !isHistoryLost(strategy.Name(), leader, member) {
			assert.Equal(t, 1, revoked[member.Name], "partitions that left %s", member.Name)
		}
	}
}

// isHistoryLost reports whether a stock client prevents leader from learning the previous assignment of member.
func isHistoryLost(protocol string, leader, member live.MemberConfig) bool {
	stockFranz, stockSarama := formatStockName(live.Franz), formatStockName(SaramaDefault)
	if protocol == strategies.CooperativeStickyName {
		// franz-go ignores the owned partitions of a version 1 subscription.
		return leader.Name == stockFranz && member.Client.Name == SaramaDefault.Name
	}
	if member.Name == stockSarama {
		// It retains only the assignment user data of a sarama or kassign leader.
		return leader.Name != stockSarama && leader.Assignors[0].Strategy == nil
	}
	return member.Name == stockFranz // it never sends a history
}

// NewInstanceOrderCases checks that Range and RoundRobin order static members first, by instance ID, under every
// leader.
func NewInstanceOrderCases(cluster *live.Cluster) Cases {
	cases := Cases{}
	for _, strategy := range []strategies.Strategy{strategies.Range(), strategies.RoundRobin()} {
		for _, leader := range InteroperableClients {
			cases[strategy.Name()+"/led by "+leader.Name] = func(t *testing.T) {
				g, assignor := NewGroup(t, cluster, 3), live.NewKassignAssignor(strategy)
				// Member IDs are the instance or client ID, a dash and a UUID, so
				// they sort in the opposite order.
				first, second := NewMember("first", SaramaDefault, assignor), NewMember("second", live.Sarama, assignor)
				first.InstanceID, second.InstanceID = "node", "node--2"
				g.Join(NewMember("dynamic", leader, assignor))

				p := g.Topics.Partitions()
				assert.Equal(t, live.Owners{p[0]: "first", p[1]: "second", p[2]: "dynamic"}, g.Join(first, second).Owners)
			}
		}
	}
	return cases
}
