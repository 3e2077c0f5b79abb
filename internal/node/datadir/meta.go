package datadir

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/magiconair/properties"

	"github.com/controllerd/controllerd/internal/durable"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
)

const metaFileName = "meta.properties"

// meta is what meta.properties says.
type meta struct {
	clusterID   string // empty until known
	nodeID      int32
	directoryID uuid.UUID // zero in files from before Kafka 3.7
}

// claim returns what the file is to say for this node, given what it says now,
// which is nil for a new directory.
func claim(stored *meta, options Options) (meta, error) {
	m := meta{nodeID: options.NodeID}
	if stored != nil {
		m = *stored
	}
	m.clusterID = cmp.Or(m.clusterID, options.ClusterID)
	if options.ClusterID != "" && m.clusterID != options.ClusterID {
		return meta{}, fmt.Errorf("%w: %s names cluster %q, but this node is of cluster %q",
			ErrForeign, metaFileName, m.clusterID, options.ClusterID)
	}
	if m.nodeID != options.NodeID {
		return meta{}, fmt.Errorf("%w: %s names node %d, but node.id is %d", ErrForeign, metaFileName, m.nodeID, options.NodeID)
	}
	if m.directoryID.IsZero() {
		m.directoryID = uuid.New()
	}
	return m, nil
}

// readMeta returns nil for a new directory.
func (d *Dir) readMeta() (*meta, error) {
	data, err := os.ReadFile(filepath.Join(d.path, metaFileName))
	if errors.Is(err, fs.ErrNotExist) {
		if stores, _ := os.ReadDir(d.RaftDir()); len(stores) > 0 {
			return nil, fmt.Errorf("it holds Raft state but no %s to say whose; restore that file, or empty the directory", metaFileName)
		}
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	m, err := parseMeta(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", metaFileName, err)
	}
	return &m, nil
}

func parseMeta(data []byte) (meta, error) {
	loader := properties.Loader{Encoding: properties.ISO_8859_1, DisableExpansion: true}
	file, err := loader.LoadBytes(bytes.TrimPrefix(data, []byte("\ufeff")))
	if err != nil {
		return meta{}, err
	}
	get := func(key string) string { return strings.TrimSpace(file.GetString(key, "")) }
	if get("broker.id") != "" {
		return meta{}, fmt.Errorf("%w: it names ZooKeeper-mode broker %q", ErrForeign, get("broker.id"))
	}
	if get("version") != "1" {
		return meta{}, fmt.Errorf("version is %q, and only 1 is known", get("version"))
	}
	nodeID, err := strconv.ParseInt(get("node.id"), 10, 32)
	if err != nil {
		return meta{}, fmt.Errorf("node.id is %q, which is not a node's number", get("node.id"))
	}
	m := meta{clusterID: get("cluster.id"), nodeID: int32(nodeID)}
	if id := get("directory.id"); id != "" {
		if m.directoryID, err = uuid.Parse(id); err != nil {
			return meta{}, fmt.Errorf("directory.id: %w", err)
		}
	}
	return m, nil
}

// Identify returns whose directory this is, a broker's or a controller's. It
// takes no lock.
func Identify(path string) (clusterID string, nodeID int32, err error) {
	d := &Dir{path: path}
	m, err := d.readMeta()
	if m == nil {
		return "", 0, d.wrap(cmp.Or(err, fmt.Errorf("it has no %s, so it is not the directory of a Kafka node", metaFileName)))
	}
	return m.clusterID, m.nodeID, nil
}

// Inspect returns the cluster id of a KRaft node's directory, or else why an import
// would refuse the directory or ignore its log. It takes no lock and writes nothing.
func Inspect(path string, options Options) (clusterID string, err error) {
	d := &Dir{path: path}
	clusterID, nodeID, err := Identify(path)
	if err != nil {
		return "", err
	}
	if _, err := claim(&meta{clusterID: clusterID, nodeID: nodeID}, options); err != nil {
		return "", d.wrap(err)
	}
	if _, err := os.Stat(d.SeedPath()); err == nil || d.HasRaft() || Barred(path) {
		return "", d.wrap(ErrTakenOver)
	}
	return clusterID, nil
}

// Format makes a directory for a KRaft node, with no log yet.
func Format(path, clusterID string, nodeID int32, directoryID uuid.UUID) error {
	d := &Dir{path: path}
	if err := durable.MakeDir(filepath.Join(path, kraft.LogDirName)); err != nil {
		return d.wrap(err)
	}
	return d.wrap(d.writeMeta(meta{clusterID: clusterID, nodeID: nodeID, directoryID: directoryID}))
}

func (d *Dir) writeMeta(m meta) error {
	text := fmt.Sprintf("version=1\nnode.id=%d\ndirectory.id=%s\n", m.nodeID, m.directoryID)
	if m.clusterID != "" {
		text += "cluster.id=" + m.clusterID + "\n"
	}
	if back, err := parseMeta([]byte(text)); err != nil || back != m {
		return fmt.Errorf("cluster id %q cannot be stored: use printable ASCII, with no backslash and no space at either end", m.clusterID)
	}
	return durable.WriteBytes(filepath.Join(d.path, metaFileName), []byte(text))
}
