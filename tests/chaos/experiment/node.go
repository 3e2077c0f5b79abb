package experiment

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/controllerd/controllerd/internal/node/datadir"
	"github.com/controllerd/controllerd/tests/chaos/host"
	"github.com/controllerd/controllerd/tests/chaos/subject"
	"github.com/controllerd/controllerd/tests/harness"
)

// node is one controller under test, and the machine that it seems to have.
type node struct {
	*harness.Node
	released   bool   // it runs the first release, from its next start
	probe      string // the address of its probe
	ordersPath string
	fromOthers harness.Line // that brokers and admin clients dial through

	// Each is nil unless a kind of fault needs it.
	disk  *host.Disk
	log   *host.LogPipe
	clock *host.Clock

	// The faults that are in force.
	orders      atomic.Pointer[subject.Orders]
	syncDelay   atomic.Int64
	lowOnSpace  atomic.Bool
	mayLackVote atomic.Bool // until the quorum is next seen to be whole
	lostPower   atomic.Bool // since it last started
}

// equip gives the node what faults with these traits need.
func (n *node) equip(needs trait) (err error) {
	dir := filepath.Dir(n.DataDir)
	n.ordersPath = filepath.Join(dir, "orders.json")
	n.orders.Store(new(subject.Orders))
	if n.probe, err = harness.FreeAddress(); err != nil {
		return err
	}
	if needs&ownDisks != 0 {
		if n.disk, err = host.NewDisk(filepath.Join(dir, "disk")); err != nil {
			return err
		}
		n.DataDir = filepath.Join(n.disk.Dir, "data")
		n.Properties["log.dirs"] = n.DataDir
	}
	if needs&ownClocks != 0 {
		if n.clock, err = host.NewClock(filepath.Join(dir, "clock")); err != nil {
			return err
		}
		n.Env = append(n.Env, n.clock.Env)
	}
	if needs&logPipes != 0 {
		n.log, err = host.NewLogPipe(n.LogPath)
	}
	return err
}

// release undoes equip, for a node that has ended.
func (n *node) release() (err error) {
	n.fromOthers.Set(harness.Trouble{})
	if n.log != nil {
		err = n.log.Close()
	}
	if n.disk != nil {
		err = errors.Join(err, n.disk.Unmount())
	}
	return err
}

func (n *node) start(ctx context.Context) error {
	n.lostPower.Store(false)
	if n.log != nil { // the process writes to the pipe, and all else reads the file
		defer func(file string) { n.LogPath = file }(n.LogPath)
		n.LogPath = n.log.Path
	}
	return n.Start(ctx)
}

func (n *node) give(orders subject.Orders) error {
	orders.Lines = maps.Clone(orders.Lines)
	n.orders.Store(&orders)
	return orders.Write(n.ordersPath)
}

// changeData kills the node, and changes its files as an operator would, so that a later power loss does not undo it.
func (n *node) changeData(change func() error) error {
	n.mayLackVote.Store(true)
	n.Kill()
	if err := change(); err != nil || n.disk == nil {
		return err
	}
	return n.disk.Sync()
}

func (n *node) spareDir() string { return n.DataDir + ".spare" }

// lastFile returns the last of Raft's files whose names match a pattern, or "".
func (n *node) lastFile(pattern string) string {
	paths, _ := filepath.Glob(filepath.Join(datadir.RaftDirOf(n.DataDir), pattern)) // the pattern is sound
	return slices.Max(append(paths, ""))
}

func (n *node) snapshotSize() int {
	info, err := os.Stat(n.lastFile("*.snapshot"))
	if err != nil {
		return 0
	}
	return int(info.Size())
}

// exitStatus is for a node that has ended. Its log is then complete.
func (n *node) exitStatus() (status syscall.WaitStatus) {
	if exit, ok := errors.AsType[*exec.ExitError](n.Wait(context.Background())); ok {
		status, _ = exit.Sys().(syscall.WaitStatus)
	}
	if n.log != nil {
		n.log.Flush()
	}
	return status
}

// ask sends a request to the node's probe.
func (n *node) ask(ctx context.Context, method, path string) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, method, "http://"+n.probe+path, nil)
	if err != nil {
		return nil, err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err == nil && resp.StatusCode != http.StatusOK {
		err = fmt.Errorf("node %d: %s", n.ID, strings.TrimSpace(string(body)))
	}
	return body, err
}
