// Package simulation runs the controller's pure core under seeded faults, with
// no Raft, socket or real clock, and checks its guarantees after every commit.
//
// The rules, the writer's turn, the FSM, the feed and the sweeper's plan are
// the real ones. The Raft log is a slice, and brokers are models that know only
// what Kafka's bytes and the replies tell them. A seed fixes the cluster's shape
// and every step, so a run replays exactly.
package simulation

import (
	"fmt"
	"io"
	"math/rand/v2"
	"runtime/debug"
	"time"

	"github.com/controllerd/controllerd/internal/metadata"
)

// Guarantee is a promise that has a checker.
type Guarantee string

// The guarantees.
const (
	TrueGauges       Guarantee = "gauges and counts equal a recount"
	LeaderInISR      Guarantee = "a leader is in its ISR"
	EpochsAgree      Guarantee = "epochs never fall, and brokers derive the same partitions"
	OneLeader        Guarantee = "no partition has two leaders in one epoch"
	NodesAgree       Guarantee = "nodes have the same state at the same position"
	OneLog           Guarantee = "brokers see the same record at the same offset"
	Restores         Guarantee = "a snapshot restores to the same state"
	UniqueProducers  Guarantee = "no producer id is given twice"
	WritesSurvive    Guarantee = "acknowledged writes survive, and no topic is deleted unasked"
	LiveNotFenced    Guarantee = "no live broker is fenced"
	DeadFenced       Guarantee = "a dead broker is fenced"
	DeletionsEnd     Guarantee = "a deletion completes when its brokers have let go, and no sooner"
	ValidTransitions Guarantee = "no replica makes an invalid transition"
	MessagesSurvive  Guarantee = "no acknowledged message is lost without an unclean election"
	UsedTopicsStay   Guarantee = "a topic that is in use, or holds messages, is never deleted for inactivity"
	UsedTopicsReopen Guarantee = "a closed topic that is used comes back"
	ClosingKeeps     Guarantee = "closing and reopening a topic lose no acknowledged message"
	GraceHolds       Guarantee = "a topic in its grace has no leader, and stays for the whole of it"
	UndeleteKeeps    Guarantee = "an undeleted topic has every acknowledged message"
	ProtectedStay    Guarantee = "a protected topic is never removed"
	RedundancyKept   Guarantee = "a drain or rebalance leaves no partition with fewer replicas, or fewer in sync"
	DrainedSpared    Guarantee = "a drained broker gets no new replica"
	PlansPaced       Guarantee = "a plan copies a bounded number of partitions, each under its throttle"
	PlansEnd         Guarantee = "a plan ends, and leaves no throttle, nor a replica on a broker that it has drained"
	FaultsConfined   Guarantee = "a rule that meets a bug fails its own request, and commits nothing"
	Heals            Guarantee = "the cluster heals once faults stop"
	NoFault          Guarantee = "no rule panics or writes a record that does not apply"
)

// Guarantees lists all that Run checks.
func Guarantees() []Guarantee {
	return []Guarantee{
		TrueGauges, LeaderInISR, EpochsAgree, OneLeader, NodesAgree, OneLog, Restores, UniqueProducers,
		WritesSurvive, LiveNotFenced, DeadFenced, DeletionsEnd, ValidTransitions, MessagesSurvive,
		UsedTopicsStay, UsedTopicsReopen, ClosingKeeps, GraceHolds, UndeleteKeeps, ProtectedStay, FaultsConfined, Heals, NoFault,
		RedundancyKept, DrainedSpared, PlansPaced, PlansEnd,
	}
}

// Violation is a broken guarantee. The same seed and steps break it again.
type Violation struct {
	Seed      uint64
	Step      int
	Guarantee Guarantee
	Detail    string
}

func (v *Violation) Error() string {
	return fmt.Sprintf("seed %d, step %d: %s (broken: %s)", v.Seed, v.Step, v.Detail, v.Guarantee)
}

