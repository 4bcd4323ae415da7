package faulttest

import (
	"fmt"
	"slices"
	"time"
)

// idleTimeout is how long both groups of a groupPair must consume nothing before their record counts are compared.
const idleTimeout = 3 * time.Second

// groupPair is a stock group and a kassign group with the same client, settings and topics.
type groupPair struct{ stock, kassign *group }

func (c *Cluster) startGroupPair(memberCount int, config memberConfig) groupPair {
	pair, stockConfig := groupPair{c.newGroup(), c.newGroup()}, config
	stockConfig.strategy = nil
	for range memberCount {
		pair.stock.startMember(stockConfig)
		pair.kassign.startMember(config)
	}
	return pair
}

func (p groupPair) listMembers() []*member { return slices.Concat(p.stock.members, p.kassign.members) }

// recreateTopic deletes topic, calls whileDeleted, creates it with partitionCount partitions, and resubscribes the
// members that need it.
func (p groupPair) recreateTopic(topic string, partitionCount int, whileDeleted func()) {
	// Whatever its assignor, a client skips records if it commits an offset of the deleted topic to the new one.
	waitUntilTrue(p.stock.t, "offsets are committed", func() bool { return p.kassign.isCommitted(topic) })
	p.stock.cluster.deleteTopic(topic)
	whileDeleted()
	p.stock.cluster.createTopic(topic, partitionCount)
	for _, m := range p.listMembers() {
		if m.resubscribe != nil {
			m.resubscribe(topic)
		}
	}
}

// requireNoFewerRecords requires that the kassign group consumes all of values or, once both groups are idle, at least
// as many as the stock group.
func (p groupPair) requireNoFewerRecords(values []string) {
	t := p.kassign.t
	t.Helper()
	lastCounts, lastProgress := [2]int{}, time.Now()
	waitUntil(t, func() error {
		stockCount, kassignCount := len(values)-len(p.stock.findUnconsumed(values)), len(values)-len(p.kassign.findUnconsumed(values))
		if counts := [2]int{stockCount, kassignCount}; counts != lastCounts {
			lastCounts, lastProgress = counts, time.Now()
		}
		if kassignCount == len(values) {
			return nil
		}
		if kassignCount >= stockCount && time.Since(lastProgress) > idleTimeout {
			t.Logf("of %d records, kassign consumed %d and stock %d", len(values), kassignCount, stockCount)
			return nil
		}
		return fmt.Errorf("of %d records, kassign consumed %d and stock %d", len(values), kassignCount, stockCount)
	})
}
