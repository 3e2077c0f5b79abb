package acl

import (
	"cmp"
	"iter"

	"github.com/tidwall/btree"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
)

// Set is an immutable collection of bindings, each under an id. The zero value
// is empty. A change costs O(log n) and shares the rest with its source, so any
// number of goroutines may read a Set and derive others from it.
type Set struct {
	// Both trees hold the same entries, and both are nil until the first change.
	byID, byBinding *tree
}

type entry struct {
	id uuid.UUID
	Binding
}

type tree = btree.BTreeG[*entry]

func idLess(a, b *entry) bool { return a.id.Compare(b.id) < 0 }

func bindingLess(a, b *entry) bool { return cmp.Or(a.compare(b.Binding), a.id.Compare(b.id)) < 0 }

// fork returns a tree that can be written without a write to t.
func fork(t *tree, less func(a, b *entry) bool) *tree {
	if t == nil {
		return btree.NewBTreeGOptions(less, btree.Options{NoLocks: true})
	}
	private := *t // Copy writes to its receiver
	return private.Copy()
}

func (s Set) fork() Set { return Set{fork(s.byID, idLess), fork(s.byBinding, bindingLess)} }

// With returns the set with b under id, in place of whatever id named.
func (s Set) With(id uuid.UUID, b Binding) Set {
	s = s.fork()
	added := &entry{id, b}
	if old, replaced := s.byID.Set(added); replaced {
		s.byBinding.Delete(old)
	}
	s.byBinding.Set(added)
	return s
}

// Without returns the set less the binding under id, if there is one.
func (s Set) Without(id uuid.UUID) Set {
	s = s.fork()
	if old, found := s.byID.Delete(&entry{id: id}); found {
		s.byBinding.Delete(old)
	}
	return s
}

// Len returns the number of bindings.
func (s Set) Len() int {
	if s.byID == nil {
		return 0
	}
	return s.byID.Len()
}

// Get returns the binding under id.
func (s Set) Get(id uuid.UUID) (Binding, bool) {
	if s.byID != nil {
		if e, found := s.byID.Get(&entry{id: id}); found {
			return e.Binding, true
		}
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
		if s.byBinding != nil {
			s.byBinding.Scan(func(e *entry) bool { return yield(e.id, e.Binding) })
		}
	}
}

// Matching yields the bindings that f selects, in the order of All. It visits
// the whole set.
func (s Set) Matching(f Filter) iter.Seq2[uuid.UUID, Binding] {
	return func(yield func(uuid.UUID, Binding) bool) {
		for id, b := range s.All() {
			if f.Matches(b) && !yield(id, b) {
				return
			}
		}
	}
}

// from yields the entries at and after pivot.
func (s Set) from(pivot Binding) iter.Seq[*entry] {
	return func(yield func(*entry) bool) {
		if s.byBinding != nil {
			s.byBinding.Ascend(&entry{Binding: pivot}, yield)
		}
	}
}

// first returns the first entry at or after pivot, or nil.
func (s Set) first(pivot Binding) *entry {
	for e := range s.from(pivot) {
		return e
	}
	return nil
}

// last returns the last entry before pivot, or nil.
func (s Set) last(pivot Binding) (found *entry) {
	if s.byBinding != nil {
		s.byBinding.Descend(&entry{Binding: pivot}, func(e *entry) bool {
			found = e
			return false
		})
	}
	return found
}
