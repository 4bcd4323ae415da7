package strategies

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/kassign/kassign/internal/contextcall"
)

// areOptionsInUse is true once the process has built a strategy with an option that a
// wrapper could hide. It keeps CheckUnwrap from calling a purely custom strategy.
var areOptionsInUse atomic.Bool

// CheckUnwrap returns an error if a strategy calls a built-in one, but hides that
// one's options from the adapters because it has no Unwrap method. The adapters log
// this error, and the conformance kit fails on it.
//
// If the program has built a strategy with options, and s unwraps to no [NeedsStrategy],
// CheckUnwrap calls Assign once, on a group of one member and no topics. It discards the
// plan, ignores an error or a panic, and waits at most a second.
func CheckUnwrap(s Strategy) error {
	if _, declaresNeeds := As[NeedsStrategy](s); declaresNeeds || !areOptionsInUse.Load() {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	warnings, _ := contextcall.Call(ctx, func() ([]string, error) {
		group, _ := newGroup([]Member{{ID: "check-unwrap"}}, nil)
		plan := newPlan(group, &Needs{Racks: OptionalRacks})
		_ = callAssign(s, plan)
		return plan.Warnings(), nil
	})
	if len(warnings) == 0 {
		return nil
	}
	return errors.New(warnings[0])
}

var optionNames = [...]string{"Host", "Capacity", "the rack option", "Fleet", "the measuring of traffic", "CoPartition", "IndependentTopics"}

// computeOptionMask returns the options in needs as a bit mask, indexed like optionNames.
func computeOptionMask(needs *Needs) (mask uint8) {
	for i, isSet := range [len(optionNames)]bool{
		needs.Host != "", needs.Capacity > 1, needs.Racks == LeaderRack || needs.Racks == ReplicaRacks,
		needs.OtherTopics != nil, needs.Traffic != nil, needs.Joined != nil, needs.IndependentTopics,
	} {
		if isSet {
			mask |= 1 << i
		}
	}
	return mask
}

// formatHiddenOptions returns the warning for the options of s that are in mask.
func (s *builtIn) formatHiddenOptions(mask uint8) string {
	var names []string
	for i, name := range optionNames {
		if mask&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return fmt.Sprintf("a strategy wraps %q and hides %s from the adapter; give it an Unwrap method that returns the inner strategy",
		s.name, strings.Join(names, " and "))
}
