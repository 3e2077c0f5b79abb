package metadata

import (
	"encoding/binary"
	"errors"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
)

var errMalformed = errors.New("a record is cut short or malformed")

// codec reads or writes our records. A record names its fields once, in a walk
// that serves both directions. Writing leaves the record untouched, because a
// snapshot walks values that others are reading.
type codec struct {
	buf     []byte // what was written, or what is left to read
	reading bool
	format  Format // of what is written
	err     error
	topic   uuid.UUID // the topic last named; runs of records share one
	origins originCodec
	kafka   kraft.Marshaler
}

func (c *codec) fail(err error) {
	if c.err == nil {
		c.err = err
	}
	c.buf = nil
}

func (c *codec) take(n int) []byte {
	if n > len(c.buf) {
		c.fail(errMalformed)
		return make([]byte, n)
	}
	taken := c.buf[:n]
	c.buf = c.buf[n:]
	return taken
}

func (c *codec) byte(v *uint8) {
	if c.reading {
		*v = c.take(1)[0]
	} else {
		c.buf = append(c.buf, *v)
	}
}

type integer interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint8 | ~uint16
}

func number[T integer](c *codec, v *T) {
	if !c.reading {
		c.buf = binary.AppendVarint(c.buf, int64(*v))
		return
	}
	value, n := binary.Varint(c.buf)
	if n <= 0 || int64(T(value)) != value {
		c.fail(errMalformed)
		return
	}
	*v, c.buf = T(value), c.buf[n:]
}

// flags packs up to eight booleans into a byte.
func flags(c *codec, values ...*bool) {
	var packed uint8
	for i, v := range values {
		if *v {
			packed |= 1 << i
		}
	}
	c.byte(&packed)
	if c.reading {
		for i, v := range values {
			*v = packed&(1<<i) != 0
		}
	}
}

// length walks the size of something whose items take at least a byte each.
func (c *codec) length(n int) int {
	number(c, &n)
	if c.reading && (n < 0 || n > len(c.buf)) {
		c.fail(errMalformed)
		return 0
	}
	return n
}

func (c *codec) text(v *string) {
	n := c.length(len(*v))
	if c.reading {
		*v = string(c.take(n))
	} else {
		c.buf = append(c.buf, *v...)
	}
}

func (c *codec) id(v *uuid.UUID) {
	if c.reading {
		*v = uuid.UUID(c.take(len(v)))
	} else {
		c.buf = append(c.buf, v[:]...)
	}
}

// topicID takes one byte for the topic that was named last.
func (c *codec) topicID(v *uuid.UUID) {
	same := *v == c.topic && !c.reading
	flags(c, &same)
	if !same {
		c.id(v)
		c.topic = *v
	} else if c.reading {
		*v = c.topic
	}
}

func list[T any](c *codec, items *[]T, walk func(*T)) {
	n := c.length(len(*items))
	if !c.reading {
		for i := range *items {
			walk(&(*items)[i])
		}
		return
	}
	const trusted = 64 // a longer list grows as its items arrive
	*items = (*items)[:0]
	if *items == nil {
		*items = make([]T, 0, min(n, trusted))
	}
	for ; n > 0 && c.err == nil; n-- {
		var zero T
		*items = append(*items, zero)
		walk(&(*items)[len(*items)-1])
	}
}

func numbers[T integer](c *codec, items *[]T) { list(c, items, func(v *T) { number(c, v) }) }

func optional[T any](c *codec, v **T, walk func(*T)) {
	present := *v != nil
	flags(c, &present)
	if present && c.reading {
		*v = new(T)
	}
	if present {
		walk(*v)
	}
}
