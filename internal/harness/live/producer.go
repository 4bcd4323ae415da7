package live

import (
	"context"
	"sync/atomic"
	"time"
)

// batchInterval is the time between a producer's batches.
const batchInterval = 50 * time.Millisecond

// Rates maps partitions to records per second.
type Rates map[Partition]float64

// Producer writes empty records at constant rates. After a stall it writes the backlog of every partition, so the
// proportions of the rates do not depend on machine load.
type Producer struct {
	rates      atomic.Pointer[Rates]
	stallCount atomic.Int64
	stop       chan struct{}
	done       chan error
}

// StartProducer starts a producer whose record timestamps are age in the past. It runs until Stop is called or ctx is
// done.
func (g *Group) StartProducer(ctx context.Context, rates Rates, age time.Duration) *Producer {
	p := &Producer{stop: make(chan struct{}), done: make(chan error, 1)}
	p.SetRates(rates)
	go func() {
		defer close(p.done)
		p.done <- p.produceBatches(ctx, g, age)
	}()
	return p
}

// SetRates sets the rates from the next batch on. It retains the map.
func (p *Producer) SetRates(rates Rates) { p.rates.Store(&rates) }

// Rates returns the current rates, which must not be modified.
func (p *Producer) Rates() Rates { return *p.rates.Load() }

// StallCount returns the number of batches that completed more than 4*batchInterval after the previous one.
func (p *Producer) StallCount() int { return int(p.stallCount.Load()) }

// Stop waits for the last batch and returns the error that terminated the producer, if any. Call it once.
func (p *Producer) Stop() error {
	close(p.stop)
	return <-p.done
}

func (p *Producer) produceBatches(ctx context.Context, g *Group, age time.Duration) error {
	backlog, last := Rates{}, time.Now()
	for ticks := time.Tick(batchInterval); ; {
		select {
		case <-p.stop:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		case <-ticks:
		}
		now := time.Now()
		var batch []Record
		for partition, rate := range p.Rates() {
			for backlog[partition] += rate * now.Sub(last).Seconds(); backlog[partition] >= 1; backlog[partition]-- {
				batch = append(batch, Record{Partition: partition, Time: now.Add(-age)})
			}
		}
		if err := g.Produce(ctx, batch...); err != nil {
			return err
		}
		if time.Since(last) > 4*batchInterval {
			p.stallCount.Add(1)
		}
		last = now
	}
}
