package simbroker

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
)

// metadataLog is the broker's copy of the log. It keeps only the batches that
// are not yet committed, since KRaft sends those too; the rest is in the image.
// The fetcher is its one writer.
type metadataLog struct {
	light    bool
	onRecord func(Record)
	board    *board

	committedEnd   int64
	committedEpoch int32
	highWatermark  int64
	pending        []kraft.Batch  // from committedEnd on
	staged         []kraft.Record // committed, and waiting for the end of their batch or transaction
	inTransaction  bool

	gate    sync.Mutex    // held while anything is taken in
	resumed chan struct{} // nil unless paused

	imageMu sync.RWMutex
	image   *Image
}

func newMetadataLog(config Config, board *board) *metadataLog {
	return &metadataLog{light: config.Light, onRecord: config.OnRecord, board: board, highWatermark: -1, image: NewImage()}
}

func (l *metadataLog) readsRecords() bool { return !l.light || l.onRecord != nil }

func (l *metadataLog) view(read func(*Image)) {
	l.imageMu.RLock()
	defer l.imageMu.RUnlock()
	read(l.image)
}

// end returns where the next Fetch starts.
func (l *metadataLog) end() (offset int64, lastEpoch int32) {
	if n := len(l.pending); n > 0 {
		return l.pending[n-1].EndOffset, l.pending[n-1].Epoch
	}
	return l.committedEnd, l.committedEpoch
}

func (l *metadataLog) setPaused(paused bool) {
	l.gate.Lock()
	defer l.gate.Unlock()
	switch {
	case paused && l.resumed == nil:
		l.resumed = make(chan struct{})
	case !paused && l.resumed != nil:
		close(l.resumed)
		l.resumed = nil
	}
}

// awaitUnpaused reports false once ctx has ended.
func (l *metadataLog) awaitUnpaused(ctx context.Context) bool {
	l.gate.Lock()
	resumed := l.resumed
	l.gate.Unlock()
	if resumed != nil {
		select {
		case <-resumed:
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}

// append takes in the records of a Fetch response, and applies what is
// committed. While paused it drops them, and they are fetched again later.
func (l *metadataLog) append(data []byte, highWatermark int64) error {
	l.gate.Lock()
	defer l.gate.Unlock()
	if l.resumed != nil {
		return nil
	}
	borrowedFrom, _ := l.end()
	for batch, err := range kraft.Batches(data) {
		if errors.Is(err, kraft.ErrTruncated) {
			break
		}
		if err != nil {
			return fault("%w", err)
		}
		if end, epoch := l.end(); batch.BaseOffset != end || batch.Epoch < epoch {
			return fault("a batch at offset %d in epoch %d follows a log that ends at %d in epoch %d", batch.BaseOffset, batch.Epoch, end, epoch)
		}
		l.pending = append(l.pending, batch)
	}
	l.highWatermark = max(l.highWatermark, highWatermark)
	err := l.commit()
	for i := range l.pending {
		if batch := &l.pending[i]; batch.BaseOffset >= borrowedFrom && l.readsRecords() {
			batch.Raw = bytes.Clone(batch.Raw)
		}
	}
	return err
}

func (l *metadataLog) commit() error {
	done, applied := 0, int64(-1)
	for ; done < len(l.pending) && l.pending[done].EndOffset <= l.highWatermark; done++ {
		batch := l.pending[done]
		upTo, err := l.apply(batch)
		if err != nil {
			return fault("the batch at offset %d: %w", batch.BaseOffset, err)
		}
		applied = max(applied, upTo)
		l.committedEnd, l.committedEpoch = batch.EndOffset, batch.Epoch
	}
	l.pending = slices.Delete(l.pending, 0, done)
	if applied >= 0 {
		l.board.update(func(s *Status) { s.Applied = applied })
	}
	return nil
}

// apply returns the offset that the image has reached, or -1 if a transaction
// has kept it where it was.
func (l *metadataLog) apply(batch kraft.Batch) (applied int64, err error) {
	if !l.readsRecords() {
		return batch.EndOffset - 1, nil
	}
	applied, visible := -1, 0
	for entry, err := range batch.Entries() {
		if err != nil {
			return 0, err
		}
		if l.onRecord != nil {
			l.onRecord(Record{Entry: entry, Time: batch.Timestamp})
		}
		if !l.light {
			if err := l.stage(entry, visible); err != nil {
				return 0, err
			}
		}
		if !l.inTransaction {
			applied, visible = entry.Offset, len(l.staged)
		}
	}
	return applied, l.publish(visible)
}

// stage decodes one entry. The first visible records that are staged precede
// any open transaction.
func (l *metadataLog) stage(entry kraft.Entry, visible int) error {
	record, err := entry.Decode()
	if err != nil {
		return err
	}
	switch entry.Type {
	case kraft.TypeBeginTransaction, kraft.TypeEndTransaction, kraft.TypeAbortTransaction:
		if begins := entry.Type == kraft.TypeBeginTransaction; begins == l.inTransaction {
			return errors.New("transaction markers are out of order")
		}
		l.inTransaction = !l.inTransaction
		if entry.Type == kraft.TypeAbortTransaction {
			l.staged = l.staged[:visible]
		}
	default:
		l.staged = append(l.staged, record)
	}
	return nil
}

func (l *metadataLog) publish(count int) error {
	l.imageMu.Lock()
	defer l.imageMu.Unlock()
	for _, record := range l.staged[:count] {
		if err := l.image.Apply(record); err != nil {
			return err
		}
	}
	l.staged = slices.Delete(l.staged, 0, count)
	return nil
}

// truncate drops what a deposed KRaft leader sent and never committed.
func (l *metadataLog) truncate(end int64, epoch int32) error {
	if end < l.committedEnd || epoch < l.committedEpoch {
		return fault("told to truncate to offset %d in epoch %d, but %d in epoch %d was committed", end, epoch, l.committedEnd, l.committedEpoch)
	}
	l.pending = slices.DeleteFunc(l.pending, func(b kraft.Batch) bool { return b.EndOffset > end || b.Epoch > epoch })
	return nil
}

// load replaces everything with a snapshot.
func (l *metadataLog) load(id kraft.SnapshotID, data []byte) error {
	l.gate.Lock()
	defer l.gate.Unlock()
	if l.resumed != nil {
		return nil
	}
	if id.EndOffset < l.committedEnd {
		return fault("snapshot %v ends before the committed offset %d", id, l.committedEnd)
	}
	image, err := l.readSnapshot(id, data)
	if err != nil {
		return fault("snapshot %v: %w", id, err)
	}
	l.pending, l.staged, l.inTransaction = nil, nil, false
	l.committedEnd, l.committedEpoch, l.highWatermark = id.EndOffset, id.Epoch, max(l.highWatermark, id.EndOffset)
	l.imageMu.Lock()
	l.image = image
	l.imageMu.Unlock()
	l.board.update(func(s *Status) { s.Applied, s.Snapshots = id.EndOffset-1, s.Snapshots+1 })
	return nil
}

func (l *metadataLog) readSnapshot(id kraft.SnapshotID, data []byte) (*Image, error) {
	image := NewImage()
	if !l.readsRecords() {
		return image, nil
	}
	for entry, err := range kraft.ReadSnapshot(bytes.NewReader(data)) {
		if err != nil {
			return nil, err
		}
		if l.onRecord != nil {
			l.onRecord(Record{Entry: entry, Snapshot: &id})
		}
		if l.light {
			continue
		}
		record, err := entry.Decode()
		if err == nil {
			err = image.Apply(record)
		}
		if err != nil {
			return nil, err
		}
	}
	return image, nil
}
