package kraft

import (
	"encoding/binary"
	"fmt"
)

// Record is a pointer to one of this package's record structs.
type Record interface {
	Type() Type
	// walk visits the fields in wire order, to write them or to read them.
	walk(c *codec)
}

// frameVersion starts the value of every metadata record.
const frameVersion = 1

// encode leaves in c.buf the value that a log record holds for r. A metadata
// record names its type and version; a control record only its version.
func (c *codec) encode(r Record, t Type, version int16) error {
	*c = codec{buf: c.buf[:0], version: version}
	if t.IsControl() {
		c.buf = binary.BigEndian.AppendUint16(c.buf, uint16(version))
	} else {
		c.buf = append(c.buf, frameVersion, byte(t), byte(version)) // three uvarints, all below 128
	}
	r.walk(c)
	c.endStruct()
	if c.err != nil {
		return fmt.Errorf("encode %s record: %w", t, c.err)
	}
	return nil
}

// decode reads a record's fields. The result shares no memory with body.
func decode(t Type, version int16, body []byte) (Record, error) {
	if version < 0 || version > t.Newest() {
		return nil, fmt.Errorf("%w: %s, version %d", ErrUnknownRecord, t, version)
	}
	r := t.blank()
	c := codec{buf: body, reading: true, version: version}
	r.walk(&c)
	c.endStruct()
	if len(c.buf) > 0 {
		c.corrupt("bytes follow the last field")
	}
	if c.err != nil {
		return nil, fmt.Errorf("%s record: %w", t, c.err)
	}
	return r, nil
}
