package cow

import (
	"iter"
	"slices"
	"strings"
)

const (
	// MaxEntryBytes bounds a key and its value together, in a Packed.
	MaxEntryBytes = 4 << 10
	// pageBytes is about what a change to a Packed copies.
	pageBytes = 1 << 10
)

// Packed is a Map of bytes, for entries that come by the million. It keeps them back
// to back in pages, so that the collector has no pointer to follow for any one of them.
// The bytes that it returns are valid until its editor next changes it.
type Packed struct {
	pages Map[bound, *page]
}

// bound is a key that no key of its page is below.
type bound string

func (b bound) Compare(other bound) int { return strings.Compare(string(b), string(other)) }

// Get returns the value of a key.
func (m Packed) Get(key string) (value []byte, ok bool) {
	if _, p, ok := m.pages.Floor(bound(key)); ok {
		if i, found := p.search(key); found {
			return p.value(i), true
		}
	}
	return nil, false
}

// Next returns the first entry whose key is not below start.
func (m Packed) Next(start string) (key, value []byte, ok bool) {
	if _, p, ok := m.pages.Floor(bound(start)); ok {
		if i, _ := p.search(start); i < len(p.entries) {
			return p.key(i), p.value(i), true
		}
	}
	if _, p, ok := m.pages.Next(bound(start + "\x00")); ok {
		return p.key(0), p.value(0), true
	}
	return nil, nil, false
}

// From visits the entries in order, from the first key that is not below start. The map must not change meanwhile.
func (m Packed) From(start string) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		first, _, _ := m.pages.Floor(bound(start))
		for _, p := range m.pages.From(first) {
			for i, _ := p.search(start); i < len(p.entries); i++ {
				if !yield(p.key(i), p.value(i)) {
					return
				}
			}
		}
	}
}

// Set gives a key its value, and reports whether the key is new.
func (m *Packed) Set(editor Owner, key string, value []byte) (added bool) {
	if len(key)+len(value) > MaxEntryBytes {
		panic("an entry is too large to be packed")
	}
	at, p, ok := m.pages.Floor(bound(key))
	if !ok {
		p = new(page) // the first, whose bound is the empty key
	}
	p = m.own(editor, at, p)
	i, found := p.search(key)
	if !found {
		p.insert(i, key)
	}
	p.setValue(i, value)
	m.fit(p, i == len(p.entries)-1)
	return !found
}

// fit splits a page that has grown too large. Keys that arrive in order grow it
// at its end, and leave full pages behind them.
func (m *Packed) fit(p *page, grewAtEnd bool) {
	if len(p.data) <= pageBytes || len(p.entries) == 1 {
		return
	}
	keep := len(p.entries) / 2
	if grewAtEnd {
		keep = len(p.entries) - 1
	}
	right := p.split(keep)
	m.pages.Set(p.owner, bound(right.key(0)), right)
	m.fit(p, false)
	m.fit(right, false)
}

// Delete removes a key, if it is there.
func (m *Packed) Delete(editor Owner, key string) {
	at, p, ok := m.pages.Floor(bound(key))
	if !ok {
		return
	}
	i, found := p.search(key)
	if !found {
		return
	}
	if len(p.entries) == 1 {
		m.pages.Delete(editor, at)
		return
	}
	p = m.own(editor, at, p)
	p.remove(i)
	if len(p.data) > pageBytes/4 {
		return
	}
	if leftAt, ok := m.pages.Before(at); ok {
		if left, _ := m.pages.Get(leftAt); len(left.data) <= pageBytes/2 {
			m.own(editor, leftAt, left).absorb(p)
			m.pages.Delete(editor, at)
		}
	}
}

// own returns a page that an editor may change.
func (m *Packed) own(editor Owner, at bound, p *page) *page {
	if p.owner != editor {
		p = &page{owner: editor, data: slices.Clone(p.data), entries: slices.Clone(p.entries)}
		m.pages.Set(editor, at, p)
	}
	return p
}
