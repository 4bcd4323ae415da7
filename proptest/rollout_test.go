package proptest

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/internal/harness/offline"
	"github.com/kassign/kassign/internal/harness/rollout"
	"github.com/kassign/kassign/strategies"
)

// Eighty machines start in batches of ten, and are then replaced in batches of
// ten. No assignor that keeps their totals even can make fewer than 310 moves.
func TestRollout(t *testing.T) {
	const minMoveCount = 310
	newEagerSarama := func(s strategies.Strategy, config offline.MemberConfig) offline.Assignor {
		member := offline.SaramaClient.NewKassignAssignor(s, config).(*offline.Sarama)
		member.Eager = true
		return member
	}
	for client, newAssignor := range map[string]func(strategies.Strategy, offline.MemberConfig) offline.Assignor{
		"franz-go": offline.FranzClient.NewKassignAssignor, "eager sarama": newEagerSarama, "kafka-go": offline.KafkaGoClient.NewKassignAssignor,
	} {
		for _, layout := range []rollout.Layout{rollout.OneConsumer, rollout.ConsumerPerTopic} {
			for seed := range uint64(3) {
				t.Run(fmt.Sprint(client, "/", layout.Name(), "/", seed), func(t *testing.T) {
					d := newRollingDeploy(t, layout, newAssignor, seed)
					for range rollout.MachineCount / rollout.BatchSize {
						d.startBatch()
					}
					for range rollout.MachineCount / rollout.BatchSize {
						d.stopBatch()
						d.startBatch()
					}
					assert.Equal(t, minMoveCount, d.moveCount)
				})
			}
		}
	}
}

// rollingDeploy is a group of BalanceAware members, led by the oldest.
type rollingDeploy struct {
	t           *testing.T
	random      *rand.Rand
	newAssignor func(strategies.Strategy, offline.MemberConfig) offline.Assignor
	topics      []strategies.Topic
	consumers   []rollout.Consumer

	offline.Group
	// moveCount counts the partitions taken from members that stayed.
	moveCount int
}

func newRollingDeploy(t *testing.T, layout rollout.Layout, newAssignor func(strategies.Strategy, offline.MemberConfig) offline.Assignor, seed uint64) *rollingDeploy {
	d := &rollingDeploy{t: t, random: rand.New(rand.NewPCG(seed, 0)), newAssignor: newAssignor}
	var names []string
	for _, topic := range rollout.Topics("t") {
		d.topics, names = append(d.topics, strategies.Topic{Name: topic.Name, Partitions: topic.Partitions}), append(names, topic.Name)
	}
	d.Cluster, d.consumers = offline.NewClusterFromTopics(d.topics), layout.ListConsumers("group", names)
	return d
}

func (d *rollingDeploy) startBatch() {
	for range rollout.BatchSize {
		host := fmt.Sprint(d.random.Uint64())
		for _, consumer := range d.consumers {
			m := strategies.Member{ID: fmt.Sprint(d.random.Uint64()), Host: host, Topics: consumer.Topics, Generation: -1}
			d.Members = append(d.Members, &offline.Member{Member: m, Assignor: d.newAssignor(strategies.BalanceAware(), offline.MemberConfig{Member: &m, Cluster: d.Cluster})})
		}
	}
	d.rebalanceAndCheck()
}

func (d *rollingDeploy) stopBatch() {
	d.Members = d.Members[rollout.BatchSize*len(d.consumers):]
	d.rebalanceAndCheck()
}

func (d *rollingDeploy) rebalanceAndCheck() {
	_, moveCount, err := d.Rebalance(2)
	require.NoError(d.t, err)
	d.moveCount += moveCount
	after := d.SnapshotMembers()
	require.NoError(d.t, checkAllAssigned(Group{Members: after, Topics: d.topics}))
	group, err := strategies.NewGroup(after, d.topics)
	require.NoError(d.t, err)
	require.LessOrEqual(d.t, group.Score().HostSpread, 1)
	require.LessOrEqual(d.t, group.Score().TopicSpread, 1)
}
