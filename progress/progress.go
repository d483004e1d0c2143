// Package progress carries news of long work to whoever started it, through its context.
package progress

import (
	"context"
	"fmt"
)

// A Listener is called from the goroutine that does the work.
type Listener interface {
	// Note says something that the user should know now.
	Note(text string)
	// Advance says how far a stage has come. Each stage starts with done = 0.
	Advance(stage string, done, total int)
}

type key struct{}

// With returns a context whose work reports to the listener.
func With(ctx context.Context, l Listener) context.Context { return context.WithValue(ctx, key{}, l) }

// Note formats a note for the listener, if there is one.
func Note(ctx context.Context, format string, args ...any) {
	if l, ok := ctx.Value(key{}).(Listener); ok {
		l.Note(fmt.Sprintf(format, args...))
	}
}

// Advance tells the listener, if there is one, and returns an error if the work should stop.
func Advance(ctx context.Context, stage string, done, total int) error {
	if l, ok := ctx.Value(key{}).(Listener); ok {
		l.Advance(stage, done, total)
	}
	return ctx.Err()
}

// Each does the units of a stage in order, until one fails or the work is cancelled.
func Each(ctx context.Context, stage string, total int, do func(i int) error) error {
	for i := range total {
		if err := Advance(ctx, stage, i, total); err != nil {
			return err
		}
		if err := do(i); err != nil {
			return err
		}
	}
	return Advance(ctx, stage, total, total)
}
