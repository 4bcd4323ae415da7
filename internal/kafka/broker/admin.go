package broker

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"
)

// A transient error is retried after 50, 100 and 200 ms.
const (
	maxRetries     = 3
	initialBackoff = 50 * time.Millisecond
)

// Admin implements AdminClient. It connects on first use.
type Admin struct {
	connectionPool
	listSeeds func() []string

	routingMu sync.Mutex
	// candidates is the brokers to ask for metadata, in order of preference.
	candidates   []string
	coordinators map[string]string // address by group ID
}

// NewAdmin returns a client that starts from the addresses that listSeeds returns at the time.
func NewAdmin(dial DialFunc, listSeeds func() []string) *Admin {
	return &Admin{connectionPool: connectionPool{dial: dial, idle: map[string]idleConn{}}, listSeeds: listSeeds, coordinators: map[string]string{}}
}

// sendToAnyBroker tries each candidate in turn. One that fails is demoted, so that an
// unresponsive broker does not use up the next deadline too.
func (a *Admin) sendToAnyBroker[T any](ctx context.Context, send func(Conn) (T, error)) (response T, err error) {
	err = errors.New("no broker address is known")
	for _, address := range a.addCandidates(a.listSeeds()) {
		response, err = a.sendRequest(ctx, address, send)
		if _, isErrorCode := errors.AsType[codeError](err); err == nil || isErrorCode || errors.Is(err, context.Canceled) {
			break
		}
		if a.demoteCandidate(address); ctx.Err() != nil {
			break
		}
	}
	return response, err
}

// addCandidates appends the addresses that are new, and returns a copy of all candidates.
func (a *Admin) addCandidates(addresses []string) []string {
	a.routingMu.Lock()
	defer a.routingMu.Unlock()
	for _, address := range addresses {
		if !slices.Contains(a.candidates, address) {
			a.candidates = append(a.candidates, address)
		}
	}
	return slices.Clone(a.candidates)
}

// demoteCandidate removes an address. It is appended again if the seeds or the metadata list it.
func (a *Admin) demoteCandidate(address string) {
	a.routingMu.Lock()
	defer a.routingMu.Unlock()
	a.candidates = slices.DeleteFunc(a.candidates, func(candidate string) bool { return candidate == address })
}

func (a *Admin) fetchSnapshot(ctx context.Context, topics []string) (*MetadataSnapshot, error) {
	snapshot, err := a.sendToAnyBroker(ctx, func(conn Conn) (*MetadataSnapshot, error) { return conn.FetchMetadata(ctx, topics) })
	if err == nil {
		a.addCandidates(slices.Sorted(maps.Values(snapshot.addresses)))
	}
	return snapshot, err
}

// FetchMetadata implements AdminClient. The result is a *MetadataSnapshot.
func (a *Admin) FetchMetadata(ctx context.Context, topics []string) (Metadata, error) {
	snapshot, err := a.fetchSnapshot(ctx, topics)
	if err != nil {
		return nil, err
	}
	return snapshot, nil
}

// DescribeGroup implements AdminClient.
func (a *Admin) DescribeGroup(ctx context.Context, groupID string) ([]GroupMember, error) {
	return a.sendToCoordinator(ctx, groupID, func(conn Conn) ([]GroupMember, error) { return conn.DescribeGroup(ctx, groupID) })
}

func (a *Admin) sendToCoordinator[T any](ctx context.Context, groupID string, send func(Conn) (T, error)) (response T, err error) {
	for attempt := 0; ; attempt++ {
		a.routingMu.Lock()
		address, isCached := a.coordinators[groupID]
		a.routingMu.Unlock()
		if err = nil; !isCached {
			address, err = a.sendToAnyBroker(ctx, func(conn Conn) (string, error) { return conn.FindCoordinator(ctx, groupID) })
		}
		if err == nil {
			response, err = a.sendRequest(ctx, address, send)
		}
		a.routingMu.Lock()
		if a.coordinators[groupID] = address; err != nil {
			delete(a.coordinators, groupID)
		}
		a.routingMu.Unlock()
		if !isRetriable(err) || !waitForRetry(ctx, attempt) {
			return response, err
		}
	}
}

// waitForRetry reports whether another attempt follows the given one, which counts from 0.
func waitForRetry(ctx context.Context, attempt int) bool {
	return attempt < maxRetries && WallClock{}.Sleep(ctx, initialBackoff<<attempt) == nil
}
