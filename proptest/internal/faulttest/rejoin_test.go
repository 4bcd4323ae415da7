package faulttest

import "testing"

func TestConnectionLossCausesNoRebalance(t *testing.T) {
	runCases(t, NewConnectionLossCases(startDefaultCluster))
}

// A sarama application ends a session by canceling the context of Consume, or by returning from ConsumeClaim.
func TestSaramaSessionRestartCausesNoRebalance(t *testing.T) {
	runCases(t, buildCases([]*client{saramaClient}, rejoinStrategies, func(t *testing.T, client *client, factory strategyFactory) {
		testFollowerRejoin(startFakeCluster(t), memberConfig{client: client}, factory, nil, func(follower *member) { (*follower.endSaramaSession.Load())() })
	}))
}
