package wire

import (
	"strings"
)

// The two standard sticky formats have no field for a rack, and sarama and kafka-go
// send none in the subscription. So each format carries it where other clients'
// decoders ignore it:
//
//   - under "cooperative-sticky", in a MemberMetadata after the 4-byte generation;
//   - under "sticky", as a first topic with no partitions, whose name starts with
//     rackTopicPrefix. No real topic can, since it has a space.
const rackTopicPrefix = "kassign rack:"

// EncodeAs encodes the fields that format can carry.
func (p *MemberMetadata) EncodeAs(format UserDataFormat) []byte {
	switch format {
	case FormatGeneration:
		generation := EncodeGeneration(p.LastAssignment.Generation)
		if p.Rack == "" {
			return generation
		}
		return append(generation, (&MemberMetadata{Rack: p.Rack, LastAssignment: LastAssignment{Generation: NoGeneration}}).Encode()...)
	case FormatLastAssignment:
		if p.Rack != "" {
			return LastAssignment{p.LastAssignment.Partitions.prependEmptyTopic(rackTopicPrefix + p.Rack), p.LastAssignment.Generation}.Encode()
		}
		if p.LastAssignment.Generation == NoGeneration {
			return nil // sarama fails on empty user data, but not on null
		}
		return p.LastAssignment.Encode()
	}
	return p.Encode()
}

// DecodeAs decodes user data of any format. Malformed data decodes as empty, and foreign data
// under a protocol without a standard format as CustomData.
func (p *MemberMetadata) DecodeAs(format UserDataFormat, src []byte) {
	switch format {
	case FormatGeneration:
		// Some clients send a last assignment here, which may include revoked partitions.
		if len(src) > int32Size && p.Decode(src[int32Size:]) {
			src = src[:int32Size]
		} else {
			p.reset()
		}
		p.LastAssignment = LastAssignment{Generation: DecodeGeneration(src)}
	case FormatLastAssignment:
		p.reset()
		p.LastAssignment = DecodeLastAssignment(src)
		if list := p.LastAssignment.Partitions; !list.IsEmpty() {
			if rack, found := strings.CutPrefix(list.FirstTopic(), rackTopicPrefix); found {
				p.Rack = rack
			}
		}
	default:
		if !p.Decode(src) {
			p.CustomData = src
		}
	}
}

// prependEmptyTopic returns a copy of the list that starts with a topic of no partitions.
func (l PartitionList) prependEmptyTopic(topic string) PartitionList {
	topics, rest := 0, []byte(nil)
	if !l.IsEmpty() {
		topics, rest = decodeArrayLength(l, 0), l[int32Size:]
	}
	first := appendInt32(appendString(appendInt32(nil, topics+1), topic), 0)
	return append(first, rest...)
}

// HasInformativeUserData reports whether the user data can add to the subscription's own
// fields. Under the standard protocols it rarely does, and decoding is skipped.
func (s *Subscription) HasInformativeUserData(format UserDataFormat) bool {
	if format == FormatGeneration {
		return !s.hasGeneration() || len(s.UserData) > int32Size
	}
	return format != FormatOpaque || len(s.UserData) > 0
}

func (s *Subscription) hasGeneration() bool {
	return s.Version >= VersionGeneration && s.Generation >= 0
}

// SelectClaims returns the partitions that a member claims and their generation, from either
// the subscription's fields or its user data, and whether the member still consumes them.
func (s *Subscription) SelectClaims(format UserDataFormat, hasOwned bool, fromUserData LastAssignment) (claims LastAssignment, isOwned bool) {
	claims, isOwned = fromUserData, hasOwned && format != FormatLastAssignment
	if isOwned {
		claims.Partitions = s.Owned
	}
	if s.hasGeneration() && (isOwned || format == FormatGeneration) {
		claims.Generation = s.Generation
	}
	return claims, isOwned
}
