package faulttest

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// differentialSessionTimeout is longer than any outage of a fault series, and shorter than a stalled lookup.
const differentialSessionTimeout = 10 * time.Second

// NewDifferentialCases runs a stock group and a kassign group through the fault series of seed, which has each kind of
// fault roundCount times. The kassign group must consume every record, allow the creation of no topic that the stock
// group does not, and lose no more sessions. The brokers must not create topics automatically.
func NewDifferentialCases(newCluster ClusterFactory, seed uint64, roundCount int) Cases {
	return buildCases(allClients, []strategyFactory{loadAware, fleet}, func(t *testing.T, client *client, factory strategyFactory) {
		series := startFaultSeries(newCluster(t), client, factory, seed)
		faults := series.listFaults()
		for range roundCount {
			names := slices.Sorted(maps.Keys(faults))
			series.random.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
			for _, name := range names {
				t.Logf("seed %d: %s", seed, name)
				faults[name]()
				series.requireRecovery()
			}
		}
		t.Logf("kassign consumed all %d records; stock has %d unconsumed", len(series.produced), len(series.stock.findUnconsumed(series.produced)))
		assert.Subset(t, listCreatableTopics(series.stock), listCreatableTopics(series.kassign), "topics requested with auto-creation")
		assert.LessOrEqual(t, countExpulsions(series.kassign), countExpulsions(series.stock), "sessions lost")
	})
}

// faultSeries applies each fault to both groups of a pair at the same time.
type faultSeries struct {
	groupPair
	cluster *Cluster
	random  *rand.Rand
	topics  []string
	// produced has the value of every record.
	produced []string
}

func startFaultSeries(cluster *Cluster, client *client, factory strategyFactory, seed uint64) *faultSeries {
	s := &faultSeries{cluster: cluster, random: rand.New(rand.NewPCG(seed, 0))}
	for range 3 {
		s.topics = append(s.topics, cluster.createUniqueTopic(1+s.random.IntN(3)))
	}
	s.groupPair = cluster.startGroupPair(2, memberConfig{
		client: client, topics: s.topics, strategy: factory.newStrategy(s.topics...),
		refreshInterval: shortRefreshInterval, sessionTimeout: differentialSessionTimeout,
		// Otherwise stock sarama requests the creation of every topic, which would hide a request of kassign's.
		configureSarama: func(config *sarama.Config) { config.Metadata.AllowAutoTopicCreation = false },
	})
	s.stock.waitUntilStable(s.topics...)
	s.requireRecovery()
	return s
}

// requireRecovery requires that the kassign group consumes every record, which is at least what the stock group does.
// It does not wait for the stock group: a kafka-go leader that plans just before a topic is created assigns nothing,
// and never rebalances.
func (s *faultSeries) requireRecovery() {
	s.produced = append(s.produced, s.cluster.produceRecords(2, s.topics...)...)
	s.kassign.requireConsumed(s.produced)
	// A fault that interrupts a JoinGroup leaves a member ID that blocks the group until it expires.
	s.kassign.waitUntilStable(s.topics...)
}

func (s *faultSeries) listFaults() map[string]func() {
	return map[string]func(){
		"topic grows": func() {
			topic := s.pickTopic()
			s.cluster.growTopic(topic, s.cluster.countPartitions(topic)+1+s.random.IntN(2))
		},
		"topic is deleted and recreated": func() {
			s.recreateTopic(s.pickTopic(), 1+s.random.IntN(4), func() { s.produceDuring(s.pickDuration(time.Second, 2*time.Second)) })
		},
		"partition leaders move": s.movePartitionLeaders,
		"broker is unreachable": func() {
			brokers := s.cluster.listBrokers()
			broker := brokers[s.random.IntN(len(brokers))]
			s.injectFaults(s.pickDuration(time.Second/2, time.Second), func(r Request) Fault {
				return Fault{Reset: r.Broker == fmt.Sprint(broker.Host, ":", broker.Port)}
			})
		},
		"connections are reset": func() {
			for _, m := range s.listMembers() {
				m.proxy.ResetConnections()
			}
		},
		"all requests are delayed": func() {
			delay := s.pickDuration(20*time.Millisecond, 200*time.Millisecond)
			s.injectFaults(time.Second, func(Request) Fault { return Fault{Delay: delay} })
		},
		"timestamp lookups stall during a rebalance": func() {
			for _, m := range s.listMembers() {
				m.proxy.SetFaults(stallTimestampLookups)
			}
			// The new partition has no rate yet, so the leader measures again.
			topic := s.pickTopic()
			s.cluster.growTopic(topic, s.cluster.countPartitions(topic)+1)
			s.injectFaults(2*time.Second, stallTimestampLookups)
		},
	}
}

func (s *faultSeries) pickTopic() string { return s.topics[s.random.IntN(len(s.topics))] }

func (s *faultSeries) pickDuration(minimum, maximum time.Duration) time.Duration {
	return minimum + time.Duration(s.random.Int64N(int64(maximum-minimum)))
}

// movePartitionLeaders moves each partition of one topic to a random broker.
func (s *faultSeries) movePartitionLeaders() {
	t, topic, brokers := s.cluster.t, s.pickTopic(), s.cluster.listBrokers()
	for index := range int32(s.cluster.countPartitions(topic)) {
		nodeID := brokers[s.random.IntN(len(brokers))].NodeID
		if s.cluster.fake != nil {
			require.NoError(t, s.cluster.fake.MoveTopicPartition(topic, index, nodeID))
			continue
		}
		responses, err := s.cluster.admin.AlterPartitionAssignments(t.Context(), kadm.AlterPartitionAssignmentsReq{topic: {index: {nodeID}}})
		require.NoError(t, errors.Join(err, responses.Error()))
		s.cluster.waitForMetadata(topic, func(t kmsg.MetadataResponseTopic) bool {
			return slices.ContainsFunc(t.Partitions, func(p kmsg.MetadataResponseTopicPartition) bool { return p.Partition == index && p.Leader == nodeID })
		})
	}
}

// produceDuring produces to the topics that exist, and returns after duration.
func (s *faultSeries) produceDuring(duration time.Duration) {
	time.Sleep(duration / 2)
	s.produced = append(s.produced, s.cluster.produceRecords(2, s.topics...)...)
	time.Sleep(duration / 2)
}

// injectFaults applies selectFault to the requests that any member sends within duration.
func (s *faultSeries) injectFaults(duration time.Duration, selectFault func(Request) Fault) {
	for _, m := range s.listMembers() {
		m.proxy.SetFaults(selectFault)
		defer m.proxy.SetFaults(nil)
	}
	s.produceDuring(duration)
}

// listCreatableTopics returns the topics that a member of g has named in a Metadata request that allows creation.
func listCreatableTopics(g *group) (topics []string) {
	for _, m := range g.members {
		for _, request := range m.proxy.FindRequests(allowsTopicCreation) {
			for _, topic := range request.Request.(*kmsg.MetadataRequest).Topics {
				if topic.Topic != nil {
					topics = append(topics, *topic.Topic)
				}
			}
		}
	}
	slices.Sort(topics)
	return slices.Compact(topics)
}

func countExpulsions(g *group) (count int) {
	for _, m := range g.members {
		count += m.proxy.ExpulsionCount()
	}
	return count
}
