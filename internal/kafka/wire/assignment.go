package wire

import (
	"encoding/binary"
	"errors"

	"github.com/kassign/kassign/internal/assign/model"
)

const versionSize = int16Size

// Assignment is what a member receives from the leader.
type Assignment struct {
	// Version is 0 from a franz-go or sarama leader, and 1 from kafka-go. Java and the
	// broker itself can write later ones.
	Version    int16
	Partitions PartitionList
	UserData   []byte
}

// DecodeAssignment decodes any version. Zero bytes, which the broker sends to a member that
// the leader omitted, are an empty assignment.
func DecodeAssignment(src []byte) (Assignment, error) {
	if len(src) == 0 {
		return Assignment{}, nil
	}
	list, rest, ok := decodePartitionList(src[min(versionSize, len(src)):])
	if !ok {
		return Assignment{}, errors.New("decode assignment: partition array is truncated")
	}
	r := decoder{remaining: rest}
	return Assignment{int16(binary.BigEndian.Uint16(src)), list, r.readNullableBytes()}, nil
}

// EncodeAssignments encodes a round's assignments as version 0 in one buffer, and passes
// each to emit in member order. The user data is null unless withFingerprint is set; a nil
// fingerprints then stands for NoFingerprint.
func EncodeAssignments(plan *model.Plan, withFingerprint bool, fingerprints []ConfigFingerprint, emit func(member int, assignment []byte)) {
	userDataSize := int32Size
	if withFingerprint {
		userDataSize += fingerprintSize
	}
	type cursor struct {
		next  int
		count int32 // of the current topic's partitions
		topic int32 // one more than the current topic's index
	}
	sizes := plan.AssignmentSizes()
	cursors := make([]cursor, len(sizes))
	total := 0
	for m, size := range sizes {
		cursors[m].next = total + versionSize + int32Size
		total = cursors[m].next + int(size.NameBytes) + entrySize*int(size.Topics) + int32Size*int(size.Partitions) + userDataSize
	}

	buffer := make([]byte, total)
	owners := plan.RoundAssignment()
	var scratch [256]byte
	for t, topic := range plan.Group().Topics() {
		current := int32(t + 1)
		topicHeader := appendInt32(appendString(scratch[:0], topic.Name), 1)
		for partition, m := range owners[topic.Start:topic.End] {
			if m == model.NoOwner {
				continue
			}
			c := &cursors[m]
			offset := c.next
			if c.topic != current {
				offset += copy(buffer[offset:offset+len(topicHeader)], topicHeader)
				c.topic, c.count = current, 1
			} else {
				count := offset - int32Size*(int(c.count)+1)
				c.count++
				binary.BigEndian.PutUint32(buffer[count:count+int32Size], uint32(c.count))
			}
			binary.BigEndian.PutUint32(buffer[offset:offset+int32Size], uint32(partition))
			c.next = offset + int32Size
		}
	}

	start := 0
	for m, c := range cursors {
		binary.BigEndian.PutUint32(buffer[start+versionSize:], uint32(sizes[m].Topics))
		end := c.next + userDataSize
		switch head := buffer[start:c.next:end]; {
		case !withFingerprint:
			emit(m, appendNullableBytes(head, nil))
		case fingerprints == nil:
			emit(m, NoFingerprint.AppendTo(appendInt32(head, fingerprintSize)))
		default:
			emit(m, fingerprints[m].AppendTo(appendInt32(head, fingerprintSize)))
		}
		start = end
	}
}

// AppendLastAssignment copies an assignment with null user data, and sets that to the
// assignment's own partitions as a LastAssignment.
func AppendLastAssignment(assignment []byte, generation int32) []byte {
	head := assignment[:len(assignment)-int32Size]
	list := head[versionSize:]
	dst := append(make([]byte, 0, len(assignment)+len(list)+int32Size), head...)
	dst = appendInt32(dst, len(list)+int32Size)
	return LastAssignment{list, generation}.appendTo(dst)
}
