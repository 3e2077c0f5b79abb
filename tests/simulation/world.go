package simulation

import (
	"encoding/binary"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/controllerd/controllerd/inactivity"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/metadata"
)

// Kafka's defaults, and the longest that an idle controller rests.
const (
	sessionTimeout    = 9 * time.Second
	heartbeatInterval = 2 * time.Second
	tickLength        = 500 * time.Millisecond
	clusterID         = "simulated"
)

// world is a whole cluster: a clock, a network, controllers and brokers.
type world struct {
	shape
	seed       uint64
	source     *rand.ChaCha8
	random     *rand.Rand
	began, now time.Time
	network    []func() // requests and replies on their way
	lossy      bool     // replies may be lost

	quorum      *quorum
	brokers     []*broker // broker i+1 is at i
	clients     *clients
	audit       *audit
	snapshotted map[kraft.SnapshotID]*metadata.State // what each snapshot for brokers was made of

	report Report
	trace  io.Writer
	bug    sabotage
}

// sabotage is where a test plants a bug, to show that a checker finds it.
type sabotage struct {
	step          func(*world)
	draft         func(*world, *metadata.Draft)
	released      func(*world, metadata.Offset) metadata.Offset
	highWatermark func(*broker, metadata.Offset) metadata.Offset
	record        func(*broker, kraft.Record) kraft.Record // after its bytes were checked
	snapshot      func([]byte) []byte
	survey        func(*inactivity.Survey)
}

func newWorld(seed uint64, s shape) *world {
	var key [32]byte
	binary.LittleEndian.PutUint64(key[:], seed)
	w := &world{shape: s, seed: seed, source: rand.NewChaCha8(key), now: time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)}
	w.snapshotted = map[kraft.SnapshotID]*metadata.State{}
	w.began, w.clients = w.now, newClients(w)
	w.random = rand.New(w.source)
	for id := range int32(s.brokers) {
		w.brokers = append(w.brokers, newBroker(w, id+1))
	}
	return w
}

// boot founds the quorum, and starts every broker.
func (w *world) boot() {
	w.audit = newAudit(w)
	w.quorum = newQuorum(w)
	w.quorum.elect()
	w.heal()
}

// state returns the committed state, as the leader has it.
func (w *world) state() *metadata.State { return w.quorum.leader.fsm.Image().State }

func (w *world) logf(format string, args ...any) {
	if w.trace != nil {
		fmt.Fprintf(w.trace, format+"\n", args...)
	}
}

func (w *world) violation(g Guarantee, format string, args ...any) *Violation {
	return &Violation{Seed: w.seed, Step: w.report.Steps, Guarantee: g, Detail: fmt.Sprintf(format, args...)}
}

// violate ends the run: see guard.
func (w *world) violate(g Guarantee, format string, args ...any) {
	panic(w.violation(g, format, args...))
}

func (w *world) must(err error) {
	if err != nil {
		w.violate(NoFault, "%v", err)
	}
}

func (w *world) send(arrive func()) { w.network = append(w.network, arrive) }

func (w *world) losesReply() bool { return w.lossy && w.random.IntN(10) == 0 }

func (w *world) deliver(i int) {
	arrive := w.network[i]
	w.network = slices.Delete(w.network, i, i+1)
	arrive()
}

// flush lets the network and the writer finish all that they have in hand.
func (w *world) flush() {
	const patience = 100_000
	for range patience {
		for len(w.network) > 0 {
			w.deliver(0)
		}
		if !w.quorum.turn(committed) && len(w.network) == 0 {
			return
		}
	}
	w.violate(Heals, "the writer still has work after %d turns", patience)
}

// tick moves the clock, sends the heartbeats that are due, and wakes the sweeper and the writer.
func (w *world) tick(d time.Duration) {
	w.now = w.now.Add(d)
	for _, b := range w.brokers {
		if w.now.Sub(b.heardAt) >= heartbeatInterval {
			b.beat()
		}
	}
	for _, loop := range w.quorum.leader.sweeper {
		loop.wake()
	}
	w.audit.noteLapses()
	w.quorum.turn(committed)
	w.audit.checkDeadFenced()
}

// stall freezes the controller's process. It wakes to run its periodic tasks before it
// reads the heartbeats that are waiting in its sockets.
func (w *world) stall(d time.Duration) {
	w.logf("the controller stands still for %s", d)
	for _, b := range w.brokers {
		b.beat()
	}
	w.now = w.now.Add(d)
	w.quorum.leader.since = w.now
	for _, b := range w.brokers {
		if b.inTouch() {
			b.heardAt = w.now
		}
	}
	w.audit.noteLapses()
	w.quorum.turn(committed)
	for _, b := range w.brokers {
		b.beat()
	}
}

func (w *world) healBrokers() {
	for _, b := range w.brokers {
		b.heal()
		w.flush()
	}
}

// heal ends every fault, and runs until nothing is left to do.
func (w *world) heal() {
	const patience = 5 * time.Minute
	w.lossy = false
	for deadline := w.now.Add(patience); ; w.tick(tickLength) {
		w.healPlans()
		w.healBrokers()
		broken, detail := w.audit.unfinished()
		if broken == "" {
			break
		}
		if w.now.After(deadline) {
			w.violate(broken, "%s, %s after the last fault", detail, patience)
		}
	}
	for _, n := range w.quorum.nodes {
		w.quorum.compare(n)
	}
}
