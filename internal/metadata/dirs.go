package metadata

import (
	"slices"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
)

// DirRef stands for the id of a broker's log directory, in a quarter of the
// space. References are never reused, so any later state can resolve one.
type DirRef int32

// The ids that Kafka reserves have fixed references.
const (
	DirMigrating  DirRef = iota // placed before brokers reported directories
	DirUnassigned               // the broker has not yet said where it put the replica
	DirLost                     // the broker cannot find the replica
)

var reservedDirs = []uuid.UUID{DirMigrating: {}, DirUnassigned: {15: 1}, DirLost: {15: 2}}

// DirID resolves a reference.
func (s *State) DirID(ref DirRef) uuid.UUID { return s.dirs[ref] }

func (s *State) declared(ref DirRef) bool { return ref >= 0 && int(ref) < len(s.dirs) }

// DirRef returns the reference for a directory, and declares it on first use.
func (d *Draft) DirRef(id uuid.UUID) DirRef {
	if ref, ok := d.dirRefs.Get(id); ok {
		return ref
	}
	if i := slices.Index(reservedDirs, id); i >= 0 {
		return DirRef(i)
	}
	d.Append(&DeclareDir{ID: id})
	return DirRef(len(d.dirs) - 1)
}

// DeclareDir gives a directory the next reference.
type DeclareDir struct{ ID uuid.UUID }

func (r *DeclareDir) kind() kind    { return kindDeclareDir }
func (r *DeclareDir) offsets() int  { return 0 }
func (r *DeclareDir) walk(c *codec) { c.id(&r.ID) }

func (r *DeclareDir) apply(s *State) error {
	if s.dirsOwner != s.editor {
		s.dirs, s.dirsOwner = slices.Clone(s.dirs), s.editor
	}
	s.dirRefs.Set(s.editor, r.ID, DirRef(len(s.dirs)))
	s.dirs = append(s.dirs, r.ID)
	return nil
}
