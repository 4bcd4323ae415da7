package bench

import (
	"fmt"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/kassign/kassign/internal/harness/offline"
	"github.com/kassign/kassign/strategies"
)

// Suite is what to time: every event on every workload.
type Suite struct {
	Workloads []Workload
	Events    []Event
}

// benchmarkCase is the function to time, and any further metrics to report, by unit.
type benchmarkCase struct {
	run     func() error
	metrics map[string]float64
}

// Lead times the leader's first round after each event, through the client's
// public interface. On franz-go that is MemberBalancer, the balancing and
// IntoSyncAssignment, from join bytes to sync bytes; on sarama, Plan and
// AssignmentData; on kafka-go, AssignGroups.
//
// It also reports the stable assignment's spreads, moves, rounds, and partitions
// outside their preferred leader's rack. With weights it adds peak and trough: the
// highest and lowest host load, each divided by that host's fair share.
func (s Suite) Lead(b *testing.B, contenders ...Contender) {
	s.runCases(b, contenders, func(f *fixture) (benchmarkCase, error) {
		round, _, err := f.PrepareRound()
		if err != nil {
			return benchmarkCase{}, err
		}
		metrics, err := f.rebalanceAndScore()
		return benchmarkCase{round.Plan, metrics}, err
	})
}

// Follow times the member with the largest assignment as it decodes that assignment
// and encodes its next subscription.
func (s Suite) Follow(b *testing.B, contenders ...Contender) {
	s.runCases(b, contenders, func(f *fixture) (benchmarkCase, error) {
		round, _, err := f.PrepareRound()
		if err == nil {
			err = round.Plan()
		}
		if err != nil {
			return benchmarkCase{}, err
		}
		largest := slices.MaxFunc(round.Assignments(), func(a, b offline.SyncAssignment) int { return len(a.MemberAssignment) - len(b.MemberAssignment) })
		m := f.Members[slices.IndexFunc(f.Members, func(m *offline.Member) bool { return m.ID == largest.MemberID })]
		return benchmarkCase{run: func() (err error) {
			if m.Owned, err = m.Assignor.Receive(largest.MemberAssignment, m.Generation); err == nil {
				_, err = m.Join()
			}
			return err
		}}, nil
	})
}

// Plan times the Go API: NewGroup, Run and Assignments.
func (s Suite) Plan(b *testing.B, candidates ...strategies.Strategy) {
	for _, strategy := range candidates {
		contender := Kassign(Franz, strategy)
		contender.client = "none"
		s.runCases(b, []Contender{contender}, func(f *fixture) (benchmarkCase, error) {
			members := f.SnapshotMembers()
			return benchmarkCase{run: func() error {
				_, _, err := offline.PlanDirectly(strategies.Run, strategy, members, f.topics)
				return err
			}}, nil
		})
	}
}

// runCases runs the contenders of a workload and event consecutively, so that they see similar
// background load. It calls setUp once per case, and only if the -bench filter selects the case.
func (s Suite) runCases(b *testing.B, contenders []Contender, setUp func(*fixture) (benchmarkCase, error)) {
	for _, w := range s.Workloads {
		for _, event := range s.Events {
			for _, c := range contenders {
				if c.isTooSlow(w, event) {
					continue
				}
				getCase := sync.OnceValues(func() (benchmarkCase, error) {
					f, err := newFixture(w, event, c)
					if err != nil {
						return benchmarkCase{}, err
					}
					return setUp(f)
				})
				name := fmt.Sprintf("client=%s/strategy=%s/workload=%s/event=%s/impl=%s", c.client, c.strategy, w.Name, event, c.impl)
				b.Run(name, func(b *testing.B) { measureCase(b, getCase) })
			}
		}
	}
}

func measureCase(b *testing.B, getCase func() (benchmarkCase, error)) {
	c, err := getCase()
	if err != nil {
		b.Fatal(err)
	}
	runtime.GC() // excludes the set-up's garbage from the timing
	b.ReportAllocs()
	for b.Loop() {
		if err := c.run(); err != nil {
			b.Fatal(err)
		}
	}
	for unit, value := range c.metrics {
		b.ReportMetric(value, unit)
	}
}
