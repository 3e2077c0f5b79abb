package metadata

import (
	"bytes"
	"iter"
	"strings"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
)

// maxNameBytes is far past the 249 that Kafka allows, and keeps a name's key within a packed entry.
const maxNameBytes = 1 << 10

// nameKey orders names so that those that differ only in '.' and '_', which collide
// in Kafka's metrics, are neighbours. A name with a '_' is spelled with dots, and
// followed by a zero and its separators: a_b.c has the key a.b.c\x00_.
func nameKey(name string) string {
	if !strings.Contains(name, "_") {
		return name
	}
	key := append(append(make([]byte, 0, 128), name...), 0)
	for i := range len(name) {
		if name[i] == '_' || name[i] == '.' {
			key = append(key, name[i])
			key[i] = '.'
		}
	}
	return string(key)
}

// nameOf is the reverse of nameKey.
func nameOf(key []byte) string {
	if !bytes.Contains(key, []byte("_")) {
		return string(key)
	}
	end := bytes.LastIndexByte(key, 0)
	name, separators := bytes.Clone(key[:end]), key[end+1:]
	for i := range name {
		if name[i] == '.' {
			name[i], separators = separators[0], separators[1:]
		}
	}
	return string(name)
}

// TopicID returns the id of the live topic with a name.
func (s *State) TopicID(name string) (id uuid.UUID, ok bool) {
	if hot := s.topics.hot; hot != nil && hot.Name == name {
		return hot.ID, true
	}
	value, ok := s.topics.byName.Get(nameKey(name))
	copy(id[:], value)
	return id, ok
}

// TopicNamed returns the live topic with a name, or nil.
func (s *State) TopicNamed(name string) *Topic {
	id, ok := s.TopicID(name)
	if !ok {
		return nil
	}
	return s.Topic(id)
}

// Collision returns the name of a topic that equals name once '.' and '_' are
// taken for the same.
func (s *State) Collision(name string) (other string, collides bool) {
	folded := strings.ReplaceAll(name, "_", ".")
	key, _, ok := s.topics.byName.Next(folded)
	if !ok || !bytes.HasPrefix(key, []byte(folded)) {
		return "", false
	}
	other = nameOf(key)
	return other, strings.ReplaceAll(other, "_", ".") == folded
}

// TopicNames visits names and ids from a name on, in alphabetical order with
// '_' sorted as '.'. No topic may be created or removed meanwhile.
func (s *State) TopicNames(start string) iter.Seq2[string, uuid.UUID] {
	return func(yield func(string, uuid.UUID) bool) {
		for key, id := range s.topics.byName.From(nameKey(start)) {
			if !yield(nameOf(key), uuid.UUID(id)) {
				return
			}
		}
	}
}
