package restore

import (
	"os"
	"time"

	"github.com/controllerd/controllerd/fsm"
	"github.com/controllerd/controllerd/internal/durable"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/node/datadir"
	"github.com/controllerd/controllerd/internal/recovery/backup"
	"github.com/controllerd/controllerd/raftnode"
)

// Seed leaves an advanced state in a node's directory, for the quorum that the
// node founds next. If it is cut short, the node refuses its old quorum.
func Seed(dir *datadir.Dir, header backup.Header, s *metadata.State, now time.Time) error {
	if err := dir.SetClusterID(header.ClusterID); err != nil {
		return err
	}
	if err := dir.BarKRaft(); err != nil {
		return err
	}
	seed := backup.Backup{Header: header, State: s}
	if err := durable.WriteFile(dir.SeedPath(), func(file *os.File) error { return seed.Write(file) }); err != nil {
		return err
	}
	if err := dir.MarkImported(); err != nil || !dir.HasRaft() {
		return err
	}
	return dir.SetRaftAside(now)
}

// Recover makes a stopped node the only voter of its quorum, at an advanced state.
func Recover(dir *datadir.Dir, s *metadata.State) error {
	_, err := raftnode.Recover(dir.RaftDir(), fsm.SnapshotOf(s))
	return err
}
