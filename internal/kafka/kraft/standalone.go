package kraft

import (
	"encoding/binary"
	"math"
	"slices"
)

// Marshal returns a record on its own, outside any batch: its type, its newest
// version and its fields. That form loses nothing, whatever the cluster's level.
func Marshal(r Record) ([]byte, error) { return new(Marshaler).MarshalAt(r, r.Type().Newest()) }

// Marshaler marshals one record after another into the same memory. The zero value is ready.
type Marshaler struct{ codec codec }

// MarshalAt is Marshal in a given version, without the fields that it lacks. Its result is valid until its next call.
func (m *Marshaler) MarshalAt(r Record, version int16) ([]byte, error) {
	c := &m.codec
	*c = codec{buf: binary.AppendUvarint(slices.Grow(c.buf[:0], 64), uint64(r.Type())), version: version}
	c.buf = append(c.buf, byte(c.version))
	r.walk(c)
	c.endStruct()
	return c.buf, c.err
}

// Unmarshal is the reverse of Marshal.
func Unmarshal(data []byte) (Record, error) {
	c := codec{buf: data, reading: true}
	t, version := c.readUvarint(), c.take(1)[0]
	if t > math.MaxInt16 {
		c.corrupt("not a record")
	}
	if c.err != nil {
		return nil, c.err
	}
	return decode(Type(t), int16(version), c.buf)
}
