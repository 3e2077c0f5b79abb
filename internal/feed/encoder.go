package feed

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/metadata"
)

// The encoder keeps its latest segments while they are few or small: enough
// for brokers that fetch a little apart from each other. It also keeps all that
// are being sent, so that none is in memory twice.
const (
	cachedSegments = 8
	cachedBytes    = 1 << 20
)

// Encoder turns a log into Kafka's record batches. The zero value is ready,
// and safe for concurrent use on the versions of one log.
type Encoder struct {
	mu     sync.Mutex
	cache  map[span]*encoded
	oldest []*encoded // the latest segments
	bytes  int
}

// span is the offsets of a segment, or of a part of one.
type span struct{ from, to metadata.Offset }

type encoded struct {
	span
	size  int // an estimate, made before encoding
	get   func() ([]byte, error)
	users int // Batches that hold it, and one more while it is among the latest
}

// Batches is a stretch of the log in Kafka's form. Its bytes are shared with all who
// read the same offsets, until it is released.
type Batches struct {
	Pieces [][]byte
	Size   int

	encoder *Encoder
	held    []*encoded
}

// Bytes returns the pieces as one slice, which may be shared, and outlasts Release.
func (b *Batches) Bytes() []byte {
	if len(b.Pieces) == 1 {
		return b.Pieces[0]
	}
	return slices.Concat(b.Pieces...)
}

// Release tells the encoder that the batches have been sent.
func (b *Batches) Release() {
	b.encoder.mu.Lock()
	defer b.encoder.mu.Unlock()
	for _, entry := range b.held {
		b.encoder.release(entry)
	}
	b.held = nil
}

// Read is Batches for a caller that wants one slice. The result is shared.
func (e *Encoder) Read(s *metadata.State, log Log, from, to metadata.Offset, maxBytes int) ([]byte, error) {
	batches, err := e.Batches(s, log, from, to, maxBytes)
	if err != nil {
		return nil, err
	}
	defer batches.Release()
	return batches.Bytes(), nil
}

// Batches returns the batches from one offset up to another, or as many of them
// as come to about maxBytes. The state is one that has applied the whole log.
func (e *Encoder) Batches(s *metadata.State, log Log, from, to metadata.Offset, maxBytes int) (*Batches, error) {
	b := &Batches{encoder: e}
	for _, segment := range log.from(from) {
		part := span{max(from, segment.Start), min(to, segment.End)}
		if part.from >= to || b.Size > 0 && b.Size+estimate(&segment) > maxBytes {
			break
		}
		entry := e.hold(s, segment, part)
		b.held = append(b.held, entry)
		piece, err := entry.get()
		if err != nil {
			b.Release()
			return nil, fmt.Errorf("encode the log at offset %d: %w", segment.Start, err)
		}
		b.Pieces, b.Size = append(b.Pieces, piece), b.Size+len(piece)
	}
	return b, nil
}

// Batches is Read without the copy.
func (s *Server) Batches(f Fetch, d Decision) (*Batches, error) {
	return s.encoder.Batches(d.State, d.committed.logAt(f.From), f.From, d.HighWatermark, f.MaxBytes)
}

func (e *Encoder) hold(s *metadata.State, segment Segment, part span) *encoded {
	e.mu.Lock()
	defer e.mu.Unlock()
	entry := e.cache[part]
	if entry == nil {
		entry = &encoded{span: part, size: estimate(&segment)}
		entry.get = sync.OnceValues(func() ([]byte, error) { return encode(s, segment, part.from, part.to) })
		e.add(entry)
	}
	entry.users++
	return entry
}

func (e *Encoder) add(entry *encoded) {
	if e.cache == nil {
		e.cache = make(map[span]*encoded)
	}
	entry.users++
	e.cache[entry.span], e.oldest, e.bytes = entry, append(e.oldest, entry), e.bytes+entry.size
	for len(e.oldest) > cachedSegments && e.bytes > cachedBytes {
		e.release(e.oldest[0])
		e.bytes -= e.oldest[0].size
		e.oldest[0], e.oldest = nil, e.oldest[1:]
	}
}

func (e *Encoder) release(entry *encoded) {
	entry.users--
	if entry.users == 0 {
		delete(e.cache, entry.span)
	}
}

// estimate guesses a segment's size in Kafka's form, where the record of a
// partition takes about seven times the bytes that ours does.
func estimate(segment *Segment) int {
	const batchHeader, partitionRecord = 61, 128
	return batchHeader + max(len(segment.Data), partitionRecord*int(segment.End-segment.Start))
}

// encode makes one batch of a segment's records, which is what makes them
// atomic for a broker. Only control records need batches of their own.
func encode(s *metadata.State, segment Segment, from, to metadata.Offset) (batches []byte, err error) {
	options := kraft.WriterOptions{
		Offset: int64(from), Epoch: segment.Epoch, Timestamp: segment.Time, Level: segment.Level, MaxBatchBytes: math.MaxInt32,
	}
	w := kraft.NewWriter(make([]byte, 0, estimate(&segment)), options)
	offset := segment.Start
	emit := func(r kraft.Record) {
		if offset >= from && offset < to && err == nil {
			err = w.Append(r)
		} else if feature, ok := r.(*kraft.FeatureLevel); ok && offset < from && feature.Name == kraft.MetadataVersion {
			options.Level = kraft.Level(feature.Level)
			w.Reset(w.Bytes(), options)
		}
		offset++
	}
	translator := metadata.NewTranslator(s)
	for r, decodeErr := range metadata.Decode(segment.Data) {
		if decodeErr != nil {
			return nil, decodeErr
		}
		translator.Translate(r, emit)
	}
	return w.Bytes(), cmp.Or(err, translator.Err())
}
