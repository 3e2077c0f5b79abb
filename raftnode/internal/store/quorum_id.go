package store

import (
	"bytes"
	"encoding/binary"
	"time"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
)

// A quorum id is this mark, the Unix time in milliseconds in six bytes, and six random
// bytes. The first release made ids that are all random, and takes any id as opaque.
var timedMark = []byte{0x7a, 0x51, 0xc0, 0x02}

// NewQuorumID returns the id of a quorum that is formed at a time.
func NewQuorumID(formed time.Time) uuid.UUID {
	id := uuid.New()
	binary.BigEndian.PutUint64(id[2:], uint64(max(formed.UnixMilli(), 1)))
	copy(id[:], timedMark) // over the two bytes of the time that are always zero
	return id
}

// Formed returns when the quorum was formed or recovered, by the clock of the node
// that did it. For an id of the first release, that is before any other time.
func (b *Bootstrap) Formed() time.Time {
	if !bytes.HasPrefix(b.Quorum[:], timedMark) {
		return time.UnixMilli(0)
	}
	return time.UnixMilli(int64(binary.BigEndian.Uint64(b.Quorum[2:]) & (1<<48 - 1)))
}

// Inherits reports whether the quorum began with the data of an earlier one. The
// record of a recovered quorum names no founders.
func (b *Bootstrap) Inherits() bool { return b.Origin != Origin{} || len(b.Founders.Servers) == 0 }
