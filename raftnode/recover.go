package raftnode

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/hashicorp/raft"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/raftnode/internal/engine"
	"github.com/controllerd/controllerd/raftnode/internal/roster"
	"github.com/controllerd/controllerd/raftnode/internal/store"
)

// latestFormat is the highest format of a directory that can be read offline.
const latestFormat = 2

// missedTerms is how many elections a quorum may have held without one of its nodes.
const missedTerms = 1000

// Stored describes the directory of a node that is not running.
type Stored struct {
	NodeID    int32
	Disk      uuid.UUID
	ClusterID string
	// Of several nodes, the one with the highest LastTerm, and then the highest
	// LastIndex, has the most complete log.
	LastTerm, LastIndex uint64
	// Members is the last configuration stored, committed or not.
	Members []Member
}

// Inspect checks and describes the directory of a node that is not running.
func Inspect(dir string) (Stored, error) {
	return offline(dir, func(*store.Store, roster.Roster) error { return nil })
}

// Replay is Inspect, and also gives fsm the node's snapshot and every entry after
// it, committed or not. It does not look at the results of Apply.
func Replay(dir string, fsm raft.FSM) (Stored, error) {
	return offline(dir, func(s *store.Store, _ roster.Roster) error {
		snapshot := s.Snapshot()
		if snapshot.ID != "" {
			source, err := s.OpenSnapshot(snapshot.ID)
			if err != nil {
				return err
			}
			if err := errors.Join(fsm.Restore(io.NopCloser(source)), source.Close()); err != nil {
				return err
			}
		}
		last, _ := s.Last()
		for index := snapshot.Index + 1; index <= last; index++ {
			var entry raft.Log
			if err := s.Read(index, &entry); err != nil {
				return err
			}
			if entry.Type == raft.LogCommand && engine.AppendedInItsTerm(&entry) {
				fsm.Apply(&entry)
			}
		}
		return nil
	})
}

// Recover makes a stopped node the only voter of its quorum, for when a majority
// is lost for good. It returns the directory as it found it.
//
// Writes that the quorum acknowledged but that never reached this node are lost,
// and writes that reached it but never committed take effect. So run it on one
// node only, the one with the most complete log. The other nodes' directories
// are refused from then on. Started empty, the former voters get their votes
// back by themselves.
//
// If next is not nil, it replaces the FSM's state in the same step. The term moves on
// by 1,000, past those of the elections that the node may have missed.
func Recover(dir string, next raft.FSMSnapshot) (Stored, error) {
	return offline(dir, func(s *store.Store, members roster.Roster) error {
		state := s.State()
		if !members.Has(roster.Member{ID: state.Node, Disk: state.Disk}) {
			return fmt.Errorf("node %d is not a member in the log in %s, so it cannot carry the quorum on", state.Node, dir)
		}
		for i, m := range members {
			self := m.ID == state.Node
			members[i].Voter = self
			members[i].Reserved = !self && (m.Voter || m.Reserved)
		}
		term := state.Term + missedTerms
		// The new history gets its name first, so that a crash cannot leave the
		// new configuration in the old one.
		bootstrap := *state.Bootstrap
		bootstrap.Quorum, bootstrap.Founders = store.NewQuorumID(after(bootstrap.Formed())), raft.Configuration{}
		if err := s.Update(store.StepBootstrap, func(next *store.State) { next.Bootstrap, next.Term = &bootstrap, term }); err != nil {
			return err
		}
		last, _ := s.Last()
		if next != nil {
			sink, err := s.CreateSnapshot(raft.SnapshotMeta{
				Version: raft.SnapshotVersionMax, Index: last + 1, Term: term,
				Configuration: members.Configuration(), ConfigurationIndex: last + 1,
			})
			if err != nil {
				return err
			}
			return next.Persist(sink)
		}
		return s.Append([]*raft.Log{{
			Index: last + 1, Term: term, Type: raft.LogConfiguration, Data: raft.EncodeConfiguration(members.Configuration()),
		}})
	})
}

// after returns the time, or one that is later than t if the clock is behind that.
func after(t time.Time) time.Time {
	return time.UnixMilli(max(time.Now().UnixMilli(), t.UnixMilli()+1))
}

func offline(dir string, use func(*store.Store, roster.Roster) error) (_ Stored, err error) {
	if !store.Exists(dir) {
		return Stored{}, fmt.Errorf("%s holds no Raft data", dir)
	}
	s, err := store.Open(dir, NoNode, latestFormat, store.Unguarded)
	if err != nil {
		return Stored{}, err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	members, err := lastRoster(s)
	if err != nil {
		return Stored{}, err
	}
	if id := s.Snapshot().ID; id != "" {
		snapshot, err := s.OpenSnapshot(id)
		if err != nil {
			return Stored{}, err
		}
		_ = snapshot.Close() // opened only to check it
	}
	state := s.State()
	found := Stored{NodeID: state.Node, Disk: state.Disk}
	found.LastIndex, found.LastTerm = s.Last()
	if state.Bootstrap != nil {
		found.ClusterID = state.Bootstrap.ClusterID
	}
	found.Members = storedMembers(members)
	return found, use(s, members)
}

func lastRoster(s *store.Store) (roster.Roster, error) {
	snapshot := s.Snapshot()
	var entry raft.Log
	for index, _ := s.Last(); index > snapshot.Index; index-- {
		if err := s.Read(index, &entry); err != nil {
			return nil, err
		}
		if entry.Type == raft.LogConfiguration {
			return roster.OfEntry(entry.Data), nil
		}
	}
	return roster.Of(snapshot.Configuration), nil
}
