package datadir

import (
	"cmp"
	"fmt"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
)

// LogDir is the identity of one of a broker's log directories (KIP-858).
type LogDir struct {
	ClusterID string
	Broker    int32
	ID        uuid.UUID
}

// IdentifyLogDir reads it, and takes no lock.
func IdentifyLogDir(path string) (LogDir, error) {
	d := &Dir{path: path}
	m, err := d.readMeta()
	if m == nil {
		return LogDir{}, cmp.Or(err, fmt.Errorf("%s has no %s, so it is not one of a broker's log.dirs", path, metaFileName))
	}
	return LogDir{m.clusterID, m.nodeID, m.directoryID}, nil
}
