package coordcore_test

import (
	"fmt"
	"time"

	"github.com/kassign/kassign/coordcore"
)

// Two static members start a second apart. The initial delay puts them in one
// generation, and the leader's plan reaches both.
func Example() {
	c := coordcore.New(coordcore.DefaultConfig())
	hosts := []string{"ant", "bee"} // a token is an index into hosts

	for i, host := range hosts {
		c.Advance(time.Duration(i) * time.Second)
		c.Join(coordcore.Token(i), coordcore.JoinRequest{
			Version:          coordcore.LatestJoinVersion,
			Group:            "orders",
			InstanceID:       host,
			SessionTimeout:   45 * time.Second,
			RebalanceTimeout: time.Minute,
			ProtocolType:     "consumer",
			Protocols:        []coordcore.Protocol{{Name: "range"}},
		})
	}

	var joins []coordcore.JoinReply
	for len(joins) == 0 {
		deadline, _ := c.NextDeadline()
		c.Advance(deadline)
		joins = c.Drain().Joins
	}
	fmt.Printf("at %v, %s leads generation %d\n", c.Now(), joins[0].Leader, joins[0].Generation)

	for _, join := range joins {
		req := coordcore.SyncRequest{Group: "orders", MemberID: join.MemberID, Generation: join.Generation}
		for i, m := range join.Members { // empty except for the leader
			data := fmt.Appendf(nil, "partition %d", i)
			req.Assignments = append(req.Assignments, coordcore.Assignment{MemberID: m.MemberID, Data: data})
		}
		c.Sync(join.Token, req)
	}
	for _, sync := range c.Drain().Syncs {
		fmt.Printf("%s gets %s\n", hosts[sync.Token], sync.Assignment)
	}
	fmt.Println(c.Describe("orders").State)

	// Output:
	// at 6s, ant-1 leads generation 1
	// ant gets partition 0
	// bee gets partition 1
	// Stable
}
