package backup

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

func TestPruneRemovesOnlyTheClustersOldest(t *testing.T) {
	of := func(cluster string, day int) Header {
		return Header{ClusterID: cluster, Taken: time.Date(2026, 1, day, 0, 0, 0, 0, time.UTC)}
	}
	name := func(day int) string { return of("a/b", day).SeriesName() }
	strangers := []string{of("a/b-2", 1).SeriesName(), of("a", 1).SeriesName(), name(1) + ".gpg", "before-upgrade.backup"}
	for _, c := range []struct {
		saved, keep int
		want        []string
	}{
		{4, 9, []string{name(1), name(2), name(3), name(4)}},
		{4, 2, []string{name(3), name(4)}},
		{4, 1, []string{name(4)}},
		{1, 2, []string{name(1), name(4)}}, // the clock has gone back
	} {
		dir := t.TempDir()
		for _, file := range append([]string{name(1), name(2), name(3), name(4)}, strangers...) {
			if err := os.WriteFile(filepath.Join(dir, file), nil, 0o600); err != nil {
				t.Fatal(err)
			}
		}
		if err := Prune(dir, of("a/b", c.saved), c.keep); err != nil {
			t.Fatal(err)
		}
		entries, err := os.ReadDir(dir)
		var left []string
		for _, entry := range entries {
			left = append(left, entry.Name())
		}
		if want := slices.Sorted(slices.Values(append(c.want, strangers...))); err != nil || !slices.Equal(left, want) {
			t.Errorf("keeping %d after day %d leaves %q, want %q: %v", c.keep, c.saved, left, want, err)
		}
	}
}
