package offline

import (
	"time"

	"github.com/kassign/kassign/internal/group/member"
)

// FindRolloutTimer returns the timer that a live member would start at its assignment: after
// delay, and unless it has joined since, call expire. expire is nil if there is no timer.
func FindRolloutTimer(a Assignor) (delay time.Duration, expire func()) {
	if provider, ok := a.(member.Provider); ok && provider.Assignor() != nil {
		if delay, ok := provider.Assignor().FindRolloutDelay(); ok {
			return delay, provider.Assignor().ExpireRollout
		}
	}
	return 0, nil
}
