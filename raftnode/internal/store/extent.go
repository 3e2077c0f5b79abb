package store

import (
	"cmp"
	"slices"
	"sync"

	"github.com/hashicorp/raft"
)

// entryOverhead is about what the file spends on an entry beside its data.
const entryOverhead = 128

// extent knows which entries the log holds and how large they are. Every limit
// of the Raft library counts entries; ours count bytes.
type extent struct {
	mu    sync.Mutex
	first uint64
	marks []mark // of entry first and those that follow
	total int64  // the size of all entries ever added
}

type mark struct {
	term  uint64
	start int64 // the total before this entry
}

func (e *extent) last() (index, term uint64) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if n := len(e.marks); n > 0 {
		return e.first + uint64(n) - 1, e.marks[n-1].term
	}
	return 0, 0
}

func (e *extent) bounds() (first, last uint64) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.marks) == 0 {
		return 0, 0
	}
	return e.first, e.first + uint64(len(e.marks)) - 1
}

func (e *extent) holds(index uint64) bool {
	first, last := e.bounds()
	return index != 0 && first <= index && index <= last
}

func (e *extent) add(entries ...*raft.Log) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.marks) == 0 {
		e.first = entries[0].Index
	}
	for _, entry := range entries {
		e.marks = append(e.marks, mark{entry.Term, e.total})
		e.total += int64(len(entry.Data)) + entryOverhead
	}
}

// keep forgets the entries outside first to last.
func (e *extent) keep(first, last uint64) {
	e.mu.Lock()
	defer e.mu.Unlock()
	from, to := e.offset(first), e.offset(last+1)
	if to < len(e.marks) {
		e.total = e.marks[to].start
	}
	e.first, e.marks = first, slices.Clone(e.marks[min(from, to):to])
}

func (e *extent) bytesAfter(index uint64) int64 {
	e.mu.Lock()
	defer e.mu.Unlock()
	if next := e.offset(index + 1); next < len(e.marks) {
		return e.total - e.marks[next].start
	}
	return 0
}

// tail returns the first index of the longest tail of at most size bytes.
func (e *extent) tail(size int64) uint64 {
	e.mu.Lock()
	defer e.mu.Unlock()
	i, _ := slices.BinarySearchFunc(e.marks, e.total-size, func(m mark, start int64) int { return cmp.Compare(m.start, start) })
	return e.first + uint64(i)
}

// offset returns the place in marks of an index, or of the nearer end.
func (e *extent) offset(index uint64) int {
	return int(min(max(index, e.first)-e.first, uint64(len(e.marks))))
}
