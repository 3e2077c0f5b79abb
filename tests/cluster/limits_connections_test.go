package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/dev/simbroker"
	"github.com/controllerd/controllerd/tests/harness"
)

func TestANewConnectionTakesTheIdlestOnesPlace(t *testing.T) {
	t.Parallel()
	n := startLoneNode(t, "max.connections=2")
	describe := frameOf(t, new(kmsg.DescribeConfigsRequest), 4)
	busy, idle := dial(t, n.Address()), dial(t, n.Address())
	harness.Check(t, errors.Join(skipReply(idle, describe), skipReply(busy, describe)))

	harness.Check(t, skipReply(dial(t, n.Address()), describe))
	if _, err := idle.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("the idle connection ends in: %v", err)
	}
	harness.Check(t, skipReply(busy, describe))
	n.awaitOneLine(t, "closing idle connections")
}

// withFileLimit returns a program that runs controllerd with so many file handles.
func withFileLimit(t *testing.T, handles int) string {
	binary, err := harness.Binary()
	harness.Check(t, err)
	path := filepath.Join(t.TempDir(), "controllerd")
	harness.Check(t, os.WriteFile(path, fmt.Appendf(nil, "#!/bin/sh\nulimit -n %d && exec '%s' \"$@\"\n", handles, binary), 0o700))
	return path
}

// Not parallel, because a fork elsewhere could hold the new script open for writing.
func TestIdleConnectionsLeaveRoomForAllElse(t *testing.T) {
	const handles = 256
	ctx, q := harness.Context(t), harness.StartQuorum(t, harness.QuorumConfig{Binary: withFileLimit(t, handles)})
	harness.StartSimBrokers(t, q, 1, simbroker.Config{Light: true})
	describe := frameOf(t, new(kmsg.DescribeConfigsRequest), 4)
	for _, n := range q.Nodes {
		for range handles {
			dial(t, n.HTTP)
			dial(t, n.Address)
			harness.Check(t, skipReply(dial(t, n.Address), describe))
		}
	}

	peer := q.Nodes[0]
	if peer == harness.Leader(t, q) {
		peer = q.Nodes[1]
	}
	harness.Check(t, peer.Wipe())
	harness.Check(t, peer.Start(ctx))
	harness.Check(t, peer.AwaitReady(ctx))
	harness.StartSimBrokers(t, q, 1, simbroker.Config{ID: 2, Light: true})
	backup := filepath.Join(t.TempDir(), "backup")
	harness.Answer(t, "", []string{"backup", "--bootstrap-controller", harness.Leader(t, q).Address, backup}, 0)

	client := q.Client()
	defer client.Close()
	for _, n := range q.Nodes {
		harness.Eventually(t, func(ctx context.Context) error {
			if size, err := n.Metric(ctx, "controllerd_raft_snapshot_bytes"); err == nil && size > 0 {
				return nil
			}
			return errors.Join(fmt.Errorf("node %d has written no snapshot", n.ID), n.Exited(), churn(ctx, client))
		})
	}
}

// churn adds about 500 KB to the Raft log.
func churn(ctx context.Context, to kmsg.Requestor) error {
	names := harness.Names(fmt.Sprintf("%0200d", 0), 2000)
	return errors.Join(harness.CreateTopics(ctx, to, 1, 1, names...), harness.DeleteTopics(ctx, to, names...))
}
