package metadata

import (
	"cmp"
	"encoding/binary"
	"iter"
)

// Awaited sums up the pending deletions that have replicas in the same
// directories of one broker, so that reading a backlog does not cost its length.
// A deletion counts in one Awaited for each of its brokers.
type Awaited struct {
	Broker BrokerID
	Topics int
	Dirs   []AwaitedDir
}

// AwaitedDir is the replicas of an Awaited in one directory.
type AwaitedDir struct {
	Dir      DirRef
	Replicas int
}

type awaitedKey struct {
	broker BrokerID
	dirs   string // all those of the Awaited, encoded
	dir    DirRef
}

func (k awaitedKey) Compare(other awaitedKey) int {
	if k.broker != other.broker {
		return k.broker.Compare(other.broker)
	}
	return cmp.Or(cmp.Compare(k.dirs, other.dirs), cmp.Compare(k.dir, other.dir))
}

type awaitedSum struct{ topics, replicas int }

// Awaited returns the sums of all pending deletions, in order of broker.
func (s *State) Awaited() (all []Awaited) {
	var last awaitedKey
	for key, sum := range s.deletions.awaited.All() {
		if key.broker != last.broker || key.dirs != last.dirs {
			all = append(all, Awaited{Broker: key.broker, Topics: sum.topics})
		}
		current := &all[len(all)-1]
		current.Dirs = append(current.Dirs, AwaitedDir{key.dir, sum.replicas})
		last = key
	}
	return all
}

// DeletionAwaits reports whether any pending deletion awaits a broker.
func (s *State) DeletionAwaits(broker BrokerID) bool {
	key, _, ok := s.deletions.awaited.Next(awaitedKey{broker: broker})
	return ok && key.broker == broker
}

// countAwaited adds what one deletion awaits from one broker, or with sign -1 takes it away.
func (s *State) countAwaited(group []BrokerReplicas, sign int) {
	dirs := make([]byte, 0, 16)
	for _, replicas := range group {
		dirs = binary.AppendUvarint(dirs, uint64(replicas.Dir))
	}
	for _, replicas := range group {
		key := awaitedKey{replicas.Broker, string(dirs), replicas.Dir}
		sum, _ := s.deletions.awaited.Get(key)
		sum.topics += sign
		sum.replicas += sign * len(replicas.Partitions)
		if sum.topics == 0 {
			s.deletions.awaited.Delete(s.editor, key)
		} else {
			s.deletions.awaited.Set(s.editor, key, sum)
		}
	}
}

// recountAwaited accounts for a deletion of whose replicas only some are left.
func (s *State) recountAwaited(before, left []BrokerReplicas) {
	for group := range perBroker(before) {
		kept := leadingOn(group[0].Broker, left)
		if kept != len(group) {
			s.countAwaited(group, -1)
			s.countAwaited(left[:kept], +1)
		}
		left = left[kept:]
	}
}

// perBroker cuts a deletion's remaining replicas into those of each broker.
func perBroker(remaining []BrokerReplicas) iter.Seq[[]BrokerReplicas] {
	return func(yield func([]BrokerReplicas) bool) {
		for rest := remaining; len(rest) > 0; {
			n := leadingOn(rest[0].Broker, rest)
			if !yield(rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

// leadingOn counts the entries of a broker at the head of a list.
func leadingOn(broker BrokerID, remaining []BrokerReplicas) (n int) {
	for n < len(remaining) && remaining[n].Broker == broker {
		n++
	}
	return n
}
