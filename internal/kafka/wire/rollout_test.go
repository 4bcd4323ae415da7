package wire

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRolloutStatusRoundTrip(t *testing.T) {
	for _, status := range []RolloutStatus{{}, {true, false, 80, 60}, {false, true, maxRolloutSize, maxRolloutSize}} {
		encoded := status.Encode().AppendTo(nil)
		decoded, ok := DecodeRolloutStatus(encoded)
		assert.True(t, ok)
		assert.Equal(t, status, decoded)
		assert.Equal(t, NoFingerprint, DecodeFingerprint(encoded))
	}
	decoded, _ := DecodeRolloutStatus(RolloutStatus{true, true, maxRolloutSize + 1, 5}.Encode().AppendTo(nil))
	assert.Equal(t, RolloutStatus{IsWaiting: true, IsNewRevision: true}, decoded)
	for _, other := range [][]byte{nil, {0, 0, 0, 1}, NoFingerprint.AppendTo(nil), ComputeFingerprint(7, new(MemberMetadata)).AppendTo(nil)} {
		_, ok := DecodeRolloutStatus(other)
		assert.False(t, ok, "%x", other)
	}
}

func TestRevisionIsEncodedButNotFingerprinted(t *testing.T) {
	plain := MemberMetadata{LastAssignment: LastAssignment{Generation: NoGeneration}}
	declared := plain
	declared.Revision, declared.RefusesToWait = 0x01020304, true
	assert.Equal(t, metadataMagic+"\x0a\x04\x01\x02\x03\x04\x0b\x00", string(declared.Encode()))
	var decoded MemberMetadata
	require.True(t, decoded.Decode(declared.Encode()))
	assert.Equal(t, declared, decoded)
	assert.Equal(t, ComputeFingerprint(7, &plain), ComputeFingerprint(7, &declared))
}
