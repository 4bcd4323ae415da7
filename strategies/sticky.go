package strategies

import (
	"github.com/kassign/kassign/internal/assign/copartition"
	"github.com/kassign/kassign/internal/assign/countsolver"
	"github.com/kassign/kassign/internal/assign/loadsolver"
	"github.com/kassign/kassign/internal/assign/model"
)

// Sticky balances member totals, then racks if requested, then makes the fewest
// moves (goals 1, 4 and 5). It is eager, and shares a group with other clients'
// "sticky" assignors. It does not balance single topics or hosts.
func Sticky(options ...Option) Strategy { return mustBuild(StickyName, options) }

// CooperativeSticky makes the same plans as [Sticky], while members keep
// consuming the partitions that stay. It shares a group with other clients'
// "cooperative-sticky" assignors.
func CooperativeSticky(options ...Option) Strategy { return mustBuild(CooperativeStickyName, options) }

// BalanceAware balances the number of partitions per member. Within that, it spreads
// each topic evenly over the members, then balances the hosts, then prefers rack-local
// members if requested, and last makes the fewest moves (goals 1 to 5).
//
// It is cooperative. Its protocol name is kassign's own, so a group uses it once every
// member offers it.
func BalanceAware(options ...Option) Strategy { return mustBuild(BalanceAwareName, options) }

// LoadAware keeps the traffic of every host and member near its fair share. Nothing
// moves while all are in a range from twice the [Tolerance] below that share to the
// tolerance above it. Once one is outside, the plan aims to bring all into a range half
// as wide, then to keep partitions rack-local if requested, and then to make few moves.
//
// It does not balance counts, and unlike the other strategies it guarantees a range
// rather than an optimum. Partitions that are nearly idle are spread by count, and
// with equal weights or none the plan is that of [BalanceAware].
//
// The adapters measure the weights; in the Go API they are [Topic.Weights]. It is
// cooperative. Its protocol name is kassign's own, so a group uses it once every
// member offers it.
func LoadAware(options ...Option) Strategy { return mustBuild(LoadAwareName, options) }

func assignSticky(plan *model.Plan, goals copartition.Goals) error {
	return countsolver.Assign(plan, countsolver.Goals{Racks: goals.Racks})
}

func assignBalanceAware(plan *model.Plan, goals copartition.Goals) error {
	return countsolver.Assign(plan, countsolver.Goals{Spread: true, Racks: goals.Racks, Fleet: goals.Fleet})
}

func assignLoadAware(plan *model.Plan, goals copartition.Goals) error {
	return loadsolver.Assign(plan, loadsolver.Goals{Tolerance: goals.Tolerance, Racks: goals.Racks})
}
