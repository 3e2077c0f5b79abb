package engine

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/hashicorp/raft"

	"github.com/controllerd/controllerd/internal/signal"
	"github.com/controllerd/controllerd/raftnode/internal/roster"
	"github.com/controllerd/controllerd/raftnode/internal/store"
)

// ErrControllerMoved is the result of an entry that was skipped.
var ErrControllerMoved = errors.New("the controller has moved")

// Stamp returns the entry for a command that was decided in a term.
func Stamp(command []byte, term uint64) raft.Log {
	return raft.Log{Data: command, Extensions: binary.BigEndian.AppendUint64(nil, term)}
}

// AppendedInItsTerm is false for an entry that was decided in one term and
// appended in another: a different leader may have written in between.
func AppendedInItsTerm(entry *raft.Log) bool {
	return len(entry.Extensions) == 8 && binary.BigEndian.Uint64(entry.Extensions) == entry.Term
}

// Machine wraps the caller's FSM to learn what has really been applied. The
// library's own applied index only means queued.
type Machine struct {
	FSM raft.FSM
	// Format is raftnode.Config.Format.
	Format func() int
	Store  *store.Store
	// Fail stops the node.
	Fail func(error)
	// Changed is raised when a configuration is applied, and when the node has caught up.
	Changed *signal.Signal

	applied   atomic.Uint64
	committed atomic.Pointer[roster.Roster] // nil until a configuration is applied

	// The node has caught up when applied reaches goal, which is the last entry
	// for the FSM within target, a commit index that a leader vouched for.
	target   atomic.Uint64
	goal     atomic.Uint64
	caughtUp atomic.Bool
}

// Applied returns the index of the last command, configuration or snapshot.
func (m *Machine) Applied() uint64 { return m.applied.Load() }

// Committed returns the last configuration that was applied, if any.
func (m *Machine) Committed() roster.Roster {
	if members := m.committed.Load(); members != nil {
		return *members
	}
	return nil
}

// CaughtUp reports whether the FSM has reached the commit index of a leader.
func (m *Machine) CaughtUp() bool { return m.caughtUp.Load() }

// AppliedAll reports whether the log holds no entry that has yet to reach the FSM.
func (m *Machine) AppliedAll() bool {
	last, _ := m.Store.Last()
	return m.lastForFSM(last) <= m.Applied()
}

// Apply implements raft.FSM.
func (m *Machine) Apply(entry *raft.Log) any {
	defer m.advance(entry.Index)
	if !AppendedInItsTerm(entry) {
		return ErrControllerMoved
	}
	result := m.FSM.Apply(entry)
	if err := m.recordFormat(); err != nil {
		return err
	}
	return result
}

// recordFormat marks the directory with the format of what has been applied.
func (m *Machine) recordFormat() error {
	format := m.Format()
	if format <= m.Store.State().Version {
		return nil
	}
	return m.Store.Update(store.StepFormat, func(state *store.State) { state.Version = format })
}

// StoreConfiguration implements raft.ConfigurationStore.
func (m *Machine) StoreConfiguration(index uint64, configuration raft.Configuration) {
	if fsm, ok := m.FSM.(raft.ConfigurationStore); ok {
		fsm.StoreConfiguration(index, configuration)
	}
	m.adopt(index, configuration)
}

// Snapshot implements raft.FSM.
func (m *Machine) Snapshot() (raft.FSMSnapshot, error) { return m.FSM.Snapshot() }

// Restore implements raft.FSM.
func (m *Machine) Restore(source io.ReadCloser) error {
	meta := source.(raft.ReadCloserWrapper).WrappedReadCloser().(*store.SnapshotReader).Meta
	if err := m.FSM.Restore(source); err != nil {
		err = fmt.Errorf("restore snapshot %s in %s: %w", meta.ID, m.Store.Dir(), err)
		m.Fail(err)
		return err
	}
	if err := m.recordFormat(); err != nil {
		return err
	}
	m.adopt(meta.Index, meta.Configuration)
	return nil
}

func (m *Machine) adopt(index uint64, configuration raft.Configuration) {
	members := roster.Of(configuration)
	m.committed.Store(&members)
	m.advance(index)
	m.Changed.Raise()
}

func (m *Machine) advance(index uint64) {
	m.applied.Store(index)
	m.checkGoal()
}

func (m *Machine) checkGoal() {
	if goal := m.goal.Load(); goal != 0 && m.applied.Load() >= goal {
		m.MarkCaughtUp()
	}
}

// MarkCaughtUp is for a leader whose barrier has been applied.
func (m *Machine) MarkCaughtUp() {
	if !m.caughtUp.Swap(true) {
		m.Changed.Raise()
	}
}

// Follow is called after each accepted append. It is given the leader's commit
// index, or zero if the leader does not know it yet, and the last entry that the
// library has queued for the FSM.
func (m *Machine) Follow(leaderCommit, queued uint64) {
	if m.goal.Load() != 0 {
		return
	}
	m.target.CompareAndSwap(0, leaderCommit)
	if target := m.target.Load(); target != 0 && queued >= target {
		m.goal.Store(m.lastForFSM(target))
		m.checkGoal()
	}
}

// lastForFSM looks back from index past the no-ops and barriers, which never
// reach an FSM.
func (m *Machine) lastForFSM(index uint64) uint64 {
	var entry raft.Log
	for ; index > m.applied.Load(); index-- {
		err := m.Store.Read(index, &entry)
		if errors.Is(err, raft.ErrLogNotFound) {
			continue // in the snapshot, and so applied
		}
		if err != nil || entry.Type == raft.LogCommand || entry.Type == raft.LogConfiguration {
			break
		}
	}
	return index
}
