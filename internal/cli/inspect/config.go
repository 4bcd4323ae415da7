package inspect

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/kassign/kassign/internal/kafka/wire"
	"github.com/kassign/kassign/strategies"
)

// resolveStrategyConfig returns the most frequent config that members declare, with the flags
// applied. One declaration is enough, because a leader also honours the CoPartition sets of a
// single member.
func (in *inspector) resolveStrategyConfig(a *groupAnalysis) wire.StrategyConfig {
	frequencies, mostFrequent := map[string]int{}, ""
	for _, m := range a.Members {
		declared := string(m.Metadata.StrategyConfig)
		if declared == "" {
			continue
		}
		if frequencies[declared]++; frequencies[declared] > frequencies[mostFrequent] {
			mostFrequent = declared
		}
	}
	config := wire.DecodeStrategyConfig([]byte(mostFrequent))
	config.Tolerance = cmp.Or(in.Tolerance, config.Tolerance, strategies.DefaultTolerance)
	if in.TopicCost != nil {
		config.TopicCost, config.Truncated = in.TopicCost, false
	}
	if in.CoPartitionSets != nil {
		config.CoPartitionSets, config.HashedSets, config.Truncated = in.CoPartitionSets, nil, false
	}
	return config
}

func (o Options) getRackMode() strategies.RackMode {
	if o.RackAware {
		return strategies.LeaderRack
	}
	return strategies.IgnoreRacks
}

var rackOptions = map[strategies.RackMode][]strategies.Option{
	strategies.LeaderRack:   {strategies.RackAware()},
	strategies.ReplicaRacks: {strategies.RackAwareReplicas()},
}

func buildCoPartitionOptions(sets [][]string) (options []strategies.Option) {
	for _, set := range sets {
		options = append(options, strategies.CoPartition(set...))
	}
	return options
}

func newLoadAware(config wire.StrategyConfig, racks strategies.RackMode) (strategies.Strategy, error) {
	options := []strategies.Option{strategies.Tolerance(config.Tolerance), strategies.TopicCost(config.TopicCost)}
	return strategies.ByName(strategies.LoadAwareName, slices.Concat(options, rackOptions[racks], buildCoPartitionOptions(config.CoPartitionSets))...)
}

// validateStrategyOptions rejects invalid flags before any request is sent.
func (o Options) validateStrategyOptions() error {
	_, err := newLoadAware(wire.StrategyConfig{Tolerance: cmp.Or(o.Tolerance, strategies.DefaultTolerance), TopicCost: o.TopicCost, CoPartitionSets: o.CoPartitionSets}, o.getRackMode())
	return trimErrorPrefix(err)
}

// trimErrorPrefix removes "kassign: " from err, because the command adds it again.
func trimErrorPrefix(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(strings.TrimPrefix(err.Error(), "kassign: "))
}
