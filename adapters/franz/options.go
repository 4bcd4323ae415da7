package kfranz

import (
	"log/slog"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kassign/kassign/internal/group/member"
	"github.com/kassign/kassign/strategies"
)

// Option configures [Opts] or [Balancer].
type Option func(*options)

type options = member.Options

// Fallback sets the balancers that [Opts] lists after the strategy. They should be
// what the group runs now. The default is franz-go's own, cooperative-sticky; with
// no arguments there is none.
//
// If any of them is eager, the member revokes all its partitions before each
// rebalance, whichever the group runs. Otherwise a group that fell back would
// reassign partitions that are still being consumed.
func Fallback(balancers ...kgo.GroupBalancer) Option {
	return func(o *options) {
		o.Fallback = make([]member.NamedAssignor, len(balancers))
		for i, balancer := range balancers {
			o.Fallback[i] = balancer
		}
	}
}

// Logger sets the destination of log messages. The default is [slog.Default].
func Logger(logger *slog.Logger) Option { return func(o *options) { o.Logger = logger } }

// OnPlan calls hook with a summary of each plan that the member makes, or fails to
// make, as leader. The whole group waits for it, so it must not block.
func OnPlan(hook func(strategies.Summary)) Option {
	return func(o *options) { o.OnPlan = hook }
}

// OnCheck calls hook with the leader's figures after each periodic check of a strategy that
// measures traffic. It runs concurrently with the other hooks, and must not block. A
// standalone [Balancer] runs no checks.
func OnCheck(hook func(strategies.Check)) Option { return func(o *options) { o.OnCheck = hook } }

// ListMoves adds to each summary every owner change, with its hosts and weight.
func ListMoves() Option { return func(o *options) { o.ListMoves = true } }

// OnAssignment calls hook after each rebalance, on every member, with its partitions
// and the selected protocol. It must not block. Under [Balancer] it is not called
// while the group runs another assignor.
func OnAssignment(hook func(strategies.Assignment)) Option {
	return func(o *options) { o.OnAssignment = hook }
}

// Eager makes the member revoke all its partitions before each rebalance, even
// under a cooperative strategy, which stays sticky. [Opts] sets it automatically when
// necessary. [Balancer] cannot see the other balancers, so give it Eager if any is eager.
func Eager() Option { return func(o *options) { o.Eager = true } }
