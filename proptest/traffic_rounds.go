package proptest

import (
	"slices"

	"github.com/kassign/kassign/internal/assign/loadsolver"
	"github.com/kassign/kassign/strategies"
)

// maxExtraRoundCount bounds the announced extra rounds of one rebalance.
const maxExtraRoundCount = 8

// runAnnouncedExtraRounds checks and applies each round for which LoadAware warns that the
// next may not be the last. Every round here has a new leader, which cannot replay a target.
func (c *checker) runAnnouncedExtraRounds(start, group *Group) error {
	for i := 0; i < maxExtraRoundCount && isExtraRoundAnnounced(c.strategy, *group); i++ {
		if _, err := c.runRound(group); err != nil {
			return err
		}
		*start = group.clone()
	}
	return nil
}

// isExtraRoundAnnounced reports false if planning fails, since runRound reports that error.
func isExtraRoundAnnounced(s strategies.Strategy, group Group) bool {
	if strategies.NeedsOf(s).Traffic == nil {
		return false
	}
	input := group.clone()
	g, err := strategies.NewGroup(input.Members, input.Topics)
	if err != nil {
		return false
	}
	plan, err := strategies.Run(s, g)
	return err == nil && slices.Contains(plan.Skipped(), loadsolver.ExtraRoundWarning)
}
