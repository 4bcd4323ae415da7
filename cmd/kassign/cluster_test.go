package main

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kassign/kassign/internal/kafka/wire"
)

// fakeCluster is a loopback broker with the topics "orders" and "audit" (6 partitions each),
// and "x" and "y" (4 each).
type fakeCluster struct {
	*kfake.Cluster
	address string
}

func newFakeCluster(t testing.TB, options ...kfake.Opt) fakeCluster {
	broker, err := kfake.NewCluster(append(options, kfake.NumBrokers(1), kfake.SeedTopics(6, "orders", "audit"), kfake.SeedTopics(4, "x", "y"))...)
	require.NoError(t, err)
	t.Cleanup(broker.Close)
	return fakeCluster{broker, broker.ListenAddrs()[0]}
}

func (c fakeCluster) buildInspectArgs(args ...string) []string {
	return append([]string{"inspect", "--brokers", c.address}, args...)
}

// stubResponse handles every request with the API key.
func (c fakeCluster) stubResponse(key kmsg.Key, fill func(kmsg.Response)) {
	c.ControlKey(key.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		c.KeepControl()
		response := request.ResponseKind()
		fill(response)
		return response, nil, true
	})
}

func (c fakeCluster) stubGroups(groups ...kmsg.DescribeGroupsResponseGroup) fakeCluster {
	c.stubResponse(kmsg.DescribeGroups, func(r kmsg.Response) { r.(*kmsg.DescribeGroupsResponse).Groups = groups })
	c.stubResponse(kmsg.ListGroups, func(r kmsg.Response) {
		listed := r.(*kmsg.ListGroupsResponse)
		for _, g := range groups {
			if g.State != "Dead" {
				listed.Groups = append(listed.Groups, kmsg.ListGroupsResponseGroup{Group: g.Group, ProtocolType: g.ProtocolType, GroupState: g.State})
			}
		}
	})
	return c
}

// denyTopic fails metadata requests for topic with TOPIC_AUTHORIZATION_FAILED.
func (c fakeCluster) denyTopic(topic string) fakeCluster {
	c.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Metadata}, Topic: topic, Err: kerr.TopicAuthorizationFailed, Count: -1})
	return c
}

func newStableGroup(name, protocol string, members ...kmsg.DescribeGroupsResponseGroupMember) kmsg.DescribeGroupsResponseGroup {
	return kmsg.DescribeGroupsResponseGroup{Group: name, State: "Stable", ProtocolType: "consumer", Protocol: protocol, Members: members}
}

// fakeMember is a member without an assignment.
type fakeMember struct {
	host     string
	topics   []string
	version  int16
	userData []byte
	rack     *string
}

// withPartitions assigns the same partitions of every subscribed topic.
func (r fakeMember) withPartitions(partitions ...int32) kmsg.DescribeGroupsResponseGroupMember {
	owned := map[string][]int32{}
	for _, topic := range r.topics {
		owned[topic] = partitions
	}
	return r.withAssignment(owned)
}

func (r fakeMember) withAssignment(owned map[string][]int32) kmsg.DescribeGroupsResponseGroupMember {
	subscription := kmsg.ConsumerMemberMetadata{Version: r.version, Topics: r.topics, UserData: r.userData, Rack: r.rack}
	var assignment kmsg.ConsumerMemberAssignment
	for topic, partitions := range owned {
		assignment.Topics = append(assignment.Topics, kmsg.ConsumerMemberAssignmentTopic{Topic: topic, Partitions: partitions})
	}
	return kmsg.DescribeGroupsResponseGroupMember{
		MemberID: r.host + r.topics[0], ClientID: "app-on-" + r.host, InstanceID: new("pod-" + r.host), ClientHost: "/" + r.host,
		ProtocolMetadata: subscription.AppendTo(nil), MemberAssignment: assignment.AppendTo(nil),
	}
}

func (r fakeMember) withMetadata(metadata wire.MemberMetadata) fakeMember {
	r.userData = metadata.Encode()
	return r
}

func newMember(host string, topics ...string) fakeMember {
	return fakeMember{host: host, topics: topics, version: wire.VersionRack}
}

// newSkewedGroup has 7, 4 and 1 partitions on three machines.
func newSkewedGroup() kmsg.DescribeGroupsResponseGroup {
	return newStableGroup("billing", "cooperative-sticky",
		newMember("a", "orders").withPartitions(0, 1, 2, 3), newMember("b", "orders").withPartitions(4), newMember("c", "orders").withPartitions(5),
		newMember("a", "audit").withPartitions(0, 1, 2), newMember("b", "audit").withPartitions(3, 4, 5), newMember("c", "audit").withPartitions())
}
