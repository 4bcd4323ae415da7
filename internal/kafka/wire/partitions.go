// Package wire decodes and encodes the consumer protocol's subscriptions,
// assignments and user data.
//
// Decoded strings and slices alias the input, unless a comment says otherwise.
package wire

import (
	"encoding/binary"
	"maps"
	"slices"
)

// PartitionList is a well-formed array of (topic, array of partition). The nil
// list is empty.
type PartitionList []byte

// entrySize is the size of a topic's two length fields.
const entrySize = int16Size + int32Size

// decodePartitionList validates a list, and returns it and the bytes after it. It runs for
// every claimed topic, so it uses offsets, which are several times faster than a decoder.
func decodePartitionList(src []byte) (list PartitionList, rest []byte, ok bool) {
	if len(src) < int32Size {
		return nil, nil, false
	}
	offset := int32Size
	for topics := int32(binary.BigEndian.Uint32(src)); topics > 0; topics-- {
		if len(src)-offset < entrySize || src[offset] >= 0x80 {
			return nil, nil, false
		}
		if offset = findStringEnd(src, offset); len(src)-offset < int32Size {
			return nil, nil, false
		}
		count := decodeArrayLength(src, offset)
		if offset += int32Size; (len(src)-offset)/int32Size < count {
			return nil, nil, false
		}
		offset += count * int32Size
	}
	return src[:offset], src[offset:], true
}

// findStringEnd returns the end of the string whose length field is at offset.
func findStringEnd(src []byte, offset int) int {
	return offset + 2 + int(binary.BigEndian.Uint16(src[offset:offset+2]))
}

// decodeArrayLength returns 0 for a null array.
func decodeArrayLength(src []byte, offset int) int {
	return max(int(int32(binary.BigEndian.Uint32(src[offset:offset+int32Size]))), 0)
}

// findEntryBounds returns the end offsets of the name and of the entry that starts at offset.
func (l PartitionList) findEntryBounds(offset int) (name, end int) {
	name = findStringEnd(l, offset)
	return name, name + int32Size + int32Size*decodeArrayLength(l, name)
}

// IsEmpty reports whether the list names no topic.
func (l PartitionList) IsEmpty() bool { return len(l) <= int32Size }

// VisitTopics calls visit for every topic. The partitions are decoded into buffer,
// which is reused and returned.
func (l PartitionList) VisitTopics(buffer []int32, visit func(topic string, partitions []int32)) []int32 {
	for offset := int32Size; offset < len(l); {
		name, end := l.findEntryBounds(offset)
		buffer = appendPartitions(buffer[:0], l[name+int32Size:end])
		visit(AliasString(l[offset+2:name]), buffer)
		offset = end
	}
	return buffer
}

func appendPartitions(dst []int32, encoded []byte) []int32 {
	for ; len(encoded) >= int32Size; encoded = encoded[int32Size:] {
		dst = append(dst, int32(binary.BigEndian.Uint32(encoded)))
	}
	return dst
}

// ToMap returns a copy of the list that shares no memory with it.
func (l PartitionList) ToMap() map[string][]int32 {
	if l.IsEmpty() {
		return map[string][]int32{}
	}
	topics, nameBytes := decodeArrayLength(l, 0), 0
	for offset := int32Size; offset < len(l); {
		name, end := l.findEntryBounds(offset)
		nameBytes, offset = nameBytes+name-offset-2, end
	}
	byTopic := make(map[string][]int32, topics)
	names := make([]byte, 0, nameBytes)
	all := make([]int32, 0, (len(l)-int32Size-nameBytes-topics*entrySize)/int32Size)
	hasDuplicates := false
	for offset, i := int32Size, 1; offset < len(l); i++ {
		name, end := l.findEntryBounds(offset)
		topic, start := l[offset+2:name], len(all)
		names, all, offset = append(names, topic...), appendPartitions(all, l[name+int32Size:end]), end
		byTopic[AliasString(names[len(names)-len(topic):])] = all[start:len(all):len(all)]
		hasDuplicates = hasDuplicates || len(byTopic) < i
	}
	if hasDuplicates {
		l.mergeDuplicateTopics(byTopic)
	}
	return byTopic
}

// mergeDuplicateTopics refills byTopic from a list that has a topic twice.
func (l PartitionList) mergeDuplicateTopics(byTopic map[string][]int32) {
	merged := map[string][]int32{}
	l.VisitTopics(nil, func(topic string, partitions []int32) { merged[topic] = append(merged[topic], partitions...) })
	for topic := range byTopic {
		slices.Sort(merged[topic])
		byTopic[topic] = slices.Compact(merged[topic])
	}
}

// computePartitionListSize returns the encoded length of a map.
func computePartitionListSize(byTopic map[string][]int32) int {
	size := int32Size
	for topic, partitions := range byTopic {
		size += entrySize + len(topic) + int32Size*len(partitions)
	}
	return size
}

// EncodePartitionList encodes a map in sorted order, so that equal maps give equal
// bytes: the broker rebalances when a member's bytes change.
func EncodePartitionList(byTopic map[string][]int32) PartitionList {
	return appendPartitionList(make([]byte, 0, computePartitionListSize(byTopic)), byTopic)
}

func appendPartitionList(dst []byte, byTopic map[string][]int32) []byte {
	var stackBuffer [8]string
	topics := slices.AppendSeq(slices.Grow(stackBuffer[:0], len(byTopic)), maps.Keys(byTopic))
	slices.Sort(topics)
	dst = appendInt32(dst, len(topics))
	for _, topic := range topics {
		partitions := ensureSorted(byTopic[topic])
		dst = appendInt32(appendString(dst, topic), len(partitions))
		for _, partition := range partitions {
			dst = appendInt32(dst, partition)
		}
	}
	return dst
}

// ensureSorted returns values if they are sorted, and otherwise a sorted copy.
func ensureSorted[T int32 | string](values []T) []T {
	if slices.IsSorted(values) {
		return values
	}
	return slices.Sorted(slices.Values(values))
}

// FirstTopic returns the first name of a list that is not empty.
func (l PartitionList) FirstTopic() string {
	return AliasString(l[int32Size+2 : findStringEnd(l, int32Size)])
}
