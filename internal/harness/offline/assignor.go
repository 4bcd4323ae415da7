// Package offline calls an assignor as its client would, with real wire
// bytes and no network. It serves kassign's adapters and the stock assignors
// alike, for tests, benchmarks and the simulator.
package offline

import (
	"maps"
	"reflect"
	"slices"
	"unsafe"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kassign/kassign/strategies"
)

// JoinMember is a member of a join response.
type JoinMember = kmsg.JoinGroupResponseMember

// SyncAssignment is a member's entry in the leader's sync request.
type SyncAssignment = kmsg.SyncGroupRequestGroupAssignment

// Assignor is one member's assignor, with its client's encoding and state.
type Assignor interface {
	Name() string
	Cooperative() bool
	// Subscribe returns the encoded subscription. generation is that of the last join, or -1.
	Subscribe(topics []string, owned map[string][]int32, generation int32) ([]byte, error)
	// Prepare does what the client does before it calls the leader's assignor.
	Prepare(members []JoinMember, cluster *Cluster, generation int32) (Round, error)
	// Receive decodes the member's assignment.
	Receive(assignment []byte, generation int32) (map[string][]int32, error)
}

// Round is a rebalance that is ready to be planned.
type Round interface {
	// Plan makes only the client's calls on the assignor. It can be repeated.
	Plan() error
	// Assignments returns the encoded assignments of the last Plan.
	Assignments() []SyncAssignment
}

// PlanAsLeader plans one rebalance.
func PlanAsLeader(a Assignor, members []JoinMember, cluster *Cluster, generation int32) ([]SyncAssignment, error) {
	round, err := a.Prepare(members, cluster, generation)
	if err != nil {
		return nil, err
	}
	if err := round.Plan(); err != nil {
		return nil, err
	}
	return round.Assignments(), nil
}

// PlanDirectly plans one round through the Go API, with no client. run is strategies.Run or
// strategies.RunEager. assignments is keyed by member ID, then by topic.
func PlanDirectly(run func(strategies.Strategy, *strategies.Group) (*strategies.Plan, error), s strategies.Strategy,
	members []strategies.Member, topics []strategies.Topic,
) (assignments map[string]map[string][]int32, plan *strategies.Plan, err error) {
	group, err := strategies.NewGroup(members, topics)
	if err != nil {
		return nil, nil, err
	}
	if plan, err = run(s, group); err != nil {
		return nil, nil, err
	}
	return plan.Assignments(), plan, nil
}

// encodeAssignment sorts topics, where the clients use map order, so that runs are reproducible.
func encodeAssignment[ID int | int32](version int16, byTopic map[string][]ID, userData []byte) []byte {
	assignment := kmsg.ConsumerMemberAssignment{Version: version, UserData: userData}
	for _, topic := range slices.Sorted(maps.Keys(byTopic)) {
		entry := kmsg.ConsumerMemberAssignmentTopic{Topic: topic}
		for _, id := range byTopic[topic] {
			entry.Partitions = append(entry.Partitions, int32(id))
		}
		assignment.Topics = append(assignment.Topics, entry)
	}
	return assignment.AppendTo(nil)
}

// setUnexportedField panics if S has no field with the name.
func setUnexportedField[S, V any](object *S, name string, value V) {
	field := reflect.ValueOf(object).Elem().FieldByName(name)
	reflect.NewAt(field.Type(), unsafe.Pointer(field.UnsafeAddr())).Elem().Set(reflect.ValueOf(value))
}
