//go:build interop

// Command released is a consumer that the tests build against earlier releases of kassign. Its arguments and output are
// those of Member.java.
package main

import (
	"bufio"
	"context"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/kassign/kassign/strategies"
)

const heartbeat = 100 * time.Millisecond

type member struct {
	topics   []string
	settings map[string]string

	mu      sync.Mutex
	replies *bufio.Scanner
	stop    context.CancelFunc
}

func main() {
	ctx, stop := context.WithCancel(context.Background())
	m := &member{topics: strings.Split(os.Args[1], ","), settings: map[string]string{}, replies: bufio.NewScanner(os.Stdin), stop: stop}
	for _, setting := range os.Args[2:] {
		key, value, _ := strings.Cut(setting, "=")
		m.settings[key] = value
	}
	go func() {
		for range time.Tick(heartbeat) {
			m.reportEvent("poll")
		}
	}()
	run := map[string]func(context.Context) error{"franz-go": m.runFranz, "sarama": m.runSarama}[m.settings["library"]]
	if err := run(ctx); err != nil {
		log.Fatal(err)
	}
	m.mu.Lock() // waits for the reply to a pending report
}

func (m *member) newStrategy() strategies.Strategy {
	switch m.settings["strategy"] {
	case strategies.StickyName:
		return strategies.Sticky()
	case strategies.CooperativeStickyName:
		return strategies.CooperativeSticky()
	}
	capacity, _ := strconv.Atoi(m.settings["capacity"])
	return strategies.BalanceAware(strategies.Capacity(max(capacity, 1)))
}

// hasRangeFallback reports whether range is the member's fallback, which makes it eager.
func (m *member) hasRangeFallback() bool { return m.settings["fallback"] == strategies.RangeName }

func (m *member) reportEvent(format string, words ...any) {
	m.mu.Lock()
	defer m.mu.Unlock()
	fmt.Printf(format+"\n", words...)
	if !m.replies.Scan() || m.replies.Text() != "continue" {
		m.stop()
	}
}
