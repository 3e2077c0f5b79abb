package simulation

import (
	"bytes"
	"errors"
	"hash/crc32"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/controllerd/controllerd/deletion"
	"github.com/controllerd/controllerd/fsm"
	"github.com/controllerd/controllerd/inactivity"
	"github.com/controllerd/controllerd/internal/feed"
	"github.com/controllerd/controllerd/internal/kafka/configdef"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/core"
)

// quorum is three controllers around a Raft log that is only a slice.
type quorum struct {
	*world
	nodes  []*node
	leader *leader
	voters []kraft.Voter
	log    []*raft.Log
	term   uint64
}

type node struct {
	shared  *core.Shared
	fsm     *fsm.FSM
	applied int
}

// leader is one leadership. It implements core.Log and core.Queue.
type leader struct {
	*node
	*core.Core
	quorum  *quorum
	feed    *feed.Server
	since   time.Time
	sweeper []*sweeperLoop

	urgent, jobs []core.Request
	unanswered   int
	faults       int      // that were planted in the draft in hand
	fate         fate     // of the draft in hand
	proposed     [][]byte // its entries, unless they commit
}

// job is a request in the writer's queue. It implements core.Request.
type job struct {
	decide core.Job
	reply  func(ok bool) // not ok: the controller moved, and the outcome is unknown
}

func (j *job) Decide(c *core.Core, d *metadata.Draft) bool { return j.decide(c, d) }
func (j *job) Answer(err error)                            { j.reply(err == nil) }

var errMoved = errors.New("the controller has moved")

// fate is what Raft does with a draft's entries. All but the first end the leadership.
type fate uint8

const (
	committed     fate = iota
	lost               // none reached a majority
	committedLate      // all did, but the leader never learnt that
	halfStaged         // all but the last did
	overtaken          // they were appended in a later term
)

func (f fate) String() string {
	return [...]string{"committed", "lost", "committed-late", "half-staged", "overtaken"}[f]
}

func newQuorum(w *world) *quorum {
	q := &quorum{world: w}
	inactive, err := inactivity.NewConfig(w.inactivityProperties())
	w.must(err)
	guards, err := deletion.NewGuards(w.guardProperties())
	w.must(err)
	schema, err := configdef.New(map[string]string{"min.insync.replicas": strconv.Itoa(w.minISR)}, inactive.Extension(), guards.Extension())
	w.must(err)
	for id := int32(101); id <= 103; id++ {
		settings := core.Settings{
			NodeID: id, Schema: schema, Limits: w.limits, DefaultPartitions: 1, DefaultReplicationFactor: 1,
			Deletion:       deletion.Settings{Enable: w.deleteEnabled, WaitForReassignment: w.deletionWaits, Guards: guards},
			HistoryBytes:   metadata.MinHistoryBytes,
			SessionTimeout: sessionTimeout, ISRReportInterval: w.isrInterval, MaxIdleInterval: tickLength,
			RebalanceInterval: w.electionTimer, UncleanInterval: w.electionTimer, InactivityConfig: inactive,
		}
		shared := core.NewShared(settings, func(string) hclog.Logger { return hclog.NewNullLogger() })
		q.nodes = append(q.nodes, &node{shared: shared, fsm: fsm.New(w.retention, w.must)})
		q.voters = append(q.voters, kraft.Voter{
			ID: id, MaxKRaftVersion: 1, Endpoints: []kraft.VoterEndpoint{{Name: "CONTROLLER", Host: "localhost", Port: 9093}},
		})
	}
	return q
}

// submit queues a request that takes one draft.
func (q *quorum) submit(decide func(*metadata.Draft), reply func(ok bool)) {
	q.submitSliced(once(decide), reply)
}

func (q *quorum) submitSliced(decide func(*metadata.Draft) bool, reply func(ok bool)) {
	q.leader.enqueue(func(_ *core.Core, d *metadata.Draft) bool { return decide(d) }, reply)
}

func (l *leader) enqueue(decide core.Job, reply func(ok bool)) {
	l.jobs = append(l.jobs, l.newJob(decide, reply))
}

func (l *leader) newJob(decide core.Job, reply func(ok bool)) *job {
	l.unanswered++
	return &job{
		decide: decide,
		reply: func(ok bool) {
			l.unanswered--
			reply(ok)
		},
	}
}

func (l *leader) Urgent() (heartbeats []core.Request) {
	heartbeats, l.urgent = l.urgent, nil
	return heartbeats
}

func (l *leader) Next(int) (next core.Request) {
	if len(l.jobs) > 0 {
		next, l.jobs = l.jobs[0], l.jobs[1:]
	}
	return next
}

func (l *leader) State() *metadata.State { return l.fsm.Image().State }

func (l *leader) Commit(d *metadata.Draft) error {
	q := l.quorum
	entries, err := l.fsm.Propose(q.term, l.fsm.Image(), d)
	q.must(err)
	if l.fate != committed {
		l.proposed = entries
		return errMoved
	}
	q.append(entries)
	l.feed.Publish(l.State(), l.fsm.Image().Feed, q.now)
	return nil
}

