package wait

import "context"

// Lock is a lock that can be waited for with a context. DESIGN.md gives the order
// in which they are taken.
type Lock chan struct{}

// NewLock returns a lock that is free.
func NewLock() Lock { return make(Lock, 1) }

// Take waits for the lock until ctx ends.
func (l Lock) Take(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case l <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Try takes the lock if it is free.
func (l Lock) Try() bool {
	select {
	case l <- struct{}{}:
		return true
	default:
		return false
	}
}

// Release frees the lock. Any goroutine may call it.
func (l Lock) Release() { <-l }
