// Package uuid holds Kafka's 128-bit identifier, which names clusters, topics,
// log directories and broker incarnations.
package uuid

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"io"
)

// UUID is sixteen bytes, written as unpadded URL-safe base64.
type UUID [16]byte

// New returns a random id that is not reserved.
func New() UUID { return From(rand.Reader) }

// From draws an id from a source that cannot fail, such as a seeded generator.
// It skips reserved ids, and those that a tool would take for a flag because
// their text starts with a dash.
func From(source io.Reader) UUID {
	for {
		var id UUID
		if _, err := io.ReadFull(source, id[:]); err != nil {
			panic(fmt.Errorf("draw an id: %w", err))
		}
		const dash = 62 // its place in the base64 alphabet
		if !id.Reserved() && id[0]>>2 != dash {
			return id
		}
	}
}

// Ordered draws a version 7 id (RFC 9562). Such ids sort by a time in Unix ms, then by
// the low twelve bits of a sequence number, and have 62 random bits beside.
func Ordered(time int64, sequence int, random uint64) (id UUID) {
	const version, variant, timeBits = 7, 2, 47 // the top bit stays clear, so the text never starts with a dash
	binary.BigEndian.PutUint64(id[:8], uint64(time)&(1<<timeBits-1)<<16|version<<12|uint64(sequence)&0xfff)
	binary.BigEndian.PutUint64(id[8:], variant<<62|random>>2)
	return id
}

// Parse reads the text form of an id.
func Parse(text string) (UUID, error) {
	raw, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil || len(raw) != len(UUID{}) {
		return UUID{}, fmt.Errorf("%q is not a Kafka id: want 22 characters of URL-safe base64", text)
	}
	return UUID(raw), nil
}

func (id UUID) String() string { return base64.RawURLEncoding.EncodeToString(id[:]) }

// IsZero reports whether the id is absent.
func (id UUID) IsZero() bool { return id == UUID{} }

// Reserved reports whether the id is one of the first hundred, which Kafka
// keeps for special meanings.
func (id UUID) Reserved() bool { return id.high() == 0 && id.low() < 100 }

// Compare orders ids by their bytes.
func (id UUID) Compare(other UUID) int {
	if a, b := id.high(), other.high(); a != b {
		return cmp.Compare(a, b)
	}
	return cmp.Compare(id.low(), other.low())
}

// MarshalText implements encoding.TextMarshaler.
func (id UUID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (id *UUID) UnmarshalText(text []byte) (err error) {
	*id, err = Parse(string(text))
	return err
}

func (id UUID) high() uint64 { return binary.BigEndian.Uint64(id[:8]) }
func (id UUID) low() uint64  { return binary.BigEndian.Uint64(id[8:]) }
