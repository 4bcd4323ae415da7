// Package contextcall bounds a call that takes no context, or may ignore it.
package contextcall

import (
	"context"
	"fmt"
)

// Call calls work, and gives up on it when ctx ends. A panic becomes an error.
// It is for calls that take no context, or may ignore theirs.
func Call[T any](ctx context.Context, work func() (T, error)) (T, error) {
	type outcome struct {
		value T
		err   error
	}
	done := make(chan outcome, 1)
	go func() {
		var o outcome
		defer func() {
			if cause := recover(); cause != nil {
				o.err = fmt.Errorf("panic: %v", cause)
			}
			done <- o
		}()
		o.value, o.err = work()
	}()
	select {
	case o := <-done:
		return o.value, o.err
	case <-ctx.Done():
		var none T
		return none, ctx.Err()
	}
}
