package ksegmentio

import (
	"errors"
	"fmt"

	"github.com/segmentio/kafka-go"

	"github.com/kassign/kassign/internal/group/member"
	"github.com/kassign/kassign/strategies"
)

// Reader is a [kafka.Reader] whose group runs a strategy. Closing either stops
// kassign's background work.
type Reader struct {
	*kafka.Reader
	config kafka.ReaderConfig
}

// NewReader is [kafka.NewReader] with a strategy, which it lists ahead of config's
// GroupBalancers, or of kafka-go's defaults if there are none. It returns an error
// where kafka.NewReader would panic.
//
// The reader notices a topic that is created, resized, deleted or replaced within PartitionWatchInterval,
// whether or not WatchPartitionChanges is set.
func NewReader(config kafka.ReaderConfig, strategy strategies.Strategy, opts ...Option) (*Reader, error) {
	if config.GroupID == "" {
		return nil, errors.New("kassign: NewReader needs a GroupID, because a strategy assigns partitions within a group")
	}
	if err := config.Validate(); err != nil {
		return nil, err
	}
	topics := config.GroupTopics
	if len(topics) == 0 {
		topics = []string{config.Topic}
	}
	c, err := newConsumer(kafka.ConsumerGroupConfig{
		ID: config.GroupID, Brokers: config.Brokers, Dialer: config.Dialer, Topics: topics, GroupBalancers: config.GroupBalancers,
		HeartbeatInterval: config.HeartbeatInterval, SessionTimeout: config.SessionTimeout, RebalanceTimeout: config.RebalanceTimeout,
		WatchPartitionChanges: config.WatchPartitionChanges, PartitionWatchInterval: config.PartitionWatchInterval,
	}, strategy, member.CollectOptions(opts))
	if err != nil {
		return nil, err
	}
	modified := config
	modified.Dialer, modified.GroupBalancers, modified.WatchPartitionChanges = c.dialer, c.balancers, false
	reader, err := newReaderWithRecover(modified)
	if err != nil {
		return nil, err
	}
	return &Reader{reader, config}, nil
}

// newReaderWithRecover catches the panics of kafka.NewReader, which checks more than Validate.
func newReaderWithRecover(config kafka.ReaderConfig) (_ *kafka.Reader, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	return kafka.NewReader(config), nil
}

// Config is [kafka.Reader.Config] without kassign's changes, so another reader can be
// made from it.
func (r *Reader) Config() kafka.ReaderConfig {
	config := r.Reader.Config()
	config.Dialer, config.GroupBalancers, config.WatchPartitionChanges = r.config.Dialer, r.config.GroupBalancers, r.config.WatchPartitionChanges
	return config
}
