package ksegmentio

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"testing"
	"testing/iotest"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/heartbeat"
	"github.com/segmentio/kafka-go/protocol/joingroup"
	"github.com/segmentio/kafka-go/protocol/offsetcommit"
	"github.com/segmentio/kafka-go/protocol/syncgroup"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/internal/kafka/wire"
)

type eventLog struct {
	events    []string
	rebalance bool
	statuses  map[string]wire.ConfigFingerprint
}

func (l *eventLog) findStatuses() map[string]wire.ConfigFingerprint { return l.statuses }

func (l *eventLog) handleJoinResponse(protocol string, generation int32, isLeader bool) {
	l.events = append(l.events, fmt.Sprint("handleJoinResponse ", protocol, " ", generation, isLeader))
}

func (l *eventLog) handleSyncResponse(assignment []byte) {
	l.events = append(l.events, "handleSyncResponse "+string(assignment))
}
func (*eventLog) handleDisconnect(bool) {}

func (l *eventLog) isRebalanceRequested() bool { return l.rebalance }

// scriptedConn is a connection whose responses are known in advance.
type scriptedConn struct {
	net.Conn
	responses io.Reader
	written   bytes.Buffer
}

func (s *scriptedConn) Read(p []byte) (int, error)  { return s.responses.Read(p) }
func (s *scriptedConn) Write(p []byte) (int, error) { return s.written.Write(p) }

// transcript is the two directions of a connection.
type transcript struct {
	requests, responses bytes.Buffer
	correlationID       int32
}

func (c *transcript) addExchange(t *testing.T, version int16, request, response protocol.Message) {
	c.correlationID++
	require.NoError(t, protocol.WriteRequest(&c.requests, version, c.correlationID, "client", request))
	require.NoError(t, protocol.WriteResponse(&c.responses, version, c.correlationID, response))
}

// newRebalanceTranscript is a join that fails, one that works, a commit and a heartbeat.
func newRebalanceTranscript(t *testing.T, heartbeatCode kafka.Error) *transcript {
	c := new(transcript)
	c.requests.WriteString("\x00\x00\x00\x01!") // a SASL token that is shorter than a header
	c.addExchange(t, 2, new(joingroup.Request), &joingroup.Response{ErrorCode: int16(kafka.UnknownMemberId)})
	c.addExchange(t, 2, &joingroup.Request{GroupID: string(make([]byte, 9000))}, &joingroup.Response{ProtocolName: "range", GenerationID: 7, LeaderID: "a", MemberID: "a"})
	c.addExchange(t, 0, new(syncgroup.Request), &syncgroup.Response{ErrorCode: int16(kafka.RebalanceInProgress)})
	c.addExchange(t, 0, new(syncgroup.Request), &syncgroup.Response{Assignments: []byte("mine")})
	c.addExchange(t, 2, new(offsetcommit.Request), new(offsetcommit.Response))
	c.addExchange(t, 0, new(heartbeat.Request), &heartbeat.Response{ErrorCode: int16(heartbeatCode)})
	return c
}

// replayRequests sends the transcript through an interceptingConn, and returns the bytes read.
func (c *transcript) replayRequests(t *testing.T, log *eventLog, chunkSize int, wrapReader func(io.Reader) io.Reader) []byte {
	conn := &scriptedConn{responses: wrapReader(bytes.NewReader(c.responses.Bytes()))}
	intercepted := &interceptingConn{Conn: conn, observer: log}
	_, err := io.CopyBuffer(struct{ io.Writer }{intercepted}, struct{ io.Reader }{bytes.NewReader(c.requests.Bytes())}, make([]byte, chunkSize))
	require.NoError(t, err)
	require.Equal(t, c.requests.Bytes(), conn.written.Bytes())

	var read []byte
	for chunk := make([]byte, chunkSize); ; {
		n, err := intercepted.Read(chunk)
		if read = append(read, chunk[:n]...); errors.Is(err, io.EOF) {
			return read
		}
	}
}

func TestInterceptorDecodesWithoutModifying(t *testing.T) {
	c := newRebalanceTranscript(t, 0)
	for _, chunkSize := range []int{1, 5, 4096} {
		for _, wrapReader := range []func(io.Reader) io.Reader{iotest.OneByteReader, iotest.HalfReader, iotest.TimeoutReader, iotest.DataErrReader} {
			var log eventLog
			assert.Equal(t, c.responses.Bytes(), c.replayRequests(t, &log, chunkSize, wrapReader))
			assert.Equal(t, []string{"handleJoinResponse range 7 true", "handleSyncResponse mine"}, log.events)
		}
	}
}

func TestInterceptorInjectsRebalanceInProgress(t *testing.T) {
	requested := &eventLog{rebalance: true}
	assert.Equal(t, newRebalanceTranscript(t, kafka.RebalanceInProgress).responses.Bytes(), newRebalanceTranscript(t, 0).replayRequests(t, requested, 64, iotest.HalfReader))

	rejected := newRebalanceTranscript(t, kafka.UnknownMemberId)
	assert.Equal(t, rejected.responses.Bytes(), rejected.replayRequests(t, requested, 64, iotest.HalfReader), "a broker error must not be replaced")
}

func TestInterceptorDoesNotBufferBeforeJoin(t *testing.T) {
	const unfinished = "\x7f\x00\x00\x00 the start of a large fetch"
	c := new(transcript)
	c.responses.WriteString(unfinished)
	assert.Equal(t, unfinished, string(c.replayRequests(t, new(eventLog), 64, iotest.HalfReader)))
}
