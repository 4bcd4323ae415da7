package mincostflow

import (
	"math"

	"github.com/kassign/kassign/internal/assign/bitset"
)

// UnitArcMatrix is a bit matrix of unit-capacity arcs from row nodes to column nodes.
// An entry takes 4 bits where an explicit arc takes 44 bytes, and a search scans 64
// entries at a time.
type UnitArcMatrix struct {
	network       *Network
	rows, columns matrixAxis
}

// Row is the index of a matrix row. Rows are numbered in insertion order.
type Row int32

// matrixAxis is the row-major or the column-major view of a UnitArcMatrix.
type matrixAxis struct {
	vectors []matrixVector
	// By vector, its neighbors on the opposite axis, and those whose arc has flow.
	arcs, saturated bitset.Matrix
	opposite        *matrixAxis
	// XOR with saturated gives the outgoing residual arcs: all ones for rows, zero for
	// columns.
	residualMask uint64
	// currentArc is where the next discharge starts. Vectors share it, so that successive
	// ones push round-robin to different heads.
	currentArc int32
	// The candidate cache holds, per search and potential, the opposite vectors not yet
	// ruled out. It makes a round about linear in the vectors instead of the arcs.
	candidateKeys [cacheSlotCount]candidateKey
	candidates    bitset.Matrix
}

// matrixVector is a row or a column.
type matrixVector struct {
	node Node
	cost int32 // of each arc of a row; zero for a column
}

// rowOrColumn identifies a matrixVector in its node's adjacency list.
type rowOrColumn struct {
	axis  *matrixAxis
	index int32
}

// AddUnitArcMatrix adds a matrix. columns indexes nodes, and rows is a capacity hint.
func (n *Network) AddUnitArcMatrix(nodes NodeRange, columns []int32, rows int) *UnitArcMatrix {
	m := &UnitArcMatrix{network: n}
	m.rows = matrixAxis{
		vectors: make([]matrixVector, 0, rows), opposite: &m.columns, residualMask: math.MaxUint64,
		arcs: bitset.NewMatrix(rows, len(columns)), saturated: bitset.NewMatrix(rows, len(columns)),
	}
	m.rows.arcs.Words, m.rows.saturated.Words = m.rows.arcs.Words[:0], m.rows.saturated.Words[:0]
	m.columns = matrixAxis{vectors: make([]matrixVector, len(columns)), opposite: &m.rows}
	for i, v := range columns {
		m.columns.vectors[i].node = nodes.At(v)
	}
	n.matrices = append(n.matrices, m)
	return m
}

// AddRow adds an arc of non-negative cost to each column in arcs. Those also in
// saturated start with a flow of 1, which requires a cost of zero.
func (m *UnitArcMatrix) AddRow(from Node, cost int32, arcs, saturated bitset.Set) Row {
	rows, row := &m.rows, m.NextRow()
	rows.vectors = append(rows.vectors, matrixVector{from, cost})
	rows.arcs.Words, rows.saturated.Words = append(rows.arcs.Words, arcs...), append(rows.saturated.Words, saturated...)
	for column := range saturated.All() {
		m.network.AddSupply(from, -1)
		m.network.AddSupply(m.columns.vectors[column].node, 1)
	}
	return row
}

// NextRow returns the index of the next row to be added.
func (m *UnitArcMatrix) NextRow() Row { return Row(len(m.rows.vectors)) }

// SaturatedArcs returns a read-only view of the columns with flow from row.
func (m *UnitArcMatrix) SaturatedArcs(row Row) bitset.Set { return m.rows.saturated.Row(int32(row)) }

// buildColumnAxis builds the column-major view, after the last AddRow.
func (m *UnitArcMatrix) buildColumnAxis() {
	rows, columns := len(m.rows.vectors), len(m.columns.vectors)
	m.columns.arcs, m.columns.saturated = m.rows.arcs.Transpose(rows, columns), m.rows.saturated.Transpose(rows, columns)
}

// reverseArcs reverses the direction of every arc.
func (m *UnitArcMatrix) reverseArcs() {
	m.rows.residualMask, m.columns.residualMask = m.columns.residualMask, m.rows.residualMask
	for i := range m.rows.vectors {
		m.rows.vectors[i].cost *= -1
	}
}

func (p rowOrColumn) node() Node { return p.axis.vectors[p.index].node }

// cost returns the vector's cost. A residual arc costs its tail's less its head's.
func (p rowOrColumn) cost() int64 { return int64(p.axis.vectors[p.index].cost) }

// toggleFlow switches the flow on an arc between 0 and 1.
func (p rowOrColumn) toggleFlow(arcIndex int32) {
	p.axis.saturated.Row(p.index).Flip(arcIndex)
	p.axis.opposite.saturated.Row(arcIndex).Flip(p.index)
}

type candidateKey struct {
	round     int // searchCount in a search; its negation in the discharges that follow
	potential int64
}

const (
	cacheSlotBits  = 3
	cacheSlotCount = 1 << cacheSlotBits
)

// lookUpCandidates returns the candidates for key. The cache is direct-mapped, and an
// eviction only repeats work.
func (s *matrixAxis) lookUpCandidates(key candidateKey) bitset.Set {
	if s.candidates.Words == nil {
		s.candidates = bitset.NewMatrix(cacheSlotCount, len(s.opposite.vectors))
	}
	const goldenRatio = 0x9e3779b97f4a7c15
	slot := int32(uint64(key.potential) * goldenRatio >> (64 - cacheSlotBits))
	candidates := s.candidates.Row(slot)
	if s.candidateKeys[slot] != key {
		s.candidateKeys[slot] = key
		for w := range candidates {
			candidates[w] = math.MaxUint64
		}
	}
	return candidates
}
