package wire

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
)

// maxValues bounds the values in one message. A full append has about 500.
const maxValues = 1 << 14

// ErrMalformed reports a message that no release would send.
var ErrMalformed = errors.New("malformed message")

func malformed(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrMalformed, fmt.Sprintf(format, args...))
}

// A shape is what follows the first byte of a MessagePack value: a length in so many
// bytes, a body of fixed size, and then bytes or values for each unit of the length.
type shape struct {
	lengthBytes, fixed int64
	length             int64 // if the first byte holds it
	bytes, values      int64
}

func shapeOf(first byte) (shape, bool) {
	switch b := int64(first); {
	case b <= 0x7f, b >= 0xe0, b == 0xc0, b == 0xc2, b == 0xc3: // small integers, nil and booleans
		return shape{}, true
	case b <= 0x8f: // short maps
		return shape{length: b & 0x0f, values: 2}, true
	case b <= 0x9f: // short arrays
		return shape{length: b & 0x0f, values: 1}, true
	case b <= 0xbf: // short strings
		return shape{length: b & 0x1f, bytes: 1}, true
	case b == 0xc1: // never used
		return shape{}, false
	case b <= 0xc6: // binary
		return shape{lengthBytes: 1 << (b - 0xc4), bytes: 1}, true
	case b <= 0xc9: // extensions
		return shape{lengthBytes: 1 << (b - 0xc7), fixed: 1, bytes: 1}, true
	case b <= 0xcb: // floats
		return shape{fixed: 4 << (b - 0xca)}, true
	case b <= 0xd3: // integers
		return shape{fixed: 1 << (b & 3)}, true
	case b <= 0xd8: // extensions of fixed size
		return shape{fixed: 1 + 1<<(b-0xd4)}, true
	case b <= 0xdb: // strings
		return shape{lengthBytes: 1 << (b - 0xd9), bytes: 1}, true
	case b <= 0xdd: // arrays
		return shape{lengthBytes: 2 << (b - 0xdc), values: 1}, true
	default: // maps
		return shape{lengthBytes: 2 << (b - 0xde), values: 2}, true
	}
}

// readFrame reads the bytes of one MessagePack value. The decoder has no limits of
// its own: it would make a structure of a hundred bytes for each byte of an array.
// Here memory follows the bytes that arrive, and never a length that is only claimed.
func readFrame(r *bufio.Reader, maxBytes int64) ([]byte, error) {
	frame := bytes.NewBuffer(make([]byte, 0, 512))
	for read, values := int64(0), int64(1); read < values; read++ {
		s, err := readHead(r, frame)
		if err != nil {
			return nil, err
		}
		values += s.length * s.values
		body := s.fixed + s.length*s.bytes
		if values > maxValues || int64(frame.Len())+body > maxBytes {
			return nil, malformed("it has more than %d values or %d bytes", maxValues, maxBytes)
		}
		if err := readBody(r, frame, body); err != nil {
			return nil, err
		}
	}
	return frame.Bytes(), nil
}

func readHead(r *bufio.Reader, frame *bytes.Buffer) (shape, error) {
	first, err := r.ReadByte()
	if err != nil {
		return shape{}, err
	}
	frame.WriteByte(first)
	s, ok := shapeOf(first)
	if !ok {
		return shape{}, malformed("it is not MessagePack")
	}
	for range s.lengthBytes {
		b, err := r.ReadByte()
		if err != nil {
			return shape{}, err
		}
		frame.WriteByte(b)
		s.length = s.length<<8 | int64(b)
	}
	return s, nil
}

func readBody(r *bufio.Reader, frame *bytes.Buffer, size int64) error {
	const step = 1 << 20
	for ; size > 0; size -= step {
		n := int(min(size, step))
		frame.Grow(n)
		part := frame.AvailableBuffer()[:n]
		if _, err := io.ReadFull(r, part); err != nil {
			return err
		}
		frame.Write(part)
	}
	return nil
}
