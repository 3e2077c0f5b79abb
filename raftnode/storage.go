package raftnode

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

// storage presents the store to the library, as its log, stable and snapshot
// stores. Only the library's goroutines may call it: see must.
type storage struct {
	node *Node
	// voteTerm is the first half of a vote, held until its candidate follows.
	voteTerm uint64
}

// must fails the node on an error and ends the calling goroutine. Given the
// error, the library would either panic or carry on with a broken disk.
func (s *storage) must(err error) error {
	if err != nil {
		s.node.fail(err)
		runtime.Goexit()
	}
	return err
}

func (s *storage) FirstIndex() (uint64, error) {
	first, _ := s.node.store.Bounds()
	return first, nil
}

func (s *storage) LastIndex() (uint64, error) {
	_, last := s.node.store.Bounds()
	return last, nil
}

func (s *storage) GetLog(index uint64, entry *raft.Log) error {
	err := s.node.store.Read(index, entry)
	if errors.Is(err, raft.ErrLogNotFound) {
		return raft.ErrLogNotFound // the library compares with ==
	}
	return s.must(err)
}

func (s *storage) StoreLog(entry *raft.Log) error { return s.StoreLogs([]*raft.Log{entry}) }

func (s *storage) StoreLogs(entries []*raft.Log) error {
	n := s.node
	if entries[0].Type == logCut {
		return nil
	}
	if t := n.view.tenure(); t != nil {
		t.sendAhead(entries)
	}
	if err := n.store.Append(entries); err != nil {
		return s.must(err)
	}
	n.meters.appended.Add(uint64(len(entries)))
	for _, entry := range entries {
		if entry.Type == raft.LogConfiguration {
			n.peers.track(rosterOf(raft.DecodeConfiguration(entry.Data)))
		}
	}
	if n.snapshotDue() {
		n.grown.Raise()
	}
	return nil
}

// DeleteRange only ever removes a conflicting tail, since the library is told
// to keep every entry.
func (s *storage) DeleteRange(from, _ uint64) error { return s.must(s.node.store.Truncate(from)) }

func (s *storage) GetUint64(key []byte) (uint64, error) {
	switch state := s.node.store.State(); string(key) {
	case keyTerm:
		return state.Term, nil
	case keyVoteTerm:
		return state.VoteTerm, nil
	}
	return 0, s.unknown(key)
}

func (s *storage) SetUint64(key []byte, value uint64) error {
	switch string(key) {
	case keyTerm:
		if value == s.node.store.State().Term {
			return nil
		}
		return s.must(s.node.store.Update("term", func(state *store.State) { state.Term = value }))
	case keyVoteTerm:
		s.voteTerm = value
		return nil
	}
	return s.unknown(key)
}

func (s *storage) Get(key []byte) ([]byte, error) {
	if string(key) != keyCandidate {
		return nil, s.unknown(key)
	}
	if vote := s.node.store.State().Vote; vote != "" {
		return []byte(vote), nil
	}
	return nil, nil
}

func (s *storage) Set(key, value []byte) error {
	if string(key) != keyCandidate {
		return s.unknown(key)
	}
	return s.must(s.node.store.Update("vote", func(state *store.State) {
		state.VoteTerm, state.Vote = s.voteTerm, raft.ServerID(value)
	}))
}

func (s *storage) unknown(key []byte) error {
	return s.must(fmt.Errorf("the Raft library used the unknown key %q", key))
}

func (s *storage) Create(version raft.SnapshotVersion, index, term uint64, configuration raft.Configuration,
	configurationIndex uint64, _ raft.Transport,
) (raft.SnapshotSink, error) {
	return s.node.store.CreateSnapshot(raft.SnapshotMeta{
		Version: version, Index: index, Term: term, Configuration: configuration, ConfigurationIndex: configurationIndex,
	})
}

func (s *storage) List() ([]*raft.SnapshotMeta, error) {
	if latest := s.node.store.Snapshot(); latest.Index != 0 {
		return []*raft.SnapshotMeta{&latest}, nil
	}
	return nil, nil
}

func (s *storage) Open(id string) (*raft.SnapshotMeta, io.ReadCloser, error) {
	snapshot, err := s.node.store.OpenSnapshot(id)
	if errors.Is(err, ErrDamaged) {
		s.node.fail(err)
	}
	if err != nil {
		return nil, nil, err
	}
	return &snapshot.Meta, snapshot, nil
}
