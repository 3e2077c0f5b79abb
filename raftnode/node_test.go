package raftnode

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/raft"

	"github.com/controllerd/controllerd/raftnode/internal/engine"
	"github.com/controllerd/controllerd/raftnode/internal/roster"
	"github.com/controllerd/controllerd/raftnode/internal/store"
)

func TestQuorumsOfEachSizeFormCommitAndRestart(t *testing.T) {
	for _, size := range []int32{1, 3, 5} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			t.Parallel()
			c := startCluster(t, size, nil)
			c.commit("a")
			c.holds("a")
			before := c.node(1).Status()
			ids := c.running()
			c.kill(ids...)
			for _, id := range ids {
				c.start(id)
			}
			c.commit("b")
			c.holds("a", "b")
			c.each(func(n *testNode) error {
				if got := n.ClusterID(); got == "" || got != before.ClusterID {
					return fmt.Errorf("cluster id %q, want %q", got, before.ClusterID)
				}
				return nil
			})
			if after := c.node(1).Status(); after.Disk != before.Disk {
				t.Errorf("the disk id went from %s to %s", before.Disk, after.Disk)
			}
		})
	}
}

func smallSnapshots(cfg *Config) { cfg.SnapshotBytes = 8 << 10 }

// fill commits entries of a kilobyte, and returns their words.
func (c *cluster) fill(prefix string, count int, among ...int32) (words []string) {
	c.t.Helper()
	for i := range count {
		words = append(words, fmt.Sprint(prefix, i))
		c.commit(words[i]+strings.Repeat(" ", 1<<10), among...)
	}
	return words
}

func TestAQuietNodeSnapshotsBeforeItsBudgetIsSpent(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, smallSnapshots)
	snapshotsAfter := func(index uint64) {
		c.each(func(n *testNode) error {
			if got := n.Status().SnapshotIndex; got <= index {
				return fmt.Errorf("has a snapshot at %d", got)
			}
			return nil
		})
	}
	c.commit(strings.Repeat("w", 200<<10)) // which makes the budget 200 KiB
	snapshotsAfter(0)
	first := c.leader().Status().SnapshotIndex
	c.fill("w", 40)
	snapshotsAfter(first)
}

func TestFollowerCatchesUpFromASnapshot(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, smallSnapshots)
	away := c.others(c.leader().self.ID)[0]
	c.kill(away)
	words := c.fill("w", 100)
	c.each(func(n *testNode) error {
		if size := n.Metrics().LogBytes; size > 16<<10 {
			return fmt.Errorf("the log still has %d bytes", size)
		}
		return nil
	})
	n := c.start(away)
	c.holds(words...)
	if n.Status().SnapshotIndex == 0 {
		t.Error("the follower has no snapshot")
	}
	c.kill(1, 2, 3)
	c.start(away)
	c.start(away%3 + 1)
	c.holds(words...)
}

// The library alone would keep such a tail, and be sent the snapshot for ever.
func TestSnapshotReplacesALongConflictingTail(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, smallSnapshots)
	stale := c.leader()
	id := stale.self.ID
	c.kill(id)
	_, err := offline(c.dirOf(id), func(s *store.Store, _ roster.Roster) error {
		last, term := s.Last()
		tail := make([]*raft.Log, 500)
		for i := range tail {
			entry := engine.Stamp([]byte("uncommitted"), term)
			entry.Index, entry.Term = last+1+uint64(i), term
			tail[i] = &entry
		}
		return s.Append(tail)
	})
	must(t, err)
	words := c.fill("w", 40)
	c.each(func(n *testNode) error {
		if first, _ := n.store.Bounds(); first < 20 {
			return errors.New("has not compacted its log")
		}
		return nil
	})
	n := c.start(id)
	c.commit("after")
	c.holds(append(words, "after")...)
	var entry raft.Log
	for index, last := n.store.Bounds(); index <= last; index++ {
		if n.store.Read(index, &entry) == nil && string(entry.Data) == "uncommitted" {
			t.Fatalf("entry %d of the old tail is still in the log", index)
		}
	}
	n.journal.mu.Lock()
	defer n.journal.mu.Unlock()
	if n.journal.restores == 0 || n.journal.restores > 2 {
		t.Errorf("%d snapshots were installed", n.journal.restores)
	}
}

func TestFollowersLearnOfALoneCommitWithoutTimers(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, noTimers)
	c.commit("a")
	c.holds("a")
	m := c.leader().Metrics()
	if m.Commit.Count != 1 || m.Commit.Max == 0 || m.Election.Count != 1 || m.BytesSent == 0 || m.BytesReceived == 0 || m.RequestsSent == 0 {
		t.Errorf("the metrics are %+v", m)
	}
}

func TestReturningFollowerMeetsNoBackoff(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, noTimers)
	away := c.others(c.leader().self.ID)[0]
	c.kill(away)
	words := c.fill("w", 3)
	c.start(away) // no further write prompts the leader, and no timer
	c.holds(words...)
	c.kill(away)
	c.start(away) // it lacks nothing now, but the commit index
	c.holds(words...)
}

