package cow_test

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/controllerd/controllerd/internal/cow"
)

type key int

func (k key) Compare(other key) int { return cmp.Compare(k, other) }

func TestEveryVersionKeepsItsContents(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	versions, wants := []cow.Map[key, int]{{}}, []map[key]int{{}}
	for editor := cow.Owner(1); editor < 200; editor++ {
		parent := len(versions) - 1 - random.IntN(min(3, len(versions)))
		m, want := versions[parent], maps.Clone(wants[parent])
		for i := range 50 {
			if k := key(random.IntN(2000)); i%3 == 0 {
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
		if got := maps.Collect(m.All()); !maps.Equal(got, wants[i]) || m.Len() != len(got) {
			t.Fatalf("version %d changed after it was copied", i)
		}
	}
}
