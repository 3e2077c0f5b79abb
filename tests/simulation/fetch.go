package simulation

import (
	"bytes"
	"cmp"

	"github.com/controllerd/controllerd/internal/dev/simbroker"
	"github.com/controllerd/controllerd/internal/feed"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/metadata"
)

// metadataCopy is a broker's own copy of the metadata log. It outlives a crash.
type metadataCopy struct {
	image     *simbroker.Image
	end       metadata.Offset
	lastEpoch int32
	applied   metadata.Offset // stays before a transaction until it ends
	unapplied []kraft.Record
	inside    bool // a transaction
}

func newMetadataCopy() metadataCopy { return metadataCopy{image: simbroker.NewImage()} }

// sync fetches all that the broker may see, and reports whether it could.
func (b *broker) sync() bool {
	for b.fetch(1 << 20) {
	}
	return b.running() && !b.cutOff
}

// fetch makes one Fetch, and reports whether it brought anything.
func (b *broker) fetch(maxBytes int) bool {
	if !b.running() || b.cutOff {
		return false
	}
	w, l := b.w, b.w.quorum.leader
	ask := feed.Fetch{
		Broker: metadata.BrokerID(b.id), Directory: b.dirs[0], From: b.end, LastEpoch: b.lastEpoch,
		LeaderEpoch: w.state().Epoch(), MaxBytes: maxBytes,
	}
	released, d := w.quorum.released(), l.feed.Decide(ask, w.now)
	if d.Verdict == feed.Reload {
		b.loadSnapshot(d)
		return true
	}
	if d.Verdict != feed.Records {
		w.violate(OneLog, "broker %d has read to offset %d in epoch %d, which gets verdict %d", b.id, b.end, b.lastEpoch, d.Verdict)
	}
	if w.bug.released != nil {
		d.HighWatermark = min(d.HighWatermark, released)
	}
	if w.bug.highWatermark != nil {
		d.HighWatermark = w.bug.highWatermark(b, d.HighWatermark)
	}
	if d.HighWatermark <= b.end {
		if d.HighWatermark < released {
			w.report.Holds++
		}
		return false
	}
	data, err := l.feed.Read(ask, d)
	w.must(err)
	b.read(data)
	return true
}

func (b *broker) read(data []byte) {
	var touched []metadata.PartitionID
	if len(data) == 0 {
		b.w.violate(OneLog, "broker %d got nothing at offset %d", b.id, b.end)
	}
	for entry, err := range kraft.Entries(data) {
		b.w.must(err)
		record, err := entry.Decode()
		b.w.must(err)
		b.w.audit.checkRead(b, entry, record)
		if b.w.bug.record != nil {
			record = b.w.bug.record(b, record)
		}
		b.end, b.lastEpoch = b.end+1, entry.Epoch
		switch record.(type) {
		case *kraft.BeginTransaction:
			b.inside = true
		case *kraft.EndTransaction:
			b.inside = false
		default:
			b.unapplied = append(b.unapplied, record)
		}
		if !b.inside {
			for _, r := range b.unapplied {
				touched = appendTouched(touched, b.image, r)
				b.w.must(b.image.Apply(r))
			}
			b.unapplied, b.applied = b.unapplied[:0], b.end
		}
	}
	if b.opened {
		b.actedOn = max(b.actedOn, b.applied)
		for _, id := range touched {
			b.reconcile(id)
		}
	}
}

// appendTouched adds the partitions that a record is about to change.
func appendTouched(ids []metadata.PartitionID, image *simbroker.Image, record kraft.Record) []metadata.PartitionID {
	switch r := record.(type) {
	case *kraft.Partition:
		return append(ids, metadata.PartitionID{Topic: r.TopicID, Index: r.PartitionID})
	case *kraft.PartitionChange:
		return append(ids, metadata.PartitionID{Topic: r.TopicID, Index: r.PartitionID})
	case *kraft.RemoveTopic:
		if t := image.TopicsByID[r.TopicID]; t != nil {
			for i := range t.Partitions {
				ids = append(ids, metadata.PartitionID{Topic: t.ID, Index: int32(i)})
			}
		}
	}
	return ids
}

// memoryFile implements feed.File for one that is written, and then read.
type memoryFile struct{ bytes.Buffer }

func newMemoryFile() (feed.File, error) { return new(memoryFile), nil }

func (f *memoryFile) Close() error                   { return nil }
func (f *memoryFile) Seek(int64, int) (int64, error) { return int64(f.Len()), nil }

func (f *memoryFile) ReadAt(p []byte, at int64) (int, error) {
	return bytes.NewReader(f.Bytes()).ReadAt(p, at)
}

func (b *broker) loadSnapshot(d feed.Decision) {
	w, log := b.w, b.w.quorum.leader.feed
	w.report.BrokerSnapshots++
	w.logf("broker %d loads a snapshot", b.id)
	id, err := log.OfferSnapshot(d, w.now)
	w.must(err)
	snapshot, err := log.Snapshots.Find(id)
	w.must(err)
	file, err := snapshot.Read(0, int(snapshot.Size))
	w.must(err)
	w.snapshotted[id] = cmp.Or(w.snapshotted[id], d.State)
	s := w.snapshotted[id] // an earlier one is offered again while it is recent
	b.metadataCopy = metadataCopy{image: simbroker.NewImage(), end: s.End, applied: s.End, lastEpoch: id.Epoch}
	for entry, err := range kraft.ReadSnapshot(bytes.NewReader(file)) {
		w.must(err)
		record, err := entry.Decode()
		w.must(err)
		w.must(b.image.Apply(record))
	}
	if detail := differences(s, b.image); detail != "" {
		w.violate(OneLog, "in a snapshot for brokers, %s", detail)
	}
	if b.opened {
		b.reconcileAll()
	}
}

// partitionIn returns a partition of an image, or nil.
func partitionIn(image *simbroker.Image, id metadata.PartitionID) *kraft.Partition {
	if t := image.TopicsByID[id.Topic]; t != nil && int(id.Index) < len(t.Partitions) {
		return &t.Partitions[id.Index]
	}
	return nil
}
