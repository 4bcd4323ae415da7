//go:build interop

package interop

import (
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/kassign/kassign/proptest/internal/faulttest"
	"github.com/kassign/kassign/proptest/internal/livetest"
)

var (
	faultSeed   = flag.Uint64("faults.seed", 2, "seed of the differential test's fault series")
	faultRounds = flag.Int("faults.rounds", 2, "number of times that the differential test injects each kind of fault")
)

func TestFaults(t *testing.T) {
	const properties = `auto.create.topics.enable=false
replica.selector.class=org.apache.kafka.common.replica.RackAwareReplicaSelector
group.initial.rebalance.delay.ms=0
`
	address := startDedicatedKafka(t, properties, "east", "west")[0].address
	newCluster := func(t *testing.T) *faulttest.Cluster { return faulttest.Connect(t, address) }
	for name, cases := range map[string]livetest.Cases{
		"topic lifecycle":       faulttest.NewTopicLifecycleCases(newCluster, true),
		"deleted topic":         faulttest.NewDeletedTopicCases(newCluster),
		"unequal subscriptions": faulttest.NewUnequalSubscriptionCases(newCluster),
		"slow lookup":           faulttest.NewSlowLookupCases(newCluster),
		"follower fetch":        faulttest.NewFollowerFetchCases(newCluster),
		"connection loss":       faulttest.NewConnectionLossCases(newCluster),
		"differential":          faulttest.NewDifferentialCases(newCluster, *faultSeed, *faultRounds),
	} {
		t.Run(name, cases.Run)
	}
}

func TestSASLExpiryCausesNoRebalance(t *testing.T) {
	t.Parallel()
	const sessionLifetime = 6 * time.Second
	properties := fmt.Sprintf(`listener.security.protocol.map=PLAINTEXT:SASL_PLAINTEXT,CONTROLLER:PLAINTEXT
inter.broker.listener.name=PLAINTEXT
sasl.enabled.mechanisms=PLAIN
sasl.mechanism.inter.broker.protocol=PLAIN
listener.name.plaintext.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required \
  username="%[1]s" password="%[2]s" user_%[1]s="%[2]s";
connections.max.reauth.ms=%[3]d
`, faulttest.SASLUser, faulttest.SASLPassword, sessionLifetime.Milliseconds())
	address := startDedicatedKafka(t, properties, "")[0].address
	livetest.Cases(faulttest.NewSASLExpiryCases(func(t *testing.T) *faulttest.Cluster {
		return faulttest.Connect(t, address, kgo.SASL(plain.Auth{User: faulttest.SASLUser, Pass: faulttest.SASLPassword}.AsMechanism()))
	}, sessionLifetime)).Run(t)
}

// This test uses kfake. It is in this suite because of its duration.
func TestRackLookupDoesNotWaitForIdleFetches(t *testing.T) {
	t.Parallel()
	livetest.Cases(faulttest.NewIdleFetchCases()).Run(t)
}
