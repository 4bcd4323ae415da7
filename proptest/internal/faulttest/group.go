package faulttest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// group is a consumer group whose members stop at the end of the test.
type group struct {
	t       *testing.T
	cluster *Cluster
	name    string
	members []*member
	// consumed maps each consumed record value to the name of the last member that consumed it.
	consumed sync.Map
}

func (c *Cluster) newGroup() *group { return &group{t: c.t, cluster: c, name: generateName("group")} }

// startMember starts a member without waiting for it to join. selectFault, if given, applies from its first request.
func (g *group) startMember(config memberConfig, selectFault ...func(Request) Fault) *member {
	g.t.Helper()
	config.sessionTimeout = cmp.Or(config.sessionTimeout, 30*time.Second)
	m := &member{memberConfig: config, name: fmt.Sprint("member", len(g.members)), group: g, proxy: NewProxy(g.t.Context())}
	for _, faults := range selectFault {
		m.proxy.SetFaults(faults)
	}
	consume, err := config.client.start(g.t.Context(), m)
	require.NoError(g.t, err)
	g.members = append(g.members, m)
	var running sync.WaitGroup
	running.Go(consume)
	g.t.Cleanup(func() {
		running.Wait()
		if g.t.Failed() && m.strategy != nil {
			lines := m.logLines.list()
			g.t.Logf("%s: generation %d, log:\n%s", m.name, m.findGeneration(), strings.Join(lines[:min(len(lines), 10)], ""))
		}
	})
	return m
}

// joinMember starts a member and waits until the group is stable. The first member to join is the leader.
func (g *group) joinMember(config memberConfig) *member {
	g.t.Helper()
	m := g.startMember(config)
	g.waitUntilStable()
	return m
}

type topicPartition struct {
	topic string
	index int32
}

// waitUntilStable waits until the group is Stable with all its members, and every partition of topics has one owner.
// It returns the owner of each partition.
func (g *group) waitUntilStable(topics ...string) (owners map[topicPartition]string) {
	g.t.Helper()
	waitUntil(g.t, func() error {
		groups, err := g.cluster.admin.DescribeGroups(g.t.Context(), g.name)
		described := groups[g.name]
		if err = errors.Join(err, described.Err); err != nil {
			return err
		}
		if described.State != "Stable" || len(described.Members) != len(g.members) {
			return fmt.Errorf("group is %s with %d of %d members", described.State, len(described.Members), len(g.members))
		}
		owners = map[topicPartition]string{}
		assignedCounts := map[string]int{}
		for _, m := range described.Members {
			assignment, ok := m.Assigned.AsConsumer()
			if !ok {
				continue // a stock leader sends no bytes to a member without partitions
			}
			for _, topic := range assignment.Topics {
				for _, index := range topic.Partitions {
					require.NotContains(g.t, owners, topicPartition{topic.Topic, index}, "partition has two owners")
					owners[topicPartition{topic.Topic, index}] = m.ClientID
					assignedCounts[topic.Topic]++
				}
			}
		}
		for _, topic := range topics {
			if expected := g.cluster.countPartitions(topic); assignedCounts[topic] != expected {
				return fmt.Errorf("%d of the %d partitions of %s are assigned", assignedCounts[topic], expected, topic)
			}
		}
		return nil
	})
	return owners
}

// findUnconsumed returns the elements of values that no member has consumed.
func (g *group) findUnconsumed(values []string) []string {
	return slices.DeleteFunc(slices.Clone(values), func(value string) bool {
		_, isConsumed := g.consumed.Load(value)
		return isConsumed
	})
}

func (g *group) requireConsumed(values []string) {
	g.t.Helper()
	waitUntil(g.t, func() error {
		if unconsumed := g.findUnconsumed(values); len(unconsumed) > 0 {
			return fmt.Errorf("%d of %d records are unconsumed, such as %s", len(unconsumed), len(values), unconsumed[0])
		}
		return nil
	})
}

// isCommitted reports whether the committed offset of every partition of topic is its end offset.
func (g *group) isCommitted(topic string) bool {
	ends, endErr := g.cluster.admin.ListEndOffsets(g.t.Context(), topic)
	commits, commitErr := g.cluster.admin.FetchOffsets(g.t.Context(), g.name)
	for index, end := range ends[topic] {
		if commits[topic][index].At != end.Offset {
			return false
		}
	}
	return endErr == nil && commitErr == nil
}
