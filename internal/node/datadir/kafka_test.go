//go:build kafka

package datadir_test

import (
	"errors"
	"testing"

	"github.com/controllerd/controllerd/internal/node/datadir"
	"github.com/controllerd/controllerd/tests/harness"
)

func TestDirectoryOfARealController(t *testing.T) {
	q := harness.StartQuorum(t, harness.QuorumConfig{KRaft: harness.LatestKafka, Size: 1})
	node := q.Nodes[0]
	options := datadir.Options{NodeID: node.ID, ClusterID: q.ClusterID.String()}
	if _, err := datadir.Open(node.DataDir, options); !errors.Is(err, datadir.ErrLocked) {
		t.Fatalf("while KRaft runs: %v", err)
	}
	harness.Check(t, q.Stop(t.Context()))
	if _, err := datadir.Open(node.DataDir, options); !errors.Is(err, datadir.ErrKRaftLog) {
		t.Fatalf("after KRaft has stopped: %v", err)
	}
}
