package proptest

import (
	"github.com/kassign/kassign/internal/harness/offline"
	"github.com/kassign/kassign/strategies"
)

// planningPath is an alternative way to plan a round. It must agree with planDirectly.
type planningPath struct {
	name string
	// client is nil for the Go API.
	client *offline.Client
}

var planningPaths = func() []planningPath {
	paths := []planningPath{{name: "with the input in another order"}}
	for _, client := range offline.Clients {
		paths = append(paths, planningPath{"through " + client.Name, client})
	}
	return paths
}()

func planDirectly(s strategies.Strategy, group Group) (assignments, error) {
	assigned, _, err := offline.PlanDirectly(strategies.Run, s, group.Members, group.Topics)
	return assigned, err
}

// planRound returns the round's assignments. An eager-only client withholds nothing, so its
// plan is compared with strategies.RunEager here, and the result is that of planDirectly.
func (p planningPath) planRound(s strategies.Strategy, group Group, generation int32) (assignments, error) {
	switch {
	case p.client == nil || !p.client.SupportsStrategy(s):
		return planDirectly(s, group)
	case !p.client.EagerOnly:
		return planThroughAdapter(p.client, s, group, offline.NewClusterFromTopics(group.Topics), generation)
	}
	supported := group.clone()
	for i := 0; p.client.DynamicOnly && i < len(supported.Members); i++ {
		supported.Members[i].InstanceID = ""
	}
	expected, _, err := offline.PlanDirectly(strategies.RunEager, s, supported.Members, supported.Topics)
	if err != nil {
		return nil, err
	}
	actual, err := planThroughAdapter(p.client, s, supported, offline.NewClusterFromTopics(group.Topics), generation)
	if err == nil {
		err = compareAssignments("in the Go API's eager plan", expected, "in the adapter's", actual)
	}
	if err != nil {
		return nil, err
	}
	return planDirectly(s, group)
}

// planThroughAdapter runs one round under a leader that is not a member. Members alternate
// between the client's oldest and newest subscription versions.
func planThroughAdapter(client *offline.Client, s strategies.Strategy, group Group, cluster *offline.Cluster, generation int32) (assignments, error) {
	leader := client.NewKassignAssignor(s, offline.MemberConfig{Member: &strategies.Member{}, Cluster: cluster})
	offlineGroup := offline.Group{Leader: leader, Cluster: cluster, Generation: generation - 1}
	for i, m := range group.Members {
		member, err := offline.NewMember(m, client.NewKassignAssignor(s, offline.MemberConfig{Member: &m, Cluster: cluster, UseOldestVersion: i%2 == 0}))
		if err != nil {
			return nil, err
		}
		offlineGroup.Members = append(offlineGroup.Members, member)
	}
	_, err := offlineGroup.RunRound()
	return Group{Members: offlineGroup.SnapshotMembers()}.collectOwned(), err
}
