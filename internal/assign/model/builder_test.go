package model

import (
	"bytes"
	"runtime"
	"testing"
	"weak"

	"github.com/stretchr/testify/require"
)

func TestGroupDoesNotRetainJoinResponse(t *testing.T) {
	buildGroup := func() (*Group, weak.Pointer[byte]) {
		response := bytes.Repeat([]byte("tihru"), 1000)
		aliasField := func(i int) string { return AliasAsString(response[i : i+1]) }
		builder := NewBuilder(1)
		subscription, err := builder.InternSubscription([]string{aliasField(0)})
		require.NoError(t, err)
		_, err = builder.AddMember("a", subscription)
		require.NoError(t, err)
		builder.SetInstanceIDAndRack(aliasField(1), aliasField(3))
		builder.SetHost(aliasField(2), 1)
		builder.SetUserData(aliasField(4))
		group, err := builder.Build(func(string) int32 { return int32(len(response) / 2500) })
		require.NoError(t, err)
		return group, weak.Make(&response[0])
	}
	group, response := buildGroup()
	runtime.GC()
	require.Nil(t, response.Value())
	require.Equal(t, MemberDetails{InstanceID: "i", Host: "h", Rack: "r", UserData: "u"}, group.MemberDetails(0))

	group = group.WithOtherPartitionCounts(map[string]int32{"t": 9, "other": 5})
	require.Equal(t, int32(2), group.LookUpPartitionCount("t"))
	require.Equal(t, int32(5), group.LookUpPartitionCount("other"))
}
