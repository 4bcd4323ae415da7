package member

import (
	"errors"
	"fmt"
	"slices"

	"github.com/kassign/kassign/internal/kafka/wire"
	"github.com/kassign/kassign/strategies"
)

// AssignorList is the kassign entries of one consumer's list of assignors. The first is
// the preferred strategy, and the others are fallbacks.
type AssignorList []*Assignor

// Provider is implemented by kassign's entries for a client's list.
type Provider interface{ Assignor() *Assignor }

// ListSpec describes a client's list. Entry is the client's interface for an assignor.
type ListSpec[Entry comparable] struct {
	Fallbacks []Entry
	// AreDefaults drops, rather than rejects, a fallback that splits co-partitioned topics.
	AreDefaults bool
	GetName     func(Entry) string
	WrapKassign func(*Assignor) (Entry, error)
	WrapStock   func(Entry) (Entry, error)
}

// Build fills the list, and returns the client's entries: strategy, then each fallback
// with a new name. A kassign fallback gets a new Assignor, bound to options.Client.
func (l *AssignorList) Build[Entry comparable](strategy strategies.Strategy, options Options, spec ListSpec[Entry]) ([]Entry, error) {
	client := options.Client
	client.ListsRange = slices.ContainsFunc(spec.Fallbacks, func(e Entry) bool { return e != *new(Entry) && spec.GetName(e) == wire.RangeName })
	addAssignor := func(strategy strategies.Strategy, options Options) (entry Entry, err error) {
		options.Client = client
		a, err := New(strategy, options)
		if err != nil {
			return entry, err
		}
		*l = append(*l, a)
		return spec.WrapKassign(a)
	}
	first, err := addAssignor(strategy, options)
	if err != nil {
		return nil, err
	}
	entries := []Entry{first}
	for _, entry := range spec.Fallbacks {
		if entry == *new(Entry) {
			return nil, errors.New("kassign: one of the fallback assignors is nil")
		}
		name := spec.GetName(entry)
		var fallbackSets [][]string
		provider, isKassign := any(entry).(Provider)
		if isKassign {
			fallbackSets = provider.Assignor().needs.Joined
		}
		isSplitting := findUncoveredSets((*l)[0].needs.Joined, fallbackSets) != nil && !wire.FindProtocolByName(name).CoPartitions &&
			!slices.ContainsFunc(fallbackSets, func(set []string) bool { return len(set) == 0 })
		switch {
		case isSplitting && spec.AreDefaults, slices.ContainsFunc(entries, func(e Entry) bool { return spec.GetName(e) == name }):
			continue
		case isSplitting:
			err = fmt.Errorf("kassign: the fallback %q could split co-partitioned topics, so list only range with CoPartition; "+
				"to leave a sticky assignor, first deploy the strategy without CoPartition", name)
		case isKassign:
			entry, err = addAssignor(provider.Assignor().Strategy, provider.Assignor().Options)
		default:
			entry, err = spec.WrapStock(entry)
		}
		if err != nil {
			return nil, err
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

// HandleSelectedProtocol passes an assignment to every assignor, so that each is sticky
// if the group switches to it.
func (l AssignorList) HandleSelectedProtocol(name string, assignment wire.Assignment, generation int32) {
	for i, a := range l {
		if a.Protocol.Name == name {
			a.HandleAssignment(assignment, generation)
			continue
		}
		a.recordAssignment(assignment.Partitions, generation)
		if i == 0 {
			a.Log.Warn(conditionActive, fmt.Sprintf("strategy is not active: the group selected %q, "+
				"because some member does not list %q or most members prefer the other", name, a.Protocol.Name))
			a.reportAssignment(name, false, false, assignment.Partitions, generation)
		}
	}
}

// RepeatLastJoin makes a follower's next join send the bytes of its last one, for which the
// broker starts no rebalance. Call it when a generation ends for a reason local to the member.
func (l AssignorList) RepeatLastJoin() {
	if slices.ContainsFunc(l, func(a *Assignor) bool { return a.primary.findCurrentPlan() != nil }) {
		return // the leader's join starts a rebalance in any case
	}
	for _, a := range l {
		a.primary.mu.Lock()
		a.primary.state.repeatsJoin = a.primary.state.hasAssignment && !a.primary.state.isJoining
		a.primary.mu.Unlock()
	}
}

// ResumeChecks undoes Close, unless the member has joined since.
func (l AssignorList) ResumeChecks() {
	for _, a := range l {
		a.primary.startChecks()
	}
}

// Close closes every assignor.
func (l AssignorList) Close() {
	for _, a := range l {
		a.Close()
	}
}