// elect hands the lead to the next node.
func (q *quorum) elect() {
	q.term++
	n := q.nodes[q.term%uint64(len(q.nodes))]
	q.catchUp(n)
	q.logf("controller %d leads", n.shared.NodeID)
	l := &leader{node: n, quorum: q, since: q.now, Core: core.New(n.shared, clusterID, n.fsm.Image().State, q.now, q.source)}
	l.feed = &feed.Server{
		ClusterID: clusterID, Began: q.now, Throttle: l.ISR.Throttle, Sessions: l.Brokers.Sessions, MaxRetention: q.retention,
		Snapshots: feed.Snapshots{Create: newMemoryFile},
	}
	l.Brokers.Seen = func(id metadata.BrokerID) metadata.Offset { return l.feed.Seen(id, q.now) }
	l.Periodic = append(l.Periodic, q.tamper)
	l.sweeper = newSweeperLoops(l)
	q.leader = l
	q.must(l.Open(l, q.term, core.Quorum{Voters: q.voters, Format: metadata.NewestFormat}, q.clock))
}

func (q *quorum) clock() time.Time { return q.now }

func (q *quorum) tamper(d *metadata.Draft, _ time.Time) (more bool) {
	if q.bug.draft != nil {
		q.bug.draft(q.world, d)
	}
	return false
}

// turn runs the writer's turn, and reports whether work is left.
func (q *quorum) turn(f fate) (more bool) {
	l := q.leader
	l.fate = f
	batch, _ := l.Turn(l, l, q.clock) // it fails by its fate alone
	l.checkFaults(batch.Faults)
	if f != committed {
		q.failOver(f, l.proposed, slices.Concat(batch.Decided, l.jobs, l.Close()))
		return true
	}
	for _, r := range batch.Decided {
		r.Answer(nil)
	}
	return batch.More || len(l.jobs)+len(l.urgent) > 0
}

func (q *quorum) failOver(f fate, entries [][]byte, cutOff []core.Request) {
	q.report.Failovers++
	switch f {
	case committedLate:
		q.append(entries)
	case halfStaged:
		q.append(entries[:max(0, len(entries)-1)])
	case committed, lost, overtaken:
	}
	q.elect()
	if f == overtaken {
		q.append(entries)
	}
	for _, r := range cutOff {
		r.Answer(errMoved)
	}
}

// append commits entries. The leader and the audit apply them at once, and the
// other nodes when they get round to it.
func (q *quorum) append(entries [][]byte) {
	for _, data := range entries {
		entry := &raft.Log{Index: uint64(len(q.log) + 1), Term: q.term, Data: data}
		q.log = append(q.log, entry)
		q.report.Entries++
		q.report.Digest = crc32.Update(q.report.Digest, crc32.IEEETable, data)
		q.apply(q.audit.fsm, entry)
	}
	q.catchUp(q.leader.node)
	q.audit.check()
}

func (q *quorum) apply(f *fsm.FSM, entry *raft.Log) {
	if err, _ := f.Apply(entry).(error); !errors.Is(err, fsm.ErrSkipped) {
		q.must(err)
	}
}

func (q *quorum) catchUp(n *node) {
	for ; n.applied < len(q.log); n.applied++ {
		q.apply(n.fsm, q.log[n.applied])
	}
}

func (q *quorum) snapshot(n *node) []byte {
	var out bytes.Buffer
	q.must(n.fsm.Image().Write(&out))
	return out.Bytes()
}

// compare brings a node up to date, and holds it against the leader.
func (q *quorum) compare(n *node) {
	q.catchUp(n)
	if n.fsm.Image().Counts != q.state().Counts || !bytes.Equal(q.snapshot(n), q.snapshot(q.leader.node)) {
		q.violate(NodesAgree, "controller %d differs from the leader at position %d", n.shared.NodeID, n.fsm.Image().Position)
	}
}

// restore restarts a follower from a snapshot of a node, perhaps its own.
func (q *quorum) restore(n, from *node) {
	q.report.Restores++
	before, written := from.fsm.Image(), q.snapshot(from)
	stored := written
	if q.bug.snapshot != nil {
		stored = q.bug.snapshot(bytes.Clone(written))
	}
	n.fsm, n.applied = fsm.New(q.retention, q.must), from.applied
	if err := n.fsm.Restore(io.NopCloser(bytes.NewReader(stored))); err != nil {
		q.violate(Restores, "%v", err)
	}
	if n.fsm.Image().Counts != before.Counts || !bytes.Equal(q.snapshot(n), written) {
		q.violate(Restores, "the state at position %d came back different", before.Position)
	}
}

// released returns the offset below which brokers may read.
func (q *quorum) released() metadata.Offset {
	released := q.leader.ISR.Throttle.Released()
	if q.bug.released != nil {
		return q.bug.released(q.world, released)
	}
	return released
}
