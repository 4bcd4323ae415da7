// Package strategies decides which member of a Kafka consumer group reads each
// partition.
//
// [BalanceAware] evens out the number of partitions, and [LoadAware] the traffic.
// [Range], [RoundRobin], [Sticky] and [CooperativeSticky] run under Kafka's standard
// names, so they can share a group with other clients. To write your own, implement
// [Strategy].
//
// To use a strategy in a consumer, pass it to the adapter for your client: package
// kfranz for franz-go, ksarama for sarama, or ksegmentio for kafka-go.
// To plan or score a group with no Kafka client, use [NewGroup] and [Run].
//
// # Goals
//
// BalanceAware has all of these goals, and Sticky and CooperativeSticky have goals
// 1, 4 and 5. Each goal is met exactly, whatever the subscriptions, and never at the
// cost of an earlier one. A load is a number of partitions here, and a sum of squares
// is least when the loads are as even as they can be.
//
//  1. Even members: the least Σ load² / capacity.
//  2. Even topics: the least Σ count² / capacity over (topic, member).
//  3. Even hosts: the least Σ load² / capacity over hosts.
//  4. The fewest partitions outside their member's rack, when asked for.
//  5. The fewest partitions that leave their previous owner.
//
// Equal input gives an equal plan, in whatever order it is listed. Ties may
// break differently in another release.
package strategies

import "github.com/kassign/kassign/internal/kafka/wire"

// Strategy assigns partitions to members. It must be safe for concurrent use.
//
// A strategy rebalances cooperatively unless it asks not to, through [EagerStrategy]
// or [Needs.Eager]. It need not withhold partitions that are still being consumed;
// [Run] does that.
type Strategy interface {
	// Name is the protocol name that members offer to the broker.
	Name() string
	// Assign gives every partition of the group to one of its subscribers.
	Assign(group *Group, plan *Plan) error
}

// EagerStrategy is a strategy that may ask members to give up all partitions
// before each rebalance. That suits one that ignores previous owners.
type EagerStrategy interface {
	Strategy
	// Eager reports whether to rebalance eagerly. It must not change.
	Eager() bool
}

// UserDataStrategy is a strategy whose members send data to the leader, which
// reads it with [Group.UserData].
type UserDataStrategy interface {
	Strategy
	// UserData is called each time the member joins. It must not block.
	UserData() []byte
}

// NeedsStrategy is a strategy that says what it needs from the adapter. All the
// built-in strategies are.
type NeedsStrategy interface {
	Strategy
	// Needs must return the same at every call.
	Needs() Needs
}

// WrapperStrategy is a strategy that is built around another one. Where the wrapper
// has no Needs, Eager or UserData method of its own, the adapters follow Unwrap and
// use the inner strategy's, so that its options keep working. A wrapper that has Needs
// does not inherit Eager; it sets [Needs.Eager] instead.
type WrapperStrategy interface {
	Strategy
	// Unwrap returns the inner strategy.
	Unwrap() Strategy
}

// The protocol names of the built-in strategies. The first four are shared with
// other Kafka clients.
const (
	RangeName             = wire.RangeName             // "range"
	RoundRobinName        = wire.RoundRobinName        // "roundrobin"
	StickyName            = wire.StickyName            // "sticky"
	CooperativeStickyName = wire.CooperativeStickyName // "cooperative-sticky"
	BalanceAwareName      = wire.BalanceAwareName      // "balance-aware-sticky"
	LoadAwareName         = wire.LoadAwareName         // "load-aware-sticky"
)

// Cooperative reports whether members keep consuming during a strategy's
// rebalances. A standard protocol name fixes the answer, since other clients
// that offer the name rely on it.
func Cooperative(s Strategy) bool { return !NeedsOf(s).Eager }
