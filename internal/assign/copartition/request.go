package copartition

import (
	"hash/fnv"

	"github.com/kassign/kassign/internal/assign/model"
)

// Request is what the leader asks of a strategy beyond the strategy's own sets. It has
// no effect unless the strategy calls [Assign].
type Request struct {
	// Sets are other members' sets of topic names. An empty set stands for each set of
	// topics with equal subscribers.
	Sets [][]string
	// HashedSets are further sets, with each name replaced by its HashTopic.
	HashedSets [][]uint32
	// RangeCompatible adds the sets that the range assignor keeps together: topics with
	// equal partition counts and subscribers. A plan that splits one is still valid.
	RangeCompatible bool
}

func (r Request) isEmpty() bool { return len(r.Sets)+len(r.HashedSets) == 0 && !r.RangeCompatible }

// HashTopic returns the 32-bit FNV-1a hash of name. It is a wire format.
func HashTopic(name string) uint32 {
	hash := fnv.New32a()
	hash.Write([]byte(name))
	return hash.Sum32()
}

// WithRequest returns g with request and no other sets. It returns g itself if request
// is empty, or is only RangeCompatible and no two topics qualify.
func WithRequest(g *model.Group, request Request) *model.Group {
	if request.RangeCompatible = request.RangeCompatible && hasRangeSet(g); request.isEmpty() {
		return g
	}
	return g.WithAggregator(&constraint{request: request})
}

// rangeKey is equal for the topics that the range assignor keeps together.
type rangeKey struct{ subscriberSet, partitionCount int32 }

func newRangeKey(topic model.Topic) rangeKey { return rangeKey{topic.SubscriberSet, topic.Len()} }

func hasRangeSet(g *model.Group) bool {
	isSeen := map[rangeKey]bool{}
	for _, topic := range g.Topics() {
		if isSeen[newRangeKey(topic)] {
			return true
		}
		isSeen[newRangeKey(topic)] = true
	}
	return false
}

// IsRequestSatisfied reports whether a valid plan splits no unit of the Sets and
// HashedSets that its group's Request has.
func IsRequestSatisfied(plan *model.Plan) bool {
	c := getConstraint(plan.Group())
	request := Request{Sets: c.request.Sets, HashedSets: c.request.HashedSets}
	if request.isEmpty() || !c.appliedRequest.isEmpty() {
		return true
	}
	sets := resolveSets(plan.Group(), request)
	return sets.checkUnits(plan.Group(), plan.TargetAssignment()) == nil
}

// ListRangeSets returns the sets that a RangeCompatible Request adds to plan's group, or
// nil if there are none, and whether plan keeps all their units whole.
func ListRangeSets(plan *model.Plan) (topicNames [][]string, isKept bool) {
	g := plan.Group()
	if !getConstraint(g).request.RangeCompatible {
		return nil, true
	}
	sets := resolveSets(g, Request{RangeCompatible: true})
	for i := range int32(sets.topics.Len()) {
		if set := sets.topics.At(i); len(set) > 1 {
			names := make([]string, len(set))
			for j, t := range set {
				names[j] = g.Topics()[t].Name
			}
			topicNames = append(topicNames, names)
		}
	}
	return topicNames, sets.checkUnits(g, plan.TargetAssignment()) == nil
}
