// Package harness runs whole clusters as child processes on loopback: quorums of
// controllerd or KRaft, and stock Kafka brokers. Everything returns errors, for
// programs; the functions that take a testing.TB add failing and cleaning up.
package harness

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

// Patience bounds every wait whose context has no deadline. It is generous
// because tests share their machine.
const Patience = 2 * time.Minute

type fatalError struct{ error }

func (e fatalError) Unwrap() error { return e.error }

// Fatal marks an error that waiting will not cure, so that Until returns it at once.
func Fatal(err error) error {
	if err == nil {
		return nil
	}
	return fatalError{err}
}

// Until polls check until it returns nil, and otherwise reports its last failure.
func Until(ctx context.Context, check func(context.Context) error) error {
	if _, ok := ctx.Deadline(); !ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, Patience)
		defer cancel()
	}
	var last error
	for start := time.Now(); ; {
		err := check(ctx)
		if _, fatal := errors.AsType[fatalError](err); fatal || err == nil {
			return err
		}
		if last == nil || ctx.Err() == nil { // a check that was cut short says little
			last = err
		}
		select {
		case <-time.After(min(2*time.Millisecond+time.Since(start)/20, 200*time.Millisecond)):
		case <-ctx.Done():
			return fmt.Errorf("gave up after %v: %w", time.Since(start).Round(time.Millisecond), last)
		}
	}
}

// claimed keeps the sockets behind FreeAddress from the garbage collector.
var claimed sync.Map

// FreeAddress returns a loopback address that stays free for this process, even
// while its server is down. The port lies below the range that the kernel gives
// to outgoing connections, and holding its UDP twin keeps other tests off it.
func FreeAddress() (string, error) {
	const lowest, highest = 12000, 32000
	var err error
	for range 100 {
		address := fmt.Sprintf("127.0.0.1:%d", lowest+rand.N(highest-lowest))
		if err = claim(address); err == nil {
			return address, nil
		}
	}
	return "", fmt.Errorf("find a free port: %w", err)
}

func claim(address string) error {
	twin, err := net.ListenPacket("udp", address)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return errors.Join(err, twin.Close())
	}
	claimed.Store(address, twin)
	return listener.Close()
}

// each calls do for all items side by side.
func each[T any](items []T, do func(T) error) error {
	errs := make([]error, len(items))
	var wg sync.WaitGroup
	for i, item := range items {
		wg.Go(func() { errs[i] = do(item) })
	}
	wg.Wait()
	return errors.Join(errs...)
}

// allOrFirstFailure waits for all items side by side. One that has exited then
// ends the wait, although the others would go on waiting for it.
func allOrFirstFailure[T any](ctx context.Context, items []T, await func(T, context.Context) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, item := range items {
		group.Go(func() error { return await(item, ctx) })
	}
	return group.Wait()
}
