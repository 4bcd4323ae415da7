package livetest

import (
	"context"
	"log/slog"
	"slices"
	"sync"

	"github.com/kassign/kassign/strategies"
)

// EventRecorder records the assignments and log messages of one run of a member. It is safe for concurrent use.
type EventRecorder struct {
	mu          sync.Mutex
	assignments []strategies.Assignment
	messages    map[slog.Level][]string
}

// Assignments returns the arguments of the OnAssignment calls, oldest first.
func (r *EventRecorder) Assignments() []strategies.Assignment {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.assignments)
}

// LastAssignment returns the last of Assignments, or the zero value if there is none.
func (r *EventRecorder) LastAssignment() strategies.Assignment {
	assignments := append([]strategies.Assignment{{}}, r.Assignments()...)
	return assignments[len(assignments)-1]
}

// Messages returns the messages logged at level, oldest first.
func (r *EventRecorder) Messages(level slog.Level) []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.messages[level])
}

// OnAssignment is the adapter's OnAssignment hook.
func (r *EventRecorder) OnAssignment(assignment strategies.Assignment) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.assignments = append(r.assignments, assignment)
}

// Logger returns a logger that records into r.
func (r *EventRecorder) Logger() *slog.Logger {
	return slog.New(recordingHandler{slog.DiscardHandler, r})
}

type recordingHandler struct {
	slog.Handler
	*EventRecorder
}

func (recordingHandler) Enabled(context.Context, slog.Level) bool { return true }

func (h recordingHandler) Handle(_ context.Context, record slog.Record) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.messages == nil {
		h.messages = map[slog.Level][]string{}
	}
	h.messages[record.Level] = append(h.messages[record.Level], record.Message)
	return nil
}
