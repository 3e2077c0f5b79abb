package experiment

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/controllerd/controllerd/tests/chaos/subject"
	"github.com/controllerd/controllerd/tests/harness"
)

func dataKinds() []kind {
	return []kind{
		{"wipe", 2, wholeQuorum, (*round).wipe, "a node comes back with an empty disk"},
		{"damage", 2, wholeQuorum, (*round).damage, "bytes of a node's log or snapshot are changed"},
		{"returning-disk", 2, wholeQuorum | afterFirst, (*round).returnDisk, "a node starts once without its disk, and then with it again"},
		{"old-copy", 2, wholeQuorum | afterFirst, (*round).restoreOldCopy, "a node comes back with an old copy of its directory"},
	}
}

func (r *round) wipe(ctx context.Context) ([]int32, error) {
	n := r.victim()
	if err := n.changeData(n.Wipe); err != nil || r.random.IntN(2) == 0 {
		return ids(n), err
	}
	// Half of them also die once as they install the leader's snapshot, or take their vote.
	r.order(n).Disk, r.order(n).Steps = subject.Crash, []string{pickOne(r.random, "snapshot", "publish snapshot", "seat")}
	return ids(n), errors.Join(r.giveOrders(), n.start(ctx))
}

// returnDisk mostly waits until the empty disk has taken the true one's vote.
func (r *round) returnDisk(ctx context.Context) ([]int32, error) {
	n := r.victim()
	if err := n.changeData(func() error { return os.Rename(n.DataDir, n.spareDir()) }); err != nil {
		return nil, err
	}
	err := n.start(ctx)
	if r.random.IntN(3) == 0 {
		sleep(ctx, r.between(0, 3*r.timers.Raft))
	} else if err == nil {
		err = r.recover(ctx, true)
	}
	if err != nil {
		return ids(n), err
	}
	return ids(n), r.bringSpareBack(ctx, n)
}

// restoreOldCopy lets the others commit without the node first. They then hold all
// that it has acknowledged and is about to forget, which Raft could not make up for.
func (r *round) restoreOldCopy(ctx context.Context) ([]int32, error) {
	n := r.follower()
	if err := n.changeData(func() error { return os.CopyFS(n.spareDir(), os.DirFS(n.DataDir)) }); err != nil {
		return nil, err
	}
	if err := errors.Join(n.start(ctx), r.recover(ctx, true)); err != nil {
		return nil, err
	}
	sleep(ctx, r.between(r.timers.Raft, 5*r.timers.Raft))
	n.Kill()
	alone, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if _, err := r.writer.commit(alone); err != nil {
		return nil, os.RemoveAll(n.spareDir()) // the fault has missed, and the history shows that no write committed
	}
	return ids(n), r.bringSpareBack(ctx, n)
}

func (r *round) bringSpareBack(ctx context.Context, n *node) error {
	r.repairs = append(r.repairs, r.quorum.whole)
	err := n.changeData(func() error { return errors.Join(os.RemoveAll(n.DataDir), os.Rename(n.spareDir(), n.DataDir)) })
	return errors.Join(err, n.start(ctx))
}

// damage does as the node then advises. A change to unused pages of the log's
// file harms nothing: if the node starts, its state is compared like any other's.
func (r *round) damage(ctx context.Context) ([]int32, error) {
	n := r.victim()
	var path string
	err := n.changeData(func() error {
		path = r.chooseFile(n)
		return r.scramble(path)
	})
	if err := errors.Join(err, n.start(ctx)); err != nil {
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
	return ids(n), errors.Join(n.changeData(func() error { return os.RemoveAll(filepath.Dir(path)) }), n.start(ctx))
}

// chooseFile returns the log, or the latest snapshot.
func (r *round) chooseFile(n *node) string {
	if snapshot := n.lastFile("*.snapshot"); r.random.IntN(3) == 0 && snapshot != "" {
		return snapshot
	}
	return n.lastFile("raft.db")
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
