package simulation

import (
	"bytes"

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
	released, image := w.quorum.released(), l.fsm.Image()
	if verdict := image.Provenance(b.end, b.lastEpoch); verdict != metadata.Ours {
		w.violate(OneLog, "broker %d has read to offset %d in epoch %d, which is judged %d", b.id, b.end, b.lastEpoch, verdict)
	}
	if b.end < image.Feed.Start() {
		b.loadSnapshot()
		return true
	}
	id := metadata.BrokerID(b.id)
	horizon := l.readers.Fetched(id, b.dirs[0], b.end, released, w.now, func(seen metadata.Offset) metadata.Offset {
		return l.Horizon(image.State, released, id, seen, w.now)
	})
	if w.bug.horizon != nil {
		horizon = w.bug.horizon(b, horizon)
	}
	if horizon <= b.end {
		if horizon < released {
			w.report.Holds++
		}
		return false
	}
	data, err := l.encoder.Read(image.State, image.Feed, b.end, horizon, maxBytes)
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

func (b *broker) loadSnapshot() {
	w, s := b.w, b.w.state()
	w.report.BrokerSnapshots++
	w.logf("broker %d loads a snapshot", b.id)
	w.quorum.leader.ISR.Throttle.ReleaseForSnapshot(w.now)
	w.quorum.leader.ISR.Throttle.NoteReload(s.Broker(metadata.BrokerID(b.id)), w.now)
	var file bytes.Buffer
	w.must(feed.WriteSnapshot(&file, s))
	b.metadataCopy = metadataCopy{image: simbroker.NewImage(), end: s.End, applied: s.End, lastEpoch: s.Epoch()}
	for entry, err := range kraft.ReadSnapshot(&file) {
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
