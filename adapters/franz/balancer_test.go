package kfranz_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	kfranz "github.com/kassign/kassign/adapters/franz"
	"github.com/kassign/kassign/internal/kafka/wire"
	"github.com/kassign/kassign/strategies"
)

var topicT = []string{"t"}

func decodeJoinMetadata(t *testing.T, b kgo.GroupBalancer, generation int32) (metadata kmsg.ConsumerMemberMetadata) {
	require.NoError(t, metadata.ReadFrom(b.JoinGroupMetadata(topicT, nil, generation)))
	return metadata
}

type joinMember = kmsg.JoinGroupResponseMember

// planAsLeader makes the calls that kgo makes on the leader's balancer.
func planAsLeader(t *testing.T, b kgo.GroupBalancer, partitions int32, members ...joinMember) []kmsg.SyncGroupRequestGroupAssignment {
	round, _, err := b.MemberBalancer(members)
	require.NoError(t, err)
	round.(kgo.GroupMemberBalancerInfo).SetBalanceInfo(kgo.BalanceInfo{Generation: 8})
	plan, err := round.(kgo.GroupMemberBalancerOrError).BalanceOrError(map[string]int32{"t": partitions})
	require.NoError(t, err)
	return plan.IntoSyncAssignment()
}

func TestEagerStickyKeepsAssignmentGeneration(t *testing.T) {
	b := kfranz.Balancer(strategies.Sticky())
	assert.Nil(t, decodeJoinMetadata(t, b, -1).UserData)

	assignment := kmsg.ConsumerMemberAssignment{Topics: []kmsg.ConsumerMemberAssignmentTopic{{Topic: "t", Partitions: []int32{1}}}}
	encoded := assignment.AppendTo(nil)
	parsed, err := b.ParseSyncAssignment(encoded)
	require.NoError(t, err)
	parsed["t"][0] = 99 // the client owns both
	clear(encoded)

	expected := kmsg.StickyMemberMetadata{Generation: 3, CurrentAssignment: []kmsg.StickyMemberMetadataCurrentAssignment{{Topic: "t", Partitions: []int32{1}}}}
	for _, generation := range []int32{3, 4} { // the sync of generation 4 failed
		metadata := decodeJoinMetadata(t, b, generation)
		assert.Equal(t, expected.AppendTo(nil), metadata.UserData)
		assert.Equal(t, int32(3), metadata.Generation)
		assert.Empty(t, metadata.OwnedPartitions)
	}
}

func TestStandardUserData(t *testing.T) {
	assert.Equal(t, []byte{0, 0, 0, 5}, decodeJoinMetadata(t, kfranz.Balancer(strategies.CooperativeSticky()), 5).UserData)
	assert.Nil(t, decodeJoinMetadata(t, kfranz.Balancer(strategies.Range()), 5).UserData)
}

func TestOnlyOldSubscriptionsReceiveLastAssignment(t *testing.T) {
	synced := planAsLeader(t, kfranz.Balancer(strategies.Sticky()), 2,
		joinMember{MemberID: "a", ProtocolMetadata: (&kmsg.ConsumerMemberMetadata{Version: 2, Topics: topicT}).AppendTo(nil)},
		joinMember{MemberID: "b", ProtocolMetadata: (&kmsg.ConsumerMemberMetadata{Version: 3, Topics: topicT}).AppendTo(nil)})
	var old, recent kmsg.ConsumerMemberAssignment
	require.NoError(t, old.ReadFrom(synced[0].MemberAssignment))
	require.NoError(t, recent.ReadFrom(synced[1].MemberAssignment))
	lastAssignment := wire.DecodeLastAssignment(old.UserData)
	assert.Equal(t, map[string][]int32{"t": old.Topics[0].Partitions}, lastAssignment.Partitions.ToMap())
	assert.Equal(t, int32(8), lastAssignment.Generation)
	assert.Nil(t, recent.UserData)
}

func TestCapacityOutOfRangeIsClamped(t *testing.T) {
	var summary strategies.Summary
	b := kfranz.Balancer(strategies.BalanceAware(), kfranz.OnPlan(func(s strategies.Summary) { summary = s }))
	oversized := wire.MemberMetadata{Capacity: 200}
	planAsLeader(t, b, 17,
		joinMember{MemberID: "a", ProtocolMetadata: wire.EncodeSubscription(topicT, oversized.Encode(), nil, -1)},
		joinMember{MemberID: "b", ProtocolMetadata: b.JoinGroupMetadata(topicT, map[string][]int32{"t": {0, 1}}, 1)})
	assert.Positive(t, summary.Duration)
	summary.Duration = 0
	assert.Equal(t, strategies.Summary{
		Generation: 8, Strategy: strategies.BalanceAwareName, Cause: strategies.CauseNewLeader, Members: 2, Topics: 1, Partitions: 17,
		Score: strategies.Score{MemberSpread: 15, TopicSpread: 15, HostSpread: 15, Moves: 1, Withheld: 1},
	}, summary)
}

func TestEmptyAndTruncatedAssignments(t *testing.T) {
	b := kfranz.Balancer(strategies.BalanceAware())
	parsed, err := b.ParseSyncAssignment(nil)
	require.NoError(t, err)
	assert.Empty(t, parsed)
	_, err = b.ParseSyncAssignment([]byte{0, 0, 0, 0, 0, 1})
	assert.ErrorContains(t, err, "truncated")
}

type userDataStrategy struct {
	strategies.Strategy
	getUserData func() []byte
}

func (s userDataStrategy) UserData() []byte { return s.getUserData() }

func TestPanicInUserDataDoesNotStopTheJoin(t *testing.T) {
	b := kfranz.Balancer(userDataStrategy{strategies.BalanceAware(), func() []byte { panic("no data") }})
	assert.Equal(t, topicT, decodeJoinMetadata(t, b, 1).Topics)
}

func TestInvalidOptionsPanic(t *testing.T) {
	for expected, build := range map[string]func(){
		"an adapter needs a strategy with a name":                                       func() { kfranz.Balancer(nil) },
		`option Eager does not apply to strategy "cooperative-sticky"; use Sticky`:      func() { kfranz.Balancer(strategies.CooperativeSticky(), kfranz.Eager()) },
		`the user data of protocol "sticky" has no field for a strategy's own UserData`: func() { kfranz.Balancer(userDataStrategy{Strategy: strategies.Sticky()}) },
	} {
		assert.PanicsWithValue(t, "kassign: "+expected, build)
	}
}