// Options choose a run.
type Options struct {
	Seed  uint64
	Steps int
	// Trace, if not nil, gets a line for each event and each committed record.
	Trace io.Writer
}

// Report says what a run has exercised.
type Report struct {
	Steps, Entries, Records      int
	Failovers, Restores, Crashes int
	Deletions, Messages          int // completed, and acknowledged
	Holds, BrokerSnapshots       int // fetches cut short before a removal, and answered by a snapshot
	Surveys, Faults              int // begun, and planted in rules
	Closed, Reopened, Swept      int // topics; the last were deleted for inactivity
	Undeleted                    int
	Drains, Rebalances           int // that moved a partition, and finished
	// Digest is a hash of the whole Raft log.
	Digest uint32
}

// Run takes random steps, then stops all faults and waits for the cluster to
// heal. Its error is a *Violation.
func Run(o Options) (Report, error) { return run(o, sabotage{}) }

func run(o Options, bug sabotage) (Report, error) {
	w := newWorld(o.Seed, randomShape(o.Seed))
	w.trace, w.bug = o.Trace, bug
	violation := w.guard(func() {
		w.boot()
		for w.report.Steps < o.Steps {
			w.step()
		}
		w.heal()
	})
	if violation != nil {
		return w.report, violation
	}
	return w.report, nil
}

// guard runs f, and returns the violation that ended it, if one did.
func (w *world) guard(f func()) (violation *Violation) {
	defer func() {
		switch failure := recover().(type) {
		case nil:
		case *Violation:
			violation = failure
		default:
			violation = w.violation(NoFault, "panic: %v\n%s", failure, debug.Stack())
		}
	}()
	f()
	return nil
}

// shape is what stays the same throughout a run.
type shape struct {
	brokers, dirs int
	release       string
	minISR        int
	calm          int // one in so many of the faults drawn for brokers happens
	limits        metadata.Limits
	retention     int // bytes of log for brokers
	isrInterval   time.Duration
	electionTimer time.Duration
	deleteEnabled bool
	deletionWaits bool   // for a reassignment
	inactive      string // what is done to inactive topics: close, delete, or nothing
	sweepInterval time.Duration
	grace         time.Duration
}

func defaultShape() shape {
	return shape{
		brokers: 3, dirs: 1, release: "4.4", minISR: 1, limits: metadata.DefaultLimits(), retention: 64 << 20,
		isrInterval: 5 * time.Second, electionTimer: 5 * time.Minute, deleteEnabled: true, deletionWaits: true,
		sweepInterval: time.Second,
	}
}

// tinyLimits make every operation span slices, parts and transactions.
var tinyLimits = metadata.Limits{PartBytes: 48, SliceBytes: 40, SliceEffort: 130, BatchRecords: 3}

func randomShape(seed uint64) shape {
	s, random := defaultShape(), rand.New(rand.NewPCG(seed, 0))
	s.brokers, s.dirs, s.minISR = 3+random.IntN(3), 1+random.IntN(2), 1+random.IntN(2)
	s.calm = pick(random, []int{1, 3, 8})
	s.release = pick(random, []string{"3.9", "4.0", "4.4", "4.4", "4.4"})
	s.limits = pick(random, []metadata.Limits{s.limits, tinyLimits})
	s.retention = pick(random, []int{2 << 10, 32 << 10})
	s.isrInterval = pick(random, []time.Duration{0, s.isrInterval, s.isrInterval, time.Minute})
	s.electionTimer, s.deletionWaits = 20*time.Second, random.IntN(4) > 0
	s.inactive, s.sweepInterval = pick(random, []string{"", "close", "delete"}), 200*time.Millisecond
	s.grace = pick(random, []time.Duration{0, 0, 3 * time.Second, 20 * time.Second})
	if s.inactive == "close" {
		s.brokers = 5 // two are set aside
	}
	return s
}

// pick returns one of the items, or the zero value if there is none.
func pick[T any](random *rand.Rand, items []T) (item T) {
	if len(items) == 0 {
		return item
	}
	return items[random.IntN(len(items))]
}
