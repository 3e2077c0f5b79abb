package cluster

import (
	"context"
	"errors"
	"io"
	"math"
	"path/filepath"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/controllerd/controllerd/internal/node"
	"github.com/controllerd/controllerd/internal/node/logging"
	"github.com/controllerd/controllerd/internal/node/settings"
	"github.com/controllerd/controllerd/raftnode"
	"github.com/controllerd/controllerd/tests/harness"
)

// Each election writes to the disks, and raises the epoch.
func TestNodesWithFullDisksDoNotPassTheLeadershipAround(t *testing.T) {
	t.Parallel()
	q, err := harness.NewQuorum(t.TempDir(), harness.QuorumConfig{})
	harness.Check(t, err)
	var raft *raftnode.Node
	for _, member := range q.Nodes {
		file := filepath.Join(t.TempDir(), "controller.properties")
		harness.Check(t, member.Properties.WriteFile(file))
		cfg, err := settings.Load(settings.Sources{File: file})
		harness.Check(t, err)
		n, err := node.Start(cfg, node.Options{
			Loggers:  logging.New(io.Discard, hclog.Off, false),
			TuneRaft: func(c *raftnode.Config) { c.MinFreeBytes, c.Timeout = math.MaxInt64/2, time.Minute },
		})
		harness.Check(t, err)
		t.Cleanup(func() { harness.Check(t, n.Close()) })
		raft = n.Raft
	}
	harness.Eventually(t, func(context.Context) error {
		if raft.Status().Term < 3 {
			return errors.New("no leader has offered its place")
		}
		return nil
	})
	time.Sleep(time.Second) // a slow machine only lowers the count
	if term := raft.Status().Term; term > 10 {
		t.Errorf("the quorum has reached term %d", term)
	}
}
