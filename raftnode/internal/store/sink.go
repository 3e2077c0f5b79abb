package store

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"hash"
	"os"
	"path/filepath"

	"github.com/hashicorp/raft"

	"github.com/controllerd/controllerd/internal/durable"
)

// syncStepBytes bounds what one sync of a snapshot flushes, because the log's
// syncs wait behind it.
const syncStepBytes = 4 << 20

// sink writes a snapshot to a temporary file, and publishes it when closed.
type sink struct {
	store    *Store
	meta     raft.SnapshotMeta
	file     *os.File
	buffer   *bufio.Writer
	sum      hash.Hash32
	unsynced int
	done     bool
	err      error // of the first Close or Cancel; Raft and the FSM may both call them
}

// CreateSnapshot starts a snapshot, and fills in its id and size. Only one may be
// under way at a time, and it must not be older than the last.
func (s *Store) CreateSnapshot(meta raft.SnapshotMeta) (raft.SnapshotSink, error) {
	meta.ID, meta.Size = snapshotName(meta.Index), 0
	k := &sink{store: s, meta: meta, sum: NewChecksum()}
	err := s.guard("snapshot", func() (err error) {
		k.file, err = os.CreateTemp(s.dir, "snapshot-*"+tempSuffix)
		return err
	})
	if err != nil {
		return nil, err
	}
	k.buffer = bufio.NewWriterSize(writerFunc(k.writeThrough), bufferBytes)
	return k, nil
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func (k *sink) ID() string { return k.meta.ID }

func (k *sink) Write(p []byte) (int, error) { return k.buffer.Write(p) }

func (k *sink) writeThrough(p []byte) (n int, err error) {
	err = k.store.guard("snapshot", func() (err error) {
		n, err = k.file.Write(p)
		k.unsynced += n
		if err == nil && k.unsynced >= syncStepBytes {
			k.unsynced, err = 0, k.file.Sync()
		}
		return err
	})
	k.meta.Size += int64(n)
	_, _ = k.sum.Write(p[:n]) // a hash cannot fail
	return n, err
}

func (k *sink) Cancel() error {
	if k.done {
		return nil
	}
	k.done, k.err = true, errors.New("the snapshot was cancelled")
	return errors.Join(k.file.Close(), os.Remove(k.file.Name()))
}

func (k *sink) Close() error {
	if k.done {
		return k.err
	}
	if err := k.buffer.Flush(); err != nil {
		return errors.Join(err, k.Cancel())
	}
	k.done = true
	k.err = errors.Join(k.store.guard("publish snapshot", k.finish), k.file.Close())
	return k.err
}

func (k *sink) finish() error {
	end := &trailer{SnapshotMeta: k.meta, Checksum: k.sum.Sum32()}
	record, err := json.Marshal(end)
	if err != nil {
		return err
	}
	record = seal(record)
	if _, err := k.file.Write(binary.BigEndian.AppendUint32(record, uint32(len(record)))); err != nil {
		return err
	}
	if err := k.file.Sync(); err != nil {
		return err
	}
	if err := durable.Rename(k.file.Name(), filepath.Join(k.store.dir, end.ID)); err != nil {
		return err
	}
	k.store.snapshot.Store(end)
	return k.store.removeOldSnapshots()
}
