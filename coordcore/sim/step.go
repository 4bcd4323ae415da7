package sim

import (
	"cmp"
	"slices"
	"time"
)

// Step is one action. A field that the action does not use must be zero.
type Step struct {
	Action Action
	// Machines is the number of machines to act on, after the first Skip. Zero means all remaining
	// machines, except for [Start].
	Machines, Skip int
	// Batch is the number of machines per batch; zero means all. In a scenario with Pods it counts
	// pods, except for [Start].
	Batch int
	// Duration is how long the machines stay down, paused or lossy, or how long to wait.
	Duration time.Duration
	// Interval is the duration of each stage, so that the next can begin during a rebalance. Zero
	// means until all groups are stable.
	Interval time.Duration
	Topic    string
	// Partitions is the topic's new size.
	Partitions int
	// Traffic is the new records per second of each of the topic's partitions.
	// Without it, partitions that are created or added are idle.
	Traffic []float64
	// Speed is the factor on Consumption.Speed, for [SetSpeed].
	Speed float64
	// Partition is the index of the partition of Topic, for [Stall].
	Partition int
	// Deployment is for [Deploy].
	Deployment
}

// Action is what a [Step] does.
type Action string

const (
	// Start adds machines.
	Start Action = "start"
	// Stop shuts machines down permanently. Static members send no LeaveGroup.
	Stop Action = "stop"
	// Restart shuts machines down and starts them again after Duration.
	Restart Action = "restart"
	// Replace stops each batch and then starts as many machines with new names.
	Replace Action = "replace"
	// Surge starts each batch's replacements first, and then stops the batch.
	Surge Action = "surge"
	// Deploy replaces the machines with ones of a new revision, as a Kubernetes Deployment does.
	// Replace and Surge keep the revision, so kassign balances after each of their batches.
	Deploy Action = "deploy"
	// Crash kills machines. They start again after Duration, or never if it is zero.
	Crash Action = "crash"
	// Pause suspends machines for Duration, and then resumes them.
	Pause Action = "pause"
	// LoseReplies drops half of the replies to machines for Duration.
	LoseReplies Action = "lose-replies"
	// Subscribe adds Topic to the first consumer of each machine that lacks it.
	Subscribe Action = "subscribe"
	// Unsubscribe removes Topic from the machines' subscriptions.
	Unsubscribe Action = "unsubscribe"
	// CreateTopic creates Topic with Partitions.
	CreateTopic Action = "create-topic"
	// GrowTopic raises Topic to Partitions.
	GrowTopic Action = "grow-topic"
	// DeleteTopic deletes Topic. Its consumers stay subscribed.
	DeleteTopic Action = "delete-topic"
	// SetTraffic gives Topic new Traffic, and waits for Duration, or else for
	// [DefaultWait], so that a strategy which measures traffic can follow it.
	SetTraffic Action = "set-traffic"
	// SetSpeed sets the machines' Speed, and waits as SetTraffic does.
	SetSpeed Action = "set-speed"
	// Stall makes every member stop reading Partition of Topic, and waits as SetTraffic does.
	Stall Action = "stall"
	// Wait lets Duration pass.
	Wait Action = "wait"
	// Rebalance makes the leader of every group rejoin.
	Rebalance Action = "rebalance"
)

// DefaultWait is ten of LoadAware's default intervals.
const DefaultWait = 5 * time.Minute

var selectionFields = []string{"machines", "skip", "batch"}

// actionFields lists the keys of the Step fields that each action requires and allows.
var actionFields = map[Action]struct{ required, optional []string }{
	Start:       {[]string{"machines"}, []string{"batch"}},
	Stop:        {nil, selectionFields},
	Restart:     {nil, append(selectionFields, "duration")},
	Replace:     {nil, selectionFields},
	Surge:       {nil, selectionFields},
	Deploy:      {nil, []string{"machines", "skip", "max_surge", "max_unavailable", "startup_delay", "readiness_delay"}},
	Crash:       {nil, append(selectionFields, "duration")},
	Pause:       {[]string{"duration"}, selectionFields},
	LoseReplies: {[]string{"duration"}, selectionFields},
	Subscribe:   {[]string{"topic"}, selectionFields},
	Unsubscribe: {[]string{"topic"}, selectionFields},
	CreateTopic: {[]string{"topic", "partitions"}, []string{"traffic"}},
	GrowTopic:   {[]string{"topic", "partitions"}, []string{"traffic"}},
	DeleteTopic: {[]string{"topic"}, nil},
	SetTraffic:  {[]string{"topic", "traffic"}, []string{"duration"}},
	SetSpeed:    {[]string{"speed"}, []string{"machines", "skip", "duration"}},
	Stall:       {[]string{"topic"}, []string{"partition", "duration"}},
	Wait:        {[]string{"duration"}, nil},
	Rebalance:   {nil, nil},
}

// selectsMachines reports whether the step acts on existing machines.
func (s Step) selectsMachines() bool { return slices.Contains(actionFields[s.Action].optional, "skip") }

// countMachines returns the number of machines that the step acts on, out of fleetSize.
func (s Step) countMachines(fleet int) int {
	if s.Machines == 0 && s.selectsMachines() {
		return fleet - s.Skip
	}
	return s.Machines
}

func (s Step) resolveBatchSize(count int) int { return cmp.Or(s.Batch, max(count, 1)) }

func (s Step) removesMachines() bool { return s.Action == Stop || s.Action == Crash && s.Duration == 0 }
