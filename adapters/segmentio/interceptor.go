package ksegmentio

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"sync"
	"sync/atomic"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/heartbeat"
	"github.com/segmentio/kafka-go/protocol/joingroup"
	"github.com/segmentio/kafka-go/protocol/syncgroup"

	"github.com/kassign/kassign/internal/kafka/wire"
)

// responseObserver receives the coordinator's successful responses.
type responseObserver interface {
	handleJoinResponse(protocol string, generation int32, isLeader bool)
	handleSyncResponse(assignment []byte)
	isRebalanceRequested() bool
	// findStatuses returns the user data for the next SyncGroup request by member ID, or nil.
	findStatuses() map[string]wire.ConfigFingerprint
	// handleDisconnect is called when a connection that has joined is closed. wasStable is true
	// if it had an assignment, and no response since has told the member to rejoin.
	handleDisconnect(wasStable bool)
}

// interceptingConn decodes the coordinator's responses as kafka-go reads them, because kafka-go
// exposes neither the selected protocol nor a Reader's assignment. It has no call to rejoin
// either, so on request one successful heartbeat becomes REBALANCE_IN_PROGRESS. Apart from
// bufferSyncRequest no other byte changes, and a connection that joins no group is not buffered.
type interceptingConn struct {
	net.Conn
	observer responseObserver

	isStable atomic.Bool

	mu sync.Mutex
	// header is the start of the request being written, and remainingBodySize is the length
	// of the rest of it.
	header            []byte
	remainingBodySize int
	// pendingRequests has the group requests by correlation ID. It is nil before the first join.
	pendingRequests map[int32]requestType

	// partialRequest is held back until statuses can be added to it. Only one goroutine writes at a time.
	partialRequest []byte
	statuses       map[string]wire.ConfigFingerprint

	// partialResponse is being received, and unreadResponse has not yet been passed on. Only one
	// goroutine reads at a time.
	partialResponse bytes.Buffer
	unreadResponse  []byte
}

type requestType struct {
	key     protocol.ApiKey
	version int16
}

// Every message starts with its length. A request goes on with its API key, version
// and correlation ID, and a response with that ID.
const (
	lengthSize         = 4
	requestHeaderSize  = lengthSize + 2 + 2 + 4
	responseHeaderSize = lengthSize + 4
)

func decodeMessageSize(start []byte) int { return lengthSize + int(binary.BigEndian.Uint32(start)) }

func (c *interceptingConn) Write(p []byte) (int, error) {
	outgoing := c.bufferSyncRequest(p)
	if len(outgoing) == 0 {
		return len(p), nil
	}
	c.scanRequests(outgoing)
	if n, err := c.Conn.Write(outgoing); err != nil {
		return min(n, len(p)), err
	}
	return len(p), nil
}

// scanRequests finds the header of each request, however the writes are split.
func (c *interceptingConn) scanRequests(p []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(p) > 0 {
		if c.remainingBodySize > 0 {
			skipped := min(c.remainingBodySize, len(p))
			p, c.remainingBodySize = p[skipped:], c.remainingBodySize-skipped
			continue
		}
		c.header, p = append(c.header, p[0]), p[1:]
		switch h := c.header; {
		case len(h) == requestHeaderSize:
			c.trackRequest(requestType{protocol.ApiKey(binary.BigEndian.Uint16(h[4:])), int16(binary.BigEndian.Uint16(h[6:]))}, int32(binary.BigEndian.Uint32(h[8:])))
			c.header, c.remainingBodySize = h[:0], decodeMessageSize(h)-len(h)
		case len(h) >= lengthSize && len(h) == decodeMessageSize(h):
			c.header = h[:0] // a short SASL token, which old brokers take with no header
		}
	}
}

func (c *interceptingConn) trackRequest(r requestType, correlationID int32) {
	if r.key == protocol.JoinGroup && c.pendingRequests == nil {
		c.pendingRequests = map[int32]requestType{}
	}
	if c.pendingRequests != nil && (r.key == protocol.JoinGroup || r.key == protocol.SyncGroup || r.key == protocol.Heartbeat) {
		c.pendingRequests[correlationID] = r
	}
}

func (c *interceptingConn) hasJoined() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.pendingRequests != nil
}

func (c *interceptingConn) Close() error {
	if c.hasJoined() {
		c.observer.handleDisconnect(c.isStable.Load())
	}
	return c.Conn.Close()
}

// Read buffers whole responses after the first join, at which kafka-go has no other request
// in flight.
func (c *interceptingConn) Read(p []byte) (int, error) {
	if !c.hasJoined() {
		return c.Conn.Read(p)
	}
	if len(c.unreadResponse) == 0 {
		if err := c.readUpTo(lengthSize); err != nil {
			return 0, err
		}
		if err := c.readUpTo(decodeMessageSize(c.partialResponse.Bytes())); err != nil {
			return 0, err
		}
		c.unreadResponse, c.partialResponse = c.processResponse(c.partialResponse.Bytes()), bytes.Buffer{}
	}
	n := copy(p, c.unreadResponse)
	c.unreadResponse = c.unreadResponse[n:]
	return n, nil
}

// readUpTo fills partialResponse to size. It can resume after a timeout.
func (c *interceptingConn) readUpTo(size int) error {
	_, err := io.CopyN(&c.partialResponse, c.Conn, int64(max(size-c.partialResponse.Len(), 0)))
	return err
}

// processResponse notifies the observer, and returns the bytes for kafka-go.
func (c *interceptingConn) processResponse(response []byte) []byte {
	if len(response) < responseHeaderSize {
		return response
	}
	correlationID := int32(binary.BigEndian.Uint32(response[lengthSize:]))
	c.mu.Lock()
	r, isTracked := c.pendingRequests[correlationID]
	delete(c.pendingRequests, correlationID)
	c.mu.Unlock()
	if !isTracked {
		return response
	}
	_, decoded, err := protocol.ReadResponse(bytes.NewReader(response), r.key, r.version)
	if err != nil {
		return response // kafka-go will report it
	}
	switch m := decoded.(type) {
	case *joingroup.Response:
		if m.ErrorCode == 0 {
			c.observer.handleJoinResponse(m.ProtocolName, m.GenerationID, m.LeaderID == m.MemberID)
		}
	case *syncgroup.Response:
		if c.isStable.Store(m.ErrorCode == 0); m.ErrorCode == 0 {
			c.observer.handleSyncResponse(m.Assignments)
		}
	case *heartbeat.Response:
		if m.ErrorCode != 0 {
			c.isStable.Store(false)
		} else if c.observer.isRebalanceRequested() {
			m.ErrorCode = int16(kafka.RebalanceInProgress)
			var encoded bytes.Buffer
			if protocol.WriteResponse(&encoded, r.version, correlationID, m) == nil {
				return encoded.Bytes()
			}
		}
	}
	return response
}
