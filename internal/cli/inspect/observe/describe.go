package observe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kassign/kassign/internal/cli/inspect/connect"
	"github.com/kassign/kassign/internal/kafka/broker"
)

const (
	pollInterval = 250 * time.Millisecond
	// describeBatchSize keeps each request well within the timeout on a large cluster.
	describeBatchSize = 200
)

// ErrMissing is the error of a group that does not exist.
var ErrMissing = errors.New("does not exist")

// Cluster sends read-only requests through Client.
type Cluster struct {
	Client *connect.Client
	// Progress receives a description of the current wait.
	Progress func(string)
}

// ListGroups returns the name, kind and state of every group that the client may describe. If
// some brokers fail, it returns the other brokers' groups with the error.
func (c Cluster) ListGroups(ctx context.Context) (map[string]Group, error) {
	groups := map[string]Group{}
	var listErr error
	for _, shard := range c.requestSharded(ctx, kmsg.NewPtrListGroupsRequest()) {
		if shard.Err != nil {
			listErr = shard.Err
			continue
		}
		response := shard.Resp.(*kmsg.ListGroupsResponse)
		listErr = cmp.Or(kerr.ErrorForCode(response.ErrorCode), listErr)
		for _, g := range response.Groups {
			kind := Kind(strings.ToLower(g.GroupType))
			if kind == "" || kind == Classic {
				kind = resolveClassicKind(g.ProtocolType)
			}
			groups[g.Group] = Group{Name: g.Group, Kind: kind, State: g.GroupState}
		}
	}
	if listErr != nil {
		return groups, fmt.Errorf("listing the groups: %w", listErr)
	}
	return groups, nil
}

func resolveClassicKind(protocolType string) Kind {
	// A group that only stores offsets has no protocol type.
	if protocolType == "consumer" || protocolType == "" {
		return Classic
	}
	return Kind(protocolType)
}

// requestSharded sends request to each broker that it concerns. Unlike kadm, it reports an
// authorization failure per group.
func (c Cluster) requestSharded(ctx context.Context, request kmsg.Request) []kgo.ResponseShard {
	shards, err := c.Client.SendRequest(ctx, func(ctx context.Context) ([]kgo.ResponseShard, error) {
		return c.Client.RequestSharded(ctx, request), nil
	})
	if err != nil {
		return []kgo.ResponseShard{{Req: request, Err: err}}
	}
	for i := range shards {
		shards[i].Err = c.Client.RedactError(shards[i].Err)
	}
	return shards
}

// DescribeGroups returns the groups in the order of names. It polls rebalancing groups until
// the timeout wait expires. It returns only ctx's error.
func (c Cluster) DescribeGroups(ctx context.Context, names []string, wait time.Duration) ([]*Group, error) {
	groups := make([]*Group, len(names))
	for i, name := range names {
		groups[i] = &Group{Name: name}
	}
	deadline := time.Now().Add(wait)
	for pending := slices.Clone(groups); ; {
		c.refreshGroups(ctx, pending)
		pending = slices.DeleteFunc(pending, func(g *Group) bool { return !g.IsRebalancing() })
		if len(pending) == 0 || !time.Now().Before(deadline) {
			return groups, ctx.Err()
		}
		c.Progress(fmt.Sprintf("waiting for group %q, which is %s", pending[0].Name, pending[0].State))
		if err := (broker.WallClock{}).Sleep(ctx, pollInterval); err != nil {
			return nil, err
		}
	}
}

// refreshGroups overwrites groups. Each describe API handles one group type, and reports other
// types as missing.
func (c Cluster) refreshGroups(ctx context.Context, groups []*Group) {
	for _, g := range groups {
		*g = Group{Name: g.Name, Kind: Unknown, Err: ErrMissing}
	}
	listMissing := func() []*Group {
		return slices.DeleteFunc(slices.Clone(groups), func(g *Group) bool { return !errors.Is(g.Err, ErrMissing) })
	}
	for batch := range slices.Chunk(groups, describeBatchSize) {
		c.describeClassicGroups(ctx, batch)
	}
	for batch := range slices.Chunk(listMissing(), describeBatchSize) {
		c.describeConsumerGroups(ctx, batch)
	}
	if missing := listMissing(); len(missing) > 0 {
		listed, err := c.ListGroups(ctx)
		for _, g := range missing {
			switch found, exists := listed[g.Name]; {
			case exists && found.IsConsumerGroup():
				// The group was created or converted between the requests, or they failed.
				g.Kind, g.Err = found.Kind, errors.New("is listed, but the broker did not describe it; try again")
			case exists:
				*g = found
			case err != nil:
				g.Err = fmt.Errorf("is not a consumer group, and may not exist: %w", err)
			}
		}
	}
}

func (c Cluster) describeClassicGroups(ctx context.Context, groups []*Group) {
	request := kmsg.NewPtrDescribeGroupsRequest()
	var byName map[string]*Group
	request.Groups, byName = indexByName(groups)
	for _, shard := range c.requestSharded(ctx, request) {
		if shard.Err != nil {
			for _, name := range shard.Req.(*kmsg.DescribeGroupsRequest).Groups {
				byName[name].Err = fmt.Errorf("cannot be described: %w", shard.Err)
			}
			continue
		}
		for _, d := range shard.Resp.(*kmsg.DescribeGroupsResponse).Groups {
			switch g, err := byName[d.Group], kerr.ErrorForCode(d.ErrorCode); {
			// Some brokers show a group of another kind as stable with no members.
			case g == nil, errors.Is(err, kerr.GroupIDNotFound), err == nil && (d.State == dead || d.State == Stable && len(d.Members) == 0):
			case err != nil:
				g.Err = fmt.Errorf("cannot be described: %w", err)
			default:
				*g = Group{Name: g.Name, Kind: resolveClassicKind(d.ProtocolType), State: d.State, Assignor: d.Protocol}
				if g.Kind == Classic {
					g.Members = convertClassicMembers(d.Protocol, d.Members)
				}
			}
		}
	}
}

func (c Cluster) describeConsumerGroups(ctx context.Context, groups []*Group) {
	request := kmsg.NewPtrConsumerGroupDescribeRequest()
	var byName map[string]*Group
	request.Groups, byName = indexByName(groups)
	for _, shard := range c.requestSharded(ctx, request) {
		// A broker that does not support the request has no KIP-848 groups.
		if shard.Err != nil {
			continue
		}
		for _, d := range shard.Resp.(*kmsg.ConsumerGroupDescribeResponse).Groups {
			switch g, err := byName[d.Group], kerr.ErrorForCode(d.ErrorCode); {
			case g == nil, errors.Is(err, kerr.GroupIDNotFound), errors.Is(err, kerr.UnsupportedVersion), err == nil && d.State == dead:
			case errors.Is(err, kerr.TopicAuthorizationFailed):
				g.Kind, g.Err = Consumer, fmt.Errorf("subscribes to a topic that the principal may not describe (the broker does not name it): %w", err)
			case err != nil:
				g.Err = fmt.Errorf("cannot be described: %w", err)
			default:
				*g = Group{Name: g.Name, Kind: Consumer, State: d.State, Assignor: d.AssignorName, Members: convertConsumerMembers(d.Members)}
			}
		}
	}
}

func indexByName(groups []*Group) (names []string, byName map[string]*Group) {
	byName = make(map[string]*Group, len(groups))
	for _, g := range groups {
		names, byName[g.Name] = append(names, g.Name), g
	}
	return names, byName
}
