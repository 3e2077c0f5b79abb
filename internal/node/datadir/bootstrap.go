package datadir

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
)

// Bootstrap is how kafka-storage format wants a new cluster to start. It is
// zero for a directory that was never formatted.
type Bootstrap struct {
	// Level is the metadata.version among the Records.
	Level kraft.Level
	// Records are the first of the log: feature levels and SCRAM users.
	Records []kraft.Record
	// Voters and KRaftVersion are set by --standalone and --initial-controllers.
	Voters       []kraft.Voter
	KRaftVersion int16
}

// Formatted reports whether kafka-storage format prepared the directory.
func (b Bootstrap) Formatted() bool { return len(b.Records) > 0 }

// Bootstrap reads what kafka-storage format left. Once KRaft has run in the
// directory that describes the past, and the result is zero.
func (d *Dir) Bootstrap() (Bootstrap, error) {
	if log, err := d.usedLog(); log != nil || err != nil {
		return Bootstrap{}, d.wrap(err)
	}
	// Voters are in the log's zero checkpoint. Kafka 4.4 puts the records there
	// too, where earlier releases give them a file of their own.
	var b Bootstrap
	err := b.read(filepath.Join(d.path, kraft.LogDirName, kraft.SnapshotID{}.FileName()))
	if err == nil && !b.Formatted() {
		err = b.read(filepath.Join(d.path, "bootstrap.checkpoint"))
	}
	if err == nil && b.Formatted() && (b.Level < kraft.MinLevel || b.Level > kraft.MaxLevel) {
		err = fmt.Errorf("it was formatted with metadata.version %s, but controllerd supports %s to %s; "+
			"format it again with --release-version",
			b.Level, kraft.MinLevel, kraft.MaxLevel)
	}
	if err != nil {
		return Bootstrap{}, d.wrap(err)
	}
	return b, nil
}

// read adds what a checkpoint holds, if it exists.
func (b *Bootstrap) read(path string) error {
	for entry, err := range kraft.ReadSnapshotFile(path) {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err != nil {
			return err
		}
		record, err := entry.Decode()
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		b.add(record)
	}
	return nil
}

func (b *Bootstrap) add(record kraft.Record) {
	switch r := record.(type) {
	case *kraft.Voters:
		b.Voters = r.Voters
	case *kraft.KRaftVersion:
		b.KRaftVersion = r.Level
	case *kraft.FeatureLevel:
		if r.Name == kraft.MetadataVersion {
			b.Level = kraft.Level(r.Level)
		}
	}
	if !record.Type().IsControl() {
		b.Records = append(b.Records, record)
	}
}
