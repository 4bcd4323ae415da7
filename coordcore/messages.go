package coordcore

import "time"

// Token is the caller's correlation ID for one join or sync. The coordinator copies it to the
// reply.
//
// A token gets at most one reply. As on a broker, a pending request gets none if the member
// sends another of the same type, nor does the pending sync of a member that leaves.
type Token uint64

// Bookmark caches the lookup of a member by ID, which dominates the cost of a request with
// tens of thousands of members. Keep one per member, starting from the zero value, and pass it
// in that member's requests. It is optional, and changes no reply.
type Bookmark struct{ member *member }

// LatestJoinVersion is the version of JoinGroup that current clients send.
const LatestJoinVersion = 9

// Protocol is an assignor that a member supports, and its encoded subscription.
type Protocol struct {
	Name     string
	Metadata []byte
}

// JoinRequest is Kafka's JoinGroup request.
type JoinRequest struct {
	// Version is the API version, usually [LatestJoinVersion]. From 4, a new dynamic
	// member is first refused with [MemberIDRequired], and must join again with the ID
	// in that reply. From 9, a restarted static leader is told that it still leads.
	Version          int16
	Group            string
	ClientID         string // the prefix of a dynamic member's ID
	MemberID         string // empty on a process's first join
	InstanceID       string // empty for a dynamic member
	SessionTimeout   time.Duration
	RebalanceTimeout time.Duration
	ProtocolType     string
	Protocols        []Protocol // most preferred first
	Bookmark         *Bookmark
}

// JoinReply is Kafka's JoinGroup response. With an error, Generation is -1 and
// the fields after it are empty.
type JoinReply struct {
	Token      Token
	Code       Code
	MemberID   string
	Generation int32
	Protocol   string
	Leader     string
	// Members is set only for the leader, oldest member first.
	Members []Member
	// SkipAssignment tells a restarted static leader that the current assignment remains valid.
	SkipAssignment bool
}

// Identity names a member. InstanceID is empty for a dynamic member.
type Identity struct {
	MemberID   string
	InstanceID string
}

// Member is an entry of the leader's JoinGroup response.
type Member struct {
	Identity
	Metadata []byte // for the group's protocol
}

// Assignment is one member's encoded assignment.
type Assignment struct {
	MemberID string
	Data     []byte
}

// SyncRequest is Kafka's SyncGroup request.
type SyncRequest struct {
	Group        string
	MemberID     string
	InstanceID   string
	Generation   int32
	ProtocolType string // not checked if empty
	Protocol     string // not checked if empty
	// Assignments is read only from the leader, and only once per generation.
	Assignments []Assignment
	Bookmark    *Bookmark
}

// SyncReply is Kafka's SyncGroup response.
type SyncReply struct {
	Token      Token
	Code       Code
	Assignment []byte // empty if the leader omitted the member
}

// HeartbeatRequest is Kafka's Heartbeat request.
type HeartbeatRequest struct {
	Group      string
	MemberID   string
	InstanceID string
	Generation int32
	Bookmark   *Bookmark
}

// LeaveRequest is Kafka's LeaveGroup request. An instance ID is enough to name
// a static member.
type LeaveRequest struct {
	Group   string
	Members []Identity
}

// LeaveReply is Kafka's LeaveGroup response.
type LeaveReply struct {
	Code    Code
	Members []Code // one for each member in the request, if Code is OK
}
