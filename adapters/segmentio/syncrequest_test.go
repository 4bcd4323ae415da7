package ksegmentio

import (
	"bytes"
	"slices"
	"testing"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/heartbeat"
	"github.com/segmentio/kafka-go/protocol/joingroup"
	"github.com/segmentio/kafka-go/protocol/syncgroup"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/internal/kafka/wire"
)

func TestSyncRequestGainsRolloutStatuses(t *testing.T) {
	const emptyAssignment = "\x00\x01\x00\x00\x00\x00"
	encodeRequests := func(userData string) (requests [][]byte) {
		for i, request := range []protocol.Message{new(joingroup.Request), new(heartbeat.Request), &syncgroup.Request{GroupID: "g", Assignments: []syncgroup.RequestAssignment{
			{MemberID: "waiting", Assignment: []byte(emptyAssignment + userData)}, {MemberID: "unlisted", Assignment: []byte(emptyAssignment + "\xff\xff\xff\xff")},
		}}} {
			var encoded bytes.Buffer
			require.NoError(t, protocol.WriteRequest(&encoded, 0, int32(i), "client", request))
			requests = append(requests, encoded.Bytes())
		}
		return requests
	}
	for _, chunkSize := range []int{1, 7, 4096} {
		conn := new(scriptedConn)
		intercepting := &interceptingConn{Conn: conn, observer: &eventLog{statuses: map[string]wire.ConfigFingerprint{"waiting": wire.RolloutStatus{IsWaiting: true}.Encode()}}}
		for _, request := range encodeRequests("\xff\xff\xff\xff") {
			for chunk := range slices.Chunk(request, chunkSize) {
				n, err := intercepting.Write(chunk)
				require.NoError(t, err)
				require.Equal(t, len(chunk), n)
			}
		}
		assert.Equal(t, slices.Concat(encodeRequests("\x00\x00\x00\x08\x00\x00\x00\x00\x00\x00\x00\x01")...), conn.written.Bytes(), "chunks of %d", chunkSize)
		assert.Len(t, intercepting.pendingRequests, 3)
	}
}
