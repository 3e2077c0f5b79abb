package raftnode

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/hashicorp/raft"

	"github.com/controllerd/controllerd/raftnode/internal/store"
)

// machine wraps the caller's FSM to learn what has really been applied. The
// library's own applied index only means queued.
type machine struct {
	node *Node
	fsm  raft.FSM

	applied   atomic.Uint64          // the last command, configuration or snapshot
	committed atomic.Pointer[roster] // nil until a configuration is applied

	// The node has caught up when applied reaches goal, which is the last entry
	// for the FSM within target, a commit index that a leader vouched for.
	target   atomic.Uint64
	goal     atomic.Uint64
	caughtUp atomic.Bool
}

// Apply skips an entry that was decided in one term and appended in another:
// a different leader may have written in between.
func (m *machine) Apply(entry *raft.Log) any {
	defer m.advance(entry.Index)
	if !appendedInItsTerm(entry) {
		return ErrControllerMoved
	}
	result := m.fsm.Apply(entry)
	if err := m.recordFormat(); err != nil {
		return err
	}
	return result
}

// recordFormat marks the directory with the format of what has been applied.
func (m *machine) recordFormat() error {
	format := m.node.cfg.Format()
	if format <= m.node.store.State().Version {
		return nil
	}
	return m.node.store.Update("format", func(state *store.State) { state.Version = format })
}

func appendedInItsTerm(entry *raft.Log) bool {
	return len(entry.Extensions) == 8 && binary.BigEndian.Uint64(entry.Extensions) == entry.Term
}

func (m *machine) StoreConfiguration(index uint64, configuration raft.Configuration) {
	if fsm, ok := m.fsm.(raft.ConfigurationStore); ok {
		fsm.StoreConfiguration(index, configuration)
	}
	m.adopt(index, configuration)
}

func (m *machine) Snapshot() (raft.FSMSnapshot, error) { return m.fsm.Snapshot() }

func (m *machine) Restore(source io.ReadCloser) error {
	meta := source.(raft.ReadCloserWrapper).WrappedReadCloser().(*store.SnapshotReader).Meta
	if err := m.fsm.Restore(source); err != nil {
		err = fmt.Errorf("restore snapshot %s in %s: %w", meta.ID, m.node.cfg.Dir, err)
		m.node.fail(err)
		return err
	}
	if err := m.recordFormat(); err != nil {
		return err
	}
	m.adopt(meta.Index, meta.Configuration)
	return nil
}

func (m *machine) adopt(index uint64, configuration raft.Configuration) {
	members := rosterOf(configuration)
	m.committed.Store(&members)
	m.advance(index)
	m.node.changed.Raise()
}

func (m *machine) advance(index uint64) {
	m.applied.Store(index)
	m.checkGoal()
}

func (m *machine) checkGoal() {
	if goal := m.goal.Load(); goal != 0 && m.applied.Load() >= goal {
		m.markCaughtUp()
	}
}

func (m *machine) markCaughtUp() {
	if !m.caughtUp.Swap(true) {
		m.node.changed.Raise()
	}
}

// chase is called after each accepted append, with the leader's commit index,
// or zero if the leader does not know it yet.
func (m *machine) chase(leaderCommit uint64) {
	if m.goal.Load() != 0 {
		return
	}
	m.target.CompareAndSwap(0, leaderCommit)
	if target := m.target.Load(); target != 0 && m.node.raft.AppliedIndex() >= target {
		m.goal.Store(m.lastForFSM(target))
		m.checkGoal()
	}
}

// lastForFSM looks back from index past the no-ops and barriers, which never
// reach an FSM.
func (m *machine) lastForFSM(index uint64) uint64 {
	var entry raft.Log
	for ; index > m.applied.Load(); index-- {
		err := m.node.store.Read(index, &entry)
		if errors.Is(err, raft.ErrLogNotFound) {
			continue // in the snapshot, and so applied
		}
		if err != nil || entry.Type == raft.LogCommand || entry.Type == raft.LogConfiguration {
			break
		}
	}
	return index
}
