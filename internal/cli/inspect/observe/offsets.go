package observe

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kassign/kassign/internal/assign/model"
	"github.com/kassign/kassign/internal/cli/inspect/connect"
	"github.com/kassign/kassign/internal/group/lag"
	"github.com/kassign/kassign/internal/kafka/broker"
	"github.com/kassign/kassign/internal/kafka/broker/franzbroker"
)

// maxConcurrentRequests bounds the broker load when there are many groups.
const maxConcurrentRequests = 4

// OffsetReader bounds the number of concurrent offset requests, and the duration of each.
type OffsetReader struct {
	client    *connect.Client
	admin     *broker.Admin
	semaphore chan struct{}
}

// NewOffsetReader returns a reader with its own connections. Close it after use.
func (c Cluster) NewOffsetReader() OffsetReader {
	return OffsetReader{c.Client, franzbroker.NewAdmin(c.Client.Client, nil), make(chan struct{}, maxConcurrentRequests)}
}

// Close closes the reader's connections.
func (r OffsetReader) Close() { r.admin.CloseConnections() }

func (r OffsetReader) sendRequest[T any](ctx context.Context, request func(context.Context) (T, error)) (T, error) {
	r.semaphore <- struct{}{}
	defer func() { <-r.semaphore }()
	return r.client.SendRequest(ctx, request)
}

// ListOffsets implements [broker.OffsetLister]. It fails if any partition does, because a
// one-time measurement has no earlier value to substitute.
func (r OffsetReader) ListOffsets(ctx context.Context, topics []model.Topic, timestamp int64) ([]broker.ListedOffset, error) {
	return r.sendRequest(ctx, func(ctx context.Context) ([]broker.ListedOffset, error) {
		offsets, err := r.admin.ListOffsets(ctx, topics, timestamp)
		for _, offset := range offsets {
			if offset.Err != nil {
				return nil, offset.Err
			}
		}
		return offsets, err
	})
}

// SampleOffsets returns a group's committed offsets and the end offsets. A commit below the log
// start offset is raised to it, because deleted records are not lag.
func (r OffsetReader) SampleOffsets(ctx context.Context, group string, topics []model.Topic) (sample lag.Sample, err error) {
	startOffsets, err := r.ListOffsets(ctx, topics, broker.EarliestTimestamp)
	if err != nil {
		return sample, err
	}
	// Commits are read first, so that none is above its end offset.
	sample.CommittedOffsets, err = r.sendRequest(ctx, func(ctx context.Context) ([]int64, error) { return r.admin.FetchCommittedOffsets(ctx, group, topics) })
	// Some brokers know a group only once it has committed.
	if errors.Is(err, kerr.GroupIDNotFound) {
		sample.CommittedOffsets = slices.Repeat([]int64{NoCommit}, len(startOffsets))
	} else if err != nil {
		return sample, err
	}
	endOffsets, err := r.ListOffsets(ctx, topics, broker.LatestTimestamp)
	sample.Time = time.Now()
	for p, end := range endOffsets {
		if sample.EndOffsets = append(sample.EndOffsets, end.Offset); sample.CommittedOffsets[p] >= 0 {
			sample.CommittedOffsets[p] = max(sample.CommittedOffsets[p], startOffsets[p].Offset)
		}
	}
	return sample, err
}
