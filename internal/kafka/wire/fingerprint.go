package wire

import (
	"encoding/binary"
	"hash/crc32"
)

// ConfigFingerprint is the assignment user data of kassign's own protocols: a hash of the
// topics and options that the member declared for the plan. A restarted static member gets
// its old assignment without a rebalance, and compares the fingerprint with its own.
//
// It is encoded as an empty LastAssignment with a negative generation, because sarama copies
// assignment user data into its next "sticky" subscription. Non-empty user data also makes
// the broker refuse a conversion to KIP-848.
type ConfigFingerprint uint32

// NoFingerprint is the fingerprint of a dynamic member.
const NoFingerprint ConfigFingerprint = 1<<32 - 1

// LagStatus replaces NoFingerprint if the plan allows for lag, and so is uneven in produce
// rate on purpose. DecodeFingerprint of every release reads it as NoFingerprint.
const LagStatus ConfigFingerprint = 1 << 30

// IsLagStatus reports whether assignment user data is LagStatus.
func IsLagStatus(src []byte) bool {
	return len(src) == fingerprintSize && binary.BigEndian.Uint64(src) == uint64(LagStatus)
}

const fingerprintSize = 2 * int32Size

// HashTopics is independent of the order of topics.
func HashTopics(topics []string) (hash uint32) {
	for _, topic := range topics {
		// A CRC is linear, so without this mixing, similar names could cancel out in the sum.
		sum := uint64(crc32.ChecksumIEEE([]byte(topic))) + 1
		hash += uint32(sum * sum * 0x9e3779b97f4a7c15 >> 32)
	}
	return hash
}

// ComputeFingerprint hashes the result of HashTopics and the constant fields of p.
func ComputeFingerprint(topics uint32, p *MemberMetadata) ConfigFingerprint {
	constant := MemberMetadata{Host: p.Host, Capacity: p.Capacity, Rack: p.Rack, StrategyConfig: p.StrategyConfig, LastAssignment: LastAssignment{Generation: NoGeneration}}
	sum := crc32.Update(topics, crc32.IEEETable, constant.Encode())
	const signBit, noFingerprintBit = 1 << 31, 1 << 30
	return ConfigFingerprint(sum&^noFingerprintBit | signBit)
}

// MarkLeader returns a fingerprint that differs from both s and NoFingerprint.
func (s ConfigFingerprint) MarkLeader() ConfigFingerprint { return s ^ 1 }

// AppendTo appends the fingerprint's encoding.
func (s ConfigFingerprint) AppendTo(dst []byte) []byte {
	return binary.BigEndian.AppendUint64(dst, uint64(s))
}

// DecodeFingerprint returns NoFingerprint for any other user data, including null and an
// empty LastAssignment with a valid generation.
func DecodeFingerprint(src []byte) ConfigFingerprint {
	if len(src) != fingerprintSize || binary.BigEndian.Uint32(src) != 0 || DecodeLastAssignment(src).Generation >= 0 {
		return NoFingerprint
	}
	return ConfigFingerprint(binary.BigEndian.Uint32(src[int32Size:]))
}
