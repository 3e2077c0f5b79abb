package wire

import (
	"encoding/binary"
	"fmt"
	"io"
	"iter"
	"math"
	"runtime"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// ChunkBytes is about how much of a Stream is in memory at a time.
const ChunkBytes = 32 << 10

// Stream is bytes whose number is known before they are made. It stands for a
// response, or for a field of one, that is too large to be held whole.
type Stream struct {
	Size  int
	Write func(io.Writer) error
}

// StreamOf returns a stream of bytes that exist already, without joining them.
func StreamOf(pieces ...[]byte) Stream {
	s := Stream{Write: func(w io.Writer) error { return writeAll(w, pieces...) }}
	for _, piece := range pieces {
		s.Size += len(piece)
	}
	return s
}

// WriteFrame writes a streamed response with its size prefix. It fails if the
// stream is not of the size that it announced, and the connection must then be closed.
func (s Stream) WriteFrame(w io.Writer) error {
	if s.Size > math.MaxInt32 {
		return fmt.Errorf("%w: a response of %d bytes", ErrFrameSize, s.Size)
	}
	if _, err := w.Write(binary.BigEndian.AppendUint32(nil, uint32(s.Size))); err != nil {
		return err
	}
	exact := &exactWriter{w, s.Size}
	if err := s.Write(exact); err != nil {
		return err
	}
	if exact.left > 0 {
		return fmt.Errorf("%w: a response is shorter than announced", ErrFrameSize)
	}
	return nil
}

type exactWriter struct {
	io.Writer
	left int
}

func (w *exactWriter) Write(p []byte) (int, error) {
	if len(p) > w.left {
		return 0, fmt.Errorf("%w: a response is longer than announced", ErrFrameSize)
	}
	w.left -= len(p)
	return w.Writer.Write(p)
}

// StreamBytes is AppendBareResponse for a response in which content takes the place of a field.
func StreamBytes(to Header, resp kmsg.Response, field *[]byte, content Stream) (Stream, error) {
	g, err := findGap(to, resp, field)
	if err != nil {
		return Stream{}, err
	}
	return g.fill(content.Size, content), nil
}

// StreamItems is AppendBareResponse for a response in which items take the place of
// an array. They are ranged over once for the size and, if they pass ChunkBytes, once
// more when the stream is written. So they must be the same each time.
func StreamItems[T any](to Header, resp kmsg.Response, field *[]T, items iter.Seq[T]) (Stream, error) {
	g, err := findGap(to, resp, field)
	if err != nil {
		return Stream{}, err
	}
	return streamItems(g, items, newItemEncoder(g, to, resp, field))
}

// itemEncoder returns the bytes of one element of an array. They are valid until its next call.
type itemEncoder[T any] func(T) ([]byte, error)

func newItemEncoder[T any](g gap, to Header, resp kmsg.Response, field *[]T) itemEncoder[T] {
	var encoded []byte
	var one [1]T
	return func(item T) (_ []byte, err error) {
		one[0], *field = item, one[:]
		if encoded, err = AppendBareResponse(encoded[:0], to, resp); err != nil {
			return nil, err
		}
		return g.cut(encoded), nil
	}
}

func streamItems[T any](g gap, items iter.Seq[T], encodeItem itemEncoder[T]) (Stream, error) {
	encode := func(emit func([]byte) error) error {
		busy := 0
		for item := range items {
			encoded, err := encodeItem(item)
			if err != nil {
				return err
			}
			if err := emit(encoded); err != nil {
				return err
			}
			// Go lets a goroutine run for 10 ms, and a few dozen such turns outlast a Raft timeout.
			if busy += len(encoded); busy > ChunkBytes {
				busy = 0
				runtime.Gosched()
			}
		}
		return nil
	}

	var count, size int
	var whole []byte
	err := encode(func(item []byte) error {
		count, size = count+1, size+len(item)
		if size <= ChunkBytes {
			whole = append(whole, item...)
		}
		return nil
	})
	if size > ChunkBytes {
		whole = nil
	}
	return g.fill(count, Stream{Size: size, Write: func(w io.Writer) error {
		if size <= ChunkBytes {
			return writeAll(w, whole)
		}
		return encode(func(item []byte) error { return writeAll(w, item) })
	}}), err
}

// gap is an encoded response on both sides of one array or byte field, less the field's length.
type gap struct {
	before, after []byte
	flexible      bool
}

// findGap needs no knowledge of a response's layout. With the field empty and with one
// element in it, the encodings first differ in the last byte of the field's length.
func findGap[T any](to Header, resp kmsg.Response, field *[]T) (gap, error) {
	*field = make([]T, 1)
	one, err := AppendBareResponse(nil, to, resp)
	if err != nil {
		return gap{}, err
	}
	*field = []T{}
	none, err := AppendBareResponse(nil, to, resp)
	if err != nil {
		return gap{}, err
	}
	g := gap{flexible: resp.IsFlexible()}
	for i := range none {
		if none[i] != one[i] {
			g.before, g.after = none[:i+1-len(g.length(0))], none[i+1:]
			return g, nil
		}
	}
	return gap{}, fmt.Errorf("the response to %s lacks the field to be streamed", to)
}

func (g gap) length(elements int) []byte {
	if g.flexible {
		return kbin.AppendCompactArrayLen(nil, elements)
	}
	return kbin.AppendArrayLen(nil, elements)
}

// cut returns the element of a response whose field has only that one.
func (g gap) cut(encoded []byte) []byte {
	lengthBytes := 4
	if g.flexible {
		lengthBytes = 1
	}
	return encoded[len(g.before)+lengthBytes : len(encoded)-len(g.after)]
}

func (g gap) fill(elements int, content Stream) Stream {
	length := g.length(elements)
	return Stream{Size: len(g.before) + len(length) + content.Size + len(g.after), Write: func(w io.Writer) error {
		if err := writeAll(w, g.before, length); err != nil {
			return err
		}
		if err := content.Write(w); err != nil {
			return err
		}
		return writeAll(w, g.after)
	}}
}

func writeAll(w io.Writer, pieces ...[]byte) error {
	for _, piece := range pieces {
		if _, err := w.Write(piece); err != nil {
			return err
		}
	}
	return nil
}
