package bitset

// Matrix is a row-major bit matrix. Each row starts at a word boundary.
type Matrix struct {
	WordsPerRow int
	Words       Set
}

// NewMatrix returns a matrix with no bit set.
func NewMatrix(rowCount, columnCount int) Matrix {
	return Matrix{WordCount(columnCount), make(Set, rowCount*WordCount(columnCount))}
}

// Row returns a view of row i.
func (m Matrix) Row(i int32) Set { return m.Words[int(i)*m.WordsPerRow:][:m.WordsPerRow] }

// Has reports whether the bit at row and column is set.
func (m Matrix) Has(row, column int32) bool {
	return m.Words[int(row)*m.WordsPerRow+int(column>>6)]&(1<<(column&63)) != 0
}

// Transpose returns the transpose of m, which has the given dimensions.
func (m Matrix) Transpose(rowCount, columnCount int) Matrix {
	t := NewMatrix(columnCount, rowCount)
	for top := 0; top < rowCount; top += 64 {
		for w := range m.WordsPerRow {
			var tile [64]uint64
			var union uint64
			for i := range min(64, rowCount-top) {
				tile[i] = m.Words[(top+i)*m.WordsPerRow+w]
				union |= tile[i]
			}
			if union == 0 {
				continue
			}
			transposeTile(&tile)
			for i := range min(64, columnCount-w<<6) {
				t.Words[(w<<6+i)*t.WordsPerRow+top>>6] = tile[i]
			}
		}
	}
	return t
}

// transposeTile transposes a 64x64 bit matrix by swapping its off-diagonal
// quadrants, then those of each quadrant, down to single bits.
func transposeTile(tile *[64]uint64) {
	for half, mask := 32, uint64(1<<32-1); half > 0; half, mask = half/2, mask^mask<<(half/2) {
		for i := 0; i < 64; i = (i + half + 1) &^ half {
			upper, lower := &tile[i&63], &tile[(i+half)&63]
			difference := (*upper>>(half&63) ^ *lower) & mask
			*upper ^= difference << (half & 63)
			*lower ^= difference
		}
	}
}
