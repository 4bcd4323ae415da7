//go:build interop

package interop

import (
	"math/rand/v2"
	"time"

	"github.com/kassign/kassign/coordcore"
)

// newRandomScenario has a few clients send the protocol's next request 65% of the time, and an arbitrary one otherwise.
func newRandomScenario(seed uint64) func(*script) {
	const length = 20 * time.Second
	return func(s *script) {
		rng := rand.New(rand.NewPCG(seed, 0))
		for _, name := range []string{"a", "b", "c", "d"}[:2+rng.IntN(3)] {
			addRandomClient(rng, s, name)
		}
		for s.model.Now() < length {
			if c := pickRandom(rng, s.clients...); rng.IntN(100) < 65 {
				c.sendExpectedRequest(rng)
			} else {
				c.sendArbitraryRequest(rng)
			}
		}
	}
}

func addRandomClient(rng *rand.Rand, s *script, name string) {
	c := pickRandom(rng, s.addDynamicClient, s.addStaticClient)(name)
	c.Version = pickRandom[int16](rng, 5, 8, 9, 9)
	// The irregular values prevent unrelated timers from expiring together.
	c.setTimeouts(pickRandom(rng, 4080*time.Millisecond, 7080*time.Millisecond, longTimeout),
		pickRandom(rng, 2170*time.Millisecond, 3670*time.Millisecond))
	c.setRandomProtocols(rng)
}

func (c *client) setRandomProtocols(rng *rand.Rand) {
	protocols := pickRandom(rng,
		[]string{"range"},
		[]string{"range", "sticky"},
		[]string{"sticky", "range"},
		[]string{"roundrobin", "sticky", "range"},
		[]string{"sticky", "roundrobin"},
	)
	c.setProtocols(pickRandom(rng, "v1", "v2"), protocols...)
}

// sendExpectedRequest sends the request that advances the group from its current state.
func (c *client) sendExpectedRequest(rng *rand.Rand) {
	group := c.script.model.Describe(scriptGroup)
	known := false
	for _, m := range group.Members {
		known = known || m.MemberID == c.MemberID
	}
	switch {
	case c.isJoinPending && group.State == coordcore.PreparingRebalance:
		c.script.advanceTime(requestInterval)
	case !known:
		c.setRandomProtocols(rng) // the previous protocols may have been rejected
		c.joinAsNewMember()
	case group.State == coordcore.PreparingRebalance || c.generation != group.Generation:
		c.join()
	case c.syncedGeneration != c.generation:
		c.sync()
	default:
		c.heartbeat()
	}
}

func (c *client) sendArbitraryRequest(rng *rand.Rand) {
	other := pickRandom(rng, c.script.clients...)
	modified := *c
	anyRequest := pickRandom(rng, modified.join, modified.sync, modified.heartbeat, func() { modified.leave() })
	pickRandom(rng,
		c.join,
		c.sync,
		c.heartbeat,
		c.joinAsNewMember,
		c.deleteGroup,
		func() { c.leave() },
		func() { c.leave(coordcore.Identity{InstanceID: other.InstanceID}) },
		func() { c.setRandomProtocols(rng); c.join() },
		func() { c.setRandomProtocols(rng); c.joinAsNewMember() },
		func() { c.MemberID = ""; c.join() },
		func() { c.script.advanceTime(2 * time.Second) },
		func() { modified.generation--; anyRequest() },
		func() { modified.MemberID = other.MemberID; anyRequest() },
		func() { modified.InstanceID = other.InstanceID; anyRequest() },
		func() { modified.ProtocolType = "connect"; anyRequest() },
	)()
}

func pickRandom[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }
