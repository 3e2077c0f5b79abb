package kraft

import (
	"encoding/binary"
	"slices"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
)

// tagSection follows the tagged fields that end a struct: a count, then each
// field's tag, size and value, by rising tag. No tagged field of a record holds
// a struct, so sections never nest.
type tagSection struct {
	started bool
	inField bool
	// When writing, these are the places of the count and the field's size,
	// which are filled in afterwards.
	countAt, sizeAt int
	// When reading, unread counts the fields to come, and rest is what follows
	// the current one.
	unread int
	rest   []byte
}

// tag reports whether the caller is to walk the tagged field now: when writing
// if it is set, when reading if it is there. Calls go by rising tag.
func (c *codec) tag(tag byte, set bool) bool {
	if c.reading {
		return c.seekTag(int(tag))
	}
	if set {
		c.writeTag(tag)
	}
	return set
}

// endStruct finishes a struct's tagged fields, skipping those it does not know.
func (c *codec) endStruct() {
	switch {
	case c.reading:
		c.seekTag(-1)
	case c.tags.started:
		c.endWrittenField()
	default:
		c.buf = append(c.buf, 0)
	}
	c.tags.started = false
}

func (c *codec) writeTag(tag byte) {
	if c.tags.started {
		c.endWrittenField()
	} else {
		c.tags.started, c.tags.countAt = true, len(c.buf)
		c.buf = append(c.buf, 0)
	}
	c.buf[c.tags.countAt]++
	c.buf = append(c.buf, tag, 0)
	c.tags.sizeAt = len(c.buf) - 1
}

func (c *codec) endWrittenField() {
	at := c.tags.sizeAt
	size := len(c.buf) - at - 1
	if size < 0x80 {
		c.buf[at] = byte(size)
		return
	}
	var wide [binary.MaxVarintLen64]byte
	c.buf = slices.Replace(c.buf, at, at+1, binary.AppendUvarint(wide[:0], uint64(size))...)
}

// seekTag narrows c.buf to the field's value, if the field is there. It stops
// short of any higher tag; with -1 it skips all that are left.
func (c *codec) seekTag(want int) bool {
	c.endReadField()
	if !c.tags.started {
		c.tags.started, c.tags.unread = true, c.readUvarint()
	}
	for c.tags.unread > 0 && c.err == nil {
		before := c.buf
		tag := c.readUvarint()
		if want >= 0 && tag > want {
			c.buf = before
			return false
		}
		c.tags.unread--
		value := c.take(c.readUvarint())
		if tag == want && c.err == nil {
			c.tags.inField, c.tags.rest, c.buf = true, c.buf, value
			return true
		}
	}
	return false
}

func (c *codec) endReadField() {
	if !c.tags.inField {
		return
	}
	c.tags.inField = false
	if len(c.buf) > 0 {
		c.corrupt("a tagged field is longer than its value")
	}
	if c.err == nil {
		c.buf = c.tags.rest
	}
}

// taggedInt32s walks a tagged list whose absence differs from its being empty.
func (c *codec) taggedInt32s(tag byte, v *[]int32) {
	if c.tag(tag, *v != nil) && !c.null(false) {
		c.int32s(v)
		keepEmpty(v)
	}
}

// taggedUUIDs is taggedInt32s for ids.
func (c *codec) taggedUUIDs(tag byte, v *[]uuid.UUID) {
	if c.tag(tag, *v != nil) && !c.null(false) {
		c.uuids(v)
		keepEmpty(v)
	}
}

func keepEmpty[T any](v *[]T) {
	if *v == nil {
		*v = []T{}
	}
}
