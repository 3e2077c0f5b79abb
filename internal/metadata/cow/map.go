// Package cow holds the ordered copy-on-write map that replicated state is
// made of.
//
// The map is a B+ tree with the few operations that the state needs. Go
// compiles every method of a generic type again in each package that can reach
// it, and with a full-featured library that came to seconds for each package.
package cow

import "iter"

// Owner names one editor of a value. An editor must differ from every editor
// of the values that it was copied from, and is never zero.
type Owner uint64

// Key is a type with a total order.
type Key[K any] interface{ Compare(K) int }

// Map is an ordered map that is copied by assignment. A copy shares its nodes
// with the original until an editor changes them, so the original stays valid
// for concurrent readers. The zero Map is empty.
type Map[K Key[K], V any] struct {
	root *node[K, V]
	size int
}

// Len returns the number of keys.
func (m Map[K, V]) Len() int { return m.size }

// Get returns the value of a key.
func (m Map[K, V]) Get(key K) (value V, ok bool) {
	n := m.root
	if n == nil {
		return value, false
	}
	for n.children != nil {
		n = n.children[childFor(n.keys, key)]
	}
	if i, found := search(n.keys, key); found {
		return n.values[i], true
	}
	return value, false
}

// All visits the entries in order. The map must not change meanwhile.
func (m Map[K, V]) All() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) { ascend(m.root, nil, yield) }
}

// From is like All, but starts at the first key that is not below start.
func (m Map[K, V]) From(start K) iter.Seq2[K, V] {
	return func(yield func(K, V) bool) { ascend(m.root, &start, yield) }
}

// Next returns the first entry whose key is not below start. Unlike From, it
// suits a loop that changes the map.
func (m Map[K, V]) Next(start K) (key K, value V, ok bool) {
	ascend(m.root, &start, func(k K, v V) bool {
		key, value, ok = k, v, true
		return false
	})
	return key, value, ok
}

// Before returns the last key that is below end.
func (m Map[K, V]) Before(end K) (key K, ok bool) {
	if m.root == nil {
		return key, false
	}
	return before(m.root, end)
}

// Floor returns the last entry whose key is not above end.
func (m Map[K, V]) Floor(end K) (key K, value V, ok bool) {
	if m.root == nil {
		return key, value, false
	}
	return floor(m.root, end)
}

// Set gives a key its value.
func (m *Map[K, V]) Set(editor Owner, key K, value V) {
	if m.root == nil {
		m.root = &node[K, V]{owner: editor}
	}
	root := own(&m.root, editor)
	if set(root, key, value) {
		m.size++
	}
	if len(root.keys) > maxKeys {
		right := split(root)
		m.root = &node[K, V]{owner: editor, keys: []K{root.keys[0], right.keys[0]}, children: []*node[K, V]{root, right}}
	}
}

// Delete removes a key, if it is there.
func (m *Map[K, V]) Delete(editor Owner, key K) {
	if m.root == nil || !remove(own(&m.root, editor), key) {
		return
	}
	m.size--
	for len(m.root.children) == 1 {
		m.root = m.root.children[0]
	}
	if m.size == 0 {
		m.root = nil
	}
}
