package store

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/raft"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, dir string) *Store {
	t.Helper()
	s, err := Open(dir, 1, 1, Unguarded)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

func reopen(t *testing.T, s *Store) *Store {
	t.Helper()
	must(t, s.Close())
	return open(t, s.dir)
}

func payload(index, term uint64, size int) []byte {
	return fmt.Appendf(nil, "%-*s", size, fmt.Sprintf("entry %d of term %d", index, term))
}

func fill(t *testing.T, s *Store, first, last, term uint64, size int) {
	t.Helper()
	var entries []*raft.Log
	for index := first; index <= last; index++ {
		entries = append(entries, &raft.Log{Index: index, Term: term, Data: payload(index, term, size), Extensions: []byte("ext")})
	}
	must(t, s.Append(entries))
}

func snapshot(t *testing.T, s *Store, index, term uint64) {
	t.Helper()
	sink, err := s.CreateSnapshot(raft.SnapshotMeta{Version: 1, Index: index, Term: term})
	must(t, err)
	_, err = sink.Write(payload(index, term, 100))
	must(t, errors.Join(err, sink.Close(), sink.Close()))
}

func wantBounds(t *testing.T, s *Store, first, last uint64) {
	t.Helper()
	if gotFirst, gotLast := s.Bounds(); gotFirst != first || gotLast != last {
		t.Fatalf("the log runs from %d to %d, want %d to %d", gotFirst, gotLast, first, last)
	}
}

func TestTruncatedEntriesStayGone(t *testing.T) {
	s := open(t, t.TempDir())
	fill(t, s, 1, 10, 1, 0)
	must(t, s.Truncate(5))
	fill(t, s, 5, 6, 2, 0)
	for range 2 {
		wantBounds(t, s, 1, 6)
		var entry raft.Log
		must(t, s.Read(6, &entry))
		if !bytes.Equal(entry.Data, payload(6, 2, 0)) || string(entry.Extensions) != "ext" {
			t.Errorf("entry 6 is %+v", entry)
		}
		if err := s.Read(7, &entry); !errors.Is(err, raft.ErrLogNotFound) {
			t.Errorf("reading entry 7: %v", err)
		}
		s = reopen(t, s)
	}
	if err := s.Append([]*raft.Log{{Index: 8, Term: 2}}); err == nil {
		t.Error("an append left a gap")
	}
}

func TestCompactionShrinksTheFileAndKeepsTheState(t *testing.T) {
	s := open(t, t.TempDir())
	must(t, s.Update("vote", func(state *State) { state.VoteTerm, state.Vote = 3, "2/disk" }))
	before := s.State()
	fill(t, s, 1, 48, 1, 256<<10)
	snapshot(t, s, 47, 1)
	must(t, s.Compact(100))
	info, err := os.Stat(s.path())
	must(t, err)
	if info.Size() > 2<<20 {
		t.Errorf("the file has %d bytes for two entries", info.Size())
	}
	fill(t, s, 49, 49, 1, 0)
	s = reopen(t, s)
	wantBounds(t, s, 47, 49)
	if s.State() != before {
		t.Errorf("the state went from %+v to %+v", before, s.State())
	}
}

// A crash can come between installing a snapshot and dropping the old log.
func TestOpenDropsALogThatDoesNotContinueTheSnapshot(t *testing.T) {
	for name, c := range map[string]struct{ index, term, first, last uint64 }{
		"continues": {5, 1, 1, 10},
		"conflicts": {5, 2, 0, 0},
		"too short": {20, 1, 0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			s := open(t, t.TempDir())
			fill(t, s, 1, 10, 1, 0)
			snapshot(t, s, c.index, c.term)
			wantBounds(t, reopen(t, s), c.first, c.last)
		})
	}
}

