package metadata

import (
	"fmt"
	"iter"
	"math"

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

// kind tells records apart in entries and snapshots.
type kind uint8

// Each record has a number, and the format that introduced it. The numbers are stored: never reuse one.
var (
	kindKafka            = declare[Kafka](0, Format1)
	kindBeginEpoch       = declare[BeginEpoch](1, Format1)
	kindAwaitFirstBroker = declare[AwaitFirstBroker](2, Format1)
	kindCheckpoint       = declare[Checkpoint](3, Format1)
	kindDeclareDir       = declare[DeclareDir](4, Format1)
	kindMarkBroker       = declare[MarkBroker](5, Format1)
	kindAddPartitions    = declare[AddPartitions](6, Format1)
	kindChangePartition  = declare[ChangePartition](7, Format1)
	kindOnlineReplicas   = declare[OnlineReplicas](8, Format1)
	kindDateReassignment = declare[DateReassignment](9, Format1)
	kindMarkTopic        = declare[MarkTopic](10, Format1)
	kindRemoveTopic      = declare[RemoveTopic](11, Format1)
	kindAdvanceDeletion  = declare[AdvanceDeletion](12, Format1)
	kindRestoreDeletion  = declare[RestoreDeletion](13, Format1)
	kindMarkWatch        = declare[MarkWatch](14, Format1)
	kindMarkUse          = declare[MarkUse](15, Format1)
	kindMarkClosure      = declare[MarkClosure](16, Format1)
	kindRetire           = declare[Retire](17, Format1)

	kindMarkGrace      = declare[MarkGrace](18, Format2)
	kindTickGraces     = declare[TickGraces](19, Format2)
	kindMarkLeftBehind = declare[MarkLeftBehind](20, Format2)
	kindRemoveShaped   = declareBlank(21, Format2, func() Record { return &RemoveTopic{KeepShape: true} })
	kindRestoreShaped  = declareBlank(22, Format2, func() Record { return &RestoreDeletion{Deletion{Shape: new(Shape)}} })
	kindMarkOrigin     = declare[MarkOrigin](24, Format2)
	kindMarkSize       = declare[MarkSize](25, Format2)

	kindMarkDrained  = declare[MarkDrained](28, Format2)
	kindMarkPlan     = declare[MarkPlan](29, Format2)
	kindMarkMove     = declare[MarkMove](30, Format2)
	kindEndMove      = declare[EndMove](31, Format2)
	kindMarkOverride = declare[MarkOverride](32, Format2)

	kindCause          = declare[Cause](34, Format2)
	kindRemark         = declare[Remark](35, Format2)
	kindMarkHistory    = declare[MarkHistory](36, Format2)
	kindRestoreEpisode = declare[RestoreEpisode](37, Format2)

	kindMarkBackup = declare[MarkBackup](40, Format2)

	kindPreparePartitions = declare[PreparePartitions](42, Format2)
	kindEndPreparation    = declare[EndPreparation](43, Format2)
)

// kinds holds the declarations by number. An unused number has no blank.
var kinds [math.MaxUint8 + 1]struct {
	since Format
	blank func() Record
}

func declare[T any, P interface {
	*T
	Record
}](k kind, since Format) kind {
	return declareBlank(k, since, func() Record { return P(new(T)) })
}

// declareBlank declares a later form of a record, which its blank tells from the first.
func declareBlank(k kind, since Format, blank func() Record) kind {
	if kinds[k].blank != nil {
		panic(fmt.Sprintf("record kind %d is declared twice", k))
	}
	kinds[k].since, kinds[k].blank = since, blank
	return k
}

// Kinds visits an empty record of each kind.
func Kinds() iter.Seq[Record] { return NewestFormat.Kinds() }

// Kinds visits an empty record of each kind that the format has.
func (f Format) Kinds() iter.Seq[Record] {
	return func(yield func(Record) bool) {
		for _, k := range &kinds {
			if k.blank != nil && k.since <= f && !yield(k.blank()) {
				return
			}
		}
	}
}

// write encodes a record as a format has it. A kind that the format lacks would stop the nodes of the release before.
func (c *codec) write(r Record, format Format) {
	k := r.kind()
	if since := kinds[k].since; since > format {
		c.fail(faultf("%T needs format %d, and the quorum is at format %d", r, since, format))
		return
	}
	c.format = format
	c.buf = append(c.buf, byte(k))
	r.walk(c)
}

// Decode visits the records in one part of a draft or snapshot, and stops
// after the first error. A record is valid only until the next.
func Decode(data []byte) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		c := codec{buf: data, reading: true}
		var reused struct { // these come by the hundred thousand
			change ChangePartition
			add    AddPartitions
			online OnlineReplicas
			origin MarkOrigin
			kafka  Kafka
		}
		for len(c.buf) > 0 {
			k := c.take(1)[0]
			if kinds[k].blank == nil {
				yield(nil, fmt.Errorf("record kind %d is unknown to this release", k))
				return
			}
			var r Record
			switch kind(k) {
			case kindChangePartition:
				r = &reused.change
			case kindAddPartitions:
				r = &reused.add
			case kindOnlineReplicas:
				r = &reused.online
			case kindMarkOrigin:
				r = &reused.origin
			case kindKafka:
				r = &reused.kafka
			default:
				r = kinds[k].blank()
			}
			r.walk(&c)
			if c.err != nil {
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
	if f, ok := r.Record.(*kraft.FeatureLevel); ok && f.Name == kraft.MetadataVersion && kraft.Level(f.Level) > c.format.MaxLevel() {
		return faultf("format %d does not store the records of metadata.version %s", c.format, kraft.Level(f.Level))
	}
	data, err := c.kafka.MarshalAt(r.Record, version)
	c.length(len(data))
	c.buf = append(c.buf, data...)
	return err
}
