package member_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/internal/group/member"
	"github.com/kassign/kassign/strategies"
)

// negativeCost declares a cost without going through the TopicCost option.
type negativeCost struct{ strategies.Strategy }

func (negativeCost) Needs() strategies.Needs {
	source := func(context.Context, map[string]int) (map[string][]float64, error) { return nil, nil }
	return strategies.Needs{Traffic: &strategies.TrafficNeeds{TopicCost: map[string]float64{"t": -1}, Source: source}}
}

func TestInvalidDeclaredCostIsRejected(t *testing.T) {
	_, err := member.New(negativeCost{strategies.LoadAware()}, member.Options{})
	assert.ErrorContains(t, err, `TopicCost gives topic "t" the cost -1`)
}

// standardNameStrategy offers another strategy as "cooperative-sticky".
type standardNameStrategy struct{ strategies.Strategy }

func (standardNameStrategy) Name() string                  { return strategies.CooperativeStickyName }
func (u standardNameStrategy) Unwrap() strategies.Strategy { return u.Strategy }

func TestStandardProtocolRejectsHostAndCapacity(t *testing.T) {
	for _, option := range []strategies.Option{strategies.Host("h"), strategies.Capacity(2)} {
		_, err := member.New(standardNameStrategy{strategies.BalanceAware(option)}, member.Options{})
		require.ErrorContains(t, err, "no field for a host or a capacity")
	}
	_, err := member.New(standardNameStrategy{strategies.BalanceAware()}, member.Options{})
	assert.NoError(t, err)
}
