package metadata

import (
	"cmp"
	"iter"
	"strings"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
)

// MaxLeftBehind bounds the LeftBehind that are remembered. Later ones are not.
const MaxLeftBehind = 100_000

// LeftCause says why a broker may still have files of a deleted topic.
type LeftCause uint8

// The causes.
const (
	// LeftStray is a broker that read of the removal before it opened its logs.
	LeftStray LeftCause = iota + 1
	// LeftUnregistered is one that was unregistered before it read of it.
	LeftUnregistered
	// LeftDirectory is one that came back without the log directory.
	LeftDirectory
)

// LeftBehind is the replicas of a deleted topic whose files one broker may have kept.
type LeftBehind struct {
	LeftKey
	Replicas int
	Cause    LeftCause
}

// LeftKey names a LeftBehind.
type LeftKey struct {
	Name   string
	Topic  uuid.UUID
	Broker BrokerID
}

// Compare orders keys by name.
func (a LeftKey) Compare(b LeftKey) int {
	return cmp.Or(strings.Compare(a.Name, b.Name), a.Topic.Compare(b.Topic), a.Broker.Compare(b.Broker))
}

// LeftBehind visits what may have been left, from a key on.
func (s *State) LeftBehind(from LeftKey) iter.Seq2[LeftKey, LeftBehind] {
	return s.deletions.left.From(from)
}

// LeftBehindCount returns how many pairs of a topic and a broker that is.
func (s *State) LeftBehindCount() int { return s.deletions.left.Len() }

// MarkLeftBehind adds to the replicas that a broker may have kept of a topic. With
// no replicas it says that none is left.
type MarkLeftBehind struct{ LeftBehind }

func (r *MarkLeftBehind) kind() kind   { return kindMarkLeftBehind }
func (r *MarkLeftBehind) offsets() int { return 0 }

func (r *MarkLeftBehind) walk(c *codec) {
	c.text(&r.Name)
	c.topicID(&r.Topic)
	number(c, &r.Broker)
	number(c, &r.Replicas)
	number(c, &r.Cause)
}

func (r *MarkLeftBehind) apply(s *State) error {
	if r.Replicas == 0 {
		s.deletions.left.Delete(s.editor, r.LeftKey)
		return nil
	}
	if r.Cause < LeftStray || r.Cause > LeftDirectory {
		return faultf("replicas of %q are left behind for the unknown cause %d", r.Name, r.Cause)
	}
	left, _ := s.deletions.left.Get(r.LeftKey)
	s.deletions.left.Set(s.editor, r.LeftKey, LeftBehind{r.LeftKey, left.Replicas + r.Replicas, r.Cause})
	return nil
}
