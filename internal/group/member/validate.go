package member

import (
	"fmt"

	"github.com/kassign/kassign/internal/assign/weightsource"
	"github.com/kassign/kassign/internal/group/conditionlog"
	"github.com/kassign/kassign/internal/kafka/wire"
	"github.com/kassign/kassign/strategies"
)

func (a *Assignor) validateOptions() error {
	name, format, client, traffic := a.Protocol.Name, a.Protocol.UserDataFormat, &a.Options.Client, a.needs.Traffic
	_, hasCustomData := strategies.As[strategies.UserDataStrategy](a.Strategy)
	isFixedFormat := format == wire.FormatLastAssignment || format == wire.FormatGeneration
	const noField = "the user data of protocol %q has no field for "
	switch {
	case a.Options.Eager && a.Protocol.Mode == wire.ModeCooperative:
		return fmt.Errorf("option Eager does not apply to strategy %q; use Sticky", name)
	case isFixedFormat && hasCustomData:
		return fmt.Errorf(noField+"a strategy's own UserData", name)
	case isFixedFormat && a.Options.InstanceID != "":
		return fmt.Errorf(noField+"option InstanceID", name)
	case format == wire.FormatOpaque && client.UserData != nil && a.isRackAware() && a.rack() != "":
		return fmt.Errorf(noField+"both the member's rack and the client's configured user data", name)
	case a.Options.Rack != "" && a.needs.Racks == strategies.IgnoreRacks:
		return fmt.Errorf("option Rack needs RackAware or RackAwareReplicas on strategy %q", name)
	case a.needs.Capacity < 0 || a.needs.Capacity > strategies.MaxCapacity:
		return fmt.Errorf("strategy %q needs a capacity of %d; it must be from 1 to %d", name, a.needs.Capacity, strategies.MaxCapacity)
	case a.Protocol.Standard && (a.needs.Host != "" || a.needs.Capacity > 1):
		return fmt.Errorf(noField+"a host or a capacity; give the strategy a name of its own", name)
	case a.Protocol.Standard && len(a.needs.Joined) > 0 && !a.Protocol.CoPartitions:
		return fmt.Errorf("co-partitioned topics cannot run under the name %q, since another client's leader would split them", name)
	case traffic == nil:
		return nil
	case traffic.Interval < strategies.MinInterval || !(traffic.Tolerance > 0):
		return fmt.Errorf("strategy %q needs traffic at an interval of %v and a tolerance of %v; they must be at least %v, and above 0",
			name, traffic.Interval, traffic.Tolerance, strategies.MinInterval)
	case traffic.Source == nil && client.Admin == nil:
		return fmt.Errorf("strategy %q has no client to measure traffic through; give it strategies.Weights, or %s", name, client.RemediationHint)
	}
	if err := weightsource.ValidateCosts(traffic.TopicCost); err != nil {
		return fmt.Errorf("strategy %q: %w", name, err)
	}
	return nil
}

func (a *Assignor) logIneffectiveOptions() {
	if err := strategies.CheckUnwrap(a.Strategy); err != nil {
		a.WarnOnce(err.Error())
	}
	if a.needs.Traffic != nil && a.isStandalone() {
		a.WarnOnce("traffic is balanced only when a member joins or leaves, because a standalone assignor cannot start a rebalance; " +
			a.Options.Client.RemediationHint)
	}
	if a.isRackAware() && a.rack() == "" && a.Options.Client.Admin != nil {
		a.WarnOnce("the strategy is rack-aware, but this member's client has no rack")
	}
}

// WarnOnce logs a problem with the configuration.
func (a *Assignor) WarnOnce(message string) { a.Log.Warn(conditionlog.Condition(message), message) }
