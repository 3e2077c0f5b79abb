package metadata

import (
	"slices"
	"testing"
)

// decideItems returns the records of each turn of a request whose items need so many.
func decideItems(t *testing.T, needs []int) (turns []int) {
	t.Helper()
	items, answered := NewItems(len(needs)), make([]bool, len(needs))
	for done := false; !done; {
		written, looked := 0, 0
		done = items.Decide(NewDraft(Empty(), 0, DefaultLimits()), func(dryRun bool) Batch {
			return Immediate(func(i int) int {
				looked++
				answered[i] = !dryRun || needs[i] == 0
				if !dryRun {
					written += needs[i]
				}
				return needs[i]
			})
		})
		if looked > AtomicRecords+1 {
			t.Errorf("turn %d looked at %d items", len(turns), looked)
		}
		turns = append(turns, written)
	}
	if i := slices.Index(answered, false); i >= 0 {
		t.Errorf("item %d has no final answer", i)
	}
	return turns
}

func TestARequestIsSplitOnlyIfKRaftWouldRefuseIt(t *testing.T) {
	sparse := make([]int, 100_000)
	for i := 0; i < len(sparse); i += 10 {
		sparse[i] = 1
	}
	for _, c := range []struct {
		name   string
		needs  []int
		writes []int // of the turns that write
		prompt bool  // in one turn
	}{
		{"no items", nil, nil, true},
		{"a small one", slices.Repeat([]int{10}, promptItems), []int{10_000}, true},
		{"at the limit", slices.Repeat([]int{1}, AtomicRecords), []int{10_000}, false},
		{"many items, few records", sparse, []int{10_000}, false},
		{"many items, no record", make([]int, 100_000), nil, false},
		{"past the limit", slices.Repeat([]int{1}, 15_000), append(slices.Repeat([]int{2084}, 7), 412), false},
		{"large items", []int{50_000, 50_000, 1}, []int{50_000, 50_000, 1}, false},
	} {
		turns := decideItems(t, c.needs)
		if prompt := len(turns) == 1; prompt != c.prompt {
			t.Errorf("%s: took %d turns", c.name, len(turns))
		}
		if writes := slices.DeleteFunc(turns, func(n int) bool { return n == 0 }); !slices.Equal(writes, c.writes) {
			t.Errorf("%s: wrote %v, want %v", c.name, writes, c.writes)
		}
	}
}
