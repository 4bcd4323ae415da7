package offline

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/kassign/kassign/strategies"
)

// Client is a Kafka client library. Callers range over Clients and do not branch on names.
type Client struct {
	// Name is what users call the client, and Label is a short form for benchmarks.
	Name, Label string
	// EagerOnly is set if the client has no cooperative rebalancing.
	EagerOnly bool
	// DynamicOnly is set if the client has no static members.
	DynamicOnly bool
	// JoinVersion is the newest version of JoinGroup that the client sends. Below 9
	// (KIP-814), a static leader that restarts comes back as a follower.
	JoinVersion int16
	// PostSyncHeartbeatDelay, if set, is the delay from a cooperative member's sync to its next heartbeat.
	PostSyncHeartbeatDelay time.Duration
	// ResetsGeneration is set if an evicted member stops sending its old generation.
	ResetsGeneration bool
	// StatelessStock is set if the client's own assignors keep no state between calls.
	StatelessStock bool
	// DefaultProtocol is the protocol of the client's default configuration.
	DefaultProtocol string
	// NewKassignAssignor runs a strategy, through the client's adapter, in a member.
	NewKassignAssignor func(strategies.Strategy, MemberConfig) Assignor
	// StockAssignors makes the client's own assignors, by protocol name, for a member in a rack.
	StockAssignors map[string]func(rack string) Assignor
}

// Clients is every client that kassign has an adapter for.
var Clients = []*Client{FranzClient, SaramaClient, KafkaGoClient}

// FindClientByName returns the client with a name or label.
func FindClientByName(name string) (*Client, error) {
	for _, client := range Clients {
		if name == client.Name || name == client.Label {
			return client, nil
		}
	}
	return nil, fmt.Errorf("there is no client %q; the clients are %s", name, strings.Join(ClientNames(), ", "))
}

// ClientNames returns the names of Clients.
func ClientNames() []string {
	names := make([]string, len(Clients))
	for i, client := range Clients {
		names[i] = client.Name
	}
	return names
}

// Protocols returns the names of the client's own assignors, sorted.
func (c *Client) Protocols() []string { return slices.Sorted(maps.Keys(c.StockAssignors)) }

// SupportsStrategy reports whether the client can run a strategy at all.
func (c *Client) SupportsStrategy(s strategies.Strategy) bool {
	return !c.EagerOnly || s.Name() != strategies.CooperativeStickyName
}

// wrapStockConstructors builds Client.StockAssignors from a client's own constructors.
func wrapStockConstructors[Native any](constructors map[string]func() Native, wrap func(Native, string) Assignor) map[string]func(string) Assignor {
	stock := make(map[string]func(string) Assignor, len(constructors))
	for name, construct := range constructors {
		stock[name] = func(rack string) Assignor { return wrap(construct(), rack) }
	}
	return stock
}
