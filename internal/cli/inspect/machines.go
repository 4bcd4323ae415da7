package inspect

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/kassign/kassign/internal/cli/inspect/observe"
)

// machine is the host of a member.
type machine struct {
	name   string
	source nameSource
}

// nameSource is the origin of a machine's name.
type nameSource int

const (
	fromPattern nameSource = iota
	fromMetadata
	fromAddress
)

// memberHostResolver maps members to machines.
type memberHostResolver struct {
	pattern           *regexp.Regexp
	matchesInstanceID bool
}

func newMemberHostResolver(options Options) (*memberHostResolver, error) {
	r := &memberHostResolver{matchesInstanceID: options.InstanceIDPattern != ""}
	if source := cmp.Or(options.InstanceIDPattern, options.ClientIDPattern); source != "" {
		var err error
		if r.pattern, err = regexp.Compile(source); err != nil {
			return nil, fmt.Errorf("invalid machine pattern: %w", err)
		}
	}
	return r, nil
}

func (r *memberHostResolver) resolveMachine(m *observe.Member) machine {
	result := machine{cmp.Or(m.Address, "unknown"), fromAddress}
	if name := r.matchPattern(m); name != "" {
		result = machine{name, fromPattern}
	} else if m.Metadata.Host != "" {
		result = machine{m.Metadata.Host, fromMetadata}
	}
	result.name = strings.ToValidUTF8(result.name, "\uFFFD")
	return result
}

func (r *memberHostResolver) matchPattern(m *observe.Member) string {
	if r.pattern == nil {
		return ""
	}
	id := m.ClientID
	if r.matchesInstanceID {
		id = m.InstanceID
	}
	if result := r.pattern.FindStringSubmatch(id); result != nil {
		return result[min(1, len(result)-1)]
	}
	return ""
}
