package backup

import (
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// The name of a backup in a series is its cluster's prefix, then its time in this layout.
const seriesLayout = "20060102T150405Z.backup"

func (h Header) seriesPrefix() string { return "controllerd-" + url.PathEscape(h.ClusterID) + "-" }

// SeriesName returns the backup's name in a directory that holds many. A cluster's names sort by time.
func (h Header) SeriesName() string { return h.seriesPrefix() + h.Taken.UTC().Format(seriesLayout) }

// Prune removes the oldest backups of a cluster from a directory until keep are left. It
// spares the one that was just saved, whatever its date, and every file that is named otherwise.
func Prune(dir string, saved Header, keep int) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	var others []string
	for _, entry := range entries {
		stamp, ours := strings.CutPrefix(entry.Name(), saved.seriesPrefix())
		_, undated := time.Parse(seriesLayout, stamp)
		if ours && undated == nil && entry.Type().IsRegular() && entry.Name() != saved.SeriesName() {
			others = append(others, entry.Name())
		}
	}
	for _, name := range others[:max(len(others)-(keep-1), 0)] {
		err = errors.Join(err, os.Remove(filepath.Join(dir, name)))
	}
	return err
}
