package subject

import (
	"bytes"
	"context"
	"encoding/json"
	"net"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/controllerd/controllerd/internal/kafka/client"
	"github.com/controllerd/controllerd/tests/harness"
)

// OrdersInterval is how often a node reads its orders.
const OrdersInterval = 20 * time.Millisecond

// Orders are the faults that a node is to have. They lie in a file, so that
// they reach a node that is frozen, or has yet to start.
type Orders struct {
	// Lines gives the trouble on the connections that the node dials, by address.
	Lines map[string]harness.Trouble

	Disk    Disk
	Steps   []string      // the writes that Disk concerns, or all if empty
	Latency time.Duration // of every write

	// CrashMidOperation kills the node once it has applied part of an operation.
	CrashMidOperation bool
}

// Disk is what happens to a write.
type Disk string

// The disk faults.
const (
	Full  Disk = "full"
	Hang  Disk = "hang"  // until the orders change
	Crash Disk = "crash" // the node is killed just before it
)

// Write replaces the orders at a path.
func (o Orders) Write(path string) error {
	data, err := json.Marshal(o)
	if err != nil {
		return err
	}
	if err := os.WriteFile(path+".new", data, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// injector carries the orders out.
type injector struct {
	path   string
	orders atomic.Pointer[Orders]
	broke  atomic.Bool // it has failed or hung a write

	mu    sync.Mutex
	lines map[string]*harness.Line
}

// follow reads the orders now, and from now on.
func (s *injector) follow() {
	s.lines = map[string]*harness.Line{}
	s.orders.Store(new(Orders))
	last := s.read(nil)
	go func() {
		for range time.Tick(OrdersInterval) {
			last = s.read(last)
		}
	}()
}

func (s *injector) read(last []byte) []byte {
	var orders Orders
	data, err := os.ReadFile(s.path)
	if err != nil || bytes.Equal(data, last) || json.Unmarshal(data, &orders) != nil {
		return last // there are none yet, or no new ones
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.orders.Store(&orders)
	for address, line := range s.lines {
		line.Set(orders.Lines[address])
	}
	return data
}

func (s *injector) line(address string) *harness.Line {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lines[address] == nil {
		s.lines[address] = new(harness.Line)
		s.lines[address].Set(s.orders.Load().Lines[address])
	}
	return s.lines[address]
}

func (s *injector) dialThroughLines(dial client.DialFunc) client.DialFunc {
	return func(ctx context.Context, address string) (net.Conn, error) {
		return s.line(address).Dial(ctx, dial, address)
	}
}

func (s *injector) beforeWrite(step string) error {
	orders := s.orders.Load()
	time.Sleep(orders.Latency)
	if len(orders.Steps) > 0 && !slices.Contains(orders.Steps, step) {
		return nil
	}
	switch orders.Disk {
	case Full:
		s.broke.Store(true)
		return syscall.ENOSPC
	case Hang:
		s.broke.Store(true)
		for s.orders.Load().Disk == Hang {
			time.Sleep(OrdersInterval)
		}
	case Crash:
		crash()
	}
	return nil
}

func (s *injector) midOperation() {
	if s.orders.Load().CrashMidOperation {
		crash()
	}
}

func crash() {
	_ = syscall.Kill(os.Getpid(), syscall.SIGKILL) // a process may always signal itself
	select {}
}
