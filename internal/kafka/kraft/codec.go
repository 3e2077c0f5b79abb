package kraft

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
)

// MaxStringBytes is the longest string that a broker reads in a record.
const MaxStringBytes = math.MaxInt16

// codec moves fields between a struct and Kafka's flexible encoding, in either
// direction, so that one walk per record describes both. The first error
// sticks, and later reads yield zeros. Writing never changes the struct.
type codec struct {
	buf     []byte // what has been written, or what is left to read
	reading bool
	version int16
	err     error
	tags    tagSection
}

func (c *codec) corrupt(cause string) {
	if c.err == nil {
		c.err = fmt.Errorf("%w: %s", ErrCorrupt, cause)
	}
	c.buf = nil
}

// take consumes n bytes. Past the end it returns zeros, enough for any
// fixed-size field.
func (c *codec) take(n int) []byte {
	if n > len(c.buf) {
		c.corrupt("a field runs past the end")
		return make([]byte, min(n, len(uuid.UUID{})))
	}
	field := c.buf[:n]
	c.buf = c.buf[n:]
	return field
}

func (c *codec) readUvarint() int {
	v, n := binary.Uvarint(c.buf)
	if n <= 0 || v > math.MaxInt32 {
		c.corrupt("bad length or id")
		return 0
	}
	c.buf = c.buf[n:]
	return int(v)
}

func (c *codec) readVarint() int64 {
	v, n := binary.Varint(c.buf)
	if n <= 0 {
		c.corrupt("bad length or offset")
		return 0
	}
	c.buf = c.buf[n:]
	return v
}

// readLength reads the length of a string or list, or -1 for null. It refuses
// one that the remaining bytes cannot hold, which bounds every allocation.
func (c *codec) readLength(minItemBytes int) int {
	n := c.readUvarint() - 1
	if n > len(c.buf)/minItemBytes {
		c.corrupt("a length runs past the end")
		return -1
	}
	return n
}

// readRequiredLength is readLength for a field that may not be null.
func (c *codec) readRequiredLength(minItemBytes int) int {
	n := c.readLength(minItemBytes)
	if n < 0 {
		c.corrupt("a required field is null")
		return 0
	}
	return n
}

func (c *codec) writeLength(n int) { c.buf = binary.AppendUvarint(c.buf, uint64(n+1)) }

// null handles a nullable field's null, and reports whether it was one.
func (c *codec) null(isNil bool) bool {
	switch {
	case !c.reading && isNil:
		c.writeLength(-1)
		return true
	case c.reading && len(c.buf) > 0 && c.buf[0] == 0:
		c.take(1)
		return true
	default:
		return false
	}
}

func (c *codec) bool(v *bool) {
	switch {
	case c.reading:
		*v = c.take(1)[0] != 0
	case *v:
		c.buf = append(c.buf, 1)
	default:
		c.buf = append(c.buf, 0)
	}
}

func (c *codec) int8(v *int8) {
	if c.reading {
		*v = int8(c.take(1)[0])
	} else {
		c.buf = append(c.buf, byte(*v))
	}
}

func (c *codec) uint16(v *uint16) {
	if c.reading {
		*v = binary.BigEndian.Uint16(c.take(2))
	} else {
		c.buf = binary.BigEndian.AppendUint16(c.buf, *v)
	}
}

func (c *codec) int16(v *int16) {
	if c.reading {
		*v = int16(binary.BigEndian.Uint16(c.take(2)))
	} else {
		c.buf = binary.BigEndian.AppendUint16(c.buf, uint16(*v))
	}
}

func (c *codec) int32(v *int32) {
	if c.reading {
		*v = int32(binary.BigEndian.Uint32(c.take(4)))
	} else {
		c.buf = binary.BigEndian.AppendUint32(c.buf, uint32(*v))
	}
}

func (c *codec) int64(v *int64) {
	if c.reading {
		*v = int64(binary.BigEndian.Uint64(c.take(8)))
	} else {
		c.buf = binary.BigEndian.AppendUint64(c.buf, uint64(*v))
	}
}

func (c *codec) float64(v *float64) {
	if c.reading {
		*v = math.Float64frombits(binary.BigEndian.Uint64(c.take(8)))
	} else {
		c.buf = binary.BigEndian.AppendUint64(c.buf, math.Float64bits(*v))
	}
}

func (c *codec) uuid(v *uuid.UUID) {
	if c.reading {
		*v = uuid.UUID(c.take(len(v)))
	} else {
		c.buf = append(c.buf, v[:]...)
	}
}

func (c *codec) string(v *string) {
	if c.reading {
		*v = string(c.take(c.readRequiredLength(1)))
	} else {
		c.writeLength(len(*v))
		c.buf = append(c.buf, *v...)
	}
	if len(*v) > MaxStringBytes && c.err == nil {
		c.err = fmt.Errorf("a string has %d bytes, and brokers read at most %d", len(*v), MaxStringBytes)
	}
}

func (c *codec) nullableString(v **string) {
	if c.null(*v == nil) {
		return
	}
	if c.reading {
		*v = new(string)
	}
	c.string(*v)
}

func (c *codec) bytes(v *[]byte) {
	if !c.reading {
		c.writeLength(len(*v))
		c.buf = append(c.buf, *v...)
	} else if n := c.readRequiredLength(1); n > 0 {
		*v = bytes.Clone(c.take(n))
	}
}

// list handles a list's length, and returns the items for the caller to walk.
// An empty list reads as nil.
func list[T any](c *codec, v *[]T, minItemBytes int) []T {
	if !c.reading {
		c.writeLength(len(*v))
	} else if n := c.readRequiredLength(minItemBytes); n > 0 {
		*v = make([]T, n)
	}
	return *v
}

// int32s and uuids fill most of a log, so they write without a call per item.
func (c *codec) int32s(v *[]int32) {
	if c.reading {
		for i := range list(c, v, 4) {
			c.int32(&(*v)[i])
		}
		return
	}
	buf := binary.AppendUvarint(c.buf, uint64(len(*v)+1))
	for _, item := range *v {
		buf = binary.BigEndian.AppendUint32(buf, uint32(item))
	}
	c.buf = buf
}

func (c *codec) uuids(v *[]uuid.UUID) {
	if c.reading {
		for i := range list(c, v, len(uuid.UUID{})) {
			c.uuid(&(*v)[i])
		}
		return
	}
	buf := binary.AppendUvarint(c.buf, uint64(len(*v)+1))
	for i := range *v {
		buf = append(buf, (*v)[i][:]...)
	}
	c.buf = buf
}

func (c *codec) strings(v *[]string) {
	for i := range list(c, v, 1) {
		c.string(&(*v)[i])
	}
}

// structs walks a list of nested structs.
func structs[T any](c *codec, v *[]T, walk func(*T, *codec)) {
	const minStructBytes = 3 // a quota entity: two lengths and no tags
	for i := range list(c, v, minStructBytes) {
		walk(&(*v)[i], c)
		c.endStruct()
	}
}
