package bitset

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTransposeSwapsRowsAndColumns(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 100 {
		rowCount, columnCount := 1+random.IntN(200), 1+random.IntN(200)
		m, expected := NewMatrix(rowCount, columnCount), NewMatrix(columnCount, rowCount)
		for range random.IntN(1_000) {
			row, column := int32(random.IntN(rowCount)), int32(random.IntN(columnCount))
			require.Equal(t, expected.Row(column).Has(row), m.Has(row, column))
			m.Row(row).Add(column)
			expected.Row(column).Add(row)
		}
		require.Equal(t, expected, m.Transpose(rowCount, columnCount))
	}
}
