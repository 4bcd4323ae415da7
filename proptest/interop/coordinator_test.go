//go:build interop

package interop

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/coordcore"
)

var (
	firstSeed = flag.Uint64("replay.seed", 1, "seed of the first random script")
	seedCount = flag.Uint64("replay.scripts", 40, "number of random scripts")
)

// TestCoordinatorMatchesBroker compares coordcore's responses with the broker's. Scripts mostly sleep, so they run
// concurrently, each in its own group.
func TestCoordinatorMatchesBroker(t *testing.T) {
	const concurrency = 80
	config := fetchBrokerConfig(t)
	scripts := maps.Clone(scenarios)
	for seed := *firstSeed; seed < *firstSeed+*seedCount; seed++ {
		scripts[fmt.Sprintf("seed=%d", seed)] = newRandomScenario(seed)
	}

	var running sync.WaitGroup
	slots := make(chan struct{}, concurrency)
	for _, name := range slices.Sorted(maps.Keys(scripts)) {
		slots <- struct{}{}
		running.Go(func() {
			defer func() { <-slots }()
			t.Run(name, func(t *testing.T) {
				s := newScript(config)
				scripts[name](s)
				s.advanceTime(requestInterval) // detects a reply that coordcore never sends
				requireReplayMatches(t, s.frames)
			})
		})
		// Stagger the scripts, so that their requests do not arrive in bursts.
		time.Sleep(requestInterval / 7)
	}
	running.Wait()
}

// requireReplayMatches retries after a mismatch. A scheduling stall fails one attempt, but a difference in behavior
// fails all of them.
func requireReplayMatches(t *testing.T, frames []frame) {
	const attempts = 4
	compared, err := replayFrames(t.Context(), frames)
	for attempt := 2; err != nil && attempt <= attempts; attempt++ {
		t.Logf("mismatch at frame %d; starting attempt %d", compared, attempt)
		compared, err = replayFrames(t.Context(), frames)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Logf("compared %d of %d frames", compared, len(frames))
}

func fetchBrokerConfig(t *testing.T) coordcore.Config {
	resources, err := admin.DescribeBrokerConfigs(t.Context(), 1)
	require.NoError(t, err)
	values := map[string]string{}
	for _, setting := range resources[0].Configs {
		values[setting.Key] = setting.MaybeValue()
	}
	number := func(key string) int {
		n, err := strconv.Atoi(values[key])
		require.NoError(t, err, key)
		return n
	}
	millis := func(key string) time.Duration { return time.Duration(number(key)) * time.Millisecond }
	return coordcore.Config{
		InitialRebalanceDelay: millis("group.initial.rebalance.delay.ms"),
		MinSessionTimeout:     millis("group.min.session.timeout.ms"),
		MaxSessionTimeout:     millis("group.max.session.timeout.ms"),
		MaxGroupSize:          number("group.max.size"),
	}
}
