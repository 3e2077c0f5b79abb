package metadata

import (
	"fmt"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
)

// Limits size the work that goes into a draft.
type Limits struct {
	// PartBytes is the size at which a draft's records are cut into another
	// part. Each part is one Raft entry.
	PartBytes int
	// SliceBytes and SliceEffort end a slice of resumable work. A unit of
	// effort is one partition looked at, about ten nanoseconds.
	SliceBytes, SliceEffort int
	// BatchRecords is the most that an atomic change may have in one batch. A
	// larger one needs a metadata transaction, because it spans parts.
	BatchRecords int
}

// DefaultLimits keep an entry near 256 KB, past which Raft gains latency and
// no throughput, and a slice to a few milliseconds.
func DefaultLimits() Limits {
	return Limits{PartBytes: 256 << 10, SliceBytes: 112 << 10, SliceEffort: 250_000, BatchRecords: 4096}
}

// Part is a run of encoded records, and its place in the log that brokers read.
type Part struct {
	Data       []byte
	Start, End Offset
	Level      kraft.Level // at Start
	// Prepared means that every node has the records already, so the part needs no entry.
	Prepared bool
}

// Draft is a state that records are being applied to. It belongs to one
// goroutine. The first record that fails aborts it: see Finish and RollBack.
type Draft struct {
	State
	// Blind are the brokers that send heartbeats but have long stopped fetching, and
	// so would not learn that they lead. It is the leader's soft state, set for each turn.
	Blind []BrokerID

	base   *State
	limits Limits
	parts  []Part
	open   Part
	out    codec
	whole  bool // the open part may not be cut here

	cause    Cause
	unstated bool // no record has followed the cause yet
	outages  []Outage
	// savedOutages are those before the latest savepoint, which are not added to.
	savedOutages int

	bytes, effort int // spent in this slice
	err           error
}

// NewDraft starts from a state, at a time in Unix ms.
func NewDraft(base *State, now int64, limits Limits) *Draft {
	d := &Draft{State: *base, base: base, limits: limits}
	d.editor++
	d.Time, d.history.scribe = now, nil
	d.open = Part{Start: d.End, Level: d.level}
	return d
}

// Append applies a record and keeps its encoding. A record that brokers see
// as it is goes through Publish.
func (d *Draft) Append(r Record) {
	if d.unstated {
		d.stateCause(r)
	}
	if d.err != nil {
		return
	}
	if len(d.out.buf) >= d.limits.PartBytes && !d.whole {
		d.cut(d.out.buf)
	}
	before, offline := len(d.out.buf), d.Counts.OfflinePartitions
	d.out.write(r, d.Format)
	d.bytes += len(d.out.buf) - before
	d.err = d.out.err
	if d.err == nil {
		d.err = d.apply(r)
	}
	if d.Counts.OfflinePartitions > offline {
		d.noteOutage(r)
	}
	// What follows a checkpoint has offsets again, and prepared partitions are parts of their own.
	if r.kind() == kindCheckpoint || d.handedOver != nil {
		d.cut(d.out.buf)
	}
}

// Publish appends one of Kafka's records, which the state may keep.
func (d *Draft) Publish(r kraft.Record) {
	if _, err := kraft.Version(r, max(d.level, kraft.MinLevel)); err != nil && d.err == nil {
		d.err = faultf("%v", err)
	}
	d.Append(&Kafka{r})
}

// Atomically runs write, which appends about so many records, such that
// brokers see all of them or none: in one batch, or a transaction (KIP-868).
func (d *Draft) Atomically(records int, write func()) {
	if records > d.limits.BatchRecords {
		d.Publish(&kraft.BeginTransaction{})
		write()
		d.Publish(&kraft.EndTransaction{})
		return
	}
	if len(d.out.buf) >= d.limits.PartBytes {
		d.cut(d.out.buf)
	}
	d.whole = true
	write()
	d.whole = false
}

// Replay applies a part that another draft wrote, with the prepared partitions that it hands over.
func (d *Draft) Replay(data []byte) {
	for r, err := range Decode(data) {
		if d.err == nil {
			d.err = err
		}
		if d.err != nil {
			return
		}
		d.err = d.apply(r)
	}
	d.cut(data)
}

func (d *Draft) apply(r Record) error {
	if d.handedOver != nil {
		return faultf("%T follows prepared partitions in their part", r)
	}
	if d.history.scribe != nil {
		d.noteRecord(r)
	}
	if err := r.apply(&d.State); err != nil {
		return fmt.Errorf("apply %T at offset %d: %w", r, d.End, err)
	}
	d.End += Offset(r.offsets())
	if r.kind() == kindCheckpoint {
		d.rebase()
	}
	return nil
}

// rebase withdraws the offsets of the records so far: see Checkpoint.
func (d *Draft) rebase() {
	for i := range d.parts {
		d.parts[i].Start, d.parts[i].End = d.End, d.End
	}
	d.open.Start = d.End
}

func (d *Draft) cut(data []byte) {
	d.open.Data, d.open.End = data, d.End
	d.parts = append(d.parts, d.open)
	d.open, d.out = Part{Start: d.End, Level: d.level}, codec{}
	d.cutPrepared()
}

// Abort makes Finish fail, for a rule that has broken off in mid-decision.
func (d *Draft) Abort(cause string) { d.err = faultf("%s", cause) }

// Aborted reports whether Finish will fail.
func (d *Draft) Aborted() bool { return d.err != nil }

// Spend counts work that wrote no record against the slice.
func (d *Draft) Spend(effort int) { d.effort += effort }

// Full reports whether resumable work should stop, and go on in a later draft.
func (d *Draft) Full() bool {
	return d.bytes >= d.limits.SliceBytes || d.effort >= d.limits.SliceEffort || d.err != nil
}

// Overran reports whether the slice has taken several times its allowance, as
// one with a change that cannot be split may.
func (d *Draft) Overran() bool {
	const times = 4
	return d.bytes >= times*d.limits.SliceBytes || d.effort >= times*d.limits.SliceEffort
}

// NewSlice gives the next kind of work an allowance of its own.
func (d *Draft) NewSlice() { d.bytes, d.effort = 0, 0 }

// Empty reports whether the draft has no record.
func (d *Draft) Empty() bool { return len(d.parts) == 0 && len(d.out.buf) == 0 && d.err == nil }

// Err returns the failure that has aborted the draft, if one has.
func (d *Draft) Err() error { return d.err }

// Finish returns the new state and the one or more parts that lead to it. The
// draft must not be used again. After an error nothing of it may be committed.
func (d *Draft) Finish() (*State, []Part, error) {
	if d.err != nil {
		return nil, nil, d.err
	}
	if len(d.out.buf) > 0 || len(d.parts) == 0 {
		d.cut(d.out.buf)
	}
	state := d.State // a copy, so that the state does not keep the parts alive
	state.history.scribe = nil
	return &state, d.parts, nil
}
