//go:build interop

package interop

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	kfranz "github.com/kassign/kassign/adapters/franz"
	"github.com/kassign/kassign/coordcore/sim"
	"github.com/kassign/kassign/internal/cli/inspect"
	"github.com/kassign/kassign/internal/cli/inspect/connect"
	"github.com/kassign/kassign/internal/cli/render"
	"github.com/kassign/kassign/internal/cli/scenariofile"
	"github.com/kassign/kassign/strategies"
)

// inspectedGroup is a group subscribed to a topic of six partitions.
type inspectedGroup struct{ group, topic string }

func newInspectedGroup(t *testing.T) inspectedGroup {
	in := inspectedGroup{"inspected-" + rand.Text(), "inspected-" + rand.Text()}
	_, err := admin.CreateTopic(t.Context(), 6, 1, nil, in.topic)
	require.NoError(t, err)
	return in
}

func (in inspectedGroup) startMember(t *testing.T, options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options,
		kgo.SeedBrokers(brokerAddress), kgo.ConsumerGroup(in.group), kgo.ConsumeTopics(in.topic, in.topic+"-absent"),
		kgo.HeartbeatInterval(200*time.Millisecond))...)
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return client
}

func newInspectOptions(groups ...string) inspect.Options {
	return inspect.Options{
		Connection: connect.Options{Brokers: []string{brokerAddress}, Timeout: 30 * time.Second},
		Groups:     groups, Wait: time.Minute, Window: inspect.DefaultWindow,
	}
}

// inspectNamedGroups returns an error if a group cannot be read.
func inspectNamedGroups(ctx context.Context, options inspect.Options) (*inspect.Result, *inspect.Inspection, error) {
	result, err := inspect.Run(ctx, options, func(string) {})
	if err != nil {
		return nil, nil, err
	}
	if len(result.Failures) > 0 {
		return nil, nil, errors.New(result.Failures[0])
	}
	return result, result.Report.(*inspect.Inspection), nil
}

func (in inspectedGroup) runInspection(ctx context.Context, pattern string) (*inspect.Inspection, sim.Scenario, error) {
	options := newInspectOptions(in.group)
	options.ClientIDPattern = pattern
	result, inspection, err := inspectNamedGroups(ctx, options)
	if err != nil {
		return nil, sim.Scenario{}, err
	}
	snapshot, err := result.Snapshot()
	return inspection, snapshot, err
}

// waitUntilAssigned inspects until every member has joined and every partition has an owner.
func (in inspectedGroup) waitUntilAssigned(t *testing.T, members int, pattern string) (inspection *inspect.Inspection, snapshot sim.Scenario) {
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		var err error
		inspection, snapshot, err = in.runInspection(t.Context(), pattern)
		require.NoError(c, err)
		require.Equal(c, members, inspection.Groups[0].Members)
		require.Zero(c, inspection.Actual.Unowned)
	}, 2*time.Minute, 200*time.Millisecond)
	return inspection, snapshot
}

func TestInspectClassicGroup(t *testing.T) {
	in := newInspectedGroup(t)
	_, _, err := in.runInspection(t.Context(), "")
	require.ErrorContains(t, err, "does not exist")

	var clients []*kgo.Client
	for _, host := range []string{"web-1", "web-1", "web-2"} {
		clients = append(clients, in.startMember(t, kgo.Balancers(kfranz.Balancer(strategies.BalanceAware(strategies.Host(host))))))
	}
	inspection, snapshot := in.waitUntilAssigned(t, 3, "")
	assert.Equal(t, inspect.Group{Name: in.group, Type: "classic", Assignor: strategies.BalanceAwareName, Members: 3, State: "Stable", Skew: &inspect.Skew{Spread: render.Spread{Host: 2}, Best: &render.Spread{Host: 2}}}, inspection.Groups[0])
	assert.Equal(t, []render.Load{
		{Machine: "web-1", Total: 4, Topics: map[string]int{in.topic: 4}},
		{Machine: "web-2", Total: 2, Topics: map[string]int{in.topic: 2}},
	}, inspection.Actual.Machines)
	assert.Zero(t, inspection.Moves)
	assert.Empty(t, inspection.Warnings)

	topics, err := admin.ListTopics(t.Context())
	require.NoError(t, err)
	assert.False(t, topics.Has(in.topic+"-absent"), "inspecting creates no topic")

	data, err := scenariofile.EncodeSnapshot(snapshot)
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "snapshot.json")
	require.NoError(t, os.WriteFile(path, data, 0o600))
	saved, err := scenariofile.Read(path)
	require.NoError(t, err)
	saved.Scenario.Steps = []sim.Step{{Action: sim.Rebalance}}
	simulated, err := sim.Run(t.Context(), saved.Scenario, sim.BuiltIn(sim.Franz, strategies.BalanceAwareName))
	require.NoError(t, err)
	assert.Equal(t, inspection.Actual.Spread, render.Spread(simulated.Stages[0].Spread))

	for _, client := range clients {
		client.Close()
	}
	_, _, err = in.runInspection(t.Context(), "")
	assert.ErrorContains(t, err, "is empty")
}

func TestInspectKIP848Group(t *testing.T) {
	in := newInspectedGroup(t)
	for _, id := range []string{"app@web-1", "app@web-2"} {
		in.startMember(t, kgo.ClientID(id), kgo.ServerSideBalancer(), kgo.Balancers(kgo.CooperativeStickyBalancer()))
	}
	inspection, _ := in.waitUntilAssigned(t, 2, "@(.*)")
	assert.Equal(t, inspect.Group{Name: in.group, Type: "consumer", Assignor: "uniform", Members: 2, State: "Stable", Skew: &inspect.Skew{Best: &render.Spread{}}}, inspection.Groups[0])
	assert.Equal(t, []render.Load{
		{Machine: "web-1", Total: 3, Topics: map[string]int{in.topic: 3}},
		{Machine: "web-2", Total: 3, Topics: map[string]int{in.topic: 3}},
	}, inspection.Actual.Machines)
	require.Len(t, inspection.Warnings, 1)
	assert.Contains(t, inspection.Warnings[0], "KIP-848")
}
