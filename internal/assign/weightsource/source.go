// Package weightsource calls and validates the weight source that a user supplies.
package weightsource

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/kassign/kassign/internal/assign/model"
	"github.com/kassign/kassign/internal/contextcall"
)

// Source returns the weight of every partition, given each topic's partition count.
type Source = func(ctx context.Context, partitions map[string]int) (map[string][]float64, error)

// MaxWeight bounds a weight and a topic's cost, so that sums of their products
// stay finite, even when squared.
const MaxWeight = 1e50

// ValidateWeights returns an error if weights has the wrong length or a value out of range.
func ValidateWeights(topic string, partitions int, weights []float64) error {
	if len(weights) != partitions {
		return fmt.Errorf("topic %q has %d partitions but weights for %d", topic, partitions, len(weights))
	}
	for partition, weight := range weights {
		if math.IsNaN(weight) || weight < 0 || weight > MaxWeight {
			return fmt.Errorf("partition %d of topic %q has the weight %v; it must be from 0 to %v", partition, topic, weight, MaxWeight)
		}
	}
	return nil
}

// ValidateCosts returns an error for the first topic, by name, whose cost is out of range.
func ValidateCosts(costs map[string]float64) error {
	for _, topic := range slices.Sorted(maps.Keys(costs)) {
		if inRange := costs[topic] >= 0 && costs[topic] <= MaxWeight; !inRange {
			return fmt.Errorf("TopicCost gives topic %q the cost %v; it must be from 0 to %v", topic, costs[topic], MaxWeight)
		}
	}
	return nil
}

// FetchWeights returns a source's weights by partition index. It
// returns when ctx ends, even if the source does not.
func FetchWeights(ctx context.Context, source Source, topics []model.Topic) ([]float64, error) {
	return contextcall.Call(ctx, func() ([]float64, error) {
		partitionCounts := make(map[string]int, len(topics))
		for _, topic := range topics {
			partitionCounts[topic.Name] = int(topic.Len())
		}
		byTopic, err := source(ctx, partitionCounts)
		if err != nil {
			return nil, err
		}
		var weights []float64
		for _, topic := range topics {
			if err := ValidateWeights(topic.Name, int(topic.Len()), byTopic[topic.Name]); err != nil {
				return nil, err
			}
			weights = append(weights, byTopic[topic.Name]...)
		}
		return weights, nil
	})
}

// SerializeCalls returns a source that is never called while an earlier call is still
// running. A source that hangs then holds one goroutine, not one more at each check.
func SerializeCalls(source Source) Source {
	if source == nil {
		return nil
	}
	running := make(chan struct{}, 1)
	return func(ctx context.Context, partitions map[string]int) (map[string][]float64, error) {
		select {
		case running <- struct{}{}:
			defer func() { <-running }()
			return source(ctx, partitions)
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
