package member

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/kassign/kassign/internal/assign/model"
	"github.com/kassign/kassign/internal/kafka/wire"
)

// EncodedMembers is the members of a join response, with their subscriptions as sent.
type EncodedMembers interface {
	MemberID(index int32) string
	Subscription(index int32) (instanceID string, subscription []byte)
}

// DecodedMembers is members whose subscriptions the client has decoded.
type DecodedMembers interface {
	// ReadSubscription fills s, except for its Topics and Owned fields.
	ReadSubscription(index int32, id string, s *wire.Subscription) (topics []string, hasOwned bool)
	// AddClaims passes a member's owned partitions to resolver.
	AddClaims(id string, resolver *model.ClaimResolver)
}

// StartEncodedRound decodes in place, so the bytes must not change until the round ends.
func (a *Assignor) StartEncodedRound(memberCount int, members EncodedMembers) (*Round, error) {
	var lists topicListInterner
	var s wire.Subscription
	return a.decodeRound(memberCount, members.MemberID, func(r *Round, i int32, id string) error {
		instanceID, encoded := members.Subscription(i)
		subscription, err := lists.decodeSubscription(&s, encoded, &r.builder)
		if err != nil {
			return err
		}
		return r.addMember(id, instanceID, subscription, &s, nil, !s.Owned.IsEmpty())
	})
}

// StartDecodedRound is StartEncodedRound for a client that decodes the subscriptions.
func (a *Assignor) StartDecodedRound(ids []string, members DecodedMembers) (*Round, error) {
	var s wire.Subscription
	return a.decodeRound(len(ids), func(i int32) string { return ids[i] }, func(r *Round, i int32, id string) error {
		r.decoded = members
		topics, hasOwned := members.ReadSubscription(i, id, &s)
		subscription, err := r.builder.InternSubscription(topics)
		if err != nil {
			return err
		}
		return r.addMember(id, "", subscription, &s, topics, hasOwned)
	})
}

func (a *Assignor) decodeRound(memberCount int, getID func(int32) string, decodeMember func(r *Round, index int32, id string) error) (*Round, error) {
	start := a.startTimer()
	order, err := model.SortMembers(memberCount, getID)
	r := &Round{assignor: a, builder: model.NewBuilder(len(order)), newestGeneration: wire.NoGeneration, oldestVersion: math.MaxInt16}
	if a.Protocol.UserDataFormat != wire.FormatOpaque {
		r.claims = make([]memberClaims, len(order))
	}
	for _, i := range order {
		if err = decodeMember(r, i, getID(i)); err != nil {
			err = fmt.Errorf("the subscription of member %q: %w", getID(i), err)
			break
		}
	}
	if r.decodeTime = measureElapsed(start); err != nil {
		return nil, a.ReportFailure(fmt.Errorf("kassign: %w", err), wire.NoGeneration, r.decodeTime)
	}
	return r, nil
}

// addMember takes topics from s if they are nil. Malformed user data counts as empty, so
// that one member cannot fail the rebalance.
func (r *Round) addMember(id, instanceID string, subscription int32, s *wire.Subscription, topics []string, isOwned bool) error {
	b, format := &r.builder, r.assignor.Protocol.UserDataFormat
	member, err := b.AddMember(id, subscription)
	claimed, rack := wire.LastAssignment{Partitions: s.Owned, Generation: s.Generation}, s.Rack
	if s.HasInformativeUserData(format) {
		var metadata wire.MemberMetadata
		metadata.DecodeAs(format, s.UserData)
		claimed, isOwned = s.SelectClaims(format, isOwned, metadata.LastAssignment)
		instanceID, rack = cmp.Or(instanceID, metadata.InstanceID), cmp.Or(rack, metadata.Rack)
		b.SetHost(metadata.Host, metadata.Capacity)
		b.SetUserData(wire.AliasString(metadata.CustomData))
		r.coPartitioning.addMember(&metadata, &r.assignor.metadata)
		if format == wire.FormatMemberMetadata {
			r.rollout.addMember(b.MemberCount()-1, len(r.claims), metadata.Revision, metadata.RefusesToWait)
		}
		if instanceID != "" && format == wire.FormatMemberMetadata {
			r.fingerprints.addStaticMember(b.MemberCount()-1, len(r.claims), subscription, s.Topics, topics, &metadata)
		}
	}
	b.SetInstanceIDAndRack(instanceID, rack)
	member.Generation = max(claimed.Generation, wire.NoGeneration)
	r.newestGeneration, r.oldestVersion = max(r.newestGeneration, claimed.Generation), min(r.oldestVersion, s.Version)
	if r.claims != nil {
		c := &r.claims[b.MemberCount()-1]
		c.partitions, c.isOwned, c.version = claimed.Partitions, isOwned, s.Version
	}
	return err
}

// topicListInterner identifies topic lists by their bytes, so that the names of each
// distinct list are interned once.
type topicListInterner struct {
	first   [model.MaxLinearScanLists]wire.TopicList
	count   int
	indexes map[string]int32 // nil until first is full
	names   []string
}

// decodeSubscription returns the builder's index for the subscription's topic list.
func (l *topicListInterner) decodeSubscription(s *wire.Subscription, encoded []byte, builder *model.Builder) (int32, error) {
	// For many short lists, one map lookup is faster than the linear scan.
	const maxShortListSize = 256
	candidates := l.first[:l.count]
	if l.indexes != nil && len(l.first[0]) <= maxShortListSize {
		candidates = nil
	}
	index, err := s.Decode(encoded, candidates)
	if err != nil || index >= 0 {
		return int32(index), err
	}
	return l.internList(s.Topics, builder)
}

func (l *topicListInterner) internList(list wire.TopicList, builder *model.Builder) (int32, error) {
	if index, found := l.indexes[string(list)]; found {
		return index, nil
	}
	if list.Len() > model.MaxTopics {
		return 0, fmt.Errorf("it lists %d topics; the limit is %d", list.Len(), model.MaxTopics)
	}
	l.names = list.AppendNames(slices.Grow(l.names[:0], list.Len()))
	index, err := builder.AddSubscription(l.names)
	if l.count < len(l.first) {
		l.first[l.count] = list
		l.count++
		return index, err
	}
	if l.indexes == nil {
		l.indexes = make(map[string]int32, 4*len(l.first))
		for i, list := range l.first {
			l.indexes[wire.AliasString(list)] = int32(i)
		}
	}
	l.indexes[wire.AliasString(list)] = index
	return index, err
}
