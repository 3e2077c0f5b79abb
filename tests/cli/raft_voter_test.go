package cli

import (
	"context"
	"errors"
	"net/netip"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/kafka/client"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/kafka/wire"
	"github.com/controllerd/controllerd/tests/harness"
)

func addVoter(id int32, directory uuid.UUID) *kmsg.AddRaftVoterRequest {
	return &kmsg.AddRaftVoterRequest{
		VoterID: id, VoterDirectoryID: directory, TimeoutMillis: 30_000, AckWhenCommitted: true,
		Listeners: []kmsg.AddRaftVoterRequestListener{{Name: "CONTROLLER", Host: "127.0.0.1", Port: 1}},
	}
}

func removeVoter(id int32, directory uuid.UUID) *kmsg.RemoveRaftVoterRequest {
	return &kmsg.RemoveRaftVoterRequest{VoterID: id, VoterDirectoryID: directory}
}

func voterError(resp kmsg.Response, err error) error {
	switch r := resp.(type) {
	case *kmsg.AddRaftVoterResponse:
		return errors.Join(err, kerr.ErrorForCode(r.ErrorCode))
	case *kmsg.RemoveRaftVoterResponse:
		return errors.Join(err, kerr.ErrorForCode(r.ErrorCode))
	}
	return err
}

func TestKafkasVoterRequests(t *testing.T) {
	t.Parallel()
	ctx, q := harness.Context(t), harness.StartQuorum(t, harness.QuorumConfig{Size: 1})
	joiner, u, leader := join(t, q), userOf(t, q.Nodes[0].Address), q.Client()
	defer leader.Close()
	u.await(0, `^3002 +observer +in sync`, "quorum")
	nodes := askJSON[adminapi.Quorum](u, "quorum").Nodes
	first, second, origin := nodes[0].DirectoryID, nodes[1].DirectoryID, wire.Anonymous(netip.IPv6Loopback())
	foreign := addVoter(3002, second)
	foreign.ClusterID = new("another")
	for i, refused := range []struct {
		req  kmsg.Request
		want error
	}{
		{addVoter(3001, uuid.New()), kerr.DuplicateVoter},
		{addVoter(3002, uuid.New()), kerr.RequestTimedOut},
		{addVoter(3009, second), kerr.RequestTimedOut},
		{addVoter(3002, uuid.UUID{}), kerr.InvalidRequest},
		{foreign, kerr.InconsistentClusterID},
		{removeVoter(3002, second), kerr.VoterNotFound},
		{removeVoter(3001, second), kerr.VoterNotFound},
		{removeVoter(3001, first), kerr.InvalidRequest},
	} {
		direct, forwarded := voterError(leader.Request(ctx, refused.req)), voterError(leader.Forward(ctx, refused.req, origin))
		if !errors.Is(direct, refused.want) || !errors.Is(forwarded, refused.want) {
			t.Errorf("request %d got %v, and in an Envelope %v; want %v", i, direct, forwarded, refused.want)
		}
	}

	conn, err := client.Dialer{}.Connect(ctx, joiner.Address)
	harness.Check(t, err)
	defer conn.Close()
	direct, forwarded := voterError(conn.Request(ctx, addVoter(3002, second))), voterError(conn.Forward(ctx, addVoter(3002, second), origin))
	if !errors.Is(direct, kerr.NotLeaderForPartition) || !errors.Is(forwarded, kerr.NotController) {
		t.Errorf("a node that does not lead says %v, and in an Envelope %v", direct, forwarded)
	}

	harness.Eventually(t, func(ctx context.Context) error {
		return voterError(leader.Forward(ctx, addVoter(3002, second), origin))
	})
	u.awaitVoters(2)
	harness.Check(t, voterError(leader.Request(ctx, removeVoter(3001, first))))
	userOf(t, joiner.Address).await(0, "node 3002 leads .* 1 of 1 voter", "status")
}
