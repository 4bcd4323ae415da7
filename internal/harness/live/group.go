package live

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"
)

// Group is a consumer group and its running members. It is not safe for concurrent use.
type Group struct {
	Name    string
	Topics  Topics
	Tracker *OwnershipTracker

	cluster *Cluster
	members map[string]*RunningMember
}

// Members returns the sorted names of the running members.
func (g *Group) Members() []string { return slices.Sorted(maps.Keys(g.members)) }

// Start starts members without waiting for them to join.
func (g *Group) Start(configs ...MemberConfig) {
	for _, config := range configs {
		config.SessionTimeout = cmp.Or(config.SessionTimeout, time.Minute)
		config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
		if config.Topics == nil {
			config.Topics = g.Topics.Names()
		}
		member := &RunningMember{
			MemberConfig: config, Broker: g.cluster.address, Group: g.Name, HeartbeatInterval: g.cluster.heartbeat,
			tracker: g.Tracker, done: make(chan struct{}),
		}
		member.KillContext, member.kill = context.WithCancel(context.Background())
		var running context.Context
		running, member.stop = context.WithCancel(member.KillContext)
		g.members[config.Name] = member
		go func() {
			defer close(member.done)
			if err := config.Client.Run(running, member); err != nil {
				member.err = fmt.Errorf("member %s on %s: %w", config.Name, config.Client.Name, err)
			}
		}()
	}
}

// Stop shuts a member down gracefully and waits for it to exit.
func (g *Group) Stop(ctx context.Context, name string) error {
	member := g.members[name]
	member.stop()
	defer g.Kill(name)
	select {
	case <-member.done:
		return member.err
	case <-ctx.Done():
		return fmt.Errorf("stopping member %s: %w", name, ctx.Err())
	}
}

// Kill terminates members without an offset commit or a LeaveGroup request.
func (g *Group) Kill(names ...string) {
	partitions := g.Topics.Partitions()
	for _, name := range names {
		g.members[name].terminate(partitions)
	}
	for _, name := range names {
		<-g.members[name].done
		delete(g.members, name)
	}
}

// Close kills every member, which avoids one rebalance per member.
func (g *Group) Close() { g.Kill(g.Members()...) }

// findMemberError returns the error of a member that exited without Stop or Kill.
func (g *Group) findMemberError() error {
	for name, member := range g.members {
		select {
		case <-member.done:
			return cmp.Or(member.err, fmt.Errorf("member %s exited unexpectedly", name))
		default:
		}
	}
	return nil
}
