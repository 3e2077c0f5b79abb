package datadir

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
)

// fixtureCluster is the id in Kafka's own examples. Its last character has
// spare bits set, so it would not survive being parsed as a UUID.
const fixtureCluster = "MkU3OEVBNTcwNTJENDM2Qk"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, path string, options Options) *Dir {
	t.Helper()
	d, err := Open(path, options)
	must(t, err)
	t.Cleanup(func() { _ = d.Close() })
	return d
}

func fixture(t *testing.T, name string) string {
	t.Helper()
	path := t.TempDir()
	must(t, os.CopyFS(path, os.DirFS(filepath.Join("testdata", name))))
	return path
}

func put(t *testing.T, content string, path ...string) {
	t.Helper()
	must(t, os.WriteFile(filepath.Join(path...), []byte(content), 0o600))
}

func wantError(t *testing.T, err error, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("got error %v, want one with %q", err, phrase)
		}
	}
}

func TestNewDirectoryIsPrivateAndKeepsItsIdentity(t *testing.T) {
	root := filepath.Join(t.TempDir(), "new")
	path := filepath.Join(root, "node")
	first := open(t, path, Options{NodeID: 7})
	if first.ClusterID() != "" || first.DirectoryID().Reserved() {
		t.Errorf("cluster %q, directory %s", first.ClusterID(), first.DirectoryID())
	}
	must(t, first.SetClusterID("a"))
	must(t, first.SetClusterID("a"))
	if err := first.SetClusterID("b"); !errors.Is(err, ErrForeign) {
		t.Errorf("changed cluster: %v", err)
	}
	put(t, "kept", first.RaftDir(), "store")
	put(t, "dropped", first.ScratchDir(), "file")
	must(t, first.Close())

	second := open(t, path, Options{NodeID: 7})
	if second.ClusterID() != "a" || second.DirectoryID() != first.DirectoryID() {
		t.Errorf("reopened as cluster %q, directory %s", second.ClusterID(), second.DirectoryID())
	}
	for dir, want := range map[string]int{second.RaftDir(): 1, second.ScratchDir(): 0} {
		if files, err := os.ReadDir(dir); err != nil || len(files) != want {
			t.Errorf("%s holds %v (%v), want %d files", dir, files, err, want)
		}
	}
	must(t, filepath.Walk(root, func(name string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %s", name, info.Mode())
		}
		return err
	}))
}

func TestSecondOpenIsRefused(t *testing.T) {
	path := t.TempDir()
	first := open(t, path, Options{})
	put(t, "in use", first.ScratchDir(), "file")
	for range 2 { // a refusal must not release the lock
		if _, err := Open(path, Options{}); !errors.Is(err, ErrLocked) {
			t.Fatalf("second open: %v", err)
		}
	}
	_, err := os.Stat(filepath.Join(first.ScratchDir(), "file"))
	must(t, err)
}

func TestForeignDirectoryIsRefusedByName(t *testing.T) {
	path := fixture(t, "4.4.0-static")
	_, err := Open(path, Options{NodeID: 2})
	wantError(t, err, path, "node 1", "node.id is 2")
	_, err = Open(path, Options{NodeID: 1, ClusterID: "other"})
	wantError(t, err, path, fixtureCluster, `"other"`)
	if _, err := os.Stat(filepath.Join(path, ownDirName)); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("wrote to a refused directory: %v", err)
	}
	open(t, path, Options{NodeID: 1, ClusterID: fixtureCluster})
}

func TestBadMetaProperties(t *testing.T) {
	for content, want := range map[string]string{
		"":                                     "version",
		"version=2\nnode.id=1":                 `version is "2"`,
		"version=0\nbroker.id=1":               "ZooKeeper",
		"version=1\nnode.id=one":               `node.id is "one"`,
		"version=1\nnode.id=1\ndirectory.id=x": "directory.id",
	} {
		path := t.TempDir()
		put(t, content, path, metaFileName)
		_, err := Open(path, Options{NodeID: 1})
		wantError(t, err, metaFileName, want)
	}
}

func TestEditedMetaPropertiesGainsADirectoryID(t *testing.T) {
	path := t.TempDir()
	put(t, "\ufeffversion=1\r\n# edited\r\nnode.id : 1 \r\ncluster.id=${c}\r\n", path, metaFileName)
	first := open(t, path, Options{NodeID: 1, ClusterID: "${c}"})
	must(t, first.Close())
	if id := open(t, path, Options{NodeID: 1}).DirectoryID(); id.IsZero() || id != first.DirectoryID() {
		t.Errorf("directory id %s, then %s", first.DirectoryID(), id)
	}
}

func TestClusterIDThatWouldNotReadBackIsRefused(t *testing.T) {
	for _, id := range []string{"a\nnode.id=2", `a\b`, " a", "é"} {
		_, err := Open(t.TempDir(), Options{ClusterID: id})
		wantError(t, err, "cannot be stored")
	}
}

func TestStateWithoutAnOwnerIsRefused(t *testing.T) {
	d := open(t, t.TempDir(), Options{})
	put(t, "state", d.RaftDir(), "store")
	must(t, errors.Join(d.Close(), os.Remove(filepath.Join(d.Path(), metaFileName))))
	_, err := Open(d.Path(), Options{})
	wantError(t, err, "no meta.properties")
}

func TestUsedKRaftLogNeedsImport(t *testing.T) {
	path := fixture(t, "4.4.0-standalone")
	growLog := func(content string) { put(t, content, path, kraft.LogDirName, "00000000000000000000.log") }
	wantRefused := func() {
		t.Helper()
		if _, err := Open(path, Options{NodeID: 1}); !errors.Is(err, ErrKRaftLog) {
			t.Fatalf("got %v, want ErrKRaftLog", err)
		}
	}
	growLog("") // a node that never reached its quorum
	must(t, open(t, path, Options{NodeID: 1}).Close())
	growLog("records")
	wantRefused()

	d := open(t, path, Options{NodeID: 1, ImportKRaft: true})
	if log, err := d.KRaftLog(); log == nil || err != nil {
		t.Errorf("log to import: %v, %v", log, err)
	}
	if b, err := d.Bootstrap(); b.Formatted() || err != nil {
		t.Errorf("a used directory offers bootstrap %+v, %v", b, err)
	}
	must(t, errors.Join(d.MarkImported(), d.Close()))

	d = open(t, path, Options{NodeID: 1})
	if log, err := d.KRaftLog(); log != nil || err != nil {
		t.Errorf("log after its import: %v, %v", log, err)
	}
	must(t, d.Close())
	growLog("records, and those of KRaft's return")
	wantRefused()
}
