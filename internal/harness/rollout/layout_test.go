package rollout

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParseLayoutAcceptsNameOrLetter(t *testing.T) {
	for text, expected := range map[string]Layout{
		"A": OneConsumer, "one-consumer": OneConsumer,
		"b": ConsumerPerTopic, "consumer-per-topic": ConsumerPerTopic,
		"C": GroupPerTopic, "Group-Per-Topic": GroupPerTopic,
	} {
		actual, err := ParseLayout(text)
		require.NoError(t, err)
		assert.Equal(t, expected, actual, text)
	}
	_, err := ParseLayout("D")
	assert.EqualError(t, err, `is "D"; it must be one-consumer (A), consumer-per-topic (B) or group-per-topic (C)`)
}

func TestListConsumers(t *testing.T) {
	topics := []string{"x", "y"}
	assert.Equal(t, []Consumer{{"g", topics}}, OneConsumer.ListConsumers("g", topics))
	assert.Equal(t, []Consumer{{"g", topics[:1]}, {"g", topics[1:]}}, ConsumerPerTopic.ListConsumers("g", topics))
	assert.Equal(t, []Consumer{{"x", topics[:1]}, {"y", topics[1:]}}, GroupPerTopic.ListConsumers("g", topics))
}
