package loadsolver

import (
	"slices"

	"github.com/kassign/kassign/internal/assign/model"
)

// transaction is a sequence of steps that is committed or rolled back as a whole. Each
// bin set's transactionGain holds its penalty reduction.
type transaction struct {
	solver   *solver
	baseline []model.MemberIndex
	undoLog  []step // one inverse move per moved partition
}

func (s *solver) beginTransaction() transaction {
	for _, b := range s.binSets {
		b.transactionGain = 0
	}
	// The outcome must not depend on which partitions have already moved.
	tx := transaction{solver: s, baseline: s.baseline}
	s.baseline = s.owners
	return tx
}

func (tx *transaction) applyStep(st *step) {
	for _, p := range [...]int32{st.partition, st.swapped} {
		if p != noPartition {
			tx.undoLog = append(tx.undoLog, step{partition: p, destination: tx.solver.owners[p]})
		}
	}
	tx.solver.applyStep(st)
}

// isGainSignificant reports whether b's penalty reduction justifies the traffic that the
// transaction has moved. The threshold grows with sourceRatio, as the penalty's slope does.
func (tx *transaction) isGainSignificant(b *binSet, sourceRatio float64) bool {
	traffic := 0.0
	for _, inverse := range tx.undoLog {
		traffic += b.weights[inverse.partition]
	}
	return b.transactionGain > fastMax(minGain, tx.solver.minGainPerTraffic*traffic*(2*sourceRatio-1))
}

// commitIf ends the transaction, rolls it back unless succeeded is true, and returns succeeded.
func (tx *transaction) commitIf(succeeded bool) bool {
	if tx.solver.baseline = tx.baseline; !succeeded {
		for _, inverse := range slices.Backward(tx.undoLog) {
			tx.solver.movePartition(inverse.partition, inverse.destination)
		}
	}
	return succeeded
}
