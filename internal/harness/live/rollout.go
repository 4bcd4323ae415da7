package live

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"github.com/kassign/kassign/internal/harness/rollout"
	"github.com/kassign/kassign/strategies"
)

// Rollout starts machines in batches.
type Rollout struct {
	// Name is the group name, unless Layout has a group per topic.
	Name   string
	Topics Topics
	Layout rollout.Layout
	// Clients are assigned to the machines round-robin.
	Clients         []Client
	Machines, Batch int
	// Stock selects each client's BaselineAssignor instead of BalanceAware.
	Stock bool
}

// Step is the state of a rollout once the groups are stable after a batch.
type Step struct {
	Machines []string
	// Owners maps each partition to its machine, as described by the broker.
	Owners Owners
	// Moves counts the partitions that have changed machine in all steps so far.
	Moves int
}

// Run creates the topics, calls onStep after each batch, and stops every consumer before it returns. It fails if a
// partition ever has two owners.
func (r Rollout) Run(ctx context.Context, cluster *Cluster, onStep func(Step)) error {
	var groups []*Group
	for name, names := range r.listTopicsByGroup() {
		topics := Topics{}
		for _, topic := range names {
			topics[topic] = r.Topics[topic]
		}
		group, err := cluster.NewGroup(ctx, name, topics)
		if err != nil {
			return err
		}
		defer group.Close()
		groups = append(groups, group)
	}

	var step Step
	for len(step.Machines) < r.Machines {
		for range min(r.Batch, r.Machines-len(step.Machines)) {
			machine, client := fmt.Sprintf("machine-%02d", len(step.Machines)+1), r.Clients[len(step.Machines)%len(r.Clients)]
			for _, group := range groups {
				group.Start(r.buildMemberConfigs(group, machine, client)...)
			}
			step.Machines = append(step.Machines, machine)
		}
		owners, err := waitForMachineOwners(ctx, groups)
		if err != nil {
			return err
		}
		for _, revoked := range owners.CountRevoked(step.Owners) {
			step.Moves += revoked
		}
		step.Owners = owners
		onStep(step)
	}
	return nil
}

func (r Rollout) listTopicsByGroup() map[string][]string {
	groups := map[string][]string{}
	for _, consumer := range r.Layout.ListConsumers(r.Name, r.Topics.Names()) {
		groups[consumer.Group] = append(groups[consumer.Group], consumer.Topics...)
	}
	return groups
}

// machineSeparator separates the machine from the topic in a member name.
const machineSeparator = "."

// buildMemberConfigs returns the consumers that machine runs in group.
func (r Rollout) buildMemberConfigs(group *Group, machine string, client Client) []MemberConfig {
	options := []strategies.Option{strategies.Host(machine)}
	if r.Layout == rollout.GroupPerTopic {
		options = append(options, strategies.Fleet(group.Name, r.listTopicsByGroup()))
	}
	member := MemberConfig{Name: machine, Client: client, Assignors: []Assignor{NewKassignAssignor(strategies.BalanceAware(options...))}}
	if r.Stock {
		member.Assignors = []Assignor{client.BaselineAssignor()}
	}
	var members []MemberConfig
	for _, consumer := range r.Layout.ListConsumers(r.Name, group.Topics.Names()) {
		member.Name, member.Topics = machine+machineSeparator+consumer.Topics[0], consumer.Topics
		members = append(members, member)
	}
	return members
}

func waitForMachineOwners(ctx context.Context, groups []*Group) (Owners, error) {
	owners := Owners{}
	for _, group := range groups {
		state, err := group.WaitUntilStableAndConsumed(ctx)
		if err != nil {
			return nil, err
		}
		if overlaps := group.Tracker.Overlaps(); len(overlaps) > 0 {
			return nil, fmt.Errorf("partitions of group %s had two owners: %+v", group.Name, overlaps)
		}
		maps.Copy(owners, state.Owners)
	}
	for p, member := range owners {
		owners[p], _, _ = strings.Cut(member, machineSeparator)
	}
	return owners, nil
}

// TopicSpread returns the maximum over topics of the spread across machines.
func (s Step) TopicSpread(topics Topics) int {
	maxSpread := 0
	for topic := range topics {
		maxSpread = max(maxSpread, s.Owners.FilterByTopic(topic).Spread(s.Machines))
	}
	return maxSpread
}

// NewUnevenRollout returns the standard rollout, in which stock assignors leave small topics on the first machines.
func NewUnevenRollout(name string, layout rollout.Layout, clients ...Client) Rollout {
	topics := Topics{}
	for _, topic := range rollout.Topics(name) {
		topics[topic.Name] = int32(topic.Partitions)
	}
	return Rollout{Name: name, Topics: topics, Layout: layout, Clients: clients, Machines: rollout.MachineCount, Batch: rollout.BatchSize}
}
