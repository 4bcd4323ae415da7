package sim

import (
	"cmp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/kassign/kassign/coordcore"
)

type numberedHandler int

func (numberedHandler) handleEvent() {}

func TestEventQueueMatchesStableSort(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		type event struct {
			at      time.Duration
			handler eventHandler
		}
		var fast eventQueue
		var naive []event
		now, added := time.Duration(0), 0
		t.Repeat(map[string]func(*rapid.T){
			"add": func(t *rapid.T) {
				for _, delay := range rapid.SliceOf(rapid.OneOf(rapid.Int64Range(0, 3), rapid.Int64Range(0, int64(time.Hour)))).Draw(t, "delays") {
					added++
					e := event{now + time.Duration(delay), numberedHandler(added)}
					fast.push(e.at, e.handler)
					naive = append(naive, e)
				}
				slices.SortStableFunc(naive, func(a, b event) int { return cmp.Compare(a.at, b.at) })
			},
			"take": func(t *rapid.T) {
				for range rapid.IntRange(0, len(naive)).Draw(t, "count") {
					now, _ = fast.peekTime()
					actual := event{now, fast.pop()}
					require.Equal(t, naive[0], actual)
					naive = naive[1:]
				}
				_, pending := fast.peekTime()
				require.Equal(t, len(naive) > 0, pending)
			},
		})
	})
}

func TestMemberSorterMatchesFullSort(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var order memberSorter
		for _, numbers := range rapid.SliceOf(rapid.SliceOfDistinct(rapid.IntRange(0, 12), rapid.ID)).Draw(t, "generations") {
			var members []coordcore.Member
			var expected, actual []string
			for _, number := range numbers {
				expected = append(expected, strconv.Itoa(number))
				members = append(members, coordcore.Member{Identity: coordcore.Identity{MemberID: strconv.Itoa(number)}})
			}
			for _, i := range order.sortByID(members) {
				actual = append(actual, members[i].MemberID)
			}
			slices.Sort(expected)
			require.Equal(t, expected, actual)
		}
	})
}
