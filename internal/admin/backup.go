package admin

import (
	"cmp"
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
	"github.com/controllerd/controllerd/internal/recovery/backup"
	"github.com/controllerd/controllerd/internal/rules/core"
)

const (
	chunkBytes = 1 << 20
	// maxDownloads and downloadPatience bound the disk that abandoned backups take.
	maxDownloads     = 4
	downloadPatience = time.Minute
)

// backups keeps each backup in an unnamed file while it is being downloaded.
type backups struct {
	Config

	building  sync.Mutex
	mu        sync.Mutex
	downloads []*download // oldest first
}

type download struct {
	adminapi.BackupHandle
	file   *os.File
	expiry *time.Timer
}

// latest returns a state that holds every write acknowledged before the call.
func (s *backups) latest(ctx context.Context) (*metadata.State, error) {
	if image := s.FSM.Image(); image.Retired {
		return image.State, nil
	}
	err := s.do(ctx, core.Barrier)
	return s.FSM.Image().State, err
}

func (s *backups) take(ctx context.Context, _ request.Caller, _ struct{}) (adminapi.BackupHandle, error) {
	s.building.Lock()
	defer s.building.Unlock()
	state, err := s.latest(ctx)
	if err != nil {
		return adminapi.BackupHandle{}, err
	}
	file, err := s.Scratch()
	if err != nil {
		return adminapi.BackupHandle{}, err
	}
	b := backup.Backup{Header: backup.Header{ClusterID: s.Raft.ClusterID(), Release: s.Release, Taken: time.Now().UTC()}, State: state}
	err = b.Write(file)
	size, seekErr := file.Seek(0, io.SeekCurrent)
	if err != nil || seekErr != nil {
		return adminapi.BackupHandle{}, errors.Join(err, seekErr, file.Close())
	}
	d := &download{BackupHandle: adminapi.BackupHandle{ID: uuid.New(), Size: size}, file: file}
	s.keep(d)
	return d.BackupHandle, nil
}

func (s *backups) keep(d *download) {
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

func (s *backups) drop(d *download) {
	s.downloads = slices.DeleteFunc(s.downloads, func(other *download) bool { return other == d })
	d.expiry.Stop()
	_ = d.file.Close() // it has no name, and nothing in it is lost
}

func (s *backups) read(_ context.Context, _ request.Caller, p adminapi.BackupPosition) ([]byte, error) {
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
	d.expiry.Reset(downloadPatience)
	if p.At+int64(len(chunk)) == d.Size {
		s.drop(d)
	}
	return chunk, err
}

// saved dates the last backup by when it was taken, since it holds nothing later. Of two that
// overlap the newer counts, but a date in the future, which a wrong clock has left, gives way.
func (s *backups) saved(ctx context.Context, _ request.Caller, taken time.Time) (_ adminapi.None, refusal error) {
	err := s.do(ctx, core.Once(func(_ *core.Core, d *metadata.Draft) {
		refusal = d.Format.Allows("The metric of the last backup's age", metadata.Format2)
		at := min(taken.UnixMilli(), d.Time)
		if refusal == nil && (at > d.BackedUpAt || d.BackedUpAt > d.Time) {
			d.Append(&metadata.MarkBackup{TakenAt: at})
		}
	}))
	return adminapi.None{}, cmp.Or(err, refusal)
}
