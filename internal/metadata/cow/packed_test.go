package cow_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/controllerd/controllerd/internal/metadata/cow"
)

// The pages fill and drain, in order and at random, from versions that branch.
func TestEveryPackedVersionKeepsItsContents(t *testing.T) {
	const keys = 1500
	random := rand.New(rand.NewPCG(1, 1))
	name := func(n int) string { return fmt.Sprintf("%0*d", 4+n%3, n%keys) }
	versions, wants := []cow.Packed{{}}, []map[string]string{{}}
	for editor := cow.Owner(1); editor < 200; editor++ {
		parent := len(versions) - 1 - random.IntN(min(2, len(versions)))
		m, want := versions[parent], maps.Clone(wants[parent])
		draining, run := editor/25%2 == 1, random.IntN(keys)
		for i := range 300 {
			k := name(random.IntN(keys))
			if editor%2 == 0 {
				k = name(run + i)
			}
			if draining == (i%50 != 0) {
				m.Delete(editor, k)
				delete(want, k)
				continue
			}
			size := random.IntN(60)
			if random.IntN(40) == 0 {
				size = random.IntN(cow.MaxEntryBytes - len(k) + 1)
			}
			_, had := want[k]
			want[k] = strings.Repeat(string(rune('a'+i%26)), size)
			if added := m.Set(editor, k, []byte(want[k])); added == had {
				t.Fatalf("key %s was there: %t, and is reported new: %t", k, had, added)
			}
		}
		versions, wants = append(versions, m), append(wants, want)
	}
	for i, m := range versions {
		got := map[string]string{}
		var order []string
		for k, v, ok := m.Next(""); ok; k, v, ok = m.Next(string(k) + "\x00") {
			got[string(k)], order = string(v), append(order, string(k))
		}
		if !maps.Equal(got, wants[i]) || !slices.IsSorted(order) {
			t.Fatalf("version %d has other entries than were put in it", i)
		}
		first, _ := slices.BinarySearch(order, name(i))
		var rest []string
		for k := range m.From(name(i)) {
			rest = append(rest, string(k))
		}
		if !slices.Equal(rest, order[first:]) {
			t.Fatalf("version %d has %d keys from %s on, want %d", i, len(rest), name(i), len(order)-first)
		}
		for n := i % 7; n < keys; n += 7 {
			want, present := wants[i][name(n)]
			if value, found := m.Get(name(n)); found != present || string(value) != want {
				t.Fatalf("version %d, key %s: got %q (%t), want %q (%t)", i, name(n), value, found, want, present)
			}
		}
	}
}
