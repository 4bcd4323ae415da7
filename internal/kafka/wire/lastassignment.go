package wire

import (
	"encoding/binary"
)

// LastAssignment is a member's last assignment and the generation that made it. It is
// the user data of the standard sticky protocol.
type LastAssignment struct {
	Partitions PartitionList
	Generation int32
}

// DecodeLastAssignment decodes the forms with and without a generation. Malformed bytes
// decode as no partitions.
func DecodeLastAssignment(src []byte) LastAssignment {
	list, rest, ok := decodePartitionList(src)
	if !ok || len(rest) < int32Size {
		return LastAssignment{list, NoGeneration}
	}
	return LastAssignment{list, int32(binary.BigEndian.Uint32(rest))}
}

// Encode returns the form with a generation, which every client can read.
func (h LastAssignment) Encode() []byte {
	return h.appendTo(make([]byte, 0, len(h.Partitions)+2*int32Size))
}

func (h LastAssignment) appendTo(dst []byte) []byte {
	if h.Partitions.IsEmpty() {
		dst = appendInt32(dst, 0)
	} else {
		dst = append(dst, h.Partitions...)
	}
	return appendInt32(dst, h.Generation)
}

// DecodeGeneration decodes cooperative-sticky user data, which is an int32 from Java and
// sarama, and a LastAssignment from franz-go and librdkafka.
func DecodeGeneration(src []byte) int32 {
	if len(src) != int32Size {
		if _, src, _ = decodePartitionList(src); len(src) != int32Size {
			return NoGeneration
		}
	}
	return int32(binary.BigEndian.Uint32(src))
}

// EncodeGeneration encodes cooperative-sticky user data in Java's form.
func EncodeGeneration(generation int32) []byte { return appendInt32(nil, generation) }
