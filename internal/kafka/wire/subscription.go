package wire

import (
	"fmt"
)

// NoGeneration is the generation of a member that has not completed a rebalance.
const NoGeneration = -1

// The subscription versions that added each field.
const (
	VersionOwned      = 1
	VersionGeneration = 2
	VersionRack       = 3
)

// TopicList is a well-formed array of topic names.
type TopicList []byte

// Subscription is what a member sends when it joins.
type Subscription struct {
	Version    int16
	Topics     TopicList
	UserData   []byte
	Owned      PartitionList
	Generation int32
	Rack       string
}

// Decode decodes any version. Like Kafka, it reads versions above 3 as 3 and ignores
// trailing bytes. If the topic list equals one of candidates, it is not scanned again and
// its index is returned; otherwise the index is -1.
func (s *Subscription) Decode(src []byte, candidates []TopicList) (index int, err error) {
	r := decoder{remaining: src}
	s.Version, s.Owned, s.Generation, s.Rack = r.readInt16(), nil, NoGeneration, ""
	if s.Topics, index = readTopicList(&r, candidates); r.isTruncated {
		return -1, newTruncationError("topic array", s.Version, src)
	}
	if s.UserData = r.readNullableBytes(); r.isTruncated {
		return -1, newTruncationError("user data", s.Version, src)
	}
	// Some clients label version 0 bytes as a later version.
	if s.Version < VersionOwned || len(r.remaining) == 0 {
		return index, nil
	}
	var ok bool
	if s.Owned, r.remaining, ok = decodePartitionList(r.remaining); !ok {
		return -1, newTruncationError("owned partition array", s.Version, src)
	}
	if s.Version >= VersionGeneration {
		s.Generation = r.readInt32()
	}
	if s.Version >= VersionRack {
		if length := r.readInt16(); length > 0 {
			s.Rack = AliasString(r.readBytes(int(length)))
		}
	}
	if r.isTruncated {
		return -1, newTruncationError("last field", s.Version, src)
	}
	return index, nil
}

func newTruncationError(field string, version int16, src []byte) error {
	return fmt.Errorf("%s is truncated (version=%d, length=%d)", field, version, len(src))
}

func readTopicList(r *decoder, candidates []TopicList) (TopicList, int) {
	src := r.remaining
	for i, list := range candidates {
		// A list delimits itself, so a prefix that matches is the whole list.
		if len(src) >= len(list) && string(src[:len(list)]) == string(list) {
			return r.readBytes(len(list)), i
		}
	}
	count, end := r.readInt32(), int32Size
	// The loop carries a dependency on end, so end is a local rather than a field of r.
	for ; count > 0 && end+2 <= len(src) && src[end] < 0x80; count-- {
		end = findStringEnd(src, end)
	}
	if count > 0 {
		end = len(src) + 1
	}
	if r.readBytes(end - int32Size); r.isTruncated {
		return nil, -1
	}
	return src[:end], -1
}

// decodeTopicList reports false for a truncated array.
func decodeTopicList(src []byte) (TopicList, bool) {
	r := decoder{remaining: src}
	list, _ := readTopicList(&r, nil)
	return list, !r.isTruncated
}

func appendTopicList(dst []byte, topics []string) []byte {
	dst = appendInt32(dst, len(topics))
	for _, topic := range ensureSorted(topics) {
		dst = appendString(dst, topic)
	}
	return dst
}

// Len returns the number of names in the list.
func (l TopicList) Len() int { return decodeArrayLength(l, 0) }

// AppendNames appends the list's names to dst.
func (l TopicList) AppendNames(dst []string) []string {
	for start := int32Size; start < len(l); {
		end := findStringEnd(l, start)
		dst, start = append(dst, AliasString(l[start+2:end])), end
	}
	return dst
}

// EncodeSubscription encodes a version 3 subscription with no rack, which
// franz-go fills in itself.
func EncodeSubscription(topics []string, userData []byte, owned map[string][]int32, generation int32) []byte {
	size := 2 + int32Size + int32Size + len(userData) + computePartitionListSize(owned) + int32Size + 2
	for _, topic := range topics {
		size += 2 + len(topic)
	}
	dst := appendInt16(make([]byte, 0, size), VersionRack)
	dst = appendTopicList(dst, topics)
	dst = appendNullableBytes(dst, userData)
	dst = appendPartitionList(dst, owned)
	dst = appendInt32(dst, generation)
	return appendInt16(dst, null)
}
