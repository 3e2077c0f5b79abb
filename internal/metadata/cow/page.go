package cow

import "slices"

// page is a run of entries in order. It is never empty.
type page struct {
	owner   Owner
	data    []byte // key, value, key, value
	entries []entry
}

// entry is where a key and its value end. The key starts where the previous entry ends.
type entry struct{ keyEnd, end uint16 }

func (p *page) start(i int) uint16 {
	if i == 0 {
		return 0
	}
	return p.entries[i-1].end
}

func (p *page) key(i int) []byte   { return p.data[p.start(i):p.entries[i].keyEnd] }
func (p *page) value(i int) []byte { return p.data[p.entries[i].keyEnd:p.entries[i].end] }

// search returns the place of the first key that is not below key.
func (p *page) search(key string) (int, bool) {
	low, high := 0, len(p.entries)
	for low < high {
		if middle := (low + high) / 2; string(p.key(middle)) < key {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low, low < len(p.entries) && string(p.key(low)) == key
}

// insert adds a key with an empty value.
func (p *page) insert(i int, key string) {
	start := p.start(i)
	p.data = slices.Insert(p.data, int(start), []byte(key)...)
	p.entries = slices.Insert(p.entries, i, entry{start, start})
	p.shift(i, len(key))
}

func (p *page) setValue(i int, value []byte) {
	e := p.entries[i]
	p.data = slices.Replace(p.data, int(e.keyEnd), int(e.end), value...)
	p.entries[i].end = e.keyEnd + uint16(len(value))
	p.shift(i+1, len(value)-int(e.end-e.keyEnd))
}

func (p *page) remove(i int) {
	start, end := int(p.start(i)), int(p.entries[i].end)
	p.data, p.entries = slices.Delete(p.data, start, end), slices.Delete(p.entries, i, i+1)
	p.shift(i, start-end)
}

// shift takes note that the entries from one on have moved by so many bytes.
func (p *page) shift(from, bytes int) {
	for i := from; i < len(p.entries) && bytes != 0; i++ {
		p.entries[i].keyEnd += uint16(bytes)
		p.entries[i].end += uint16(bytes)
	}
}

// split moves the entries from one on to a new page. That inherits the room, since
// it is where the next key most often goes.
func (p *page) split(i int) *page {
	cut := int(p.start(i))
	right := &page{owner: p.owner, data: p.data, entries: p.entries}
	p.data, p.entries = slices.Clone(p.data[:cut]), slices.Clone(p.entries[:i])
	right.data, right.entries = slices.Delete(right.data, 0, cut), slices.Delete(right.entries, 0, i)
	right.shift(0, -cut)
	return right
}

// absorb appends the entries of the next page.
func (p *page) absorb(next *page) {
	first, size := len(p.entries), len(p.data)
	p.data, p.entries = append(p.data, next.data...), append(p.entries, next.entries...)
	p.shift(first, size)
}
