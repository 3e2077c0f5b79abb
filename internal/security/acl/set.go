package acl

import (
	"iter"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata/cow"
)

// Set is an immutable collection of bindings, each under an id. The zero value
// is empty. A change costs O(log n) and shares the rest with its source, so any
// number of goroutines may read a Set and derive others from it.
type Set struct {
	// Both maps hold the same entries.
	byID      cow.Map[uuid.UUID, *entry]
	byBinding cow.Map[*entry, struct{}]
	editor    cow.Owner // a new one for each change, so that none writes to its source
}

type entry struct {
	id uuid.UUID
	Binding
}

// Compare orders entries by binding, then id.
func (e *entry) Compare(other *entry) int {
	if order := compareBindings(&e.Binding, &other.Binding); order != 0 {
		return order
	}
	return e.id.Compare(other.id)
}

// With returns the set with b under id, in place of whatever id named.
func (s Set) With(id uuid.UUID, b Binding) Set {
	s = s.Without(id)
	added := &entry{id, b}
	s.byID.Set(s.editor, id, added)
	s.byBinding.Set(s.editor, added, struct{}{})
	return s
}

// Without returns the set less the binding under id, if there is one.
func (s Set) Without(id uuid.UUID) Set {
	s.editor++
	if old, found := s.byID.Get(id); found {
		s.byID.Delete(s.editor, id)
		s.byBinding.Delete(s.editor, old)
	}
	return s
}

// Len returns the number of bindings.
func (s Set) Len() int { return s.byID.Len() }

// Get returns the binding under id.
func (s Set) Get(id uuid.UUID) (Binding, bool) {
	if e, found := s.byID.Get(id); found {
		return e.Binding, true
	}
	return Binding{}, false
}

// Find returns the id of a binding equal to b.
func (s Set) Find(b Binding) (uuid.UUID, bool) {
	if e := s.first(b); e != nil && e.Binding == b {
		return e.id, true
	}
	return uuid.UUID{}, false
}

// All yields every binding, ordered by resource type, pattern type, name and
// principal, so that the bindings of one resource pattern are adjacent.
func (s Set) All() iter.Seq2[uuid.UUID, Binding] {
	return func(yield func(uuid.UUID, Binding) bool) {
		for e := range s.byBinding.All() {
			if !yield(e.id, e.Binding) {
				return
			}
		}
	}
}

// Matching yields the bindings that f selects, in the order of All.
func (s Set) Matching(f Filter) iter.Seq2[uuid.UUID, Binding] {
	return func(yield func(uuid.UUID, Binding) bool) {
		for id, b := range s.Candidates(f) {
			if f.Matches(b) && !yield(id, b) {
				return
			}
		}
	}
}

// Candidates yields the bindings that Matching has to look at. They are the
// whole set, unless the filter names its resource exactly.
func (s Set) Candidates(f Filter) iter.Seq2[uuid.UUID, Binding] {
	patterns, exact := f.patterns()
	if !exact {
		return s.All()
	}
	var principal string
	if f.Principal != nil {
		principal = *f.Principal
	}
	return func(yield func(uuid.UUID, Binding) bool) {
		for _, p := range patterns {
			for e := range s.from(p.pivot(principal)) {
				if e.pattern() != p || !nilOrEqual(f.Principal, e.Principal) {
					break
				}
				if !yield(e.id, e.Binding) {
					return
				}
			}
		}
	}
}

// from yields the entries at and after pivot.
func (s Set) from(pivot Binding) iter.Seq2[*entry, struct{}] {
	return s.byBinding.From(&entry{Binding: pivot})
}

// first returns the first entry at or after pivot, or nil.
func (s Set) first(pivot Binding) *entry {
	e, _, _ := s.byBinding.Next(&entry{Binding: pivot})
	return e
}

// last returns the last entry before pivot, or nil.
func (s Set) last(pivot Binding) *entry {
	e, _ := s.byBinding.Before(&entry{Binding: pivot})
	return e
}
