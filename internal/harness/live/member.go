package live

import (
	"context"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kassign/kassign/strategies"
)

// Assignor is one entry in a member's list of assignors.
type Assignor struct {
	Protocol string
	// Strategy is nil for the client's own assignor of that protocol.
	Strategy strategies.Strategy
	// Eager sets the adapter's Eager option.
	Eager bool
}

// NewKassignAssignor returns an assignor that runs strategy through the client's adapter.
func NewKassignAssignor(strategy strategies.Strategy) Assignor {
	return Assignor{Protocol: strategy.Name(), Strategy: strategy}
}

// NewStockAssignor returns the client's built-in assignor for a standard protocol.
func NewStockAssignor(protocol string) Assignor { return Assignor{Protocol: protocol} }

// MemberConfig configures one consumer. Name and Client are required, and so is Assignors unless Client sets its own.
type MemberConfig struct {
	// Name is the client ID, and must be unique among the running members.
	Name      string
	Client    Client
	Assignors []Assignor
	// Standalone configures the client with standalone assignors instead of the adapter's entry point.
	Standalone bool
	// ListMoves sets the adapter's ListMoves option.
	ListMoves bool
	// Topics defaults to all the group's topics.
	Topics           []string
	InstanceID, Rack string
	// SessionTimeout defaults to one minute, so that no session expires on a busy machine.
	SessionTimeout time.Duration
	// MetadataRefreshInterval overrides the client's default if it is not zero.
	MetadataRefreshInterval time.Duration
	// RetryGroupErrors keeps the member running after its client reports a group error.
	RetryGroupErrors bool
	// OnRevoke, if set, is called before partitions are released. They count as owned until it returns.
	OnRevoke func()
	// OnRecord, if set, is called for each record, including probe records, possibly concurrently.
	OnRecord func(Record)
	// OnAssignment and Logger, if set, are passed to the adapter.
	OnAssignment func(strategies.Assignment)
	Logger       *slog.Logger
}

// RunningMember is the configuration of a started member and the receiver of its client's events.
type RunningMember struct {
	MemberConfig
	Broker, Group     string
	HeartbeatInterval time.Duration
	// KillContext is canceled when the member is killed.
	KillContext context.Context

	tracker    *OwnershipTracker
	stop, kill context.CancelFunc
	done       chan struct{}
	err        error // set before done is closed

	generation atomic.Int32
	killMutex  sync.Mutex // serializes terminate with Acquire
}

// RecordAssignedPartitions records that the client has started consuming partitions of topic.
func (m *RunningMember) RecordAssignedPartitions(topic string, indexes ...int32) {
	m.killMutex.Lock()
	defer m.killMutex.Unlock()
	if m.KillContext.Err() != nil {
		return
	}
	for _, index := range indexes {
		m.tracker.recordAcquisition(m.Name, m.generation.Load(), Partition{topic, index})
	}
}

// RecordRevokedPartitions calls OnRevoke and records that the client has stopped consuming partitions of topic.
func (m *RunningMember) RecordRevokedPartitions(topic string, indexes ...int32) {
	if m.OnRevoke != nil && m.KillContext.Err() == nil {
		m.OnRevoke()
	}
	for _, index := range indexes {
		m.tracker.recordRelease(m.Name, Partition{topic, index})
	}
}

// HandleRecord records a consumed record. Call it before the offset can be committed.
func (m *RunningMember) HandleRecord(record Record) {
	if m.OnRecord != nil {
		m.OnRecord(record)
	}
	m.tracker.markConsumed(recordPosition{record.Partition, record.Offset})
}

// RecordPlan is the adapter's OnPlan hook.
func (m *RunningMember) RecordPlan(summary strategies.Summary) {
	m.tracker.recordPlan(Plan{m.Name, summary})
}

// RecordAssignment is the adapter's OnAssignment hook.
func (m *RunningMember) RecordAssignment(assignment strategies.Assignment) {
	m.generation.Store(assignment.Generation)
	if m.OnAssignment != nil {
		m.OnAssignment(assignment)
	}
}

// UsesEntryPoint reports whether the first assignor runs through the adapter's entry point.
func (m *RunningMember) UsesEntryPoint() bool {
	return len(m.Assignors) > 0 && m.Assignors[0].Strategy != nil && !m.Standalone
}

// Dial opens a connection that is closed when the member is killed, as in a process crash.
func (m *RunningMember) Dial(network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(m.KillContext, network, address)
	if err == nil {
		context.AfterFunc(m.KillContext, func() { conn.Close() })
	}
	return conn, err
}

// terminate cancels KillContext and releases partitions without waiting for the client.
func (m *RunningMember) terminate(partitions []Partition) {
	m.killMutex.Lock()
	defer m.killMutex.Unlock()
	m.kill()
	for _, p := range partitions {
		m.tracker.recordRelease(m.Name, p)
	}
}