func TestCaughtUpWaitsForTheFSM(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, noTimers)
	c.commit("a")
	leader := c.leader()
	id := c.others(leader.self.ID)[0]
	c.kill(id)
	c.commit("b")
	// The node cannot hear from the leader before it can write.
	stalled := make(chan struct{})
	n := c.start(id, func(cfg *Config) { cfg.BeforeWrite = func(string) error { <-stalled; return nil } })
	n.journal.gate.Lock()
	resume := sync.OnceFunc(n.journal.gate.Unlock)
	defer resume()
	close(stalled)
	eventually(t, func() error {
		if n.engine.AppliedIndex() < leader.Status().CommitIndex {
			return errors.New("the follower has not queued the commits")
		}
		return nil
	})
	s := n.Status()
	resume()
	if s.CaughtUp || s.Reason != "catching up with the leader" {
		t.Errorf("before the FSM has applied anything: %+v", s)
	}
	c.ready()
	if got := n.journal.list(); len(got) != 2 {
		t.Errorf("ready with %v", got)
	}
}

func TestCommitRefusalsLeaveTheReignAlone(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, nil)
	reign := c.leader().reign.Load()
	wantError(t, reign.Commit([]byte("reject")), errRejected)
	wantError(t, reign.Commit(make([]byte, MaxEntryBytes+1)), ErrEntryTooLarge)
	must(t, reign.Commit([]byte("a")))
	c.kill(1)
	wantError(t, reign.Commit([]byte("b")), ErrControllerMoved)

	c.start(1, func(cfg *Config) { cfg.MinFreeBytes = math.MaxInt64 / 2 })
	reign = c.leader().reign.Load()
	before := c.leader().Status().LastIndex
	if err := reign.Commit([]byte("b")); !errors.Is(err, ErrDiskFull) || errors.Is(err, ErrControllerMoved) {
		t.Errorf("got %v", err)
	}
	if reign.ctx.Err() != nil || c.leader().Status().LastIndex != before {
		t.Error("the refusal ended the reign or wrote to the log")
	}
}

func TestEntryOfAnotherTermIsSkipped(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, nil)
	n := c.leader()
	future := n.engine.ApplyLog(engine.Stamp([]byte("stale"), n.Status().Term-1), 0)
	must(t, future.Error())
	result, _ := future.Response().(error)
	wantError(t, result, ErrControllerMoved)
	c.commit("a")
	c.holds("a")
}

func TestNextReignStartsAfterAnAbandonedCommit(t *testing.T) {
	t.Parallel()
	var stall atomic.Bool
	entered, release := make(chan struct{}), make(chan struct{})
	fsm := &journal{}
	n, err := Open(newCluster(t, 1, nil).config(1, func(cfg *Config) {
		cfg.BeforeWrite = func(string) error {
			if stall.Swap(false) {
				close(entered)
				<-release
			}
			return nil
		}
	}), fsm)
	must(t, err)
	defer func() { must(t, n.Close()) }()

	ctx, cancel := context.WithTimeout(t.Context(), testDeadline)
	defer cancel()
	var seen []string
	n.Lead(ctx, func(_ context.Context, r *Reign) {
		if seen = fsm.list(); len(seen) > 0 || isClosed(entered) {
			cancel()
			return
		}
		stall.Store(true)
		go func() { <-entered; r.end() }()
		wantError(t, r.Commit([]byte("abandoned")), ErrControllerMoved)
		time.AfterFunc(DefaultTimeout/2, func() { close(release) })
	})
	if len(seen) != 1 {
		t.Errorf("the second reign began with %v", seen)
	}
}

func isClosed(ch <-chan struct{}) bool {
	select {
	case <-ch:
		return true
	default:
		return false
	}
}

func TestDamagedNodeRefusesToStartAndIsRebuiltAsItSays(t *testing.T) {
	for pattern, text := range map[string]string{"raft.db": "last", "*.snapshot": "w0"} {
		t.Run(pattern, func(t *testing.T) {
			t.Parallel()
			c := startCluster(t, 3, smallSnapshots)
			words := append(c.fill("w", 20), "last")
			c.commit("last")
			c.holds(words...)
			c.each(func(n *testNode) error {
				if n.Status().SnapshotIndex == 0 || n.compactor.Due() {
					return errors.New("has a snapshot to take")
				}
				return nil
			})
			c.kill(2)
			paths, err := filepath.Glob(filepath.Join(c.dirOf(2), pattern))
			must(t, err)
			for _, path := range paths {
				data, err := os.ReadFile(path)
				must(t, errors.Join(err, os.WriteFile(path, bytes.ReplaceAll(data, []byte(text), bytes.ToUpper([]byte(text))), 0o600)))
			}
			_, err = c.open(2)
			wantError(t, err, ErrDamaged)
			wantText(t, err, "move "+c.dirOf(2)+" away")
			c.wipe(2)
			c.start(2)
			c.holds(words...)
		})
	}
}

func TestBadConfigIsRefused(t *testing.T) {
	c := newCluster(t, 1, nil)
	for text, tune := range map[string]func(*Config){
		"node id -1 is negative": func(cfg *Config) { cfg.NodeID = -1 },
		"needs a directory":      func(cfg *Config) { cfg.Dial = nil },
		"must be at least 10ms":  func(cfg *Config) { cfg.Timeout = time.Millisecond },
		"cannot be negative":     func(cfg *Config) { cfg.SnapshotBytes = -1 },
		"listed twice":           func(cfg *Config) { cfg.Founders = []Peer{{1, "a:1"}, {2, "b:1"}, {1, "c:1"}} },
	} {
		_, err := c.open(1, tune)
		wantText(t, err, text)
	}
}
