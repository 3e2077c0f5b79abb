package fsm

import (
	"encoding/binary"
	"errors"

	"github.com/controllerd/controllerd/internal/metadata"
)

// Format is the newest format that this release reads and writes. Entries and
// snapshots start with their own, which is the quorum's at the time.
const Format = 2

var _ = [1]struct{}{}[Format-metadata.NewestFormat] // does not compile unless the two agree

// entry is one Raft command: a header of varints, then one part of a draft.
type entry struct {
	format metadata.Format
	// The entry was decided in term, on the state at position. Raft may append
	// it in a later term, after the writes of another leader.
	term, position uint64
	time           int64 // Unix ms
	// A draft's parts are staged until the last, which has none remaining.
	index, remaining uint64
	records          []byte
}

func (e entry) encode() []byte {
	var room [6 * binary.MaxVarintLen64]byte
	header := room[:0]
	for _, field := range []uint64{uint64(e.format), e.term, e.position, uint64(e.time), e.index, e.remaining} {
		header = binary.AppendUvarint(header, field)
	}
	return append(append(make([]byte, 0, len(header)+len(e.records)), header...), e.records...)
}

func decodeEntry(data []byte) (e entry, err error) {
	var format, time uint64
	for _, field := range []*uint64{&format, &e.term, &e.position, &time, &e.index, &e.remaining} {
		value, n := binary.Uvarint(data)
		if n <= 0 {
			return e, errors.New("the entry's header is malformed")
		}
		*field, data = value, data[n:]
		if err := metadata.Format(format).Readable(); err != nil {
			return e, err
		}
	}
	e.format, e.time, e.records = metadata.Format(format), int64(time), data
	return e, nil
}

// ReadEntry returns when an entry was decided, in Unix ms, and its records for metadata.Decode.
func ReadEntry(data []byte) (time int64, records []byte, err error) {
	e, err := decodeEntry(data)
	return e.time, e.records, err
}
