package livetest

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/internal/harness/live"
	"github.com/kassign/kassign/internal/kafka/wire"
	"github.com/kassign/kassign/strategies"
)

// AssertUserDataSize asserts that strategy, with or without the entry point, stores at most maxExtraBytesPerMember more
// user data than the stock cooperative-sticky. The rest of the group's record is written by the client.
func AssertUserDataSize(t *testing.T, cluster *live.Cluster, topics live.Topics, members int, client live.Client, strategy strategies.Strategy) {
	const maxExtraBytesPerMember = 100
	stock := measureUserDataSize(t, cluster, topics, members, client, stockCooperative)
	for _, client := range []live.Client{client, NewStandaloneClient(client)} {
		stored := measureUserDataSize(t, cluster, topics, members, client, live.NewKassignAssignor(strategy))
		assert.LessOrEqual(t, stored, stock+members*maxExtraBytesPerMember, client.Name)
	}
}

// measureUserDataSize returns the total user data size of a group after a join in which members list owned partitions.
func measureUserDataSize(t *testing.T, cluster *live.Cluster, topics live.Topics, members int, client live.Client, assignor live.Assignor) (size int) {
	g, ctx := WrapGroup(t, cluster, cluster.NewGroupForExistingTopics(GenerateUniqueName("group"), topics)), NewTimeoutContext(t)
	defer g.Close()
	for _, batch := range []int{members - 1, 1} {
		for range batch {
			g.Start(live.MemberConfig{Name: fmt.Sprint("member-", len(g.Members())), Client: client, Assignors: []live.Assignor{assignor}})
		}
		_, err := g.WaitUntilStable(ctx)
		require.NoError(t, err)
	}
	require.Empty(t, g.Tracker.Overlaps())
	stored := g.DescribeMembers()
	require.Len(t, stored, members)
	total := 0
	for _, member := range stored {
		assignment, err := wire.DecodeAssignment(member.Assignment)
		require.NoError(t, err)
		size += len(DecodeUserData(t, member.Subscription)) + len(assignment.UserData)
		total += len(member.Subscription) + len(member.Assignment)
	}
	t.Logf("%s on %s: %d bytes, of which %d are user data", assignor.Protocol, client.Name, total, size)
	return size
}

// DecodeUserData returns the user data of an encoded subscription.
func DecodeUserData(t *testing.T, encoded []byte) []byte {
	var subscription wire.Subscription
	_, err := subscription.Decode(encoded, nil)
	require.NoError(t, err)
	return subscription.UserData
}
