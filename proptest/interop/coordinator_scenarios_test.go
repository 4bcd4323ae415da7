//go:build interop

package interop

import (
	"slices"
	"time"

	"github.com/kassign/kassign/coordcore"
)

const second = time.Second

// scenarios define client behavior only. The expected results are those of coordcore.
var scenarios = map[string]func(*script){
	"join and leave": func(s *script) {
		a, b := s.addDynamicClient("a"), s.addDynamicClient("b")
		s.formGroup(a)
		b.joinAsNewMember()
		runSteps(a.heartbeat, a.sync, a.join, b.heartbeat, b.sync, a.sync, a.deleteGroup)
		a.leave()
		runSteps(a.heartbeat, b.join, b.sync)
		b.leave()
		runSteps(b.deleteGroup, b.deleteGroup, b.join)
		s.formGroup(b)
	},
	"rejoins": func(s *script) {
		a, b := s.addDynamicClient("a"), s.addDynamicClient("b")
		s.formGroup(a, b)
		runSteps(b.join, a.join, b.join, a.join, b.join, b.sync)
		runSteps(a.setProtocols("v2", "range").join, b.join, a.sync, b.sync)
		runSteps(b.setProtocols("v2", "range").join, a.join)
	},
	"bad requests": func(s *script) {
		a := s.addStaticClient("a")
		for _, invalidate := range []func(*client){
			func(c *client) { c.Group = "" },
			func(c *client) { c.SessionTimeout = time.Millisecond },
			func(c *client) { c.SessionTimeout = time.Hour },
			func(c *client) { c.MemberID = "unknown" },
			func(c *client) { c.ProtocolType = "" },
			func(c *client) { c.Protocols = nil },
		} {
			bad := *a
			invalidate(&bad)
			runSteps(bad.join, bad.sync, bad.heartbeat)
			bad.leave()
		}
		s.formGroup(a)
		a.protocol = "sticky"
		runSteps(a.sync, s.addDynamicClient("b").setProtocols("v1", "sticky").joinAsNewMember)
	},
	"old client needs no pending ID": func(s *script) {
		a := s.addDynamicClient("a")
		a.Version = 3
		s.formGroup(a)
	},
	"pending ID delays the join phase": func(s *script) {
		a, b := s.addDynamicClient("a"), s.addDynamicClient("b").setTimeouts(3*second, longTimeout)
		s.formGroup(a)
		runSteps(b.join, a.join, s.waitForJoinPhase, b.join)
	},
	"pending ID is misused and released": func(s *script) {
		a, b := s.addDynamicClient("a"), s.addDynamicClient("b")
		s.formGroup(a)
		b.join()
		b.InstanceID = "b"
		runSteps(b.join, b.heartbeat)
		b.leave()
	},
	"last member leaves while an ID is pending": func(s *script) {
		a, b := s.addDynamicClient("a"), s.addDynamicClient("b")
		s.formGroup(a)
		b.join()
		a.leave()
		runSteps(b.join, s.waitForJoinPhase)
	},
	"initial delay extends until the rebalance timeout": func(s *script) {
		for _, name := range []string{"a", "b", "c", "d", "e"} {
			s.addStaticClient(name).setTimeouts(longTimeout, 13*second/4).joinAsNewMember()
			s.advanceTime(second / 2)
		}
	},
	"initial delay applies again after Empty": func(s *script) {
		a, b := s.addDynamicClient("a"), s.addDynamicClient("b")
		s.formGroup(a)
		a.leave()
		s.formGroup(a, b)
	},
	"leave during the initial delay": func(s *script) {
		a := s.addDynamicClient("a")
		a.joinAsNewMember()
		a.leave()
		s.waitForJoinPhase()
	},
	"expiry during the initial delay": func(s *script) {
		s.addDynamicClient("p").setTimeouts(2*second, longTimeout).join()
		s.formGroup(s.addStaticClient("a"), s.addStaticClient("b"))
	},
	"session timeout": func(s *script) {
		a, b := s.addDynamicClient("a").setTimeouts(5*second, longTimeout), s.addStaticClient("b").setTimeouts(3*second, longTimeout)
		s.formGroup(a, b)
		s.advanceTime(second)
		runSteps(a.heartbeat, b.sync)
		s.advanceTime(2 * second)
		runSteps(a.heartbeat, b.heartbeat, s.waitForJoinPhase)
	},
	"members with pending requests do not expire": func(s *script) {
		a, b := s.addDynamicClient("a"), s.addDynamicClient("b").setTimeouts(2*second, longTimeout)
		s.formGroup(a, b)
		b.setProtocols("v2", "range").join()
		s.advanceTime(3 * second)
		runSteps(a.join, b.sync)
		s.advanceTime(3 * second)
		a.sync()
		s.advanceTime(3 * second)
	},
	"rebalance timeout": func(s *script) {
		a, b, c := s.addStaticClient("a"), s.addDynamicClient("b"), s.addDynamicClient("c")
		s.formGroup(a.setTimeouts(longTimeout, 2*second), b.setTimeouts(longTimeout, 4*second), c.setTimeouts(longTimeout, 2*second))
		runSteps(c.setProtocols("v2", "range").join, s.waitForJoinPhase, c.sync, a.heartbeat)
		s.advanceTime(3 * second)
	},
	"only absent static members remain": func(s *script) {
		a, b := s.addStaticClient("a").setTimeouts(longTimeout, 2*second), s.addDynamicClient("b").setTimeouts(longTimeout, 2*second)
		s.formGroup(a, b)
		b.leave()
		s.advanceTime(5 * second)
		a.join()
	},
	"leader never syncs": func(s *script) {
		a, b := s.addStaticClient("a").setTimeouts(longTimeout, 3*second), s.addStaticClient("b").setTimeouts(longTimeout, 3*second)
		runSteps(a.joinAsNewMember, b.joinAsNewMember, s.waitForJoinPhase, b.sync)
		s.advanceTime(3 * second)
		b.join()
	},
	"superseded and abandoned requests": func(s *script) {
		a, b := s.addDynamicClient("a"), s.addDynamicClient("b")
		s.formGroup(a, b)
		runSteps(a.join, a.join, b.join, b.sync, b.sync)
		b.leave()
		runSteps(a.join, a.sync)
	},
	"leader leaves several candidates": func(s *script) {
		a, b, c := s.addStaticClient("a"), s.addStaticClient("b"), s.addStaticClient("c")
		s.formGroup(a, b, c)
		a.leave(coordcore.Identity{MemberID: "unknown"})
		runSteps(c.join, b.join)
	},
	"static restarts in Stable": func(s *script) {
		a, b := s.addStaticClient("a"), s.addStaticClient("b")
		s.formGroup(a, b)
		old := *b
		b.ClientID = "restarted"
		runSteps(b.setProtocols("v2", "range").joinAsNewMember, b.sync, old.heartbeat, old.sync, old.join, a.joinAsNewMember, a.sync)
		a.Version = 8
		runSteps(a.joinAsNewMember, a.sync, b.heartbeat)
		b.MemberID = ""
		b.leave()
	},
	"static restarts in a rebalance": func(s *script) {
		a, b := s.addStaticClient("a"), s.addStaticClient("b")
		s.formGroup(a, b)
		runSteps(a.join, a.joinAsNewMember, b.join, b.sync, b.joinAsNewMember, a.join)
	},
	"static restart before its sync": func(s *script) {
		a, b := s.addStaticClient("a").setTimeouts(longTimeout, 3*second), s.addStaticClient("b").setTimeouts(longTimeout, 3*second)
		runSteps(a.joinAsNewMember, b.joinAsNewMember, s.waitForJoinPhase, a.sync, b.joinAsNewMember, b.sync)
		s.advanceTime(3 * second)
	},
	"static restart with another session timeout": func(s *script) {
		a := s.addStaticClient("a").setTimeouts(3*second, longTimeout)
		s.formGroup(a)
		a.setTimeouts(6*second, longTimeout).joinAsNewMember()
		s.advanceTime(7 * second)
	},
	"static restart changes the selected protocol": func(s *script) {
		a := s.addStaticClient("a")
		s.formGroup(a)
		runSteps(a.setProtocols("v1", "range", "sticky").joinAsNewMember, a.setProtocols("v1", "sticky", "range").joinAsNewMember)
	},
	"tied votes": func(s *script) {
		a, b := s.addStaticClient("a"), s.addStaticClient("b")
		names := []string{"range", "roundrobin", "sticky", "cooperative-sticky", "balance-aware-sticky"}
		s.formGroup(a.setProtocols("v1", names...), b.setProtocols("v1", names...))
		for i := range names {
			for j := range i {
				a.setProtocols("v1", slices.Concat(names[i:], names[:i])...).join()
				b.setProtocols(names[i], slices.Concat(names[j:], names[:j])...).join()
			}
		}
	},
}

func runSteps(steps ...func()) {
	for _, step := range steps {
		step()
	}
}
