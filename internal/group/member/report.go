package member

import (
	"cmp"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/kassign/kassign/internal/assign/loadsolver"
	"github.com/kassign/kassign/internal/group/conditionlog"
	"github.com/kassign/kassign/internal/kafka/wire"
	"github.com/kassign/kassign/strategies"
)

const (
	conditionActive      conditionlog.Condition = "the strategy is active"
	conditionPlanning    conditionlog.Condition = "planning succeeds"
	conditionGoals       conditionlog.Condition = "no goal is skipped"
	conditionUserData    conditionlog.Condition = "the strategy's UserData succeeds"
	conditionCooperative conditionlog.Condition = "every member supports cooperative rebalancing"
	conditionChecks      conditionlog.Condition = "the check for unassigned partitions succeeds"
)

// ReportFailure logs why a round has no plan, calls OnPlan, and returns err.
func (a *Assignor) ReportFailure(err error, generation int32, elapsed time.Duration) error {
	consequence := "the rebalance cannot complete"
	if a.Options.Client.RecoveryStrategy != nil {
		consequence = "a built-in assignor plans this rebalance"
	}
	a.Log.Warn(conditionPlanning, "planning failed, so "+consequence+": "+strings.TrimPrefix(err.Error(), "kassign: "))
	if hook := a.Options.OnPlan; hook != nil {
		a.callHookWithRecover("OnPlan", hook, strategies.Summary{
			Group: a.Options.Client.GroupID, Generation: generation, Strategy: a.Protocol.Name, Err: err, Duration: elapsed,
		})
	}
	return err
}

// Report logs the plan's warnings and calls OnPlan. groupID may be "" if ClientConfig has it.
func (r Result) Report(groupID string, generation int32) {
	if r.isRecovery {
		return
	}
	a, plan, elapsed := r.round.assignor, (*strategies.Plan)(r.Plan), measureElapsed(r.start)
	a.Log.Resolve(conditionPlanning)
	// The leader replays the first round, so it needs no further ones.
	warnings := slices.DeleteFunc(plan.Skipped(), func(warning string) bool { return warning == loadsolver.ExtraRoundWarning })
	a.logPlanWarnings(warnings)
	r.round.coPartitioning.logOutcome(r.Plan, &a.Log)
	r.round.logRollout()
	if a.Protocol.Mode == wire.ModeCooperative && r.round.oldestVersion < wire.VersionOwned {
		a.Log.Warn(conditionCooperative, "a member offers cooperative-sticky with subscription version 0, "+
			"which crashes a librdkafka leader; on sarama, set Config.Version to 2.4 or later")
	} else {
		a.Log.Resolve(conditionCooperative)
	}
	if a.Options.OnPlan == nil && !a.Log.IsEnabled(slog.LevelDebug) {
		return
	}
	group := r.Group()
	summary := strategies.Summary{
		Group: cmp.Or(groupID, a.Options.Client.GroupID), Generation: generation, Strategy: a.Protocol.Name, Duration: elapsed,
		Members: len(group.Members()), Topics: len(group.Topics()), Partitions: int(group.PartitionCount()), Score: plan.Score(), Skipped: warnings,
		Rollout: r.round.rollout.summary,
	}
	r.describeChanges(&summary)
	a.Log.Log(slog.LevelDebug, "planned", slog.Int("generation", int(generation)),
		slog.String("cause", string(summary.Cause)), slog.Int("members", summary.Members), slog.Int("moves", summary.Moves), slog.Int("withheld", summary.Withheld))
	if hook := a.Options.OnPlan; hook != nil {
		a.callHookWithRecover("OnPlan", hook, summary)
	}
}

// logPlanWarnings moves the text of each request error to an attribute. It can include a
// source port, and would otherwise make the same warning look new at every plan.
func (a *Assignor) logPlanWarnings(warnings []string) {
	if len(warnings) == 0 {
		a.Log.Resolve(conditionGoals)
		return
	}
	var messages []string
	var attrs []slog.Attr
	for _, warning := range warnings {
		if message, cause, found := strings.Cut(warning, " failed: "); found {
			warning, attrs = message+" failed", append(attrs, slog.String("error", cause))
		}
		messages = append(messages, warning)
	}
	a.Log.Warn(conditionGoals, strings.Join(messages, "; "), attrs...)
}

// callHookWithRecover keeps a panic in a user's hook from ending the process.
func (a *Assignor) callHookWithRecover[T any](name string, hook func(T), argument T) {
	defer func() {
		if cause := recover(); cause != nil {
			a.Log.Warn("hook panic", "the "+name+" hook panicked", slog.Any("panic", cause))
		}
	}()
	hook(argument)
}
