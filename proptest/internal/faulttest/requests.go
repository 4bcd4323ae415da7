package faulttest

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func matchKeys(keys ...kmsg.Key) func(Request) bool {
	return func(r Request) bool { return slices.Contains(keys, kmsg.Key(r.Key())) }
}

// isTimestampLookup reports whether r is a ListOffsets request by timestamp, which only kassign sends in these tests.
func isTimestampLookup(r Request) bool {
	request, ok := r.Request.(*kmsg.ListOffsetsRequest)
	return ok && slices.ContainsFunc(request.Topics, func(topic kmsg.ListOffsetsRequestTopic) bool {
		return slices.ContainsFunc(topic.Partitions, func(p kmsg.ListOffsetsRequestTopicPartition) bool { return p.Timestamp >= 0 })
	})
}

func matchMetadataRequest(topic string) func(Request) bool {
	return func(r Request) bool {
		request, ok := r.Request.(*kmsg.MetadataRequest)
		return ok && slices.ContainsFunc(request.Topics, func(t kmsg.MetadataRequestTopic) bool { return t.Topic != nil && *t.Topic == topic })
	}
}

// allowsTopicCreation reports whether r is a Metadata request for which a broker may create topics. The field that
// forbids it was added in version 4.
func allowsTopicCreation(r Request) bool {
	request, ok := r.Request.(*kmsg.MetadataRequest)
	return ok && (request.Version < 4 || request.AllowAutoTopicCreation)
}

// stallTimestampLookups delays each ListOffsets request by timestamp beyond the end of the test.
func stallTimestampLookups(r Request) Fault {
	if isTimestampLookup(r) {
		return Fault{Delay: 2 * waitTimeout}
	}
	return Fault{}
}
