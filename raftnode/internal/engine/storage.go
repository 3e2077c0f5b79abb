package engine

import (
	"errors"
	"fmt"
	"io"
	"runtime"

	"github.com/hashicorp/raft"

	"github.com/controllerd/controllerd/raftnode/internal/store"
)

// The keys under which the library keeps its term and vote.
const (
	keyTerm      = "CurrentTerm"
	keyVoteTerm  = "LastVoteTerm"
	keyCandidate = "LastVoteCand"
)

// logCut is the type of an entry that is never stored or sent: see Engine.CutLog.
const logCut raft.LogType = 255

// Storage presents the store to the library, as its log, stable and snapshot
// stores. Only the library's goroutines may call it: see must.
type Storage struct {
	Store *store.Store
	// Fail stops the node.
	Fail func(error)
	// BeforeAppend and AfterAppend run on the main loop, around each append.
	BeforeAppend, AfterAppend func([]*raft.Log)

	engine *Engine
	// voteTerm is the first half of a vote, held until its candidate follows. The
	// library would store them apart: https://github.com/hashicorp/raft/issues/661
	voteTerm uint64
}

// must fails the node on an error and ends the calling goroutine. Given the
// error, the library would either panic or carry on with a broken disk.
func (s *Storage) must(err error) error {
	if err != nil {
		s.Fail(err)
		runtime.Goexit()
	}
	return err
}

// FirstIndex implements raft.LogStore.
func (s *Storage) FirstIndex() (uint64, error) {
	first, _ := s.Store.Bounds()
	return first, nil
}

// LastIndex implements raft.LogStore.
func (s *Storage) LastIndex() (uint64, error) {
	_, last := s.Store.Bounds()
	return last, nil
}

// GetLog implements raft.LogStore.
func (s *Storage) GetLog(index uint64, entry *raft.Log) error {
	err := s.Store.Read(index, entry)
	if errors.Is(err, raft.ErrLogNotFound) {
		return raft.ErrLogNotFound // the library compares with ==
	}
	return s.must(err)
}

// StoreLog implements raft.LogStore.
func (s *Storage) StoreLog(entry *raft.Log) error { return s.StoreLogs([]*raft.Log{entry}) }

// StoreLogs implements raft.LogStore.
func (s *Storage) StoreLogs(entries []*raft.Log) error {
	if entries[0].Type == logCut {
		return nil
	}
	s.BeforeAppend(entries)
	if err := s.Store.Append(entries); err != nil {
		return s.must(err)
	}
	s.AfterAppend(entries)
	return nil
}

// DeleteRange only ever removes a conflicting tail, since the library is told
// to keep every entry.
func (s *Storage) DeleteRange(from, _ uint64) error { return s.must(s.Store.Truncate(from)) }

// GetUint64 implements raft.StableStore.
func (s *Storage) GetUint64(key []byte) (uint64, error) {
	switch state := s.Store.State(); string(key) {
	case keyTerm:
		return state.Term, nil
	case keyVoteTerm:
		return state.VoteTerm, nil
	}
	return 0, s.unknown(key)
}

// SetUint64 implements raft.StableStore.
func (s *Storage) SetUint64(key []byte, value uint64) error {
	switch string(key) {
	case keyTerm:
		if value == s.Store.State().Term {
			return nil
		}
		return s.updateForElection(store.StepTerm, func(state *store.State) { state.Term = value })
	case keyVoteTerm:
		s.voteTerm = value
		return nil
	}
	return s.unknown(key)
}

// Get implements raft.StableStore.
func (s *Storage) Get(key []byte) ([]byte, error) {
	if string(key) != keyCandidate {
		return nil, s.unknown(key)
	}
	if vote := s.Store.State().Vote; vote != "" {
		return []byte(vote), nil
	}
	return nil, nil
}

// Set implements raft.StableStore.
func (s *Storage) Set(key, value []byte) error {
	if string(key) != keyCandidate {
		return s.unknown(key)
	}
	return s.updateForElection(store.StepVote, func(state *store.State) {
		state.VoteTerm, state.Vote = s.voteTerm, raft.ServerID(value)
	})
}

func (s *Storage) updateForElection(step string, change func(*store.State)) error {
	<-s.engine.started
	if err := s.Store.Update(step, change); err != nil {
		return s.must(err)
	}
	s.engine.NoteElectionProgress()
	return nil
}

func (s *Storage) unknown(key []byte) error {
	return s.must(fmt.Errorf("the Raft library used the unknown key %q", key))
}

// Create implements raft.SnapshotStore.
func (s *Storage) Create(version raft.SnapshotVersion, index, term uint64, configuration raft.Configuration,
	configurationIndex uint64, _ raft.Transport,
) (raft.SnapshotSink, error) {
	return s.Store.CreateSnapshot(raft.SnapshotMeta{
		Version: version, Index: index, Term: term, Configuration: configuration, ConfigurationIndex: configurationIndex,
	})
}

// List implements raft.SnapshotStore.
func (s *Storage) List() ([]*raft.SnapshotMeta, error) {
	if latest := s.Store.Snapshot(); latest.Index != 0 {
		return []*raft.SnapshotMeta{&latest}, nil
	}
	return nil, nil
}

// Open implements raft.SnapshotStore.
func (s *Storage) Open(id string) (*raft.SnapshotMeta, io.ReadCloser, error) {
	snapshot, err := s.Store.OpenSnapshot(id)
	if errors.Is(err, store.ErrDamaged) {
		s.Fail(err)
	}
	if err != nil {
		return nil, nil, err
	}
	return &snapshot.Meta, snapshot, nil
}
