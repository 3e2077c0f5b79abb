package feed

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/metadata"
)

// keptSnapshots lets a broker finish one download while another starts on a
// newer snapshot.
const keptSnapshots = 2

// ErrNoSnapshot means that a snapshot was never built here, or has been dropped.
var ErrNoSnapshot = errors.New("no such snapshot")

// WriteSnapshot writes a state as a Kafka snapshot, without what only we know.
func WriteSnapshot(out io.Writer, s *metadata.State) error {
	w := kraft.NewSnapshotWriter(out, s.Level(), s.Epoch(), s.Time)
	emit := func(r kraft.Record) { _ = w.Append(r) } // Close reports the first failure
	translator := metadata.NewTranslator(s)
	for r := range s.Records() {
		translator.Translate(r, emit)
	}
	return w.Close()
}

// Snapshots builds the snapshots that brokers download. They live in
// files: in Kafka's form a state is several times its size in memory.
type Snapshots struct {
	// Create returns an empty file, which is gone once it is closed.
	Create func() (File, error)

	building sync.Mutex
	mu       sync.Mutex
	kept     []Snapshot // oldest first
	closed   bool
}

// File holds one snapshot.
type File interface {
	io.WriteCloser
	io.ReaderAt
	io.Seeker
}

// Snapshot is one that is ready to download.
type Snapshot struct {
	ID   kraft.SnapshotID
	Time int64 // of its last record, in Unix ms
	Size int64
	file File
}

// Offer returns a snapshot from which a broker can go on with the log. If none
// is recent enough it builds one of the state, and calls release first: a
// snapshot cannot leave out records that are being held back.
func (s *Snapshots) Offer(state *metadata.State, log Log, release func()) (kraft.SnapshotID, error) {
	s.building.Lock()
	defer s.building.Unlock()
	// Half of the log is the margin for what is trimmed during the download.
	if latest, ok := s.Latest(); ok && metadata.Offset(latest.ID.EndOffset) >= (log.start+log.end)/2 {
		return latest.ID, nil
	}
	release()
	built, err := s.build(state)
	if err != nil {
		return kraft.SnapshotID{}, fmt.Errorf("build a snapshot for brokers: %w", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.kept = append(s.kept, built)
	s.drop()
	return built.ID, nil
}

func (s *Snapshots) build(state *metadata.State) (Snapshot, error) {
	file, err := s.Create()
	if err != nil {
		return Snapshot{}, err
	}
	err = WriteSnapshot(file, state)
	size, seekErr := file.Seek(0, io.SeekCurrent)
	if err != nil || seekErr != nil {
		return Snapshot{}, errors.Join(err, seekErr, file.Close())
	}
	return Snapshot{ID: kraft.SnapshotID{EndOffset: int64(state.End), Epoch: state.Epoch()}, Time: state.Time, Size: size, file: file}, nil
}

func (s *Snapshots) drop() {
	for len(s.kept) > keptSnapshots || s.closed && len(s.kept) > 0 {
		_ = s.kept[0].file.Close() // nothing in it is lost
		s.kept = s.kept[1:]
	}
}

// Latest returns the newest snapshot, if there is one.
func (s *Snapshots) Latest() (Snapshot, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.kept) == 0 {
		return Snapshot{}, false
	}
	return s.kept[len(s.kept)-1], true
}

// Find returns a snapshot that was offered.
func (s *Snapshots) Find(id kraft.SnapshotID) (Snapshot, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, snapshot := range s.kept {
		if snapshot.ID == id {
			return snapshot, nil
		}
	}
	return Snapshot{}, ErrNoSnapshot
}

// Read returns up to maxBytes from a position inside the snapshot.
func (s Snapshot) Read(position int64, maxBytes int) ([]byte, error) {
	chunk := make([]byte, min(int64(maxBytes), s.Size-position))
	_, err := s.file.ReadAt(chunk, position)
	if errors.Is(err, fs.ErrClosed) {
		err = ErrNoSnapshot
	}
	return chunk, err
}

// Close frees the files, and any that a build in progress adds.
func (s *Snapshots) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	s.drop()
}
