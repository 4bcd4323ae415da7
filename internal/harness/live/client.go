package live

import (
	"context"

	"github.com/kassign/kassign/internal/harness/offline"
	"github.com/kassign/kassign/strategies"
)

// Client is a Kafka client library with one configuration.
type Client struct {
	Name string
	// Library is nil for a client that kassign has no adapter for.
	Library *offline.Client
	// RequiresSameLibrary is true if all members of its group must use Library.
	RequiresSameLibrary bool
	// Run consumes as member and reports ownership and records to it. It shuts down gracefully when ctx is done.
	Run func(ctx context.Context, member *RunningMember) error
}

// Clients has an entry for each of [offline.Clients].
var Clients = []Client{Franz, Sarama, KafkaGo}

// FindClientByName returns the element of [Clients] whose library has the given name or label.
func FindClientByName(name string) (Client, error) {
	library, err := offline.FindClientByName(name)
	for _, client := range Clients {
		if client.Library == library {
			return client, nil
		}
	}
	return Client{}, err
}

// BaselineAssignor returns the stock assignor that kassign is compared with: cooperative-sticky, or the default of an
// eager-only client.
func (c Client) BaselineAssignor() Assignor {
	if c.Library.EagerOnly {
		return NewStockAssignor(c.Library.DefaultProtocol)
	}
	return NewStockAssignor(strategies.CooperativeStickyName)
}
