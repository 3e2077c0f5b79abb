package cow

import "slices"

// maxKeys keeps a node under a kilobyte: a change copies one node per level.
const maxKeys = 24

// node is a leaf, with a value for each key, or has a child for each key. A
// child's keys are below the next child's key, and but for the first child's
// are not below its own. Only the root can be empty.
type node[K Key[K], V any] struct {
	owner    Owner
	keys     []K
	values   []V
	children []*node[K, V]
}

// search returns the place of the first key that is not below key.
func search[K Key[K]](keys []K, key K) (int, bool) {
	low, high := 0, len(keys)
	if high > 0 && keys[high-1].Compare(key) < 0 {
		return high, false // offsets, times and topic ids arrive in order
	}
	for low < high {
		middle := (low + high) / 2
		order := keys[middle].Compare(key)
		if order == 0 {
			return middle, true
		}
		if order < 0 {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low, false
}

func childFor[K Key[K]](keys []K, key K) int {
	i, found := search(keys[1:], key)
	if found {
		return i + 1
	}
	return i
}

// own makes *slot a node that an editor may change.
func own[K Key[K], V any](slot **node[K, V], editor Owner) *node[K, V] {
	if n := *slot; n.owner != editor {
		*slot = &node[K, V]{owner: editor, keys: slices.Clone(n.keys), values: slices.Clone(n.values), children: slices.Clone(n.children)}
	}
	return *slot
}

func ascend[K Key[K], V any](n *node[K, V], start *K, yield func(K, V) bool) bool {
	if n == nil {
		return true
	}
	i := 0
	if start != nil && n.children != nil {
		i = childFor(n.keys, *start)
	} else if start != nil {
		i, _ = search(n.keys, *start)
	}
	for ; i < len(n.keys); i++ {
		if n.children == nil && !yield(n.keys[i], n.values[i]) || n.children != nil && !ascend(n.children[i], start, yield) {
			return false
		}
		start = nil
	}
	return true
}

func before[K Key[K], V any](n *node[K, V], end K) (key K, ok bool) {
	if n.children == nil {
		if i, _ := search(n.keys, end); i > 0 {
			return n.keys[i-1], true
		}
		return key, false
	}
	for i := childFor(n.keys, end); i >= 0 && !ok; i-- {
		key, ok = before(n.children[i], end)
	}
	return key, ok
}

func floor[K Key[K], V any](n *node[K, V], end K) (key K, value V, ok bool) {
	if n.children == nil {
		i, found := search(n.keys, end)
		if !found {
			i--
		}
		if i < 0 {
			return key, value, false
		}
		return n.keys[i], n.values[i], true
	}
	for i := childFor(n.keys, end); i >= 0 && !ok; i-- {
		key, value, ok = floor(n.children[i], end)
	}
	return key, value, ok
}

// set reports whether the key is new. It may leave n one key too large.
func set[K Key[K], V any](n *node[K, V], key K, value V) (added bool) {
	if n.children == nil {
		i, found := search(n.keys, key)
		if found {
			n.values[i] = value
		} else {
			n.keys, n.values = slices.Insert(n.keys, i, key), slices.Insert(n.values, i, value)
		}
		return !found
	}
	i := childFor(n.keys, key)
	child := own(&n.children[i], n.owner)
	added = set(child, key, value)
	if len(child.keys) > maxKeys {
		right := split(child)
		n.keys, n.children = slices.Insert(n.keys, i+1, right.keys[0]), slices.Insert(n.children, i+1, right)
	}
	return added
}

// split moves the upper half of n to a new node.
func split[K Key[K], V any](n *node[K, V]) *node[K, V] {
	right := &node[K, V]{owner: n.owner}
	n.keys, right.keys = halves(n.keys)
	n.values, right.values = halves(n.values)
	n.children, right.children = halves(n.children)
	return right
}

func halves[T any](items []T) (low, high []T) {
	return slices.Clone(items[:len(items)/2]), slices.Clone(items[len(items)/2:])
}

// remove reports whether the key was there.
func remove[K Key[K], V any](n *node[K, V], key K) bool {
	if n.children == nil {
		i, found := search(n.keys, key)
		if found {
			n.keys, n.values = slices.Delete(n.keys, i, i+1), slices.Delete(n.values, i, i+1)
		}
		return found
	}
	i := childFor(n.keys, key)
	child := own(&n.children[i], n.owner)
	found := remove(child, key)
	switch {
	case len(child.keys) == 0:
	case i > 0 && len(n.children[i-1].keys)+len(child.keys) <= maxKeys/2:
		left := own(&n.children[i-1], n.owner)
		if child.children != nil {
			child.keys[0] = n.keys[i] // it is about to be a bound
		}
		left.keys = append(left.keys, child.keys...)
		left.values, left.children = append(left.values, child.values...), append(left.children, child.children...)
	default:
		return found
	}
	n.keys, n.children = slices.Delete(n.keys, i, i+1), slices.Delete(n.children, i, i+1)
	return found
}
