// Package wire frames Kafka's requests and responses around kmsg's bodies, for
// servers and for clients. It imports nothing of ours.
//
// Byte slices inside a decoded message point into the frame that it was read
// from. Strings are copies.
package wire

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
)

const (
	sizeBytes = 4

	// firstStep is all the memory that a peer gets for a size prefix alone.
	// After it a buffer at most doubles, and only once it is full.
	firstStep = 16 << 10
)

// ErrFrameSize means that a frame announced a negative size or one past the limit.
var ErrFrameSize = errors.New("frame size out of range")

// ReadFrame reads one frame of at most limit bytes and returns it without its
// size prefix. It overwrites buf, which may be nil, and grows it as bytes
// arrive. The error is io.EOF only if the stream ends between frames.
func ReadFrame(r io.Reader, buf []byte, limit int) ([]byte, error) {
	buf = slices.Grow(buf[:0], sizeBytes)[:sizeBytes]
	if _, err := io.ReadFull(r, buf); err != nil {
		return nil, err
	}
	size, err := frameSize(buf, limit)
	if err != nil {
		return nil, err
	}
	for buf = buf[:0]; len(buf) < size; {
		have := len(buf)
		want := min(size, max(cap(buf), 2*have, firstStep))
		buf = slices.Grow(buf, want-have)[:want]
		if _, err := io.ReadFull(r, buf[have:]); err != nil {
			if errors.Is(err, io.EOF) {
				err = io.ErrUnexpectedEOF
			}
			return nil, fmt.Errorf("read a frame of %d bytes: %w", size, err)
		}
	}
	return buf, nil
}

func frameSize(prefix []byte, limit int) (int, error) {
	size := int(int32(binary.BigEndian.Uint32(prefix)))
	if size < 0 || size > limit {
		return 0, fmt.Errorf("%w: %d bytes announced, at most %d allowed", ErrFrameSize, size, limit)
	}
	return size, nil
}

// ReadSize reads only a frame's size prefix, for a server that decides by it what to do with the rest.
func ReadSize(r *bufio.Reader, limit int) (int, error) {
	prefix, err := r.Peek(sizeBytes)
	if err != nil {
		return 0, err
	}
	size, err := frameSize(prefix, limit)
	_, _ = r.Discard(sizeBytes) // they are buffered
	return size, err
}

// openFrame leaves room for a size prefix, which closeFrame fills in.
func openFrame(dst []byte) []byte { return append(dst, make([]byte, sizeBytes)...) }

func closeFrame(dst []byte, start int) []byte {
	binary.BigEndian.PutUint32(dst[start:], uint32(len(dst)-start-sizeBytes))
	return dst
}
