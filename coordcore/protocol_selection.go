package coordcore

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"unicode/utf16"
)

// updateProtocolCounts adds delta to the count of each distinct name in protocols.
func (r *memberRegistry) updateProtocolCounts(protocols []Protocol, delta int) {
	for i, p := range protocols {
		if findProtocolIndex(protocols, p.Name) != i {
			continue
		}
		r.protocolCounts[p.Name] += delta
		if r.protocolCounts[p.Name] == 0 {
			delete(r.protocolCounts, p.Name)
		}
	}
}

func (r *memberRegistry) isSupportedByAll(p Protocol) bool {
	return r.protocolCounts[p.Name] == r.memberCount()
}

// selectProtocol returns the protocol that most members prefer, among those that all support.
// Join validation guarantees that one exists. r must not be empty.
func (r *memberRegistry) selectProtocol() string {
	if len(r.protocolCounts) == 1 {
		return r.listMembers()[0].protocols[0].Name
	}
	votes := map[string]int{}
	for _, m := range r.listMembers() {
		choice := slices.IndexFunc(m.protocols, r.isSupportedByAll)
		votes[m.protocols[choice].Name]++
	}
	return slices.MinFunc(slices.Collect(maps.Keys(votes)), func(a, b string) int {
		return cmp.Or(
			cmp.Compare(votes[b], votes[a]),
			cmp.Compare(computeJavaHashBucket(a), computeJavaHashBucket(b)),
			cmp.Compare(a, b),
		)
	})
}

// computeJavaHashBucket returns name's bucket index in a 16-bucket java.util.HashMap. The
// broker counts votes in one and breaks a tie by iteration order, which determines when a
// group changes assignor during a deploy.
func computeJavaHashBucket(name string) uint32 {
	const buckets = 16
	var hash uint32
	for _, unit := range utf16.Encode([]rune(name)) {
		hash = 31*hash + uint32(unit)
	}
	return (hash ^ hash>>16) % buckets
}

func findProtocolIndex(protocols []Protocol, name string) int {
	return slices.IndexFunc(protocols, func(p Protocol) bool { return p.Name == name })
}

func hasSameName(a, b Protocol) bool { return a.Name == b.Name }

func hasSameNameAndMetadata(a, b Protocol) bool {
	return hasSameName(a, b) && bytes.Equal(a.Metadata, b.Metadata)
}

// toMember returns m's identity and its metadata for protocol.
func (m *member) toMember(protocol string) Member {
	result := Member{Identity: m.Identity}
	if i := findProtocolIndex(m.protocols, protocol); i >= 0 {
		result.Metadata = m.protocols[i].Metadata
	}
	return result
}
