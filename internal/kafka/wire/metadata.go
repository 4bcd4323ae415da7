package wire

import (
	"bytes"
	"encoding/binary"
)

// MemberMetadata is the subscription user data of kassign's own protocols: metadataMagic,
// then fields of a tag byte, a uvarint length and a value. Decoders skip unknown tags, so
// a release may add fields but never changes one.
type MemberMetadata struct {
	Host, InstanceID, Rack string
	Capacity               int32
	// LastAssignment has partitions only when the subscription may not carry them.
	LastAssignment LastAssignment
	// CustomData is the user data of a user's own strategy.
	CustomData []byte
	// StrategyConfig is the result of StrategyConfig.Encode.
	StrategyConfig []byte
	// RangeCompatible asks the leader to co-partition the topics that range does.
	RangeCompatible bool
	// RefusesToWait asks the leader not to defer balancing for a rollout.
	RefusesToWait bool
	// Revision is the digest of the member's revision, or 0.
	Revision uint32
}

// metadataMagic ends in the format's version. It starts with a high bit so that
// no client mistakes it for the topic count of a LastAssignment.
const metadataMagic = "\xcbAS\x01"

const (
	tagHost = iota + 1
	tagCapacity
	tagInstanceID
	tagRack
	tagGeneration
	tagPartitions
	tagCustomData
	tagStrategyConfig
	tagRangeCompatible
	tagRevision
	tagRefusesToWait
)

// Decode reports false, and leaves p empty, for foreign or malformed bytes.
func (p *MemberMetadata) Decode(src []byte) bool {
	p.reset()
	src, ok := bytes.CutPrefix(src, []byte(metadataMagic))
	if ok && !visitTaggedFields(src, p.setField) {
		p.reset()
		return false
	}
	return ok
}

// visitTaggedFields passes each field to set, and reports false if one is truncated.
func visitTaggedFields(src []byte, set func(tag byte, value []byte)) bool {
	for len(src) > 0 {
		length, width := binary.Uvarint(src[1:])
		if width <= 0 || length > uint64(len(src)-1-width) {
			return false
		}
		end := 1 + width + int(length)
		set(src[0], src[1+width:end:end])
		src = src[end:]
	}
	return true
}

func (p *MemberMetadata) reset() {
	*p = MemberMetadata{}
	p.LastAssignment.Generation = NoGeneration
}

func (p *MemberMetadata) setField(tag byte, value []byte) {
	switch tag {
	case tagHost:
		p.Host = AliasString(value)
	case tagInstanceID:
		p.InstanceID = AliasString(value)
	case tagRack:
		p.Rack = AliasString(value)
	case tagCapacity:
		if len(value) == 1 {
			p.Capacity = int32(value[0])
		}
	case tagGeneration:
		if len(value) == int32Size {
			p.LastAssignment.Generation = int32(binary.BigEndian.Uint32(value))
		}
	case tagPartitions:
		p.LastAssignment.Partitions, _, _ = decodePartitionList(value)
	case tagCustomData:
		p.CustomData = value
	case tagStrategyConfig:
		p.StrategyConfig = value
	case tagRangeCompatible:
		p.RangeCompatible = true
	case tagRevision:
		if len(value) == int32Size {
			p.Revision = binary.BigEndian.Uint32(value)
		}
	case tagRefusesToWait:
		p.RefusesToWait = true
	}
}

// Encode omits empty fields.
func (p *MemberMetadata) Encode() []byte {
	const overhead = 40
	size := overhead + len(p.Host) + len(p.InstanceID) + len(p.Rack) + len(p.LastAssignment.Partitions) + len(p.CustomData) + len(p.StrategyConfig)
	dst := append(make([]byte, 0, size), metadataMagic...)
	dst = appendField(dst, tagHost, p.Host)
	if p.Capacity > 1 {
		dst = appendField(dst, tagCapacity, []byte{byte(p.Capacity)})
	}
	dst = appendField(dst, tagInstanceID, p.InstanceID)
	dst = appendField(dst, tagRack, p.Rack)
	if p.LastAssignment.Generation != NoGeneration {
		dst = appendInt32(append(dst, tagGeneration, int32Size), p.LastAssignment.Generation)
	}
	if !p.LastAssignment.Partitions.IsEmpty() {
		dst = appendField(dst, tagPartitions, p.LastAssignment.Partitions)
	}
	if p.RangeCompatible {
		dst = append(dst, tagRangeCompatible, 0)
	}
	if p.Revision != 0 {
		dst = binary.BigEndian.AppendUint32(append(dst, tagRevision, int32Size), p.Revision)
	}
	if p.RefusesToWait {
		dst = append(dst, tagRefusesToWait, 0)
	}
	return appendField(appendField(dst, tagCustomData, p.CustomData), tagStrategyConfig, p.StrategyConfig)
}

func appendField[V ~string | ~[]byte](dst []byte, tag byte, value V) []byte {
	if len(value) == 0 {
		return dst
	}
	return append(binary.AppendUvarint(append(dst, tag), uint64(len(value))), value...)
}
