package bench

import (
	"fmt"
	"slices"

	"github.com/kassign/kassign/internal/harness/offline"
	"github.com/kassign/kassign/strategies"
)

// Client is a Kafka client library.
type Client string

// The clients.
const (
	Franz   Client = "franz"
	Sarama  Client = "sarama"
	KafkaGo Client = "kafkago"
)

// Contender is an assignor running in a client. Make one with [Kassign] or [Stock].
type Contender struct {
	client      Client
	impl        string
	strategy    string
	newAssignor func(m *strategies.Member, cluster *offline.Cluster) offline.Assignor
}

// Kassign returns a contender that runs a strategy, built in or your own, through a
// client's adapter.
// Each member has the host, capacity and rack that the workload gives it.
func Kassign(client Client, strategy strategies.Strategy) Contender {
	library := client.mustFindLibrary()
	return Contender{client: client, impl: "kassign", strategy: strategy.Name(),
		newAssignor: func(m *strategies.Member, cluster *offline.Cluster) offline.Assignor {
			return library.NewKassignAssignor(strategy, offline.MemberConfig{Member: m, Cluster: cluster})
		}}
}

func (c Client) mustFindLibrary() *offline.Client {
	library, err := offline.FindClientByName(string(c))
	if err != nil {
		panic("bench: " + err.Error())
	}
	return library
}

// Stock returns a contender that runs a client's own assignor for a protocol name,
// and panics if the client has none. On a workload with racks, franz-go runs with
// BalanceRacks.
//
// An assignor cannot be interrupted, so it skips the cases in which a plan
// takes too long to repeat. sarama's sticky ones stop at ten million members
// × partitions, and its round-robin and both of kafka-go's at 100,000 partitions.
// franz-go's cooperative-sticky stops there too when many join with unequal
// subscriptions.
func Stock(client Client, protocol string) Contender {
	newStockAssignor, exists := client.mustFindLibrary().StockAssignors[protocol]
	if !exists {
		panic(fmt.Sprintf("bench: %s has no stock assignor named %q", client, protocol))
	}
	return Contender{client: client, impl: "stock", strategy: protocol,
		newAssignor: func(m *strategies.Member, _ *offline.Cluster) offline.Assignor { return newStockAssignor(m.Rack) }}
}

// isTooSlow reports whether the case is one that [Stock] documents as skipped.
func (c Contender) isTooSlow(w Workload, event Event) bool {
	isLarge := w.Partitions() > 100_000
	switch {
	case c.impl != "stock":
		return false
	case c.client == Franz:
		isHeterogeneous := slices.ContainsFunc(w.Members, func(m strategies.Member) bool { return len(m.Topics) < len(w.Topics) })
		return c.strategy == strategies.CooperativeStickyName && isLarge && isHeterogeneous && (event == Join || event == Hoard)
	case c.strategy == strategies.StickyName || c.strategy == strategies.CooperativeStickyName:
		return len(w.Members)*w.Partitions() > 10_000_000
	}
	return isLarge && (c.client == KafkaGo || c.strategy == strategies.RoundRobinName)
}
