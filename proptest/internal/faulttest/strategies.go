package faulttest

import (
	"testing"
	"time"

	"github.com/kassign/kassign/strategies"
)

const (
	// checkInterval is the interval of LoadAware's traffic checks.
	checkInterval = 250 * time.Millisecond
	// shortRefreshInterval is the metadata refresh interval of members that must detect a topic change.
	shortRefreshInterval = 250 * time.Millisecond
	// fleetTopic is the topic of the fleet's other group.
	fleetTopic = "fleet-topic"
)

// strategyFactory returns a strategy for a group that is subscribed to topics.
type strategyFactory struct {
	name        string
	newStrategy func(topics ...string) strategies.Strategy
}

var (
	balanceAware = strategyFactory{"BalanceAware", func(...string) strategies.Strategy { return strategies.BalanceAware() }}
	loadAware    = strategyFactory{"LoadAware", func(...string) strategies.Strategy {
		return strategies.LoadAware(strategies.Interval(checkInterval))
	}}
	fleet = strategyFactory{"Fleet", func(topics ...string) strategies.Strategy {
		return strategies.BalanceAware(strategies.Fleet("own", map[string][]string{"own": topics, "other": {fleetTopic}}))
	}}
	rackAware     = strategyFactory{"RackAware", func(...string) strategies.Strategy { return strategies.BalanceAware(strategies.RackAware()) }}
	rangeStrategy = strategyFactory{"Range", func(...string) strategies.Strategy { return strategies.Range() }}
	roundRobin    = strategyFactory{"RoundRobin", func(...string) strategies.Strategy { return strategies.RoundRobin() }}
	sticky        = strategyFactory{"Sticky", func(...string) strategies.Strategy { return strategies.Sticky() }}
)

// buildCases returns a case for each pair of a client and a strategy.
func buildCases(clients []*client, factories []strategyFactory, test func(*testing.T, *client, strategyFactory)) Cases {
	cases := Cases{}
	for _, client := range clients {
		for _, factory := range factories {
			cases[client.name+"/"+factory.name] = func(t *testing.T) { test(t, client, factory) }
		}
	}
	return cases
}
