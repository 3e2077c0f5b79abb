package datadir

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/controllerd/controllerd/internal/durable"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
)

// KRaftLog returns the KRaft log that is waiting to be imported, or nil if
// there is none. A log that KRaft has written to since MarkImported is waiting
// again, and what the Raft stores hold is then out of date.
func (d *Dir) KRaftLog() (*kraft.Log, error) {
	log, err := d.unimportedLog()
	return log, d.wrap(err)
}

// MarkImported durably records that the quorum has taken over from the KRaft
// log, so that Open accepts the directory from now on. The log stays as it is.
func (d *Dir) MarkImported() error {
	log, err := d.usedLog()
	if log == nil {
		return d.wrap(err)
	}
	return d.wrap(durable.WriteBytes(d.importMarkPath(), []byte(log.Fingerprint())))
}

func (d *Dir) importMarkPath() string { return filepath.Join(d.path, ownDirName, "kraft-imported") }

func (d *Dir) unimportedLog() (*kraft.Log, error) {
	log, err := d.usedLog()
	if log == nil {
		return nil, err
	}
	mark, err := os.ReadFile(d.importMarkPath())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if string(mark) == log.Fingerprint() {
		return nil, nil
	}
	return log, nil
}

// usedLog returns nil unless KRaft has written a record here.
func (d *Dir) usedLog() (*kraft.Log, error) {
	path := filepath.Join(d.path, kraft.LogDirName)
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	log, err := kraft.OpenLog(path)
	if err != nil || !log.Used() {
		return nil, err
	}
	return log, nil
}

// barName passes for a segment of the log, but has no offset. Kafka stops at it
// before it reads or writes a record, and quotes the name.
const barName = "controllerd-has-used-this-directory--run-controllerd-export-to-return-to-KRaft.log"

const barText = `This file keeps KRaft from starting here. Its log is stale or empty, and brokers
would discard every topic that the log does not name.
`

// BarKRaft makes KRaft refuse the directory from now on.
func (d *Dir) BarKRaft() error {
	if Barred(d.path) {
		return nil
	}
	log := filepath.Join(d.path, kraft.LogDirName)
	if err := durable.MakeDir(log); err != nil {
		return d.wrap(err)
	}
	return d.wrap(durable.WriteBytes(filepath.Join(log, barName), []byte(barText)))
}

// Barred reports whether controllerd has used a directory, so that any KRaft log
// in it is stale.
func Barred(path string) bool {
	_, err := os.Lstat(filepath.Join(path, kraft.LogDirName, barName))
	return err == nil
}
