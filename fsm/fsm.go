// Package fsm turns committed Raft entries and snapshots into state, on every
// node. It decides nothing: the leader has chosen every id, time and placement,
// so nodes of different releases cannot diverge.
package fsm

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/hashicorp/raft"

	"github.com/controllerd/controllerd/internal/feed"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/signal"
)

// The log for brokers keeps about as many bytes as a snapshot would take, past
// which the snapshot serves them better, but never less than minRetention.
const (
	minRetention          = 2 << 20
	retentionPerPartition = 16
)

// ErrSkipped is the result of an entry that was decided on another state, or in
// another term, than it met. Every node skips it alike.
var ErrSkipped = errors.New("the entry was decided by a controller that has since moved")

// Image is the FSM at one position. It is immutable.
type Image struct {
	*metadata.State
	// Feed is the tail of the log that led to the state.
	Feed feed.Log
	// Position counts the entries applied. Equal positions mean equal states.
	Position uint64

	staged []entry // the parts so far of a draft that spans entries
}

// FSM implements raft.FSM.
type FSM struct {
	maxRetention int
	fatal        func(error)

	image    atomic.Pointer[Image]
	proposed atomic.Pointer[proposal]
	changed  signal.Signal
	restores atomic.Int64
	failure  error
}

// proposal is a draft that this node has decided, and need not replay.
type proposal struct {
	last  []byte // its last entry
	state *metadata.State
	parts []metadata.Part
}

// New returns an empty FSM that keeps up to maxRetention bytes of log for
// brokers. If a committed entry cannot be applied, it calls fatal and applies
// nothing further.
func New(maxRetention int, fatal func(error)) *FSM {
	f := &FSM{maxRetention: maxRetention, fatal: fatal}
	f.image.Store(&Image{State: metadata.Empty()})
	return f
}

// Image returns the latest image.
func (f *FSM) Image() *Image { return f.image.Load() }

// Changed returns a channel that is closed when there is a later image.
func (f *FSM) Changed() <-chan struct{} { return f.changed.Next() }

// Restores returns how many snapshots have been loaded.
func (f *FSM) Restores() int64 { return f.restores.Load() }

// Propose finishes a draft that was started from base, and returns the entries
// to commit, in order. If they commit, this FSM adopts the draft's state.
func (f *FSM) Propose(term uint64, base *Image, d *metadata.Draft) ([][]byte, error) {
	state, parts, err := d.Finish()
	if err != nil {
		return nil, err
	}
	var sent []*metadata.Part
	for i := range parts {
		if !parts[i].Prepared {
			sent = append(sent, &parts[i])
		}
	}
	entries := make([][]byte, len(sent))
	for i, part := range sent {
		entries[i] = entry{
			format: state.Format, term: term, position: base.Position + uint64(i), time: state.Time,
			index: uint64(i), remaining: uint64(len(sent) - 1 - i), records: part.Data,
		}.encode()
		part.Data = entries[i][len(entries[i])-len(part.Data):] // the draft's buffer has room to spare
	}
	f.proposed.Store(&proposal{last: entries[len(entries)-1], state: state, parts: parts})
	return entries, nil
}

// Apply implements raft.FSM. Its result is nil or an error.
func (f *FSM) Apply(log *raft.Log) any {
	if f.failure != nil {
		return f.failure
	}
	err := f.apply(log)
	if err != nil && !errors.Is(err, ErrSkipped) {
		f.failure = fmt.Errorf("apply Raft entry %d: %w", log.Index, err)
		f.fatal(f.failure)
	}
	return err
}

func (f *FSM) apply(log *raft.Log) error {
	e, err := decodeEntry(log.Data)
	if err != nil {
		return err
	}
	next := *f.Image()
	if e.term != log.Term || e.position != next.Position {
		return ErrSkipped
	}
	// A first part discards whatever an earlier leader left unfinished.
	if e.index > uint64(len(next.staged)) || e.index > 0 && next.staged[0].term != e.term {
		return fmt.Errorf("part %d of a draft does not follow the %d that are staged", e.index, len(next.staged))
	}
	next.Position++
	next.staged = append(slices.Clip(next.staged[:e.index]), e)
	if e.remaining == 0 {
		if err := f.complete(&next, log.Data); err != nil {
			return err
		}
	}
	f.publish(&next)
	return nil
}

// complete applies the staged parts, which gives their records offsets.
func (f *FSM) complete(image *Image, last []byte) (err error) {
	p := f.proposed.Swap(nil)
	if p == nil || !bytes.Equal(p.last, last) {
		d := metadata.NewDraft(image.State, image.staged[0].time, metadata.Limits{})
		d.Format = max(d.Format, image.staged[0].format)
		for _, e := range image.staged {
			d.Replay(e.records)
		}
		p = new(proposal)
		if p.state, p.parts, err = d.Finish(); err != nil {
			return err
		}
	}
	written := image.End
	image.State, image.staged = p.state, nil
	for _, part := range p.parts {
		image.Feed = image.Feed.With(feed.Segment{Part: part, Epoch: image.Epoch(), Time: image.Time})
	}
	// No broker has had the chance to read this change yet, however large it is.
	image.Feed = image.Feed.Trim(f.retention(image.State), written)
	return nil
}

func (f *FSM) retention(s *metadata.State) int {
	if s.Counts.BlockedTopics > 0 {
		return f.maxRetention // a broker that returns frees its disk only if it can read the removals
	}
	return min(f.maxRetention, max(minRetention, retentionPerPartition*s.Counts.Partitions))
}

func (f *FSM) publish(image *Image) {
	f.image.Store(image)
	f.changed.Raise()
}
