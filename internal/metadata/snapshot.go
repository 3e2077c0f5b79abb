package metadata

import (
	"iter"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
)

// Records visits the records that rebuild the state from an empty one, each
// valid until the next. Those that brokers see are in the order that Kafka's
// snapshots have. Equal states give equal records.
func (s *State) Records() iter.Seq[Record] {
	return func(yield func(Record) bool) {
		w := &recordWalk{State: s, yield: yield}
		w.quorum()
		w.features()
		w.brokers()
		w.controllers()
		w.topics()
		w.configs()
		w.quotas()
		w.security()
		w.deletions()
		w.usage()
		w.plan()
		w.history()
		w.backup()
		w.prepared()
		w.checkpoint()
	}
}

// Encode visits the state's records in parts that Replay takes, each valid
// until the next.
func (s *State) Encode() iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		var c codec
		for r := range s.Records() {
			c.write(r, s.Format)
			if c.err != nil || len(c.buf) >= DefaultLimits().PartBytes || r.kind() == kindCheckpoint {
				if !yield(c.buf, c.err) || c.err != nil {
					return
				}
				c = codec{buf: c.buf[:0]}
			}
		}
	}
}

// recordWalk has a method for each part of the state.
type recordWalk struct {
	*State
	yield   func(Record) bool
	stopped bool
	kafka   Kafka
}

func (w *recordWalk) emit(r Record) { w.stopped = w.stopped || !w.yield(r) }

func (w *recordWalk) publish(r kraft.Record) {
	w.kafka.Record = r
	w.emit(&w.kafka)
}

func (w *recordWalk) quorum() {
	if w.KRaftVersion > 0 {
		w.publish(&kraft.KRaftVersion{Level: w.KRaftVersion})
	}
	if len(w.Voters) > 0 {
		w.publish(&kraft.Voters{Voters: w.Voters})
	}
}

func (w *recordWalk) features() {
	if w.level > 0 {
		w.publish(&kraft.FeatureLevel{Name: kraft.MetadataVersion, Level: int16(w.level)})
	}
	for _, name := range slices.Sorted(maps.Keys(w.State.features)) {
		if name != kraft.MetadataVersion {
			w.publish(&kraft.FeatureLevel{Name: name, Level: w.Feature(name)})
		}
	}
}

func (w *recordWalk) brokers() {
	for _, id := range w.dirs[len(reservedDirs):] {
		w.emit(&DeclareDir{ID: id})
	}
	for _, b := range w.Brokers() {
		w.publish(b.Registration())
		w.emit(&MarkBroker{Broker: b.ID, BrokerStatus: b.BrokerStatus})
	}
	if w.NextProducerID > 0 {
		w.publish(&kraft.ProducerIDs{BrokerID: -1, BrokerEpoch: -1, NextProducerID: w.NextProducerID})
	}
}

func (w *recordWalk) topics() {
	var (
		topic kraft.Topic
		add   AddPartitions
		grown MarkTopic
		mark  MarkOrigin
	)
	for id, t := range w.State.topics.each(new(unpacked)) {
		if w.stopped {
			return
		}
		topic = kraft.Topic{Name: t.Name, TopicID: id}
		w.publish(&topic)
		w.config(Resource{kmsg.ConfigResourceTypeTopic, t.Name}, t.Config)
		for first := int32(0); first < t.size; first += PartitionsPerRecord {
			add = AddPartitions{Topic: id, First: first, Partitions: add.Partitions[:0]}
			for index := first; index < min(t.size, first+PartitionsPerRecord); index++ {
				add.Partitions = append(add.Partitions, t.Partition(index))
			}
			w.emit(&add)
		}
		grown = MarkTopic{Topic: id, GrownAt: t.GrownAt, Queued: t.Queued}
		w.emit(&grown)
		if t.Grace != nil {
			w.emit(&MarkGrace{Topic: id, Grace: t.Grace})
		}
		if t.origin != (origin{}) {
			mark = MarkOrigin{id, w.Origin(t)}
			w.emit(&mark)
		}
	}
	for id, since := range w.State.topics.moves.All() {
		w.emit(&DateReassignment{ID: id, Since: since})
	}
}

func (w *recordWalk) configs() {
	for resource, config := range w.State.configs.All() {
		w.config(resource, config)
	}
}

func (w *recordWalk) config(r Resource, config Config) {
	for _, e := range config {
		w.publish(&kraft.Config{ResourceType: int8(r.Type), ResourceName: r.Name, Name: e.Key, Value: &e.Value})
	}
}

func (w *recordWalk) deletions() {
	for _, d := range w.Deletions(0) {
		w.emit(&RestoreDeletion{*d})
	}
	for _, d := range w.CompletedDeletions() {
		w.emit(&RestoreDeletion{*d})
	}
	for _, left := range w.LeftBehind(LeftKey{}) {
		w.emit(&MarkLeftBehind{left})
	}
	if w.GraceClock != 0 {
		w.emit(&TickGraces{w.GraceClock})
	}
}

func (w *recordWalk) backup() {
	if w.BackedUpAt != 0 {
		w.emit(&MarkBackup{w.BackedUpAt})
	}
}

func (w *recordWalk) prepared() {
	for key, p := range w.State.prepared.All() {
		for _, run := range p.runs {
			w.emit(&PreparePartitions{Preparation: key, Records: run.data})
		}
	}
}

func (w *recordWalk) checkpoint() {
	r := &Checkpoint{
		End: w.End, Time: w.Time, Totals: w.Counts.Totals,
		EpochBase: w.EpochBase, Epochs: w.Epochs, Leader: w.Leader, Inherited: w.Inherited,
		VotersAt: w.VotersAt, AwaitsFirstBroker: w.AwaitsFirstBroker, Retired: w.Retired,
	}
	for id := range w.State.brokers.known.All() {
		r.KnownBrokers = append(r.KnownBrokers, id)
	}
	w.emit(r)
}
