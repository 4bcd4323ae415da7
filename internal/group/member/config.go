package member

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"github.com/kassign/kassign/internal/kafka/broker"
	"github.com/kassign/kassign/strategies"
)

// Options configures an Assignor. Each adapter's Option type is a function on it.
type Options struct {
	Logger       *slog.Logger
	OnPlan       func(strategies.Summary)
	OnAssignment func(strategies.Assignment)
	OnCheck      func(strategies.Check)
	ListMoves    bool
	Eager        bool
	// InstanceID and Rack override those of Client.
	InstanceID, Rack string
	// Fallback is listed after the strategy. Nil selects the client's default.
	Fallback []NamedAssignor

	Client ClientConfig
}

// NamedAssignor is an entry of a client's list of assignors.
type NamedAssignor interface{ ProtocolName() string }

// CollectOptions applies an adapter's options, ignoring nil ones.
func CollectOptions[Option ~func(*Options)](options []Option) (collected Options) {
	for _, option := range options {
		if option != nil {
			option(&collected)
		}
	}
	return collected
}

// Consumer is the running client. A standalone assignor, which the user lists in the
// client's configuration, has none.
type Consumer interface {
	// RequestRebalance makes the member rejoin. It does not block.
	RequestRebalance()
}

// ClientConfig is what an adapter knows about its client.
type ClientConfig struct {
	GroupID, InstanceID, Rack string
	// UserData is the subscription user data that the application configured.
	UserData []byte
	// Timeout is the smaller of the session and rebalance timeouts.
	Timeout, HeartbeatInterval, MetadataInterval time.Duration

	// SendsRackAndInstanceID is true if the client's own join request carries both.
	SendsRackAndInstanceID bool
	// EagerOnly is true if the client's version or assignor list excludes cooperative rebalancing.
	EagerOnly bool
	// ListsRange is true if range is among the client's other assignors.
	ListsRange bool
	// IsKafkaGo rules out a Java leader, which cannot decode kafka-go's subscriptions.
	IsKafkaGo bool
	// HidesAssignment is true if the client never passes an assignment to the assignor.
	HidesAssignment bool
	// HidesJoinState is true if the client passes neither generation nor owned partitions to a join.
	HidesJoinState bool
	// ListsOwnedPartitions reports, under HidesJoinState, whether the join lists owned
	// partitions. It is nil if the adapter cannot tell.
	ListsOwnedPartitions func() bool
	// RecoveryStrategy plans a round whose strategy failed, on a client that would
	// otherwise complete the rebalance with nothing assigned.
	RecoveryStrategy strategies.Strategy

	Consumer Consumer           // optional
	Admin    broker.AdminClient // optional
	Clock    broker.Clock       // nil for the wall clock
	// ManualChecks disables background checks; the caller calls Assignor.CheckTraffic.
	ManualChecks bool
	// RemediationHint names the entry point that replaces a standalone assignor.
	RemediationHint string
}

// NewPlanningContext bounds the requests for one plan. The leader sends no heartbeat
// until the plan is sent, so they get a third of Timeout.
func (c *ClientConfig) NewPlanningContext() (context.Context, context.CancelFunc) {
	const maxTimeout, defaultSessionTimeout = 5 * time.Second, 10 * time.Second
	return context.WithTimeout(context.Background(), min(cmp.Or(c.Timeout, defaultSessionTimeout)/3, maxTimeout))
}
