// Package conditionlog logs a condition when it starts and when it ends, however often
// it is observed in between.
package conditionlog

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
)

// Condition identifies a fault. For one that can end, the value describes the healthy
// state and completes the message "kassign: resolved: ...".
type Condition string

// Logger is safe for concurrent use.
type Logger struct {
	// Output is nil for whatever slog.Default returns at the time of each message.
	Output *slog.Logger
	// GroupID and Strategy are added to every message.
	GroupID, Strategy string

	hasWarned atomic.Bool // lets Resolve skip the lock on a healthy member
	mu        sync.Mutex
	active    map[Condition]string // the last message of each unresolved condition
}

// IsEnabled reports whether messages of a level are logged.
func (l *Logger) IsEnabled(level slog.Level) bool {
	return cmp.Or(l.Output, slog.Default()).Enabled(context.Background(), level)
}

// Log logs a message unconditionally.
func (l *Logger) Log(level slog.Level, message string, attrs ...slog.Attr) {
	attrs = append(attrs, slog.String("strategy", l.Strategy))
	if l.GroupID != "" {
		attrs = append(attrs, slog.String("group", l.GroupID))
	}
	cmp.Or(l.Output, slog.Default()).LogAttrs(context.Background(), level, "kassign: "+message, attrs...)
}

// Warn logs message unless it repeats the condition's last one. Values that vary
// between observations, such as the text of an error, belong in attrs.
func (l *Logger) Warn(condition Condition, message string, attrs ...slog.Attr) {
	l.LogOnce(slog.LevelWarn, condition, message, attrs...)
}

// LogOnce is Warn at any level.
func (l *Logger) LogOnce(level slog.Level, condition Condition, message string, attrs ...slog.Attr) {
	l.hasWarned.Store(true)
	if l.swapMessage(condition, message) != message {
		l.Log(level, message, attrs...)
	}
}

// Resolve logs the end of a condition, if it is active.
func (l *Logger) Resolve(condition Condition) {
	if l.hasWarned.Load() && l.swapMessage(condition, "") != "" {
		l.Log(slog.LevelInfo, "resolved: "+string(condition))
	}
}

func (l *Logger) swapMessage(condition Condition, message string) (previous string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.active == nil {
		l.active = map[Condition]string{}
	}
	previous, l.active[condition] = l.active[condition], message
	return previous
}
