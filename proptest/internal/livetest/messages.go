package livetest

// Substrings of the adapters' log and error messages that the live tests match.
const (
	MessagePlanned              = "kassign: planned"
	MessageTrafficChecked       = "kassign: traffic checked"
	MessageTrafficImbalance     = "times its fair share of the traffic"
	MessageRateBelowMinimum     = "below the minimum"
	MessageMeasurementFailed    = "suspended: measurement failed"
	MessageMeasurementResolved  = "resolved: traffic is measured"
	MessageFallbackActiveFormat = "not active: the group selected %q"
	MessageStrategyInactive     = "probably not active"
	MessageStrategyResolved     = "kassign: resolved: the strategy is active"
	MessagePlanningResolved     = "kassign: resolved: planning succeeds"
	MessageSkippedGoalsResolved = "kassign: resolved: no goal is skipped"
	MessageMissingTopicsFormat  = "the topics [%q] do not exist"
	MessageFleetTopicsFormat    = "the fleet's topics [%q] count as empty"
	MessageCoPartitionAdopted   = "the plan includes them"
	MessageFallbackSplitsUnits  = "could split co-partitioned topics"
	MessageSharedAdapterValue   = "share one adapter value"
	MessageReplicaBrokerDown    = "a replica's broker is down"
	MessageOldSaramaMember      = "set Config.Version to 2.4"
	MessageSaramaVersionTooOld  = "cooperative-sticky needs a Config.Version of 2.4 or later"
	MessageNoAdminClient        = "has no client to measure traffic through"
	MessageStaticConfigChanged  = "restarted with other topics or options"
)
