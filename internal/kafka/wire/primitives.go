package wire

import (
	"encoding/binary"
	"unsafe"
)

// Kafka's basic types are big-endian. A string has a 16-bit length, bytes and arrays
// have a 32-bit one, and a length of -1 is null. The clients have code for them, but
// using one's would make the other adapters depend on it.

const (
	int16Size = 2
	int32Size = 4
	null      = -1
)

func appendInt16(dst []byte, value int16) []byte {
	return binary.BigEndian.AppendUint16(dst, uint16(value))
}

func appendInt32[T int | int32](dst []byte, value T) []byte {
	return binary.BigEndian.AppendUint32(dst, uint32(value))
}

func appendString(dst []byte, value string) []byte {
	return append(appendInt16(dst, int16(len(value))), value...)
}

func appendNullableBytes(dst, value []byte) []byte {
	if value == nil {
		return appendInt32(dst, null)
	}
	return append(appendInt32(dst, len(value)), value...)
}

// AliasString returns bytes as a string without copying them. They must not change while
// it is in use.
func AliasString(src []byte) string { return unsafe.String(unsafe.SliceData(src), len(src)) }

// decoder consumes a byte slice. Once isTruncated is set, every value is zero.
type decoder struct {
	remaining   []byte
	isTruncated bool
}

func (r *decoder) readBytes(length int) []byte {
	if length < 0 || length > len(r.remaining) {
		r.remaining, r.isTruncated = nil, true
		return nil
	}
	taken := r.remaining[:length:length]
	r.remaining = r.remaining[length:]
	return taken
}

func (r *decoder) readInt16() int16 {
	if src := r.readBytes(int16Size); len(src) == int16Size {
		return int16(binary.BigEndian.Uint16(src))
	}
	return 0
}

func (r *decoder) readInt32() int32 {
	if src := r.readBytes(int32Size); len(src) == int32Size {
		return int32(binary.BigEndian.Uint32(src))
	}
	return 0
}

func (r *decoder) readNullableBytes() []byte {
	if length := r.readInt32(); length >= 0 {
		return r.readBytes(int(length))
	}
	return nil
}
