package faulttest

import (
	"context"
	"crypto/tls"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/IBM/sarama"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	kfranz "github.com/kassign/kassign/adapters/franz"
	ksarama "github.com/kassign/kassign/adapters/sarama"
	"github.com/kassign/kassign/strategies"
)

type memberConfig struct {
	client *client
	topics []string
	// strategy is nil for the client's default assignor.
	strategy strategies.Strategy
	rack     string
	// sessionTimeout defaults to 30 seconds.
	sessionTimeout time.Duration
	// refreshInterval is the metadata refresh or partition watch interval, or 0 for the client's default.
	refreshInterval time.Duration
	fetchMaxWait    time.Duration
	usesSASL        bool
	// tls makes the member bypass its proxy.
	tls *tls.Config

	franzOptions         []kgo.Opt
	franzAdapterOptions  []kfranz.Option
	configureSarama      func(*sarama.Config)
	saramaAdapterOptions []ksarama.Option
	saramaSeedAddress    string
}

// member is a running consumer. All its connections go through proxy.
type member struct {
	memberConfig
	name  string
	group *group
	proxy *Proxy
	// leaveGroup leaves the group without calling Close on a kassign type, except on sarama, which has no other call.
	leaveGroup func()
	// resubscribe is set on franz-go, which consumes a recreated topic only after the application has purged it.
	resubscribe      func(topic string)
	endSaramaSession atomic.Pointer[context.CancelFunc]

	plans       eventLog[strategies.Summary]
	assignments eventLog[strategies.Assignment]
	logLines    eventLog[string]
}

// eventLog is an append-only list that is safe for concurrent use.
type eventLog[T any] struct {
	mu     sync.Mutex
	events []T
}

func (l *eventLog[T]) add(event T) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.events = append(l.events, event)
}

func (l *eventLog[T]) list() []T {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.events)
}

// Write receives one line from the handler of newLogger.
func (m *member) Write(line []byte) (int, error) {
	m.logLines.add(string(line))
	return len(line), nil
}

func (m *member) newLogger() *slog.Logger { return slog.New(slog.NewTextHandler(m, nil)) }

// findLogLines returns the lines that contain substring, such as "level=WARN".
func (m *member) findLogLines(substring string) []string {
	return slices.DeleteFunc(m.logLines.list(), func(line string) bool { return !strings.Contains(line, substring) })
}

func (m *member) recordConsumed(value []byte) { m.group.consumed.Store(string(value), m.name) }

// findGeneration returns the generation of the member's last SyncGroup request, or 0 if it has sent none.
func (m *member) findGeneration() int32 {
	requests := m.proxy.FindRequests(matchKeys(kmsg.SyncGroup))
	if len(requests) == 0 {
		return 0
	}
	return requests[len(requests)-1].Request.(*kmsg.SyncGroupRequest).Generation
}

// waitForRequests waits until the member has sent count more requests for which matches is true.
func (m *member) waitForRequests(count int, description string, matches func(Request) bool) {
	m.group.t.Helper()
	count += len(m.proxy.FindRequests(matches))
	waitUntilTrue(m.group.t, m.name+" has sent more "+description, func() bool { return len(m.proxy.FindRequests(matches)) >= count })
}

// waitForHeartbeats waits for as many heartbeats as the member sends in duration on an idle machine.
func (m *member) waitForHeartbeats(duration time.Duration) {
	m.group.t.Helper()
	m.waitForRequests(int(duration/heartbeatInterval), "heartbeats", matchKeys(kmsg.Heartbeat))
}
