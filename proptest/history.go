package proptest

import (
	"fmt"
	"slices"

	"pgregory.net/rapid"

	"github.com/kassign/kassign/strategies"
)

// History is a group and the changes that happen to it. The group rebalances after
// each.
type History struct {
	Start   Group
	Changes []Change
}

// Change is one step of a [History].
type Change struct {
	Kind Kind
	// Member is the member that the change concerns. [Join] uses all its fields,
	// [Resubscribe] its ID and Topics, and the other kinds only its ID.
	Member strategies.Member
	// Topic is the topic as it becomes, for the kinds that change one.
	Topic strategies.Topic
}

// Kind is a kind of [Change].
type Kind string

// The kinds of change.
const (
	Join  Kind = "join"
	Leave Kind = "leave"
	// Crash is like Leave, but the member remembers its partitions. After a Return
	// it claims them again, although others now own them.
	Crash       Kind = "crash"
	Return      Kind = "return"
	Resubscribe Kind = "resubscribe"
	CreateTopic Kind = "create topic"
	GrowTopic   Kind = "grow topic"
	DeleteTopic Kind = "delete topic"
	// Reweigh changes a topic's weights.
	Reweigh Kind = "reweigh"
)

// Histories generates a group of the given size and up to that many changes.
func Histories(size Size, changes int) *rapid.Generator[History] {
	return rapid.Custom(func(t *rapid.T) History { return newGenerator(t, size).drawHistory(changes) })
}

func (gen *generator) drawHistory(changes int) History {
	history := History{Start: gen.drawGroup()}
	state := groupState{Group: history.Start.clone()}
	for range gen.drawInt(changes, "changes") {
		change := gen.drawChange(&state)
		state.applyChange(change)
		history.Changes = append(history.Changes, change)
	}
	return history
}

func (gen *generator) drawChange(state *groupState) Change {
	if gen.weightDistributions != nil && len(state.Topics) > 0 && gen.drawOneIn(3, "reweigh") {
		return gen.drawReweigh(drawElement(gen, state.Topics, "topic"))
	}
	kind := drawElement(gen, []Kind{Join, Leave, Crash, Crash, Return, Return, Resubscribe, CreateTopic, DeleteTopic}, "kind")
	member := strategies.Member{ID: drawElement(gen, state.Members, "member").ID}
	name := drawElement(gen, gen.topicNames, "topic")
	topicIndex := slices.IndexFunc(state.Topics, func(t strategies.Topic) bool { return t.Name == name })
	switch {
	case kind == Resubscribe:
		member.Topics = gen.drawTopicSubset()
		return Change{Kind: kind, Member: member}
	case (kind == Leave || kind == Crash) && len(state.Members) > 1:
		return Change{Kind: kind, Member: member}
	case kind == Return && len(state.crashed) > 0:
		return Change{Kind: kind, Member: strategies.Member{ID: drawElement(gen, state.crashed, "member").ID}}
	case kind == DeleteTopic && topicIndex >= 0:
		return Change{Kind: kind, Topic: strategies.Topic{Name: name}}
	case kind == CreateTopic && topicIndex >= 0:
		old := state.Topics[topicIndex]
		grown := gen.drawTopic(name, old.Partitions+1+gen.drawInt(gen.size.Partitions/2, "partitions"))
		copy(grown.Racks, old.Racks)
		copy(grown.Weights, old.Weights)
		return Change{Kind: GrowTopic, Topic: grown}
	case kind == CreateTopic || kind == DeleteTopic:
		return Change{Kind: CreateTopic, Topic: gen.drawTopic(name, 1+gen.drawInt(gen.size.Partitions-1, "partitions"))}
	}
	return Change{Kind: Join, Member: gen.drawMember()}
}

// groupState is a group after a prefix of a history's changes.
type groupState struct {
	Group
	crashed []strategies.Member
}

func (state *groupState) applyChange(change Change) {
	isChangedMember := func(m strategies.Member) bool { return m.ID == change.Member.ID }
	moveMember := func(from, to *[]strategies.Member) {
		if i := slices.IndexFunc(*from, isChangedMember); i >= 0 {
			*to = append(*to, (*from)[i])
			*from = slices.Delete(*from, i, i+1)
		}
	}
	switch change.Kind {
	case Join:
		state.Members = append(state.Members, change.Member)
	case Leave:
		state.Members = slices.DeleteFunc(state.Members, isChangedMember)
	case Crash:
		moveMember(&state.Members, &state.crashed)
	case Return:
		moveMember(&state.crashed, &state.Members)
	case Resubscribe:
		if i := slices.IndexFunc(state.Members, isChangedMember); i >= 0 {
			state.Members[i].Topics = change.Member.Topics
		}
	case CreateTopic, GrowTopic, DeleteTopic, Reweigh:
		state.Topics = slices.DeleteFunc(state.Topics, func(t strategies.Topic) bool { return t.Name == change.Topic.Name })
		if change.Kind != DeleteTopic {
			state.Topics = append(state.Topics, change.Topic)
		}
	}
}

// CheckHistory is [CheckGroup] at the start of a history and after each change.
func CheckHistory(s strategies.Strategy, history History, promises ...Promise) error {
	if err := strategies.CheckUnwrap(s); err != nil {
		return fmt.Errorf("strategy %q: %w", s.Name(), err)
	}
	state := groupState{Group: history.Start.clone()}
	c := checker{strategy: s, promises: promises}
	if err := c.rebalanceAndCheck(&state.Group); err != nil {
		return err
	}
	for i, change := range history.Changes {
		state.applyChange(change)
		if err := c.rebalanceAndCheck(&state.Group); err != nil {
			return fmt.Errorf("after change %d (%s): %w", i+1, change.Kind, err)
		}
	}
	return nil
}
