package metadata

import (
	"cmp"
	"iter"
	"slices"

	"github.com/controllerd/controllerd/internal/metadata/cow"
)

// A change that must be atomic may take too long to decide and replicate in one turn. Its
// records are then prepared: committed over many turns, but only kept aside, where neither
// the rules nor the brokers see them. One small record later applies them all, or drops them.
// A new leader drops them too, since the request that they belong to has ended.

// Preparation names the prepared records of one change.
type Preparation int64

type preparedKey struct {
	of    Preparation
	index int
}

func (k preparedKey) Compare(other preparedKey) int {
	return cmp.Or(cmp.Compare(k.of, other.of), cmp.Compare(k.index, other.index))
}

type preparedParts struct {
	kept cow.Map[preparedKey, []byte]
	due  [][]byte // those that an EndPreparation has released, until its draft has applied them
}

// Preparing reports whether any records are kept aside.
func (s *State) Preparing() bool { return s.prepared.kept.Len() > 0 }

// Prepare keeps records aside, after those that the preparation has. They become one
// batch for brokers, so they should be far fewer than PartBytes.
func (d *Draft) Prepare(p Preparation, records iter.Seq[Record]) {
	var c codec
	for r := range records {
		c.write(r, d.Format)
	}
	d.err = cmp.Or(d.err, c.err)
	d.Append(&KeepPrepared{Preparation: p, Records: c.buf})
}

// applyDue applies the records that the part just cut has released, as parts of their own.
func (d *Draft) applyDue() {
	due := d.prepared.due
	d.prepared.due = nil
	for _, data := range due {
		d.open.Prepared = true
		d.Replay(data)
	}
}

// KeepPrepared adds encoded records to a preparation.
type KeepPrepared struct {
	Preparation Preparation
	Records     []byte
}

func (r *KeepPrepared) kind() kind   { return kindKeepPrepared }
func (r *KeepPrepared) offsets() int { return 0 }

func (r *KeepPrepared) walk(c *codec) {
	number(c, &r.Preparation)
	if n := c.length(len(r.Records)); c.reading {
		r.Records = c.take(n)
	} else {
		c.buf = append(c.buf, r.Records...)
	}
}

func (r *KeepPrepared) apply(s *State) error {
	key := preparedKey{of: r.Preparation}
	if last, ok := s.prepared.kept.Before(preparedKey{of: r.Preparation + 1}); ok && last.of == key.of {
		key.index = last.index + 1
	}
	s.prepared.kept.Set(s.editor, key, slices.Clone(r.Records))
	return nil
}

// EndPreparation applies a preparation's records straight after itself, or drops them.
type EndPreparation struct {
	Preparation Preparation
	Apply       bool
}

func (r *EndPreparation) kind() kind   { return kindEndPreparation }
func (r *EndPreparation) offsets() int { return 0 }

func (r *EndPreparation) walk(c *codec) {
	number(c, &r.Preparation)
	flags(c, &r.Apply)
}

func (r *EndPreparation) apply(s *State) error {
	for key := (preparedKey{of: r.Preparation}); ; key.index++ {
		data, ok := s.prepared.kept.Get(key)
		if !ok && key.index == 0 && r.Apply {
			return faultf("preparation %d has no records", r.Preparation)
		} else if !ok {
			return nil
		}
		s.prepared.kept.Delete(s.editor, key)
		if r.Apply {
			s.prepared.due = append(s.prepared.due, data)
		}
	}
}
