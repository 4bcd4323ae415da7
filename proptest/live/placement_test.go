package live_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/internal/harness/live"
	"github.com/kassign/kassign/internal/harness/rollout"
	"github.com/kassign/kassign/proptest/internal/livetest"
)

func TestCapacitySetsShares(t *testing.T) {
	runOnEachClient(t, func(t *testing.T, broker *live.Embedded, leader live.Client) {
		livetest.RunCapacityTest(t, broker.Cluster, leader)
	})
}

func TestRolloutKeepsMachinesBalanced(t *testing.T) {
	runOnEachClient(t, func(t *testing.T, broker *live.Embedded, client live.Client) {
		for _, layout := range []rollout.Layout{rollout.ConsumerPerTopic, rollout.GroupPerTopic} {
			// Left where they start, the small topics would load the first machines.
			name := livetest.GenerateUniqueName("fleet")
			fleet := live.Rollout{
				Name: name, Topics: live.Topics{name + "-x": 2, name + "-y": 2, name + "-z": 8},
				Layout: layout, Clients: []live.Client{client}, Machines: 6, Batch: 2,
			}
			var spreads []int
			require.NoError(t, fleet.Run(livetest.NewTimeoutContext(t), broker.Cluster, func(step live.Step) {
				spreads = append(spreads, step.Owners.Spread(step.Machines))
			}))
			assert.Equal(t, []int{0, 0, 0}, spreads, "layout %s", layout)
		}
	})
}
