// Package restore carries a cluster on from a state that may be older than what
// its brokers have read: a backup, a broker's log, or one node's Raft log. It
// says what that would cost, and moves every counter past what brokers may have
// seen.
package restore

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/controllerd/controllerd/fsm"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/node/datadir"
	"github.com/controllerd/controllerd/internal/recovery/backup"
	"github.com/controllerd/controllerd/internal/recovery/migrate"
	"github.com/controllerd/controllerd/raftnode"
)

// History is a state, and the epochs of the log that led to it.
type History struct {
	*metadata.State
	ClusterID             string
	FirstEpoch, LastEpoch int32
	// FromKafkaLog means that the state lacks what brokers are never told.
	FromKafkaLog bool
}

func historyOf(clusterID string, s *metadata.State) *History {
	h := &History{State: s, ClusterID: clusterID, FirstEpoch: s.Inherited.FirstEpoch, LastEpoch: max(s.Epoch(), s.Inherited.Epoch)}
	if len(s.Epochs) > 0 {
		h.FirstEpoch = s.Epochs[0].Epoch
	}
	return h
}

// needsDryRun reports whether a topic could be closed or deleted for want of an exemption. Brokers drop them all from
// their snapshots, while any node's file may turn an action on. Another source lacks those set since it was written.
func (h *History) needsDryRun() bool { return h.FromKafkaLog || h.Watch().SweptAt != 0 }

// Open reads a backup file, or the metadata log in a Kafka node's directory.
func Open(path string, now time.Time) (*History, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return openLog(nodeDir(path), now)
	}
	b, err := backup.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return historyOf(b.ClusterID, b.State), nil
}

// nodeDir lets the user name a node's directory, or the log inside it.
func nodeDir(path string) string {
	path = filepath.Clean(path)
	if filepath.Base(path) == kraft.LogDirName {
		return filepath.Dir(path)
	}
	return path
}

func openLog(dir string, now time.Time) (*History, error) {
	clusterID, _, err := datadir.Identify(dir)
	if err != nil {
		return nil, err
	}
	if datadir.Barred(dir) {
		return nil, fmt.Errorf("%s is a directory of controllerd, and any KRaft log in it is stale: use `controllerd recover` on it", dir)
	}
	log, err := kraft.OpenLog(filepath.Join(dir, kraft.LogDirName))
	if err != nil {
		return nil, err
	}
	s, err := migrate.Import(log, now)
	if err != nil {
		return nil, fmt.Errorf("the metadata log in %s: %w", dir, err)
	}
	h := historyOf(clusterID, s)
	h.FirstEpoch, h.FromKafkaLog = max(0, h.LastEpoch-metadata.EpochMargin), true
	return h, nil
}

// Survivor reads the Raft log of a stopped node, to its very end.
func Survivor(raftDir string) (*History, raftnode.Stored, error) {
	var failure error
	machine := fsm.New(0, func(err error) { failure = err })
	stored, err := raftnode.Replay(raftDir, machine)
	switch {
	case err != nil:
		return nil, stored, err
	case failure != nil:
		return nil, stored, failure
	case machine.Image().Level() == 0:
		return nil, stored, fmt.Errorf("the Raft log in %s holds no cluster", raftDir)
	}
	return historyOf(stored.ClusterID, machine.Image().State), stored, nil
}
