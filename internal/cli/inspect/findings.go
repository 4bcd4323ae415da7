package inspect

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kassign/kassign/internal/cli/inspect/observe"
	"github.com/kassign/kassign/internal/cli/render"
)

// Findings is the common part of Listing and Inspection. These types are the JSON output, so
// the meaning of a key must not change.
type Findings struct {
	Version  int       `json:"version"`
	Groups   []Group   `json:"groups"`
	Verdicts []Verdict `json:"verdicts,omitempty"`
	Warnings []string  `json:"warnings"`
	// CheckPassed is nil unless a check or a threshold was requested.
	CheckPassed *bool `json:"check_passed,omitempty"`
	// Problems are the reasons that a check failed.
	Problems []string `json:"problems,omitempty"`
	Members  []Member `json:"members,omitempty"`
}

// Group describes one live group.
type Group struct {
	Name     string       `json:"name"`
	Type     observe.Kind `json:"type"`
	Assignor string       `json:"assignor"`
	Members  int          `json:"members"`
	State    string       `json:"state"`
	// Revisions counts the members of each declared revision. It is nil unless they differ.
	Revisions map[string]int `json:"revisions,omitempty"`
	// Skipped is the reason that Skew is nil.
	Skipped string   `json:"skipped,omitempty"`
	Skew    *Skew    `json:"skew,omitempty"`
	Traffic *Traffic `json:"traffic,omitempty"`
}

// Skew holds one group's partition count metrics.
type Skew struct {
	Spread render.Spread `json:"spread"`
	// Best is the spread of BalanceAware's plan, which takes Moves. It is nil for Kafka Streams.
	Best              *render.Spread `json:"best_spread,omitempty"`
	Moves             int            `json:"moves"`
	Unowned           int            `json:"unowned"`
	UnsubscribedOwner int            `json:"stranded"`
	DuplicateOwner    int            `json:"doubly_owned"`
}

// Member describes one consumer.
type Member struct {
	Group      string             `json:"group"`
	ID         string             `json:"id"`
	ClientID   string             `json:"client_id"`
	InstanceID string             `json:"instance_id,omitempty"`
	Machine    string             `json:"machine"`
	Rack       string             `json:"rack,omitempty"`
	Revision   string             `json:"revision,omitempty"`
	Capacity   int                `json:"capacity"`
	Total      int                `json:"total"`
	Owned      map[string][]int32 `json:"owned"`
}

func (a *groupAnalysis) describeGroup() Group {
	g := Group{Name: a.Name, Type: a.Kind, Assignor: a.Assignor, Members: len(a.Members), State: a.State, Traffic: a.traffic}
	if a.skipReason != nil {
		g.Skipped = a.skipReason.Error()
		return g
	}
	g.Skew = &Skew{
		Spread: a.actual.getSpread(), Moves: a.best.score.Moves,
		Unowned: a.faults.unowned.count, UnsubscribedOwner: a.faults.unsubscribedOwner.count, DuplicateOwner: a.faults.duplicateOwner.count,
	}
	revisions := map[string]int{}
	for _, m := range a.Members {
		revisions[cmp.Or(formatRevision(m.Metadata.Revision), "none")]++
	}
	if len(revisions) > 1 {
		g.Revisions = revisions
	}
	if a.isPlannable() {
		g.Skew.Best = new(a.best.getSpread())
	}
	return g
}

func (a scoredAssignment) getSpread() render.Spread {
	return render.Spread{Member: a.score.MemberSpread, Topic: a.score.TopicSpread, Host: a.score.HostSpread}
}

func (a *groupAnalysis) describeMembers() []Member {
	members := make([]Member, len(a.Members))
	for i, m := range a.Members {
		members[i] = Member{
			Group: a.Name, ID: m.ID, ClientID: m.ClientID, InstanceID: m.InstanceID,
			Machine: a.machines[i].name, Rack: m.Rack, Revision: formatRevision(m.Metadata.Revision), Capacity: a.model.Capacity(i), Owned: m.Owned,
		}
		for _, partitions := range m.Owned {
			members[i].Total += len(partitions)
		}
	}
	slices.SortStableFunc(members, func(a, b Member) int { return cmp.Or(cmp.Compare(b.Total, a.Total), cmp.Compare(a.Machine, b.Machine)) })
	return members
}

// formatRevision returns "" for a member that declares no revision.
func formatRevision(hash uint32) string {
	if hash == 0 {
		return ""
	}
	return fmt.Sprintf("%08x", hash)
}
