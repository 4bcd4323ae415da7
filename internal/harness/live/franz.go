package live

import (
	"context"
	"errors"
	"net"

	"github.com/twmb/franz-go/pkg/kgo"

	kfranz "github.com/kassign/kassign/adapters/franz"
	"github.com/kassign/kassign/internal/harness/offline"
)

// Franz is franz-go.
var Franz = NewFranzClient()

// NewFranzClient returns a franz-go client with additional options.
func NewFranzClient(options ...kgo.Opt) Client {
	return Client{Name: "franz-go", Library: offline.FranzClient, Run: func(ctx context.Context, member *RunningMember) error {
		return runFranz(ctx, member, append(buildFranzOptions(member), options...))
	}}
}

func runFranz(ctx context.Context, member *RunningMember, options []kgo.Opt) error {
	client, err := kgo.NewClient(options...)
	if err != nil {
		return err
	}
	defer client.Close()
	for {
		fetches := client.PollFetches(ctx)
		fetches.EachRecord(func(r *kgo.Record) {
			member.HandleRecord(Record{Partition{r.Topic, r.Partition}, r.Offset, r.Key, r.Value, r.Timestamp})
			client.MarkCommitRecords(r)
		})
		if ctx.Err() != nil {
			return nil
		}
		if sessionErr, ok := errors.AsType[*kgo.ErrGroupSession](fetches.Err()); ok && !member.RetryGroupErrors {
			return sessionErr
		}
	}
}

func buildFranzOptions(member *RunningMember) []kgo.Opt {
	forEachTopic := func(report func(string, ...int32)) func(context.Context, *kgo.Client, map[string][]int32) {
		return func(_ context.Context, _ *kgo.Client, topics map[string][]int32) {
			for topic, indexes := range topics {
				report(topic, indexes...)
			}
		}
	}
	options := append(buildFranzBaseOptions(member.Broker),
		kgo.WithContext(member.KillContext), kgo.ClientID(member.Name), kgo.Rack(member.Rack),
		kgo.Dialer(func(_ context.Context, network, address string) (net.Conn, error) {
			return member.Dial(network, address)
		}),
		kgo.ConsumerGroup(member.Group), kgo.ConsumeTopics(member.Topics...),
		kgo.HeartbeatInterval(member.HeartbeatInterval), kgo.SessionTimeout(member.SessionTimeout), kgo.AutoCommitMarks(),
		kgo.OnPartitionsAssigned(forEachTopic(member.RecordAssignedPartitions)), kgo.OnPartitionsLost(forEachTopic(member.RecordRevokedPartitions)),
		kgo.OnPartitionsRevoked(func(ctx context.Context, client *kgo.Client, topics map[string][]int32) {
			_ = client.CommitMarkedOffsets(ctx) // after a failure the next owner consumes the records again
			forEachTopic(member.RecordRevokedPartitions)(ctx, client, topics)
		}))
	if member.InstanceID != "" {
		options = append(options, kgo.InstanceID(member.InstanceID))
	}
	if member.MetadataRefreshInterval != 0 {
		options = append(options, kgo.MetadataMaxAge(member.MetadataRefreshInterval))
	}
	if len(member.Assignors) == 0 {
		return options
	}
	return append(options, buildFranzAssignorOptions(member)...)
}

// buildFranzAssignorOptions uses kfranz.Opts if member.UsesEntryPoint, and kgo.Balancers otherwise.
func buildFranzAssignorOptions(member *RunningMember) []kgo.Opt {
	buildOptions := func(assignor Assignor) []kfranz.Option {
		all := []kfranz.Option{kfranz.OnPlan(member.RecordPlan), kfranz.OnAssignment(member.RecordAssignment), kfranz.Logger(member.Logger)}
		if member.ListMoves {
			all = append(all, kfranz.ListMoves())
		}
		if assignor.Eager {
			all = append(all, kfranz.Eager())
		}
		return all
	}
	buildBalancers := func(assignors []Assignor) (list []kgo.GroupBalancer) {
		for _, assignor := range assignors {
			if assignor.Strategy == nil {
				list = append(list, offline.FranzBalancers[assignor.Protocol]())
			} else {
				list = append(list, kfranz.Balancer(assignor.Strategy, buildOptions(assignor)...))
			}
		}
		return list
	}
	first := member.Assignors[0]
	if !member.UsesEntryPoint() {
		return []kgo.Opt{kgo.Balancers(buildBalancers(member.Assignors)...)}
	}
	return kfranz.Opts(first.Strategy, append(buildOptions(first), kfranz.Fallback(buildBalancers(member.Assignors[1:])...))...)
}
