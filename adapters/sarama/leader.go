package ksarama

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/IBM/sarama"

	"github.com/kassign/kassign/internal/assign/model"
	"github.com/kassign/kassign/internal/group/member"
	"github.com/kassign/kassign/internal/kafka/wire"
)

func (s *balanceStrategy) Plan(members map[string]sarama.ConsumerGroupMemberMetadata, topics map[string][]int32) (sarama.BalanceStrategyPlan, error) {
	ids := make([]string, 0, len(members))
	for id := range members {
		ids = append(ids, id)
	}
	round, err := s.assignor.StartDecodedRound(ids, decodedMembers(members))
	if err != nil {
		return nil, err
	}
	if err := clientMetadata(topics).checkForGaps(round.SubscribedTopics()); err != nil {
		return nil, s.assignor.ReportFailure(err, wire.NoGeneration, 0)
	}
	result, err := round.Plan(clientMetadata(topics), wire.NoGeneration)
	if err != nil {
		return nil, err
	}
	// sarama sends an omitted member an empty assignment, but without its fingerprint.
	assignments := result.Assignments(round.Fingerprints() != nil)
	if len(assignments) == 0 {
		result.Report("", wire.NoGeneration)
	} else {
		s.pending.addResult(&pendingResult{result, round.Fingerprints(), len(assignments), false})
	}
	return assignments, nil
}

var encodedNoFingerprint = wire.NoFingerprint.AppendTo(nil)

// AssignmentData returns a wire.ConfigFingerprint under kassign's own protocol names, and
// the assignment itself under "sticky", which is a stock sarama member's only state. It is
// otherwise null, because sarama copies it into later subscriptions.
func (s *balanceStrategy) AssignmentData(id string, topics map[string][]int32, generation int32) ([]byte, error) {
	pending, index, isFirstCall := s.pending.findResult(id)
	if isFirstCall {
		pending.Report("", generation) // Plan is not told the generation
	}
	switch protocol := &s.assignor.Protocol; {
	case protocol.UserDataFormat == wire.FormatLastAssignment:
		return wire.LastAssignment{Partitions: wire.EncodePartitionList(topics), Generation: generation}.Encode(), nil
	case protocol.Standard:
		return nil, nil
	case pending != nil && pending.fingerprints != nil:
		return pending.fingerprints[index].AppendTo(nil), nil
	}
	return encodedNoFingerprint, nil
}

// pendingResults carries results from Plan to the AssignmentData calls that follow. It
// holds several only if consumers share the strategy.
type pendingResults struct {
	isNonEmpty atomic.Bool
	mu         sync.Mutex
	results    []*pendingResult
}

type pendingResult struct {
	member.Result
	fingerprints   []wire.ConfigFingerprint
	remainingCalls int
	isReported     bool
}

func (p *pendingResults) addResult(result *pendingResult) {
	const maxCount = 16 // bounds memory if a caller plans and never syncs
	p.mu.Lock()
	defer p.mu.Unlock()
	p.results = append(p.results[max(len(p.results)+1-maxCount, 0):], result)
	p.isNonEmpty.Store(true)
}

// findResult returns the result that has a member, and its index. Without fingerprints,
// only the first call needs it.
func (p *pendingResults) findResult(id string) (_ *pendingResult, index int, isFirstCall bool) {
	if !p.isNonEmpty.Load() {
		return nil, 0, false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, result := range slices.Backward(p.results) {
		if index = member.FindMemberByID(result.Group(), id); index < 0 {
			continue
		}
		isFirstCall, result.isReported = !result.isReported, true
		if result.remainingCalls--; result.remainingCalls == 0 || result.fingerprints == nil {
			p.results = slices.Delete(p.results, i, i+1)
			p.isNonEmpty.Store(len(p.results) > 0)
		}
		return result, index, isFirstCall
	}
	return nil, 0, false
}

type decodedMembers map[string]sarama.ConsumerGroupMemberMetadata

func (d decodedMembers) ReadSubscription(_ int32, id string, s *wire.Subscription) (topics []string, hasOwned bool) {
	m := d[id]
	s.Version, s.UserData, s.Generation, s.Rack = m.Version, m.UserData, m.GenerationID, ""
	if m.RackID != nil {
		s.Rack = *m.RackID
	}
	return m.Topics, len(m.OwnedPartitions) > 0
}

func (d decodedMembers) AddClaims(id string, resolver *model.ClaimResolver) {
	for _, owned := range d[id].OwnedPartitions {
		if owned != nil {
			resolver.Add(owned.Topic, owned.Partitions)
		}
	}
}

// clientMetadata is the partition IDs that sarama passes to Plan.
type clientMetadata map[string][]int32

func (c clientMetadata) PartitionCount(topic string) int32        { return int32(len(c[topic])) }
func (clientMetadata) BrokerRack(int32) (string, bool)            { return "", false }
func (clientMetadata) VisitReplicas(string, func(int32, []int32)) {}

// checkForGaps rejects metadata whose partition IDs are not consecutive, since the plan
// would name partitions that the client does not know.
func (c clientMetadata) checkForGaps(topics []string) error {
	for _, topic := range topics {
		partitions := c[topic]
		for _, partition := range partitions {
			if uint(partition) >= uint(len(partitions)) {
				return fmt.Errorf("kassign: the metadata of topic %q has %d partitions, but one numbered %d", topic, len(partitions), partition)
			}
		}
	}
	return nil
}
