package metadata

import (
	"fmt"
	"iter"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
)

// Record is one change to the state. Most of Kafka's records are kept as they
// are, inside Kafka. Those that come by the million have compact forms, and
// the rest are ours alone.
type Record interface {
	kind() kind
	// offsets is the number of records that brokers see in its place.
	offsets() int
	walk(*codec)
	apply(*State) error
}

// kind tells records apart in entries and snapshots. The values are stored:
// add to the end, and never reuse one.
type kind uint8

const (
	kindKafka kind = iota
	kindBeginEpoch
	kindAwaitFirstBroker
	kindCheckpoint
	kindDeclareDir
	kindMarkBroker
	kindAddPartitions
	kindChangePartition
	kindOnlineReplicas
	kindDateReassignment
	kindMarkTopic
	kindRemoveTopic
	kindAdvanceDeletion
	kindRestoreDeletion
	kindMarkWatch
	kindMarkUse
	kindMarkClosure
	kindRetire
)

var blanks = [...]func() Record{
	kindKafka:            blank[Kafka],
	kindBeginEpoch:       blank[BeginEpoch],
	kindAwaitFirstBroker: blank[AwaitFirstBroker],
	kindCheckpoint:       blank[Checkpoint],
	kindDeclareDir:       blank[DeclareDir],
	kindMarkBroker:       blank[MarkBroker],
	kindAddPartitions:    blank[AddPartitions],
	kindChangePartition:  blank[ChangePartition],
	kindOnlineReplicas:   blank[OnlineReplicas],
	kindDateReassignment: blank[DateReassignment],
	kindMarkTopic:        blank[MarkTopic],
	kindRemoveTopic:      blank[RemoveTopic],
	kindAdvanceDeletion:  blank[AdvanceDeletion],
	kindRestoreDeletion:  blank[RestoreDeletion],
	kindMarkWatch:        blank[MarkWatch],
	kindMarkUse:          blank[MarkUse],
	kindMarkClosure:      blank[MarkClosure],
	kindRetire:           blank[Retire],
}

// Kinds visits an empty record of each kind.
func Kinds() iter.Seq[Record] {
	return func(yield func(Record) bool) {
		for _, blank := range blanks {
			if !yield(blank()) {
				return
			}
		}
	}
}

func blank[T any, P interface {
	*T
	Record
}]() Record {
	return P(new(T))
}

// write encodes a record as a format has it.
func (c *codec) write(r Record, format Format) {
	c.format = format
	c.buf = append(c.buf, byte(r.kind()))
	r.walk(c)
}

// Decode visits the records in one part of a draft or snapshot, and stops
// after the first error. A ChangePartition is valid only until the next.
func Decode(data []byte) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		c := codec{buf: data, reading: true}
		var change ChangePartition // they come by the hundred thousand
		for len(c.buf) > 0 {
			k := c.take(1)[0]
			if int(k) >= len(blanks) {
				yield(nil, fmt.Errorf("record kind %d is unknown to this release", k))
				return
			}
			var r Record = &change
			if kind(k) != kindChangePartition {
				r = blanks[k]()
			}
			if r.walk(&c); c.err != nil {
				yield(nil, fmt.Errorf("decode %T: %w", r, c.err))
				return
			}
			if !yield(r, nil) {
				return
			}
		}
	}
}

// Kafka is one of Kafka's own records, which brokers see as it is.
type Kafka struct{ Record kraft.Record }

func (r *Kafka) kind() kind   { return kindKafka }
func (r *Kafka) offsets() int { return 1 }

func (r *Kafka) walk(c *codec) {
	var err error
	if c.reading {
		r.Record, err = kraft.Unmarshal(c.take(c.length(0)))
	} else {
		err = r.write(c)
	}
	if err != nil {
		c.fail(err)
	}
}

func (r *Kafka) write(c *codec) error {
	version, err := c.format.kafkaVersion(r.Record.Type())
	if err != nil {
		return err
	}
	data, err := kraft.MarshalAt(r.Record, version)
	c.length(len(data))
	c.buf = append(c.buf, data...)
	return err
}
