// Package syncutil has helpers for non-blocking notification and cancellable sleep.
package syncutil

import (
	"context"
	"time"
)

// Signal sends on a channel of capacity one, unless the channel is full.
func Signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// Sleep waits for d and returns true, or returns false as soon as ctx ends.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
