package migrate

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/durable"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/node/datadir"
	"github.com/controllerd/controllerd/internal/rules/ownconfig"
	"github.com/controllerd/controllerd/internal/rules/plans"
)

// Forgets returns what an export of the state would give up.
func Forgets(s *metadata.State) (f adminapi.Forgotten) {
	for id, t := range s.Topics() {
		if t.Queued != nil {
			f.QueuedDeletions = append(f.QueuedDeletions, t.Name)
		}
		if !s.Usage(id).Closure.Open() {
			f.ClosedTopics = append(f.ClosedTopics, t.Name)
		}
	}
	if plan := s.Plan(); plan.Running() {
		f.Plan = plans.Name(plan)
	}
	for _, b := range s.Brokers() {
		if b.Drained {
			f.DrainedBrokers = append(f.DrainedBrokers, int32(b.ID))
		}
	}
	return f
}

// Export writes under root a directory for each voter of a retired quorum, and
// returns their paths. Each holds the same snapshot, so any node may be elected.
func Export(root, clusterID string, s *metadata.State) (dirs []string, err error) {
	id, err := exportID(s)
	if err != nil {
		return nil, err
	}
	for _, voter := range s.Voters {
		dir := filepath.Join(root, fmt.Sprintf("controller-%d", voter.ID))
		// The identity comes last, because KRaft would start on a directory that
		// has nothing else.
		if _, err := writeCheckpoint(filepath.Join(dir, kraft.LogDirName), id, s); err != nil {
			return nil, err
		}
		if err := datadir.Format(dir, clusterID, voter.ID, voter.DirectoryID); err != nil {
			return nil, err
		}
		dirs = append(dirs, dir)
	}
	return dirs, nil
}

// ExportSnapshot writes only the snapshot, for Kafka's tools to read, and
// returns its path.
func ExportSnapshot(dir string, s *metadata.State) (string, error) {
	return writeCheckpoint(dir, kraft.SnapshotID{EndOffset: int64(s.End), Epoch: s.Epoch()}, s)
}

// exportID lies past every broker's log, so that each loads the snapshot and
// loses our own keys. It depends on the state alone, so two exports agree.
func exportID(s *metadata.State) (kraft.SnapshotID, error) {
	epoch, err := metadata.EpochAfter(s.Epoch(), time.UnixMilli(s.Time))
	return kraft.SnapshotID{EndOffset: int64(s.End) + 1, Epoch: epoch}, err
}

func writeCheckpoint(dir string, id kraft.SnapshotID, s *metadata.State) (string, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	path := filepath.Join(dir, id.FileName())
	return path, durable.WriteFile(path, func(out *os.File) error {
		w := kraft.NewSnapshotWriter(out, s.Level(), id.Epoch, s.Time)
		emit := func(r kraft.Record) {
			if config, ok := r.(*kraft.Config); !ok || !ownconfig.Is(config.Name) {
				_ = w.Append(r) // Close reports the first failure
			}
		}
		translator := metadata.NewTranslator(s)
		for r := range s.Records() {
			translator.Translate(r, emit)
		}
		return w.Close()
	})
}
