package wire

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestIgnoreLagHasTag8(t *testing.T) {
	encoded := StrategyConfig{IgnoreLag: true}.Encode()
	assert.Equal(t, appendField(nil, 8, []byte{1}), encoded)
	assert.Equal(t, StrategyConfig{IgnoreLag: true}, DecodeStrategyConfig(encoded))
	assert.Empty(t, StrategyConfig{}.Encode())
}
