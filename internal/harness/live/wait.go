package live

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
)

// State is a stable group as described by the broker.
type State struct {
	Protocol string
	Owners   Owners
}

// WaitUntilStableAndConsumed is WaitUntilStable followed by WaitForZeroLag, with probe records produced throughout.
func (g *Group) WaitUntilStableAndConsumed(ctx context.Context) (State, error) {
	state, err := g.WaitUntilStable(ctx, g.ProduceProbeRecords)
	if err != nil {
		return State{}, err
	}
	return state, g.WaitForZeroLag(ctx)
}

// WaitUntilStable waits until the broker has assigned every partition to one running member and those members have
// acquired them. It calls each of beforePoll before every poll.
func (g *Group) WaitUntilStable(ctx context.Context, beforePoll ...func(context.Context) error) (state State, err error) {
	err = g.WaitUntil(ctx, func() (err error) {
		for _, action := range beforePoll {
			err = errors.Join(err, action(ctx))
		}
		if err == nil {
			state, err = g.describeStableState(ctx)
		}
		return err
	})
	return state, err
}

// WaitForZeroLag produces a record to each partition and waits until every record has been consumed.
func (g *Group) WaitForZeroLag(ctx context.Context) error {
	if err := g.ProduceProbeRecords(ctx); err != nil {
		return err
	}
	return g.WaitUntil(ctx, func() error {
		if _, unconsumed := g.Tracker.CountRecords(); unconsumed > 0 {
			return fmt.Errorf("%d records are unconsumed", unconsumed)
		}
		return nil
	})
}

// WaitUntil polls until check returns nil. It fails if a member exits, or with check's last error once ctx is done.
func (g *Group) WaitUntil(ctx context.Context, check func() error) error {
	var lastErr error
	for {
		if err := g.findMemberError(); err != nil {
			return err
		}
		err := check()
		if err == nil {
			return nil
		}
		if ctx.Err() == nil {
			lastErr = err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for group %s: %w", g.Name, errors.Join(ctx.Err(), lastErr))
		case <-time.After(g.cluster.heartbeat / 2):
		}
	}
}

// describeStableState returns the group's state from DescribeGroups, or an error if it is not stable.
func (g *Group) describeStableState(ctx context.Context) (State, error) {
	groups, err := g.cluster.Admin().DescribeGroups(ctx, g.Name)
	described := groups[g.Name]
	if err = errors.Join(err, described.Err); err != nil {
		return State{}, err
	}
	if described.State != "Stable" {
		return State{}, fmt.Errorf("group state is %s", described.State)
	}

	var names []string
	owners, assignmentCount := Owners{}, 0
	for _, member := range described.Members {
		names = append(names, member.ClientID)
		assignment, ok := member.Assigned.AsConsumer()
		if !ok {
			return State{}, fmt.Errorf("member %s has an undecodable assignment", member.ClientID)
		}
		for _, topic := range assignment.Topics {
			for _, index := range topic.Partitions {
				owners[Partition{topic.Topic, index}] = member.ClientID
				assignmentCount++
			}
		}
	}
	slices.Sort(names)
	switch partitions := len(g.Topics.Partitions()); {
	case !slices.Equal(names, g.Members()):
		return State{}, fmt.Errorf("broker lists members %v, expected %v", names, g.Members())
	case len(owners) != partitions || assignmentCount != partitions:
		return State{}, fmt.Errorf("%d assignments cover %d of %d partitions", assignmentCount, len(owners), partitions)
	case !maps.Equal(owners, g.Tracker.Owners()):
		return State{}, fmt.Errorf("assigned partitions not yet acquired, by member: %v", g.Tracker.Owners().CountRevoked(owners))
	}
	return State{described.Protocol, owners}, nil
}
