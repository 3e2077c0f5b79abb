package store

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"

	"github.com/hashicorp/raft"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
)

const (
	firstVersion = 1
	stateKey     = "state"
)

// The steps that other packages name. The names are released, in
// raftnode.Config.BeforeWrite.
const (
	StepAppend     = "append"
	StepBootstrap  = "charter"
	StepMembership = "seat"
	StepTerm       = "term"
	StepVote       = "vote"
	StepFormat     = "format"
)

// State is everything but the log and the snapshot. It is one record, so a
// crash cannot pair one election's term with another's candidate.
type State struct {
	// Version is the highest format of the data that this directory has held. It
	// keeps out a release that could not read that data.
	Version int
	Node    int32
	Disk    uuid.UUID
	// Bootstrap is nil until the node belongs to a quorum.
	Bootstrap *Bootstrap `json:"Charter"`
	// Replacing is set while this disk is on its way to the vote of a lost one.
	Replacing bool `json:"Heir"`
	// HasVoted is set once this disk has been a voter. It then never again asks
	// for a vote by itself.
	HasVoted bool

	Term     uint64
	VoteTerm uint64
	Vote     raft.ServerID
	// Floor is an index that the snapshot must reach, because the log was
	// emptied on its strength.
	Floor uint64
}

// Bootstrap records how a quorum began. It never changes once shared.
type Bootstrap struct {
	ClusterID string
	// Quorum tells apart histories that share a cluster id.
	Quorum uuid.UUID
	// Founders is the first entry of the log.
	Founders raft.Configuration
	// Origin is what the quorum carries on from, and Holder a founder that has it.
	Origin Origin `json:",omitzero"`
	Holder int32  `json:",omitempty"`
}

// Origin is a position in the history of an earlier quorum.
type Origin struct{ Epoch, End int64 }

// After reports whether o is later than another.
func (o Origin) After(other Origin) bool {
	return o.Epoch > other.Epoch || o.Epoch == other.Epoch && o.End > other.End
}

// State returns the state as last written. It never waits for the disk.
func (s *Store) State() State { return *s.state.Load() }

// Update changes the state durably. The step names the write to the guard.
func (s *Store) Update(step string, change func(*State)) error {
	return s.write(step, func() error { return s.update(change) })
}

func (s *Store) update(change func(*State)) error {
	state := s.State()
	change(&state)
	if err := saveState(s.db, state); err != nil {
		return err
	}
	s.state.Store(&state)
	return nil
}

func saveState(db raft.StableStore, state State) error {
	record, err := json.Marshal(state)
	if err != nil {
		return err
	}
	return db.Set([]byte(stateKey), seal(record))
}

func (s *Store) loadState(db raft.StableStore) error {
	sealed, err := db.Get([]byte(stateKey))
	record, ok := unseal(sealed)
	if err != nil || !ok {
		return s.damaged("the node's identity and vote are unreadable")
	}
	var state State
	if err := json.Unmarshal(record, &state); err != nil || state.Version < firstVersion || state.Version > s.maxVersion {
		return fmt.Errorf("%s has format %d, and this release reads formats up to %d", s.path(), state.Version, s.maxVersion)
	}
	s.state.Store(&state)
	return nil
}

// seal appends a checksum.
func seal(record []byte) []byte {
	return binary.BigEndian.AppendUint32(record, crc32.Checksum(record, castagnoli))
}

// unseal checks and strips the checksum.
func unseal(sealed []byte) (record []byte, ok bool) {
	end := len(sealed) - crc32.Size
	if end < 0 {
		return nil, false
	}
	return sealed[:end], binary.BigEndian.Uint32(sealed[end:]) == crc32.Checksum(sealed[:end], castagnoli)
}
