// Package wirefuzz_test compares internal/kafka/wire with franz-go's decoders. It lives
// here because what a library package's tests import ends up in its users' go.sum.
package wirefuzz_test

import (
	"encoding/hex"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kassign/kassign/internal/kafka/wire"
)

func decodeHex(t testing.TB, text string) []byte {
	decoded, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	require.NoError(t, err)
	return decoded
}

// normalizePartitions sorts and deduplicates each list.
func normalizePartitions(byTopic map[string][]int32) map[string][]int32 {
	normalized := map[string][]int32{}
	for topic, partitions := range byTopic {
		normalized[topic] = slices.Compact(slices.Sorted(slices.Values(partitions)))
	}
	return normalized
}

// requireRoundTrip checks that VisitTopics, ToMap and re-encoding agree on list.
func requireRoundTrip(t *testing.T, list wire.PartitionList) map[string][]int32 {
	visited := map[string][]int32{}
	list.VisitTopics(nil, func(topic string, partitions []int32) { visited[topic] = append(visited[topic], partitions...) })
	require.Equal(t, normalizePartitions(visited), normalizePartitions(list.ToMap()))
	require.Equal(t, normalizePartitions(visited), normalizePartitions(wire.EncodePartitionList(visited).ToMap()))
	return normalizePartitions(visited)
}

func FuzzSubscription(f *testing.F) {
	f.Add(wire.EncodeSubscription([]string{"a", "b"}, []byte("hi"), map[string][]int32{"a": {1, 2}}, 7))
	f.Add(decodeHex(f, "0001 00000001 0001 74 ffffffff"))
	f.Add(decodeHex(f, "0004 00000001 0001 74 ffffffff 00000000 00000007 0001 72 abcd"))
	f.Add(decodeHex(f, "0000 00000002 0001 74"))
	f.Fuzz(func(t *testing.T, src []byte) {
		var s, roundTripped wire.Subscription
		_, err := s.Decode(src, nil)
		var reference kmsg.ConsumerMemberMetadata
		if referenceErr := reference.ReadFrom(src); referenceErr == nil {
			require.NoError(t, err)
			require.True(t, slices.Equal(reference.Topics, s.Topics.AppendNames(nil)))
			require.Equal(t, string(reference.UserData), string(s.UserData))
			require.Equal(t, reference.Generation, s.Generation)
			require.Equal(t, reference.Rack != nil && *reference.Rack != "", s.Rack != "")
			owned := map[string][]int32{}
			for _, topic := range reference.OwnedPartitions {
				owned[topic.Topic] = append(owned[topic.Topic], topic.Partitions...)
			}
			require.Equal(t, normalizePartitions(owned), normalizePartitions(s.Owned.ToMap()))
		}
		if err != nil {
			return
		}
		requireRoundTrip(t, s.Owned)
		require.Len(t, s.Topics.AppendNames(nil), s.Topics.Len())
		index, err := roundTripped.Decode(src, []wire.TopicList{s.Topics})
		require.NoError(t, err)
		require.Zero(t, index)
		require.Equal(t, s, roundTripped)
	})
}

func FuzzAssignment(f *testing.F) {
	f.Add([]byte{})
	f.Add(decodeHex(f, "0000 00000002 0001 74 00000001 00000005 0001 74 00000001 00000003 ffffffff"))
	f.Add(decodeHex(f, "0003 00000001 0001 74 ffffffff 00000000 abcd"))
	f.Fuzz(func(t *testing.T, src []byte) {
		assignment, err := wire.DecodeAssignment(src)
		actual := requireRoundTrip(t, assignment.Partitions)
		var reference kmsg.ConsumerMemberAssignment
		if reference.ReadFrom(src) == nil {
			require.NoError(t, err)
			expected := map[string][]int32{}
			for _, topic := range reference.Topics {
				expected[topic.Topic] = append(expected[topic.Topic], topic.Partitions...)
			}
			require.Equal(t, normalizePartitions(expected), actual)
		}
	})
}

func FuzzLastAssignment(f *testing.F) {
	f.Add([]byte("hi"))
	f.Add(wire.LastAssignment{Partitions: wire.EncodePartitionList(map[string][]int32{"t": {0, 4}}), Generation: 3}.Encode())
	f.Fuzz(func(t *testing.T, src []byte) {
		lastAssignment := wire.DecodeLastAssignment(src)
		roundTripped := wire.DecodeLastAssignment(lastAssignment.Encode())
		require.Equal(t, requireRoundTrip(t, lastAssignment.Partitions), requireRoundTrip(t, roundTripped.Partitions))
		require.Equal(t, lastAssignment.Generation, roundTripped.Generation)
	})
}

func FuzzGeneration(f *testing.F) {
	f.Add(wire.EncodeGeneration(7))
	f.Add(wire.LastAssignment{Partitions: wire.EncodePartitionList(map[string][]int32{"t": {0}}), Generation: 3}.Encode())
	f.Fuzz(func(t *testing.T, src []byte) {
		if generation := wire.DecodeGeneration(src); generation != wire.NoGeneration {
			require.Equal(t, src[len(src)-4:], wire.EncodeGeneration(generation))
		}
	})
}

func FuzzMemberMetadata(f *testing.F) {
	f.Add((&wire.MemberMetadata{Host: "h", Capacity: 4, InstanceID: "i", Rack: "a", CustomData: []byte("hi")}).Encode())
	f.Add([]byte("\xcbAS\x01\x01\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"))
	f.Fuzz(func(t *testing.T, src []byte) {
		var metadata, roundTripped wire.MemberMetadata
		metadata.Decode(src)
		requireRoundTrip(t, metadata.LastAssignment.Partitions)
		require.True(t, roundTripped.Decode(metadata.Encode()))
		require.Equal(t, metadata.Encode(), roundTripped.Encode())
		require.Equal(t, metadata.Host, roundTripped.Host)
	})
}

func FuzzUserData(f *testing.F) {
	formats := []wire.UserDataFormat{wire.FormatMemberMetadata, wire.FormatOpaque, wire.FormatLastAssignment, wire.FormatGeneration}
	for _, format := range formats {
		f.Add((&wire.MemberMetadata{Rack: "a", LastAssignment: wire.LastAssignment{Generation: 3}}).EncodeAs(format))
	}
	f.Fuzz(func(t *testing.T, src []byte) {
		for _, format := range formats {
			var metadata, roundTripped wire.MemberMetadata
			metadata.DecodeAs(format, src)
			requireRoundTrip(t, metadata.LastAssignment.Partitions)
			roundTripped.DecodeAs(format, metadata.EncodeAs(format))
			require.Equal(t, metadata.Rack, roundTripped.Rack)
			require.Equal(t, metadata.LastAssignment.Generation, roundTripped.LastAssignment.Generation)
		}
	})
}

func FuzzStrategyConfig(f *testing.F) {
	f.Add(wire.StrategyConfig{CoPartitionSets: [][]string{{"a", "b"}}, Tolerance: 0.2, TopicCost: map[string]float64{"a": 2}, Fleet: true}.Encode())
	f.Fuzz(func(t *testing.T, src []byte) {
		config := wire.DecodeStrategyConfig(src)
		roundTripped := wire.DecodeStrategyConfig(config.Encode())
		require.Equal(t, config.Fleet, roundTripped.Fleet)
		require.True(t, roundTripped.Truncated || len(roundTripped.CoPartitionSets) == len(config.CoPartitionSets))
	})
}
