package wire

import (
	"encoding/hex"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func decodeHex(t testing.TB, text string) []byte {
	decoded, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	require.NoError(t, err)
	return decoded
}

// metadataVersion1 is sent between releases. Every later one must read it.
const metadataVersion1 = "cb415301 01 02 6831  02 01 04  03 02 6931  04 01 61  05 04 00000007" +
	"06 0f 00000001 0001 74 00000001 00000002  07 02 6869"

func TestMemberMetadataVersion1(t *testing.T) {
	expected := MemberMetadata{
		Host: "h1", Capacity: 4, InstanceID: "i1", Rack: "a", CustomData: []byte("hi"),
		LastAssignment: LastAssignment{EncodePartitionList(map[string][]int32{"t": {2}}), 7},
	}
	assert.Equal(t, decodeHex(t, metadataVersion1), expected.Encode())
	for name, encoded := range map[string]string{"as sent": metadataVersion1, "with a later field": metadataVersion1 + "63 03 010203"} {
		var actual MemberMetadata
		require.True(t, actual.Decode(decodeHex(t, encoded)), name)
		assert.Equal(t, expected, actual, name)
	}
}

func TestMalformedMetadataDecodesAsEmpty(t *testing.T) {
	for _, encoded := range []string{"", "6869", "cb415302 01 01 68", "cb415301 01 05 68", "cb415301 01 01 68 02"} {
		var actual MemberMetadata
		assert.False(t, actual.Decode(decodeHex(t, encoded)), encoded)
		assert.Equal(t, MemberMetadata{LastAssignment: LastAssignment{Generation: NoGeneration}}, actual, encoded)
	}
}
