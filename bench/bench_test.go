package bench_test

import (
	"flag"
	"slices"
	"testing"

	"github.com/kassign/kassign/bench"
	"github.com/kassign/kassign/strategies"
)

var holdout = flag.Bool("holdout", false, "use a second set of sizes and seeds")

func selectSizing() bench.Sizing {
	if *holdout {
		return bench.Sizing{Members: 0.7, Topics: 0.7, Partitions: 0.9, Seed: 20_270_104}
	}
	return bench.Standard
}

func newSuite(workloads []bench.Workload, variant func(bench.Workload) bench.Workload) bench.Suite {
	workloads = slices.DeleteFunc(workloads, func(w bench.Workload) bool { return w.Partitions() > *bench.MaxPartitionsFlag })
	for i := 0; variant != nil && i < len(workloads); i++ {
		workloads[i] = variant(workloads[i])
	}
	return bench.Suite{Workloads: workloads, Events: bench.Events()}
}

func listBuiltIns() []strategies.Strategy {
	return []strategies.Strategy{
		strategies.Range(), strategies.RoundRobin(), strategies.Sticky(), strategies.CooperativeSticky(), strategies.BalanceAware(),
	}
}

// pairWithStock lists each strategy after the stock assignor of the same name.
func pairWithStock(client bench.Client, candidates ...strategies.Strategy) (contenders []bench.Contender) {
	for _, strategy := range candidates {
		if strategy.Name() != strategies.BalanceAwareName {
			contenders = append(contenders, bench.Stock(client, strategy.Name()))
		}
		contenders = append(contenders, bench.Kassign(client, strategy))
	}
	return contenders
}

func listAllContenders() []bench.Contender {
	return slices.Concat(pairWithStock(bench.Franz, listBuiltIns()...), pairWithStock(bench.Sarama, listBuiltIns()...),
		pairWithStock(bench.KafkaGo, strategies.Range(), strategies.RoundRobin(), strategies.BalanceAware()))
}

func BenchmarkLead(b *testing.B) {
	newSuite(bench.Workloads(selectSizing()), nil).Lead(b, listAllContenders()...)
}

func BenchmarkRacks(b *testing.B) {
	newSuite(bench.Workloads(selectSizing()), bench.Workload.WithRacks).Lead(b,
		pairWithStock(bench.Franz, strategies.CooperativeSticky(strategies.RackAware()), strategies.BalanceAware(strategies.RackAware()))...)
}

func BenchmarkCapacities(b *testing.B) {
	newSuite(bench.Workloads(selectSizing()), bench.Workload.WithCapacities).Lead(b,
		bench.Stock(bench.Franz, strategies.CooperativeStickyName), bench.Kassign(bench.Franz, strategies.BalanceAware()))
}

func BenchmarkShapes(b *testing.B) {
	s := newSuite(bench.Shapes(selectSizing()), nil)
	s.Events = append(s.Events, bench.Hoard)
	s.Lead(b, pairWithStock(bench.Franz, strategies.CooperativeSticky(), strategies.BalanceAware())...)
}

func BenchmarkFollow(b *testing.B) {
	s := newSuite(bench.Workloads(selectSizing()), nil)
	s.Events = []bench.Event{bench.Cold}
	s.Follow(b, listAllContenders()...)
}

func BenchmarkPlan(b *testing.B) {
	s := newSuite(bench.Workloads(selectSizing()), nil)
	s.Events = []bench.Event{bench.Join}
	s.Plan(b, listBuiltIns()...)
}

// scaleFactors multiplies a Sizing. suffix is appended to the workload's name.
type scaleFactors struct {
	suffix                      string
	members, topics, partitions float64
}

// scaleWorkloads returns four of the main workloads at each scale.
func scaleWorkloads(scales ...scaleFactors) (workloads []bench.Workload) {
	for _, scale := range scales {
		s := selectSizing()
		s.Members, s.Topics, s.Partitions = s.Members*scale.members, s.Topics*scale.topics, s.Partitions*scale.partitions
		for _, w := range bench.Workloads(s) {
			if slices.Contains([]string{"per-topic", "mixed", "classes", "random"}, w.Name) {
				w.Name += scale.suffix
				workloads = append(workloads, w)
			}
		}
	}
	return workloads
}

// BenchmarkGrowth times some workloads as they are, and with ten times the
// members, the topics, or the partitions of each topic.
func BenchmarkGrowth(b *testing.B) {
	s := newSuite(scaleWorkloads([]scaleFactors{{"", 1, 1, 1}, {"*members", 10, 1, 1}, {"*topics", 1, 10, 1}, {"*partitions", 1, 1, 10}}...), nil)
	s.Events = []bench.Event{bench.Join}
	for _, strategy := range listBuiltIns() {
		s.Lead(b, bench.Kassign(bench.Franz, strategy))
	}
}
