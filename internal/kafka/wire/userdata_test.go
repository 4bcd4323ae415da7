package wire

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kassign/kassign/internal/assign/copartition"
)

// These bytes pass between releases. Every later one must read and write them alike.

func TestRackEncodingInStandardFormats(t *testing.T) {
	sent := MemberMetadata{Rack: "a", LastAssignment: LastAssignment{EncodePartitionList(map[string][]int32{"t": {2}}), 7}}
	for format, expected := range map[UserDataFormat]string{
		FormatGeneration:     "00000007 cb415301 04 01 61",
		FormatLastAssignment: "00000002 000e 6b61737369676e207261636b3a61 00000000 0001 74 00000001 00000002 00000007",
	} {
		assert.Equal(t, decodeHex(t, expected), sent.EncodeAs(format))
		var read MemberMetadata
		read.DecodeAs(format, decodeHex(t, expected))
		assert.Equal(t, "a", read.Rack)
		assert.Equal(t, int32(7), read.LastAssignment.Generation)
	}
}

func TestStrategyConfigEncoding(t *testing.T) {
	config := StrategyConfig{CoPartitionSets: [][]string{{"a", "b"}}, Tolerance: 0.25, TopicCost: map[string]float64{"a": 2}, HasWeightSource: true, Fleet: true}
	encoded := decodeHex(t, "01 0a 00000002 000161 000162  03 09 4000000000000000 61  02 08 3fd0000000000000  04 01 01  06 01 01")
	assert.Equal(t, encoded, config.Encode())
	assert.Equal(t, config, DecodeStrategyConfig(encoded))
	assert.Equal(t, StrategyConfig{}, DecodeStrategyConfig(encoded[:5]))
	assert.Empty(t, StrategyConfig{}.Encode())
	assert.Len(t, DecodeStrategyConfig(StrategyConfig{CoPartitionSets: [][]string{nil}}.Encode()).CoPartitionSets, 1, "the set of all topics")
}

func TestLongStrategyConfigIsHashed(t *testing.T) {
	encodeLongConfig := func(suffix string) []byte {
		return StrategyConfig{CoPartitionSets: [][]string{{strings.Repeat("t", 249), suffix}}}.Encode()
	}
	hashes := []uint32{copartition.HashTopic(strings.Repeat("t", 249)), 0xe40c292c}
	assert.Equal(t, StrategyConfig{Truncated: true, HashedSets: [][]uint32{hashes}}, DecodeStrategyConfig(encodeLongConfig("a")))
	assert.Len(t, encodeLongConfig("a"), 16)
	assert.Equal(t, StrategyConfig{Truncated: true}, DecodeStrategyConfig(decodeHex(t, "05 04 01020304")), "a release that sends no hashes")
	assert.NotEqual(t, encodeLongConfig("a"), encodeLongConfig("b"))
}

func TestFingerprintEncoding(t *testing.T) {
	fingerprint := ComputeFingerprint(HashTopics([]string{"x", "y"}), &MemberMetadata{Host: "h", Capacity: 2, Rack: "a", InstanceID: "not digested"})
	assert.Equal(t, decodeHex(t, "00000000 a5d4dd9f"), fingerprint.AppendTo(nil))
	assert.Equal(t, fingerprint, DecodeFingerprint(fingerprint.AppendTo(nil)))
	assert.Equal(t, NoFingerprint, DecodeFingerprint(nil))
	assert.Equal(t, NoFingerprint, DecodeFingerprint(LastAssignment{Generation: 7}.Encode()), "what an idle member gets under sticky")

	asLastAssignment := DecodeLastAssignment(fingerprint.AppendTo(nil))
	assert.True(t, asLastAssignment.Partitions.IsEmpty())
	assert.Negative(t, asLastAssignment.Generation, "an old Java leader drops claims below the highest generation")
}

func TestTopicHashesDiffer(t *testing.T) {
	assert.Equal(t, HashTopics([]string{"x", "y"}), HashTopics([]string{"y", "x"}))
	seen, pairs := map[uint32]bool{}, 0
	for a := range 60 {
		for b := range a {
			seen[HashTopics([]string{fmt.Sprint("topic-", a), fmt.Sprint("topic-", b)})] = true
			pairs++
		}
	}
	assert.Len(t, seen, pairs)
}
