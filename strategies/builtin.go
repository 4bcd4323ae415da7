package strategies

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kassign/kassign/internal/assign/copartition"
	"github.com/kassign/kassign/internal/assign/model"
	"github.com/kassign/kassign/internal/kafka/wire"
)

// builtIn is one of this package's strategies, with its options applied.
type builtIn struct {
	name   string
	solver copartition.Solver
	goals  copartition.Goals
	needs  Needs

	hasRackConflict bool
}

var solverByName = map[string]copartition.Solver{
	RangeName:             assignRange,
	RoundRobinName:        assignRoundRobin,
	StickyName:            assignSticky,
	CooperativeStickyName: assignSticky,
	BalanceAwareName:      assignBalanceAware,
	LoadAwareName:         assignLoadAware,
}

// Names returns the protocol names of the built-in strategies, sorted.
func Names() []string { return slices.Sorted(maps.Keys(solverByName)) }

// ByName returns the built-in strategy with a protocol name, such as
// "balance-aware-sticky". It is for settings that come from a file or the
// environment: where the constructors panic, it returns an error.
func ByName(name string, options ...Option) (Strategy, error) {
	s := &builtIn{name: name, solver: solverByName[name]}
	if s.solver == nil {
		return nil, fmt.Errorf("kassign: there is no strategy %q; the names are %s", name, strings.Join(Names(), ", "))
	}
	s.needs.Eager = wire.FindProtocolByName(name).Mode == wire.ModeEager
	if name == LoadAwareName {
		s.needs.Traffic = &TrafficNeeds{Interval: DefaultInterval, Tolerance: DefaultTolerance}
	}
	if slices.Contains(kassignStrategies, name) {
		s.needs.Rollout = &RolloutNeeds{Timeout: DefaultRolloutTimeout}
	}
	if err := s.applyOptions(options); err != nil {
		return nil, fmt.Errorf("kassign: %w", err)
	}
	if s.goals.Racks = s.needs.Racks.toModel(); s.needs.Traffic != nil {
		s.goals.Tolerance = s.needs.Traffic.Tolerance
	}
	areOptionsInUse.CompareAndSwap(false, computeOptionMask(&s.needs) != 0)
	return s, nil
}

func mustBuild(name string, options []Option) Strategy {
	s, err := ByName(name, options...)
	if err != nil {
		panic(err.Error())
	}
	return s
}

func (s *builtIn) Name() string { return s.name }
func (s *builtIn) Needs() Needs { return s.needs }

func (s *builtIn) Assign(group *Group, plan *Plan) error {
	p := plan.toModel()
	if plan == nil || group == nil || group.toModel() != p.Input() {
		return errors.New("the plan is for another group; to plan a group of your own, give it to Run")
	}
	if mask := p.HiddenOptions() & computeOptionMask(&s.needs); mask != 0 {
		p.AddWarning(s.formatHiddenOptions(mask))
	}
	if slices.Contains(kassignStrategies, s.name) {
		return copartition.Assign(p, s.needs.Joined, s.goals, s.applySolverWrapper(p.Input().SolverWrapper()))
	}
	return s.solver(p, s.goals)
}

// applySolverWrapper returns the strategy's solver, behind hook unless that is nil.
func (s *builtIn) applySolverWrapper(hook model.SolverWrapper) copartition.Solver {
	if hook == nil {
		return s.solver
	}
	return func(plan *model.Plan, goals copartition.Goals) error {
		return hook(plan, goals.Racks, goals.Tolerance, func(plan *model.Plan, tolerance float64) error {
			goals.Tolerance = tolerance
			return s.solver(plan, goals)
		})
	}
}
