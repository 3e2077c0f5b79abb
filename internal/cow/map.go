// Package cow holds the ordered copy-on-write map that replicated state is
// made of. It imports nothing of ours.
package cow

import (
	"iter"

	"github.com/tidwall/btree"
)

// degree keeps a node near one kilobyte: a change copies one node per level.
const degree = 16

// Owner names one editor of a value. An editor must differ from every editor
// of the values that it was copied from, and is never zero.
type Owner uint64

// Key is a type with a total order.
type Key[K any] interface{ Compare(K) int }

// Map is an ordered map that is copied by assignment. A copy shares its nodes
// with the original until an editor changes them, so the original stays valid
// for concurrent readers. The zero Map is empty.
type Map[K Key[K], V any] struct {
	tree  *btree.BTreeG[entry[K, V]]
	owner Owner
}

type entry[K Key[K], V any] struct {
	value V // first, so that an empty value needs no padding
	key   K
}

// Len returns the number of keys.
func (m Map[K, V]) Len() int {
	if m.tree == nil {
		return 0
	}
	return m.tree.Len()
}

// Get returns the value of a key.
func (m Map[K, V]) Get(key K) (value V, ok bool) {
	if m.tree == nil {
		return value, false
	}
	found, ok := m.tree.Get(entry[K, V]{key: key})
	return found.value, ok
}

// All visits the entries in order. The map must not change meanwhile.
func (m Map[K, V]) All() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		if m.tree != nil {
			m.tree.Scan(func(e entry[K, V]) bool { return yield(e.key, e.value) })
		}
	}
}

// From is like All, but starts at the first key that is not below start.
func (m Map[K, V]) From(start K) iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		if m.tree != nil {
			m.tree.Ascend(entry[K, V]{key: start}, func(e entry[K, V]) bool { return yield(e.key, e.value) })
		}
	}
}

// Next returns the first entry whose key is not below start. Unlike From, it
// suits a loop that changes the map.
func (m Map[K, V]) Next(start K) (key K, value V, ok bool) {
	for key, value := range m.From(start) {
		return key, value, true
	}
	return key, value, false
}

// Set gives a key its value.
func (m *Map[K, V]) Set(editor Owner, key K, value V) {
	m.own(editor).Set(entry[K, V]{key: key, value: value})
}

// Delete removes a key, if it is there.
func (m *Map[K, V]) Delete(editor Owner, key K) {
	m.own(editor).Delete(entry[K, V]{key: key})
}

func (m *Map[K, V]) own(editor Owner) *btree.BTreeG[entry[K, V]] {
	switch {
	case m.tree == nil:
		less := func(a, b entry[K, V]) bool { return a.key.Compare(b.key) < 0 }
		m.tree = btree.NewBTreeGOptions(less, btree.Options{Degree: degree, NoLocks: true})
	case m.owner != editor:
		shared := *m.tree // Copy writes to its receiver, which others may be reading
		m.tree = shared.Copy()
	}
	m.owner = editor
	return m.tree
}
