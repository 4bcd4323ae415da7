package wire

import "encoding/binary"

// RolloutStatus is the assignment user data of a member while the leader defers balancing for
// a rolling deploy. It takes the place of a ConfigFingerprint, with the sign bit clear, which
// DecodeFingerprint of every release reads as NoFingerprint.
type RolloutStatus struct {
	// IsWaiting is true if the member has no partitions because of the rollout.
	IsWaiting bool
	// IsNewRevision and the sizes let the member continue the rollout as leader. A size above
	// maxRolloutSize decodes as 0.
	IsNewRevision        bool
	InitialSize, MinSize int
}

// From the lowest bit: IsWaiting, IsNewRevision, InitialSize and MinSize.
const (
	rolloutWaitingBit, rolloutNewRevisionBit = 1, 2
	initialSizeShift, minSizeShift           = 2, 16
	maxRolloutSize                           = 1<<14 - 1
)

// Encode returns the value to send in place of the member's fingerprint.
func (s RolloutStatus) Encode() (encoded ConfigFingerprint) {
	if max(s.InitialSize, s.MinSize) <= maxRolloutSize {
		encoded = ConfigFingerprint(s.InitialSize<<initialSizeShift | s.MinSize<<minSizeShift)
	}
	if s.IsWaiting {
		encoded |= rolloutWaitingBit
	}
	if s.IsNewRevision {
		encoded |= rolloutNewRevisionBit
	}
	return encoded
}

// DecodeRolloutStatus decodes assignment user data of one of kassign's own protocols. ok is false
// if there is no rollout.
func DecodeRolloutStatus(src []byte) (_ RolloutStatus, ok bool) {
	if len(src) != fingerprintSize || binary.BigEndian.Uint64(src) >= uint64(LagStatus) {
		return RolloutStatus{}, false
	}
	bits := int(binary.BigEndian.Uint64(src))
	return RolloutStatus{
		IsWaiting: bits&rolloutWaitingBit != 0, IsNewRevision: bits&rolloutNewRevisionBit != 0,
		InitialSize: bits >> initialSizeShift & maxRolloutSize, MinSize: bits >> minSizeShift & maxRolloutSize,
	}, true
}

// SetFingerprint returns a copy of an encoded assignment with fingerprint as its user data. It
// returns assignment itself unless that ends with null or empty user data.
func SetFingerprint(assignment []byte, fingerprint ConfigFingerprint) []byte {
	_, rest, ok := decodePartitionList(assignment[min(versionSize, len(assignment)):])
	if !ok || len(rest) != int32Size {
		return assignment
	}
	head := len(assignment) - int32Size
	return fingerprint.AppendTo(appendInt32(assignment[:head:head], fingerprintSize))
}
