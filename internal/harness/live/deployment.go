package live

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/kassign/kassign/internal/harness/rollout"
)

// Deployment replaces every member of a group, as a Kubernetes Deployment replaces pods.
//
// Its clock is virtual, so that the result does not depend on the machine's load. The events within one default
// heartbeat interval happen together, and the clock then stops until the group is stable.
type Deployment struct {
	MaxSurge, MaxUnavailable int
	// StartupDelay is the mean time from a pod's creation to its start, and ReadinessDelay from then until it is ready.
	StartupDelay, ReadinessDelay time.Duration
	// Seed determines the delays and the order of deletion.
	Seed uint64
	// NewMember returns the member of the new pod with an index. Its name must be new.
	NewMember func(index int) MemberConfig
}

// DeploymentCost is what a Deployment's run cost the group.
type DeploymentCost struct {
	// OwnerChanges includes the partitions of members that left. MaxOwnerChanges is the most for one partition.
	OwnerChanges, MaxOwnerChanges int
}

// Run replaces the members of the stable group g, and returns once g is stable again. It fails if a partition ever has
// two owners.
func (d Deployment) Run(ctx context.Context, g *Group) (cost DeploymentCost, err error) {
	before := g.Tracker.OwnerChanges()
	if err = d.replaceMembers(ctx, g); err == nil {
		err = g.WaitForZeroLag(ctx)
	}
	if overlaps := g.Tracker.Overlaps(); len(overlaps) > 0 {
		err = errors.Join(err, fmt.Errorf("partitions of group %s had two owners: %+v", g.Name, overlaps))
	}
	for p, count := range g.Tracker.OwnerChanges() {
		cost.OwnerChanges, cost.MaxOwnerChanges = cost.OwnerChanges+count-before[p], max(cost.MaxOwnerChanges, count-before[p])
	}
	return cost, err
}

func (d Deployment) replaceMembers(ctx context.Context, g *Group) error {
	const tick = 3 * time.Second
	type pod struct {
		startAt, readyAt time.Duration
		isStarted        bool
	}
	random, old := rand.New(rand.NewPCG(d.Seed, 0)), g.Members()
	random.Shuffle(len(old), func(i, j int) { old[i], old[j] = old[j], old[i] })
	controller := rollout.Controller{PodCount: len(old), MaxSurge: d.MaxSurge, MaxUnavailable: d.MaxUnavailable}
	var pods []pod
	for now, readyCount := time.Duration(0), 0; readyCount < controller.PodCount; now += tick {
		readyCount = 0
		for i := range pods {
			if p := &pods[i]; p.isStarted && p.readyAt <= now {
				readyCount++
			} else if !p.isStarted && p.startAt <= now {
				p.isStarted = true
				g.Start(d.NewMember(i))
			}
		}
		deleteCount, createCount := controller.Reconcile(readyCount)
		for range createCount {
			startAt := now + rollout.DrawDelay(random, d.StartupDelay)
			pods = append(pods, pod{startAt: startAt, readyAt: startAt + rollout.DrawDelay(random, d.ReadinessDelay)})
		}
		for _, name := range old[:deleteCount] {
			g.members[name].stop()
		}
		for _, name := range old[:deleteCount] {
			if err := g.Stop(ctx, name); err != nil {
				return err
			}
		}
		old = old[deleteCount:]
		if _, err := g.WaitUntilStable(ctx); err != nil {
			return err
		}
	}
	return nil
}
