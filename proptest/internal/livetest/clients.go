package livetest

import (
	"context"
	"slices"

	"github.com/IBM/sarama"

	ksarama "github.com/kassign/kassign/adapters/sarama"
	"github.com/kassign/kassign/internal/harness/live"
	"github.com/kassign/kassign/strategies"
)

var (
	// SaramaDefault is sarama at its default Config.Version, whose subscription has no generation field.
	SaramaDefault = live.NewSaramaClient(sarama.DefaultVersion)
	// SaramaFromClient uses NewConsumerGroupFromClient. Its member's only assignor must be a kassign one.
	SaramaFromClient = live.Client{Name: "sarama-from-client", Library: live.Sarama.Library, Run: runSaramaFromClient}
	// StandaloneFranz is franz-go without the adapter's entry point.
	StandaloneFranz = NewStandaloneClient(live.Franz)
	// StandaloneSarama is SaramaDefault without the adapter's entry point.
	StandaloneSarama = NewStandaloneClient(SaramaDefault)
	// StandaloneClients are the standalone clients that are sticky under any leader.
	StandaloneClients = []live.Client{StandaloneFranz, StandaloneSarama}
	// Clients are all Go clients.
	Clients = append(slices.Clone(live.Clients), SaramaDefault)
	// InteroperableClients can share a group, and support static membership.
	InteroperableClients = []live.Client{live.Franz, live.Sarama, SaramaDefault}
)

// NewStandaloneClient returns client with [live.MemberConfig.Standalone] set on every member.
func NewStandaloneClient(client live.Client) live.Client {
	run := client.Run
	client.Name, client.Run = "standalone-"+client.Name, func(ctx context.Context, member *live.RunningMember) error {
		member.Standalone = true
		return run(ctx, member)
	}
	return client
}

// SelectCompatibleClient returns preferred if it can share a group with leader, and leader otherwise.
func SelectCompatibleClient(leader, preferred live.Client) live.Client {
	if leader.Library != preferred.Library && (leader.RequiresSameLibrary || preferred.RequiresSameLibrary) {
		return leader
	}
	return preferred
}

func isCooperative(client live.Client, strategy strategies.Strategy) bool {
	return strategies.Cooperative(strategy) && !client.Library.EagerOnly
}

func runSaramaFromClient(ctx context.Context, member *live.RunningMember) error {
	client, err := sarama.NewClient([]string{member.Broker}, live.NewSaramaConfig(member, sarama.DefaultVersion))
	if err != nil {
		return err
	}
	defer client.Close()
	options := append(live.BuildSaramaOptions(member, member.Assignors[0]), ksarama.NoFallback())
	group, err := ksarama.NewConsumerGroupFromClient(member.Group, client, member.Assignors[0].Strategy, options...)
	if err != nil {
		return err
	}
	return live.RunSaramaGroup(ctx, member, group)
}
