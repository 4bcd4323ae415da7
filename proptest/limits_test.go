package proptest

import (
	"fmt"
	"math"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kassign/kassign/internal/harness/offline"
	"github.com/kassign/kassign/strategies"
)

func generateNames(prefix string, count int) []string {
	all := make([]string, count)
	for i := range all {
		all[i] = fmt.Sprint(prefix, i)
	}
	return all
}

func generateMembers(count int, topics []string) (members []strategies.Member) {
	for _, id := range generateNames("m", count) {
		members = append(members, strategies.Member{ID: id, Topics: topics})
	}
	return members
}

func generateTopics(topicNames []string, partitions int) (topics []strategies.Topic) {
	for _, name := range topicNames {
		topics = append(topics, strategies.Topic{Name: name, Partitions: partitions})
	}
	return topics
}

// This test is not parallel, because it measures the process's allocations.
func TestOversizedInputIsRejectedWithBoundedMemory(t *testing.T) {
	const maxAllocatedBytes = 64 << 20
	buildDirectly := func(members []strategies.Member, topics []strategies.Topic) func() error {
		return func() error {
			_, err := strategies.NewGroup(members, topics)
			return err
		}
	}
	planFromBytes := func(partitions int32, subscriptions ...[]byte) func() error {
		return func() error {
			_, err := planFromSubscriptions(offline.FranzClient, strategies.BalanceAware(), partitions, subscriptions...)
			return err
		}
	}
	encodeSubscribedTopics := func(topics []string) []byte { return (&kmsg.ConsumerMemberMetadata{Topics: topics}).AppendTo(nil) }
	oneTopic, tooManyTopics := []string{"t"}, generateNames("t", strategies.MaxTopics+1)
	tooManyMembers := make([]offline.JoinMember, strategies.MaxMembers+1)
	for name, c := range map[string]struct {
		run      func() error
		expected string
	}{
		"members":           {buildDirectly(generateMembers(strategies.MaxMembers+1, oneTopic), nil), "60001 members; the limit is 60000"},
		"topics":            {buildDirectly(nil, generateTopics(tooManyTopics, 1)), "250001 topics; the limit is 250000"},
		"subscribed topics": {buildDirectly(generateMembers(1, tooManyTopics), nil), `member "m0": the group subscribes to more than the limit of 250000 topics`},
		"one topic":         {buildDirectly(generateMembers(1, oneTopic), generateTopics(oneTopic, math.MaxInt32)), `topic "t" has 2147483647 partitions`},
		"partitions":        {buildDirectly(generateMembers(1, tooManyTopics[:3]), generateTopics(tooManyTopics[:3], 10_000_000)), `topic "t2", with 10000000 partitions, takes the group past the limit of 25000000`},
		"subscriptions":     {buildDirectly(generateMembers(1_001, tooManyTopics[:100_000]), nil), "more than the limit of 100000000 topics in sum"},

		"joined members": {func() error {
			_, err := offline.PlanAsLeader(newAssignor(offline.FranzClient, strategies.Range(), nil), tooManyMembers, &offline.Cluster{}, 1)
			return err
		}, "60001 members; the limit is 60000"},
		"listed topics":              {planFromBytes(1, encodeSubscribedTopics(tooManyTopics)), `member "A": it lists 250001 topics; the limit is 250000`},
		"metadata":                   {planFromBytes(math.MaxInt32, encodeSubscribedTopics(oneTopic)), `topic "t", with 2147483647 partitions`},
		"oversized topic count":      {planFromBytes(1, decodeHex(t, "0000 7fffffff 0001 74")), `member "A": topic array is truncated`},
		"oversized user data length": {planFromBytes(1, decodeHex(t, "0000 00000000 7fffffff 00")), `member "A": user data is truncated`},
		"oversized owned count":      {planFromBytes(1, decodeHex(t, "0001 00000000 ffffffff 00000001 0001 74 7fffffff")), `member "A": owned partition array is truncated`},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		err := c.run()
		runtime.ReadMemStats(&after)
		require.ErrorContains(t, err, c.expected, name)
		assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(maxAllocatedBytes), name)
	}
}

func TestGroupAtEveryLimitIsPlanned(t *testing.T) {
	if testing.Short() {
		t.Skip("plans 25 million partitions")
	}
	topics := generateNames("t", strategies.MaxTopics)
	members := generateMembers(strategies.MaxMembers, nil)
	for i := range members {
		members[i].Topics = topics[i/12*50:][:50]
	}
	group, err := strategies.NewGroup(members, generateTopics(topics, strategies.MaxPartitions/strategies.MaxTopics))
	require.NoError(t, err)
	for _, s := range cooperativeStrategies {
		plan, err := strategies.Run(s, group)
		require.NoError(t, err)
		assert.Equal(t, 1, plan.Score().MemberSpread, s.Name())
	}
}
