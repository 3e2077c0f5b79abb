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
// for brokers that fetch a little apart from each other.
const (
	cachedSegments = 16
	cachedBytes    = 1 << 20
)

// Encoder turns a log into Kafka's record batches. The zero value is ready,
// and safe for concurrent use on the versions of one log.
type Encoder struct {
	mu     sync.Mutex
	cache  map[metadata.Offset]*encoded // by the segment's start
	oldest []*encoded
	bytes  int
}

type encoded struct {
	start metadata.Offset
	size  int // an estimate, made before encoding
	get   func() ([]byte, error)
}

// Read returns the batches from one offset up to another, or as many of them
// as come to about maxBytes. The state is one that has applied the whole log.
// The result is shared.
func (e *Encoder) Read(s *metadata.State, log Log, from, to metadata.Offset, maxBytes int) ([]byte, error) {
	var pieces [][]byte
	size := 0
	for _, segment := range log.from(from) {
		if max(from, segment.Start) >= to || size > 0 && size+estimate(&segment) > maxBytes {
			break
		}
		piece, err := e.read(s, segment, from, to)
		if err != nil {
			return nil, fmt.Errorf("encode the log at offset %d: %w", segment.Start, err)
		}
		pieces, size = append(pieces, piece), size+len(piece)
	}
	if len(pieces) == 1 {
		return pieces[0], nil
	}
	return slices.Concat(pieces...), nil
}

func (e *Encoder) read(s *metadata.State, segment Segment, from, to metadata.Offset) ([]byte, error) {
	if from > segment.Start || to < segment.End {
		return encode(s, segment, max(from, segment.Start), to)
	}
	return e.lookUp(s, segment).get()
}

func (e *Encoder) lookUp(s *metadata.State, segment Segment) *encoded {
	e.mu.Lock()
	defer e.mu.Unlock()
	if hit := e.cache[segment.Start]; hit != nil {
		return hit
	}
	entry := &encoded{start: segment.Start, size: estimate(&segment)}
	entry.get = sync.OnceValues(func() ([]byte, error) { return encode(s, segment, segment.Start, segment.End) })
	if e.cache == nil {
		e.cache = make(map[metadata.Offset]*encoded)
	}
	e.cache[entry.start], e.oldest, e.bytes = entry, append(e.oldest, entry), e.bytes+entry.size
	for len(e.oldest) > cachedSegments && e.bytes > cachedBytes {
		delete(e.cache, e.oldest[0].start)
		e.bytes -= e.oldest[0].size
		e.oldest[0], e.oldest = nil, e.oldest[1:]
	}
	return entry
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
	options := kraft.WriterOptions{Offset: int64(from), Epoch: segment.Epoch, Timestamp: segment.Time, Level: segment.Level, MaxBatchBytes: math.MaxInt32}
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
