package ksegmentio

import (
	"bytes"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/syncgroup"

	"github.com/kassign/kassign/internal/kafka/wire"
)

// bufferSyncRequest returns the bytes to send for p, which are none until a request is complete.
// A balancer cannot set assignment user data, so the leader's SyncGroup request gets the
// members' statuses here. Other writes pass through.
func (c *interceptingConn) bufferSyncRequest(p []byte) []byte {
	if c.partialRequest == nil {
		c.mu.Lock()
		isRequestStart := c.pendingRequests != nil && len(c.header) == 0 && c.remainingBodySize == 0
		c.mu.Unlock()
		if !isRequestStart {
			return p
		}
		if c.statuses = c.observer.findStatuses(); c.statuses == nil {
			return p
		}
	}
	c.partialRequest = append(c.partialRequest, p...)
	request := c.partialRequest
	if len(request) < lengthSize || len(request) < decodeMessageSize(request) {
		return nil
	}
	c.partialRequest = nil
	return addAssignmentUserData(request, c.statuses)
}

// addAssignmentUserData returns request itself unless it is exactly one SyncGroup request.
func addAssignmentUserData(request []byte, statuses map[string]wire.ConfigFingerprint) []byte {
	version, correlationID, clientID, decoded, err := protocol.ReadRequest(bytes.NewReader(request))
	sync, isSync := decoded.(*syncgroup.Request)
	if err != nil || !isSync || len(request) != decodeMessageSize(request) {
		return request
	}
	for i, entry := range sync.Assignments {
		if status, found := statuses[entry.MemberID]; found {
			sync.Assignments[i].Assignment = wire.SetFingerprint(entry.Assignment, status)
		}
	}
	var encoded bytes.Buffer
	if protocol.WriteRequest(&encoded, version, correlationID, clientID, sync) != nil {
		return request
	}
	return encoded.Bytes()
}
