package strategies

import (
	"cmp"
	"slices"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/kassign/kassign/internal/assign/model"
)

// javaOrder lists members as Java's assignors do: static members by instance ID,
// then the others by member ID.
type javaOrder struct {
	members     []int32        // by rank; nil if that is the group's own order
	subscribers model.CSRLists // the ranks in each subscriber set
}

func computeJavaOrder(g *model.Group) javaOrder {
	members := g.Members()
	compare := func(a, b int32) int {
		x, y := g.InstanceID(a), g.InstanceID(b)
		switch {
		case x == y:
			return compareUTF16(members[a].ID, members[b].ID)
		case x == "":
			return 1
		case y == "":
			return -1
		}
		return compareUTF16(x, y)
	}
	var order []int32
	for m := int32(1); int(m) < len(members); m++ {
		if compare(m-1, m) > 0 {
			order = model.NewIndexRange(len(members))
			slices.SortStableFunc(order, compare)
			break
		}
	}
	return javaOrder{order, g.Subscribers(order)}
}

func (o *javaOrder) getMember(rank int32) model.MemberIndex {
	if o.members != nil {
		rank = o.members[rank]
	}
	return model.MemberIndex(rank)
}

// compareUTF16 is Java's String.compareTo. It differs from byte order only where
// a character above U+FFFF meets one from U+E000 to U+FFFF.
func compareUTF16(a, b string) int {
	i := 0
	for i+8 <= min(len(a), len(b)) && a[i:i+8] == b[i:i+8] {
		i += 8
	}
	for i < len(a) && i < len(b) && a[i] == b[i] {
		i++
	}
	switch {
	case i == len(a) || i == len(b):
		return cmp.Compare(len(a), len(b))
	case a[i] < utf8.RuneSelf || b[i] < utf8.RuneSelf:
		return cmp.Compare(a[i], b[i])
	}
	return slices.Compare(utf16.Encode([]rune(a)), utf16.Encode([]rune(b)))
}
