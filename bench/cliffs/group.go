package cliffs

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/kassign/kassign/internal/harness/offline"
	"github.com/kassign/kassign/strategies"
)

// Group is a shape at one size.
type Group struct {
	Shape   Shape
	Members []strategies.Member
	Topics  []strategies.Topic
}

// Owned is what each member owns, by member ID and then by topic.
type Owned = map[string]map[string][]int32

const (
	replicationFactor = 3
	maxMemberRacks    = 12
	ownGroup          = "own"
)

// Draw returns a group of size n. Under the history Joined it owns nothing until
// it is given the result of [Group.SettleAllButLast].
func (s Shape) Draw(n int, seed uint64) *Group {
	random := rand.New(rand.NewPCG(seed, 0))
	partitionCounts, subscriptions := s.Pattern.generate(n, random)
	racks := generateSlice(s.Racks, func(rack int) string { return fmt.Sprint("rack-", rack) })
	g := &Group{Shape: s}
	g.Topics = generateSlice(len(partitionCounts), func(t int) strategies.Topic {
		topic := strategies.Topic{Name: fmt.Sprintf("topic-%06d", t), Partitions: partitionCounts[t]}
		if s.Racks > 0 {
			topic.Racks = generateSlice(partitionCounts[t], func(int) []string { return drawReplicas(racks, random) })
		}
		return topic
	})
	g.Members = generateSlice(len(subscriptions), func(m int) strategies.Member {
		return strategies.Member{ID: fmt.Sprintf("member-%016x", random.Uint64()), Host: fmt.Sprint("host-", m), Capacity: 1}
	})
	for m := range g.Members {
		member, host := &g.Members[m], m
		if m > 0 && slices.Equal(subscriptions[m], subscriptions[m-1]) {
			member.Topics = g.Members[m-1].Topics // shared, to bound memory
		} else {
			member.Topics = generateSlice(len(subscriptions[m]), func(i int) string { return g.Topics[subscriptions[m][i]].Name })
		}
		if s.Capacities {
			member.Capacity = 1 + random.IntN(strategies.MaxCapacity)
		}
		if s.UnevenHosts {
			host = random.IntN(1 + random.IntN(1+len(subscriptions)/4))
			member.Host = fmt.Sprint("host-", host)
		}
		if s.Racks > 0 {
			member.Rack = racks[host%min(s.Racks, maxMemberRacks)]
		}
	}
	if s.History == Scattered || s.History == Hoarded {
		g.Give(g.drawOwners(subscriptions, random))
	}
	return g
}

func drawReplicas(racks []string, random *rand.Rand) (chosen []string) {
	for len(chosen) < min(replicationFactor, len(racks)) {
		if rack := racks[random.IntN(len(racks))]; !slices.Contains(chosen, rack) {
			chosen = append(chosen, rack)
		}
	}
	return chosen
}

func (g *Group) drawOwners(subscriptions [][]int, random *rand.Rand) Owned {
	owned, subscribers := Owned{}, make([][]string, len(g.Topics))
	for m, topics := range subscriptions {
		owned[g.Members[m].ID] = map[string][]int32{}
		for _, t := range topics {
			subscribers[t] = append(subscribers[t], g.Members[m].ID)
		}
	}
	for t, ids := range subscribers {
		if len(ids) == 0 {
			continue
		}
		if g.Shape.History == Hoarded {
			ids = ids[len(ids)-1:]
		}
		for p := range int32(g.Topics[t].Partitions) {
			byTopic := owned[ids[random.IntN(len(ids))]]
			byTopic[g.Topics[t].Name] = append(byTopic[g.Topics[t].Name], p)
		}
	}
	return owned
}

// Give sets what the members own.
func (g *Group) Give(owned Owned) {
	for m := range g.Members {
		g.Members[m].Owned = owned[g.Members[m].ID]
	}
}

// SettleAllButLast returns a strategy's plan for the group before its last member joined.
func (g *Group) SettleAllButLast(strategy strategies.Strategy) (Owned, error) {
	owned, _, err := offline.PlanDirectly(strategies.Run, strategy, g.Members[:len(g.Members)-1], g.Topics)
	return owned, err
}

// Input is the size of the group: its members, subscriptions and replicas, summed.
// Without racks a partition counts as one replica.
func (g *Group) Input() int {
	input := len(g.Members)
	for _, m := range g.Members {
		input += len(m.Topics)
	}
	for _, topic := range g.Topics {
		input += topic.Partitions * max(min(replicationFactor, g.Shape.Racks), 1)
	}
	return input
}

// BalanceAware returns that strategy with the options that the shape asks for.
func (g *Group) BalanceAware() strategies.Strategy {
	options := g.buildRackOptions()
	if g.Shape.Fleet {
		options = append(options, strategies.Fleet(ownGroup, g.buildFleetTopics()))
	}
	return strategies.BalanceAware(options...)
}

// Sticky returns that strategy with the options that the shape asks for.
func (g *Group) Sticky() strategies.Strategy { return strategies.Sticky(g.buildRackOptions()...) }

func (g *Group) buildRackOptions() []strategies.Option {
	switch {
	case g.Shape.AnyReplica:
		return []strategies.Option{strategies.RackAwareReplicas()}
	case g.Shape.Racks > 0:
		return []strategies.Option{strategies.RackAware()}
	}
	return nil
}

// buildFleetTopics describes a fleet in which the other group subscribes to the first topic.
func (g *Group) buildFleetTopics() map[string][]string {
	names := generateSlice(len(g.Topics), func(t int) string { return g.Topics[t].Name })
	return map[string][]string{ownGroup: names, "other": names[:1]}
}
