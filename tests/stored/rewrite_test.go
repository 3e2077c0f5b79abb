package stored

import (
	"bytes"
	"encoding/binary"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/raft"

	"github.com/controllerd/controllerd/fsm"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/recovery/backup"
	"github.com/controllerd/controllerd/tests/harness"
)

// TestStoredBytesAreWrittenAgain shows that this release writes each format as the
// release that introduced it did, so that it can share a quorum with that release.
func TestStoredBytesAreWrittenAgain(t *testing.T) {
	archives, err := filepath.Glob("testdata/*.zip")
	harness.Check(t, err)
	for _, archive := range archives {
		t.Run(filepath.Base(archive), func(t *testing.T) {
			t.Parallel()
			machine := &rewriter{FSM: fsm.New(1<<20, func(err error) { t.Error(err) }), t: t}
			replay(t, unpack(t, archive), machine)
			if machine.Restores() != 1 || machine.compared == 0 || len(machine.staged) > 0 {
				t.Errorf("%d snapshots and %d entries were compared, and %d entries were not",
					machine.Restores(), machine.compared, len(machine.staged))
			}
		})
	}
}

func TestStoredBackupIsWrittenAgain(t *testing.T) {
	path := "testdata/backup-format-1" // a9d0221 took it of format-1.zip
	stored, err := os.ReadFile(path)
	harness.Check(t, err)
	content, err := backup.ReadFile(path)
	harness.Check(t, err)
	var written bytes.Buffer
	harness.Check(t, content.Write(&written))
	compareBytes(t, "the backup", stored, written.Bytes())
}

func compareBytes(t *testing.T, what string, stored, written []byte) {
	if !bytes.Equal(stored, written) {
		t.Errorf("%s differs (-stored +written):\n%s", what, cmp.Diff(stored, written))
	}
}

// rewriter encodes anew all that it is given, from the decoded records.
type rewriter struct {
	*fsm.FSM
	t *testing.T

	base     *fsm.Image // before the staged entries
	staged   [][]byte   // of one draft
	compared int
}

func (r *rewriter) Restore(source io.ReadCloser) error {
	stored, err := io.ReadAll(source)
	if err != nil {
		return err
	}
	if err := r.FSM.Restore(io.NopCloser(bytes.NewReader(stored))); err != nil {
		return err
	}
	var written bytes.Buffer
	err = r.Image().Write(&written)
	compareBytes(r.t, "the snapshot", stored, written.Bytes())
	return err
}

func (r *rewriter) Apply(log *raft.Log) any {
	if len(r.staged) == 0 {
		r.base = r.Image()
	}
	r.staged = append(r.staged, log.Data)
	if entriesToFollow(log.Data) == 0 {
		if err := r.compareStaged(log.Term); err != nil {
			r.t.Errorf("entry %d: %v", log.Index, err)
		}
		r.staged = nil
	}
	return r.FSM.Apply(log)
}

// entriesToFollow reads the last field of an entry's header.
func entriesToFollow(entry []byte) (field uint64) {
	for range headerFields {
		var n int
		field, n = binary.Uvarint(entry)
		entry = entry[n:]
	}
	return field
}

// compareStaged drafts the staged entries' records, as a leader would.
func (r *rewriter) compareStaged(term uint64) error {
	decided, _, err := fsm.ReadEntry(r.staged[0])
	if err != nil {
		return err
	}
	d := metadata.NewDraft(r.base.State, decided, smallLimits())
	for _, entry := range r.staged {
		_, records, err := fsm.ReadEntry(entry)
		if err != nil {
			return err
		}
		if err := appendTogether(d, records); err != nil {
			return err
		}
	}
	written, err := fsm.New(0, nil).Propose(term, r.base, d)
	compareBytes(r.t, "an entry", bytes.Join(r.staged, nil), bytes.Join(written, nil))
	r.compared += len(r.staged)
	return err
}

// appendTogether keeps the records in one entry, as the rule that wrote them may have.
func appendTogether(d *metadata.Draft, records []byte) (err error) {
	d.Atomically(0, func() {
		for record, failure := range metadata.Decode(records) {
			if failure != nil {
				err = failure
				return
			}
			d.Append(record)
		}
	})
	return err
}
