// Package strays finds the logs that a broker has set aside, in its log directories.
package strays

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/node/datadir"
)

// A broker renames a log that the metadata does not name to end in the first, and keeps
// it for ever. One that ends in the second it deletes by itself.
const straySuffix, deleteSuffix = "-stray", "-delete"

// Stray is a log that was set aside.
type Stray struct {
	Path    string    `json:"path"`
	TopicID uuid.UUID `json:"topic_id,omitzero"` // zero if the log does not say
	Bytes   int64     `json:"bytes"`
}

// Broker is what some log directories of one broker hold.
type Broker struct {
	ClusterID string
	ID        int32
	Dirs      []uuid.UUID
	Strays    []Stray
	// Others are the topics of the logs that are neither stray nor about to be deleted.
	Others map[uuid.UUID]bool
}

// Search reads log directories, which may be in use.
func Search(dirs []string) (*Broker, error) {
	b := &Broker{Others: map[uuid.UUID]bool{}}
	for i, dir := range dirs {
		meta, err := datadir.IdentifyLogDir(dir)
		if err != nil {
			return nil, err
		}
		if i > 0 && (meta.ClusterID != b.ClusterID || meta.Broker != b.ID) {
			return nil, fmt.Errorf("%s and %s belong to different brokers", dirs[0], dir)
		}
		if slices.Contains(b.Dirs, meta.ID) {
			continue // it was named twice
		}
		b.ClusterID, b.ID, b.Dirs = meta.ClusterID, meta.Broker, append(b.Dirs, meta.ID)
		if err := b.search(dir); err != nil {
			return nil, err
		}
	}
	return b, nil
}

func (b *Broker) search(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if !entry.IsDir() || strings.HasSuffix(entry.Name(), deleteSuffix) || entry.Name() == "lost+found" {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		topic, err := topicOf(path)
		if err != nil {
			return err
		}
		if !strings.HasSuffix(path, straySuffix) {
			b.Others[topic] = true
			continue
		}
		bytes, err := sizeOf(path)
		if err != nil {
			return err
		}
		b.Strays = append(b.Strays, Stray{Path: path, TopicID: topic, Bytes: bytes})
	}
	return nil
}

// topicOf reads the id that a broker keeps beside each log (KIP-516). It is zero if there is none.
func topicOf(log string) (uuid.UUID, error) {
	text, err := os.ReadFile(filepath.Join(log, "partition.metadata"))
	if errors.Is(err, fs.ErrNotExist) {
		return uuid.UUID{}, nil
	}
	_, value, _ := strings.Cut(string(text), "topic_id:")
	id, _ := uuid.Parse(strings.TrimSpace(value))
	return id, err
}

// sizeOf counts the blocks in use, since a log's index files are mostly holes.
func sizeOf(log string) (bytes int64, err error) {
	const blockSize = 512
	err = filepath.WalkDir(log, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			bytes += info.Sys().(*syscall.Stat_t).Blocks * blockSize
		}
		return err
	})
	return bytes, err
}
