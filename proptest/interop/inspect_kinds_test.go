//go:build interop

package interop

import (
	"crypto/rand"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kassign/kassign/internal/cli/inspect"
)

// joinStreams sends the first heartbeat of a Kafka Streams instance under KIP-1071.
func (in inspectedGroup) joinStreams(t *testing.T) {
	request := kmsg.NewPtrStreamsGroupHeartbeatRequest()
	request.Group, request.MemberID, request.ProcessID = in.group, rand.Text(), new(rand.Text())
	request.RebalanceTimeoutMillis = 60_000
	request.ActiveTasks, request.StandbyTasks, request.WarmupTasks = []kmsg.TaskIDs{}, []kmsg.TaskIDs{}, []kmsg.TaskIDs{}
	request.Topology = &kmsg.StreamsGroupHeartbeatRequestTopology{
		Subtopologies: []kmsg.StreamsGroupHeartbeatRequestTopologySubtopology{{SubtopologyID: "0", SourceTopics: []string{in.topic}}},
	}
	response, err := request.RequestWith(t.Context(), anonymous)
	require.NoError(t, err)
	require.NoError(t, kerr.ErrorForCode(response.ErrorCode), response.ErrorMessage)
}

func TestInspectNamesShareAndStreamsGroups(t *testing.T) {
	share, streams, classic := newInspectedGroup(t), newInspectedGroup(t), newInspectedGroup(t)
	client, err := kgo.NewClient(kgo.SeedBrokers(brokerAddress), kgo.ShareGroup(share.group), kgo.ConsumeTopics(share.topic))
	require.NoError(t, err)
	t.Cleanup(client.Close)
	streams.joinStreams(t)
	classic.startMember(t)
	classic.waitUntilAssigned(t, 1, "")

	require.EventuallyWithT(t, func(c *assert.CollectT) {
		result, err := inspect.Run(t.Context(), newInspectOptions(), func(string) {})
		require.NoError(c, err)
		listed := map[string]inspect.Group{}
		for _, g := range result.Report.(*inspect.Listing).Groups {
			listed[g.Name] = g
		}
		assert.EqualValues(c, "share", listed[share.group].Type)
		assert.Equal(c, "Stable", listed[share.group].State)
		assert.EqualValues(c, "streams", listed[streams.group].Type)
		assert.NotNil(c, listed[classic.group].Skew)
	}, time.Minute, 200*time.Millisecond)

	_, _, err = share.runInspection(t.Context(), "")
	require.ErrorContains(t, err, "is a share group")
	_, _, err = streams.runInspection(t.Context(), "")
	require.ErrorContains(t, err, "is a streams group")
}
