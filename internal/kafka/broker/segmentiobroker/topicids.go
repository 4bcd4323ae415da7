package segmentiobroker

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/segmentio/kafka-go/protocol"

	"github.com/kassign/kassign/internal/kafka/broker"
)

// metadataVersionWithTopicIDs (Kafka 2.8) reveals a topic that was recreated between two
// requests. kafka-go implements versions up to 8, so this one is encoded here.
const metadataVersionWithTopicIDs = 10

const topicIDSize = 16

func (c *conn) fetchMetadataWithTopicIDs(topics []string) (*broker.MetadataSnapshot, error) {
	if _, err := c.socket.Write(encodeMetadataRequest(c.clientID, topics)); err != nil {
		return nil, err
	}
	var size uint32
	if err := binary.Read(c.socket, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	var response bytes.Buffer // grows with the bytes received, whatever size claims
	if _, err := io.CopyN(&response, c.socket, int64(size)); err != nil {
		return nil, err
	}
	return decodeMetadataResponse(response.Bytes())
}

func encodeMetadataRequest(clientID string, topics []string) []byte {
	const noTags, correlationID = 0, 0
	dst := binary.BigEndian.AppendUint16(make([]byte, 4), uint16(protocol.Metadata))
	dst = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint16(dst, metadataVersionWithTopicIDs), correlationID)
	dst = append(append(binary.BigEndian.AppendUint16(dst, uint16(len(clientID))), clientID...), noTags)
	dst = binary.AppendUvarint(dst, uint64(len(topics)+1))
	for _, topic := range topics {
		dst = binary.AppendUvarint(append(dst, make([]byte, topicIDSize)...), uint64(len(topic)+1))
		dst = append(append(dst, topic...), noTags)
	}
	dst = append(dst, 0, 0, 0, noTags) // no topic creation, and no authorized operations of either kind
	binary.BigEndian.PutUint32(dst, uint32(len(dst)-4))
	return dst
}

func decodeMetadataResponse(src []byte) (*broker.MetadataSnapshot, error) {
	d, snapshot := &compactDecoder{remaining: src}, broker.NewMetadataSnapshot()
	d.readInt32() // correlation ID
	d.skipTags()
	d.readInt32() // throttle time
	for n := d.readLength(); n > 0 && !d.isTruncated; n-- {
		snapshot.AddBroker(d.readInt32(), broker.FormatAddress(d.readString(), d.readInt32()), d.readString())
		d.skipTags()
	}
	d.readString() // cluster ID
	d.readInt32()  // controller ID
	for n := d.readLength(); n > 0 && !d.isTruncated; n-- {
		code, name, id := d.readInt16(), d.readString(), [topicIDSize]byte(d.readBytes(topicIDSize))
		d.readBytes(1) // is internal
		var partitions []broker.PartitionMetadata
		for n := d.readLength(); n > 0 && !d.isTruncated; n-- {
			d.readInt16() // error code
			partition := broker.PartitionMetadata{Index: d.readInt32(), Leader: d.readInt32()}
			d.readInt32() // leader epoch
			partition.Replicas = d.readInt32Array()
			d.readInt32Array() // in-sync replicas
			d.readInt32Array() // offline replicas
			d.skipTags()
			partitions = append(partitions, partition)
		}
		d.readInt32() // authorized operations
		d.skipTags()
		snapshot.TopicIDs[name] = id
		snapshot.AddTopic(name, partitions, convertError(code))
	}
	if d.isTruncated {
		return nil, errors.New("decode metadata response: truncated")
	}
	return snapshot, nil
}

// compactDecoder reads the types of Kafka's flexible versions. Once isTruncated is set,
// every value is zero.
type compactDecoder struct {
	remaining   []byte
	isTruncated bool
}

func (d *compactDecoder) readBytes(size int) (value []byte) {
	if size > len(d.remaining) {
		d.remaining, d.isTruncated = nil, true
		return make([]byte, size)
	}
	value, d.remaining = d.remaining[:size], d.remaining[size:]
	return value
}

// readCount reads a uvarint that cannot exceed the number of remaining bytes by more than 1.
func (d *compactDecoder) readCount() int {
	count, size := binary.Uvarint(d.remaining)
	if size <= 0 || count > uint64(len(d.remaining)) {
		d.remaining, d.isTruncated = nil, true
		return 0
	}
	d.remaining = d.remaining[size:]
	return int(count)
}

// readLength returns 0 for a null string or array.
func (d *compactDecoder) readLength() int    { return max(d.readCount()-1, 0) }
func (d *compactDecoder) readString() string { return string(d.readBytes(d.readLength())) }
func (d *compactDecoder) readInt16() int16   { return int16(binary.BigEndian.Uint16(d.readBytes(2))) }
func (d *compactDecoder) readInt32() int32   { return int32(binary.BigEndian.Uint32(d.readBytes(4))) }

func (d *compactDecoder) readInt32Array() (values []int32) {
	for n := d.readLength(); n > 0 && !d.isTruncated; n-- {
		values = append(values, d.readInt32())
	}
	return values
}

func (d *compactDecoder) skipTags() {
	for n := d.readCount(); n > 0 && !d.isTruncated; n-- {
		_, size := binary.Uvarint(d.remaining) // the tag
		d.readBytes(max(size, 0))
		d.readBytes(d.readCount())
	}
}
