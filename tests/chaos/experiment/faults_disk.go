package experiment

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/controllerd/controllerd/tests/chaos/subject"
	"github.com/controllerd/controllerd/tests/harness"
)

func (r *round) slowDisk(context.Context) ([]int32, error) {
	n := r.victim()
	r.order(n).Latency = r.between(20*time.Millisecond, 200*time.Millisecond)
	return ids(n), nil
}

func (r *round) hangDisk(ctx context.Context) ([]int32, error) {
	n := r.victim()
	r.order(n).Disk = subject.Hang
	if r.random.IntN(3) > 0 {
		return ids(n), nil
	}
	_, err := r.provoke(ctx, 2*subject.DiskTimeout, idle, n)
	return ids(n), err
}

func (r *round) fillDisk(ctx context.Context) ([]int32, error) {
	n := r.victim()
	r.order(n).Disk = subject.Full
	return r.provoke(ctx, 3*raftTimeout, idle, n)
}

// crashInVote kills the leader, to make the others store terms and votes.
func (r *round) crashInVote(ctx context.Context) ([]int32, error) {
	leader, n := r.pick(true), r.pick(false)
	r.order(n).Disk, r.order(n).Steps = subject.Crash, []string{pickOne(r.random, "term", "vote")}
	return r.provoke(ctx, 5*raftTimeout, func(ctx context.Context) {
		leader.Kill()
		idle(ctx)
	}, n)
}

func (r *round) crashInSnapshot(ctx context.Context) ([]int32, error) {
	n := r.victim()
	r.order(n).Disk, r.order(n).Steps = subject.Crash, []string{pickOne(r.random, "snapshot", "publish snapshot", "compact")}
	return r.provoke(ctx, 5*time.Second, r.admin.fillLog, n)
}

func (r *round) crashInOperation(ctx context.Context) ([]int32, error) {
	n := r.pick(r.random.IntN(4) > 0)
	r.order(n).CrashMidOperation = true
	return r.provoke(ctx, 3*time.Second, r.admin.spanEntries, n)
}

func idle(ctx context.Context) { sleep(ctx, 10*time.Millisecond) }

func pickOne[T any](random *rand.Rand, items ...T) T { return items[random.IntN(len(items))] }

// provoke gives the orders, and repeats some work until they have ended the node.
func (r *round) provoke(ctx context.Context, limit time.Duration, work func(context.Context), n *node) ([]int32, error) {
	if err := r.giveOrders(); err != nil || !n.Running() {
		return nil, err
	}
	sleep(ctx, 2*subject.OrdersInterval)
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for n.Running() && ctx.Err() == nil {
		work(ctx)
	}
	if n.Running() {
		return nil, nil
	}
	return ids(n), nil
}

func (r *round) wipe(ctx context.Context) ([]int32, error) {
	n := r.victim()
	if err := n.Wipe(); err != nil || r.random.IntN(2) == 0 {
		return ids(n), err
	}
	// Half of them also die once as they install the leader's snapshot.
	r.order(n).Disk, r.order(n).Steps = subject.Crash, []string{pickOne(r.random, "snapshot", "publish snapshot", "seat")}
	return ids(n), errors.Join(r.giveOrders(), n.Start(ctx))
}

// damage does as the node then advises. A change to unused pages of the log's
// file harms nothing: if the node starts, its state is compared like any other's.
func (r *round) damage(ctx context.Context) ([]int32, error) {
	n := r.victim()
	n.Kill()
	path, err := r.chooseFile(n)
	if err == nil {
		err = r.scramble(path)
	}
	if err = errors.Join(err, n.Start(ctx)); err != nil {
		return nil, err
	}
	err = harness.Until(ctx, func(ctx context.Context) error {
		if !n.Running() {
			return nil
		}
		_, err := n.Get(ctx, "/healthz")
		return err
	})
	if n.Running() {
		if filepath.Ext(path) == ".snapshot" {
			r.quorum.incident(fmt.Sprintf("node %d has started on the damaged %s", n.ID, path))
		}
		return ids(n), err
	}
	if n.exitStatus().ExitStatus() != subject.ExitDamaged || !strings.Contains(n.LogTail(1), "move "+filepath.Dir(path)+" away") {
		r.quorum.incident("a damaged node gave no advice: " + n.Exited().Error())
	}
	return ids(n), errors.Join(os.RemoveAll(filepath.Dir(path)), n.Start(ctx))
}

// chooseFile returns the log, or the latest snapshot.
func (r *round) chooseFile(n *node) (string, error) {
	var log string
	var snapshots []string
	err := filepath.WalkDir(n.DataDir, func(path string, _ fs.DirEntry, err error) error {
		if filepath.Base(path) == "raft.db" {
			log = path
		} else if filepath.Ext(path) == ".snapshot" {
			snapshots = append(snapshots, path)
		}
		return err
	})
	if r.random.IntN(3) == 0 && len(snapshots) > 0 {
		return slices.Max(snapshots), err
	}
	return log, err
}

// scramble changes a byte of the file that is not zero, and so is likely in use.
func (r *round) scramble(path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	at := r.random.IntN(len(data))
	for tries := 0; data[at] == 0 && tries < 1000; tries++ {
		at = r.random.IntN(len(data))
	}
	data[at] ^= byte(1 + r.random.IntN(255))
	return os.WriteFile(path, data, 0o600)
}
