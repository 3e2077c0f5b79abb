package transport

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
)

// RemoveRaftVoter takes a voter out, even the leader. Unlike KRaft it refuses,
// with INVALID_REQUEST, if too few of the rest are in sync to be a majority.
func removeRaftVoter() api {
	return define(terms{needs: kmsg.ACLOperationAlter, forwarded: true, audited: true}, serveRemoveRaftVoter,
		func(_ *kmsg.RemoveRaftVoterRequest, resp *kmsg.RemoveRaftVoterResponse, err error) {
			resp.ErrorCode, resp.ErrorMessage = voterOutcome(err)
		})
}

func serveRemoveRaftVoter(c *call, req *kmsg.RemoveRaftVoterRequest, _ *kmsg.RemoveRaftVoterResponse) error {
	m, found, err := c.findMember(req.ClusterID, req.VoterID, req.VoterDirectoryID)
	if err != nil {
		return err
	}
	if !found || m.Profile.Directory != req.VoterDirectoryID {
		return request.Refuse(kerr.VoterNotFound, "No voter has id %d and directory id %s.", req.VoterID, uuid.UUID(req.VoterDirectoryID))
	}
	return c.changedVoter(req.VoterID, c.raft().RemoveVoter(c.ctx, req.VoterID))
}
