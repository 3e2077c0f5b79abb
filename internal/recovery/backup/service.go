package backup

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/recovery/migrate"
	"github.com/controllerd/controllerd/internal/writer"
)

const (
	chunkBytes = 1 << 20
	// maxDownloads and downloadPatience bound the disk that abandoned backups take.
	maxDownloads     = 4
	downloadPatience = time.Minute
)

var errNotLeader = request.Refuse(kerr.NotController, "This node is not the active controller.")

// service keeps each backup in an unnamed file while it is being downloaded.
type service struct {
	controller *writer.Controller
	release    string

	building  sync.Mutex
	mu        sync.Mutex
	downloads []*download // oldest first
}

type download struct {
	Handle
	file   *os.File
	expiry *time.Timer
}

// Handlers returns a node's side of this package's commands.
func Handlers(c *writer.Controller, release string) []adminapi.Handler {
	s := &service{controller: c, release: release}
	return []adminapi.Handler{Take.Handle(s.take), Chunk.Handle(s.read), Retire.Handle(s.retire)}
}

// latest returns a state that holds every write acknowledged before the call.
func (s *service) latest(ctx context.Context) (*metadata.State, error) {
	if image := s.controller.FSM.Image(); image.Retired {
		return image.State, nil
	}
	leader := s.controller.Await(ctx)
	if leader == nil {
		return nil, errNotLeader
	}
	err := leader.Do(func(*metadata.Draft) bool { return true })
	return s.controller.FSM.Image().State, err
}

func (s *service) take(ctx context.Context, _ request.Caller, _ struct{}) (Handle, error) {
	s.building.Lock()
	defer s.building.Unlock()
	state, err := s.latest(ctx)
	if err != nil {
		return Handle{}, err
	}
	file, err := os.CreateTemp(s.controller.ScratchDir, "backup")
	if err != nil {
		return Handle{}, err
	}
	b := Backup{Header{ClusterID: s.controller.Raft.ClusterID(), Release: s.release, Taken: time.Now().UTC()}, state}
	err = errors.Join(os.Remove(file.Name()), b.Write(file))
	size, seekErr := file.Seek(0, io.SeekCurrent)
	if err != nil || seekErr != nil {
		return Handle{}, errors.Join(err, seekErr, file.Close())
	}
	d := &download{Handle: Handle{ID: uuid.New(), Size: size}, file: file}
	s.keep(d)
	return d.Handle, nil
}

func (s *service) keep(d *download) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.downloads) == maxDownloads {
		s.drop(s.downloads[0])
	}
	s.downloads = append(s.downloads, d)
	d.expiry = time.AfterFunc(downloadPatience, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.drop(d)
	})
}

func (s *service) drop(d *download) {
	s.downloads = slices.DeleteFunc(s.downloads, func(other *download) bool { return other == d })
	d.expiry.Stop()
	_ = d.file.Close() // it has no name, and nothing in it is lost
}

func (s *service) read(_ context.Context, _ request.Caller, p Position) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.downloads, func(d *download) bool { return d.ID == p.ID })
	if i < 0 {
		return nil, request.Refuse(kerr.SnapshotNotFound, "The backup has expired, or given way to later ones. Take another.")
	}
	d := s.downloads[i]
	if p.At < 0 || p.At >= d.Size {
		return nil, request.Refuse(kerr.PositionOutOfRange, "The backup has %d bytes, so none at %d.", d.Size, p.At)
	}
	chunk := make([]byte, min(chunkBytes, d.Size-p.At))
	_, err := d.file.ReadAt(chunk, p.At)
	if d.expiry.Reset(downloadPatience); p.At+int64(len(chunk)) == d.Size {
		s.drop(d)
	}
	return chunk, err
}

func (s *service) retire(ctx context.Context, caller request.Caller, agreed migrate.Forgotten) (none struct{}, refusal error) {
	if s.controller.FSM.Image().Retired {
		return none, nil
	}
	leader := s.controller.Await(ctx)
	if leader == nil {
		return none, errNotLeader
	}
	err := leader.Do(func(d *metadata.Draft) bool {
		// KRaft would not carry on with a fencing that is half done.
		if slices.ContainsFunc(d.Brokers(), func(b *metadata.Broker) bool { return b.Unsettled }) {
			return false
		}
		now := migrate.Forgets(&d.State)
		if !slices.Equal(now.QueuedDeletions, agreed.QueuedDeletions) || !slices.Equal(now.ClosedTopics, agreed.ClosedTopics) {
			refusal = request.Refuse(kerr.InvalidRequest, "The queued deletions or closed topics have changed since they were shown. Nothing was done: try again.")
			return true
		}
		d.Append(&metadata.Retire{})
		leader.Log.Warn("retiring the quorum for an export to KRaft", "by", caller.Name())
		return true
	})
	return none, errors.Join(err, refusal)
}