func TestOnlyPrivateFinishedFilesRemain(t *testing.T) {
	s := open(t, filepath.Join(t.TempDir(), "raft"))
	fill(t, s, 1, 10, 1, 0)
	snapshot(t, s, 5, 1)
	snapshot(t, s, 6, 1)
	unfinished, err := s.CreateSnapshot(raft.SnapshotMeta{Index: 7, Term: 1})
	must(t, err)
	defer func() { _ = unfinished.Cancel() }() // its file is gone by then
	reopen(t, s)
	var got []string
	must(t, filepath.Walk(s.dir, func(_ string, info os.FileInfo, err error) error {
		got = append(got, fmt.Sprintf("%s %o", info.Name(), info.Mode().Perm()))
		return err
	}))
	if want := "raft 700, 00000000000000000006.snapshot 600, raft.db 600"; strings.Join(got, ", ") != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

func TestSecondOpenIsRefused(t *testing.T) {
	t.Parallel()
	s := open(t, t.TempDir())
	if _, err := Open(s.dir, 1, 1, Unguarded); err == nil || !strings.Contains(err.Error(), "in use") {
		t.Errorf("got %v", err)
	}
}

// sample returns a closed store with a snapshot at 20 and entries 20 to 60.
func sample(t *testing.T) *Store {
	s := open(t, t.TempDir())
	fill(t, s, 1, 59, 1, 100)
	snapshot(t, s, 20, 1)
	must(t, s.Compact(20))
	s = reopen(t, s)
	fill(t, s, 60, 60, 1, 100)
	must(t, s.Close())
	return s
}

// readAll opens a copy of sample, and fails the test if it serves anything else.
func readAll(t *testing.T, dir string, want State) error {
	t.Helper()
	s, err := Open(dir, 1, 1, Unguarded)
	if err != nil {
		return err
	}
	defer func() { must(t, s.Close()) }()
	first, last := s.Bounds()
	if first == 0 || first > 21 || last != 60 || s.State() != want {
		t.Fatalf("opened with entries %d to %d and state %+v", first, last, s.State())
	}
	for index := first; index <= last; index++ {
		var entry raft.Log
		if must(t, s.Read(index, &entry)); !bytes.Equal(entry.Data, payload(index, 1, 100)) || entry.Term != 1 {
			t.Fatalf("served %+v", entry)
		}
	}
	reader, err := s.OpenSnapshot(s.Snapshot().ID)
	if err != nil {
		return err
	}
	data, err := io.ReadAll(reader)
	if must(t, errors.Join(err, reader.Close())); !bytes.Equal(data, payload(20, 1, 100)) || reader.Meta.Index != 20 {
		t.Fatalf("served snapshot %+v: %q", reader.Meta, data)
	}
	return nil
}

func copyOf(t *testing.T, s *Store) string {
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS(s.dir)))
	return dir
}

func TestMissingAndCutFilesAreDetected(t *testing.T) {
	s := sample(t)
	for _, name := range []string{dbName, s.Snapshot().ID} {
		for how, damage := range map[string]func(string) error{
			"removed": os.Remove,
			"emptied": func(path string) error { return os.Truncate(path, 0) },
			"cut": func(path string) error {
				return os.Truncate(path, map[bool]int64{true: 9000, false: 150}[name == dbName])
			},
		} {
			dir := copyOf(t, s)
			must(t, damage(filepath.Join(dir, name)))
			if err := readAll(t, dir, s.State()); !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), "move "+dir+" away") {
				t.Errorf("%s %s: %v", name, how, err)
			}
		}
	}
}

func TestAFlippedBitIsDetectedOrHarmless(t *testing.T) {
	t.Parallel()
	s := sample(t)
	random := rand.New(rand.NewPCG(1, 2))
	detected := 0
	for trial := range 200 {
		dir, name := copyOf(t, s), dbName
		if trial%10 == 0 {
			name = s.Snapshot().ID
		}
		data, err := os.ReadFile(filepath.Join(dir, name))
		must(t, err)
		at := random.IntN(len(bytes.TrimRight(data, "\x00")))
		if trial%2 == 1 {
			at = at/4096*4096 + random.IntN(80) // a page's header, which no entry's checksum covers
		}
		data[at] ^= 1 << random.IntN(8)
		must(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
		if err := readAll(t, dir, s.State()); errors.Is(err, ErrDamaged) {
			detected++
		} else if err != nil || name != dbName {
			t.Fatalf("trial %d, byte %d of %s: %v", trial, at, name, err)
		}
	}
	if detected < 40 {
		t.Errorf("only %d flips were detected, so the test misses the live data", detected)
	}
}
