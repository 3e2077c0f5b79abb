package cow_test

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/controllerd/controllerd/internal/metadata/cow"
)

type key int

func (k key) Compare(other key) int { return cmp.Compare(k, other) }

// The map swells to three levels and drains again, from versions that branch.
func TestEveryVersionKeepsItsContents(t *testing.T) {
	const keys = 4000
	random := rand.New(rand.NewPCG(1, 1))
	versions, wants := []cow.Map[key, int]{{}}, []map[key]int{{}}
	for editor := cow.Owner(1); editor < 400; editor++ {
		parent := len(versions) - 1 - random.IntN(min(2, len(versions)))
		m, want := versions[parent], maps.Clone(wants[parent])
		draining, run := editor/50%2 == 1, key(random.IntN(keys))
		for i := range 400 {
			k := key(random.IntN(keys))
			if editor%2 == 0 {
				k = (run + key(i)) % keys
			}
			if draining == (i%50 != 0) {
				m.Delete(editor, k)
				delete(want, k)
			} else {
				m.Set(editor, k, i)
				want[k] = i
			}
		}
		versions, wants = append(versions, m), append(wants, want)
	}
	for i, m := range versions {
		sorted := slices.Sorted(maps.Keys(wants[i]))
		var got []key
		for k, v := range m.All() {
			got = append(got, k)
			if v != wants[i][k] {
				t.Fatalf("version %d has %d for %d, want %d", i, v, k, wants[i][k])
			}
		}
		if !slices.Equal(got, sorted) || m.Len() != len(sorted) {
			t.Fatalf("version %d has other keys than were put in it", i)
		}
		for probe := key(i % 7); probe <= keys; probe += 7 {
			at, present := slices.BinarySearch(sorted, probe)
			if below, ok := m.Before(probe); ok != (at > 0) || ok && below != sorted[at-1] {
				t.Fatalf("version %d, key %d: the one before is %d (%t)", i, probe, below, ok)
			}
			next, _, more := m.Next(probe)
			if _, found := m.Get(probe); found != present || more != (at < len(sorted)) || more && next != sorted[at] {
				t.Fatalf("version %d, key %d: found %t, and next is %d (%t)", i, probe, found, next, more)
			}
		}
	}
}

func TestDrainedMapIsUsable(t *testing.T) {
	var m cow.Map[key, int]
	for round := range cow.Owner(2) {
		for k := range key(1000) {
			m.Set(round+1, k, 1)
		}
		for k := range key(1000) {
			m.Delete(round+1, k)
		}
		if _, _, ok := m.Next(0); ok || m.Len() != 0 {
			t.Fatalf("round %d left %d keys", round, m.Len())
		}
	}
}
