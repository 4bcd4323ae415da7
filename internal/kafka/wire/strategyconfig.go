package wire

import (
	"encoding/binary"
	"hash/crc32"
	"maps"
	"math"
	"slices"

	"github.com/kassign/kassign/internal/assign/copartition"
)

// StrategyConfig is the options that a member would plan with as leader. The leader reads the
// co-partition sets from it, a ConfigFingerprint covers it, and kassign inspect uses it. It is
// encoded as tagged fields, omitting defaults.
type StrategyConfig struct {
	// CoPartitionSets is the sets of co-partitioned topics. An empty set stands for CoPartition().
	CoPartitionSets [][]string
	Tolerance       float64
	TopicCost       map[string]float64
	// HasWeightSource is true if the weights come from the user rather than from record rates.
	HasWeightSource bool
	// Fleet is set if the hosts have quotas that depend on other groups.
	Fleet bool
	// Truncated is true if CoPartitionSets and TopicCost exceeded maxListsSize.
	Truncated bool
	// HashedSets replaces the named CoPartitionSets of a decoded Truncated configuration.
	HashedSets [][]uint32
	// IndependentTopics is encoded so that adding the option changes the fingerprint.
	IndependentTopics bool
	// IgnoreLag is true if LoadAware plans by produce rates alone.
	IgnoreLag bool
}

const (
	configCoPartitionSet = iota + 1
	configTolerance
	configTopicCost
	configWeightSource
	configTruncated
	configFleet
	configHashedSet
	configIgnoreLag
	configIndependentTopics
)

const (
	float64Size = 8
	// maxListsSize is in bytes. The broker limits the size of a group's record.
	maxListsSize = 256
)

// Encode returns no bytes for the defaults.
func (s StrategyConfig) Encode() []byte {
	var dst []byte
	for _, set := range s.CoPartitionSets {
		dst = appendField(dst, configCoPartitionSet, appendTopicList(nil, set))
	}
	for _, topic := range slices.Sorted(maps.Keys(s.TopicCost)) {
		dst = appendField(dst, configTopicCost, append(appendFloat(nil, s.TopicCost[topic]), topic...))
	}
	if len(dst) > maxListsSize {
		// The checksum still distinguishes two configurations.
		dst = appendField(nil, configTruncated, binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE(dst)))
		for _, set := range s.CoPartitionSets {
			dst = appendHashedSet(dst, set)
		}
	}
	if s.Tolerance != 0 {
		dst = appendField(dst, configTolerance, appendFloat(nil, s.Tolerance))
	}
	if s.HasWeightSource {
		dst = appendField(dst, configWeightSource, []byte{1})
	}
	if s.Fleet {
		dst = appendField(dst, configFleet, []byte{1})
	}
	if s.IgnoreLag {
		dst = appendField(dst, configIgnoreLag, []byte{1})
	}
	if s.IndependentTopics {
		dst = appendField(dst, configIndependentTopics, []byte{1})
	}
	return dst
}

func appendHashedSet(dst []byte, set []string) []byte {
	if len(set) == 0 {
		return appendField(dst, configCoPartitionSet, appendTopicList(nil, set))
	}
	var hashes []byte
	for _, topic := range set {
		hashes = binary.BigEndian.AppendUint32(hashes, copartition.HashTopic(topic))
	}
	return appendField(dst, configHashedSet, hashes)
}

func appendFloat(dst []byte, value float64) []byte {
	return binary.BigEndian.AppendUint64(dst, math.Float64bits(value))
}

// DecodeStrategyConfig returns the defaults for malformed bytes. Values are not validated.
func DecodeStrategyConfig(src []byte) StrategyConfig {
	var s StrategyConfig
	if !visitTaggedFields(src, s.setField) {
		return StrategyConfig{}
	}
	return s
}

func (s *StrategyConfig) setField(tag byte, value []byte) {
	decodeFloat := func() float64 { return math.Float64frombits(binary.BigEndian.Uint64(value)) }
	switch {
	case tag == configCoPartitionSet:
		if list, ok := decodeTopicList(value); ok {
			s.CoPartitionSets = append(s.CoPartitionSets, list.AppendNames(nil))
		}
	case tag == configTolerance && len(value) == float64Size:
		s.Tolerance = decodeFloat()
	case tag == configTopicCost && len(value) >= float64Size:
		if s.TopicCost == nil {
			s.TopicCost = map[string]float64{}
		}
		s.TopicCost[string(value[float64Size:])] = decodeFloat()
	case tag == configWeightSource:
		s.HasWeightSource = true
	case tag == configTruncated:
		s.Truncated = true
	case tag == configHashedSet && len(value)%int32Size == 0:
		var set []uint32
		for hash := range slices.Chunk(value, int32Size) {
			set = append(set, binary.BigEndian.Uint32(hash))
		}
		s.HashedSets = append(s.HashedSets, set)
	case tag == configIndependentTopics:
		s.IndependentTopics = true
	case tag == configIgnoreLag:
		s.IgnoreLag = true
	case tag == configFleet:
		s.Fleet = true
	}
}
