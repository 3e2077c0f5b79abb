package transport

import (
	"errors"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/admin"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/raftnode"
)

// AddRaftVoter gives a vote to a node that is running and has caught up. Its
// addresses are those that it gave on joining, not those in the request. The
// answer always waits for the commit.
func addRaftVoter() api {
	return define(terms{max: 1, needs: kmsg.ACLOperationAlter, forwarded: true, audited: true}, serveAddRaftVoter,
		func(_ *kmsg.AddRaftVoterRequest, resp *kmsg.AddRaftVoterResponse, err error) {
			resp.ErrorCode, resp.ErrorMessage = voterOutcome(err)
		})
}

func serveAddRaftVoter(c *call, req *kmsg.AddRaftVoterRequest, _ *kmsg.AddRaftVoterResponse) error {
	m, joined, err := c.findMember(req.ClusterID, req.VoterID, req.VoterDirectoryID)
	switch {
	case err != nil:
		return err
	case len(req.Listeners) == 0:
		return request.Refuse(kerr.InvalidRequest, "The request names no listener of the new voter.")
	case joined && !m.Voter && m.Profile.Directory != req.VoterDirectoryID:
		return request.Refuse(kerr.RequestTimedOut, "Node %d has joined with directory id %s, not %s.",
			m.ID, m.Profile.Directory, uuid.UUID(req.VoterDirectoryID))
	}
	return c.changedVoter(req.VoterID, c.raft().AddVoter(c.ctx, req.VoterID))
}

// findMember makes the checks that both changes of voters start with.
func (c *call) findMember(clusterID *string, id int32, directory uuid.UUID) (m raftnode.Member, found bool, err error) {
	raft := c.raft()
	if own := raft.ClusterID(); clusterID != nil && own != "" && *clusterID != own {
		return m, false, request.Refuse(kerr.InconsistentClusterID, "This is cluster %s, not %.100q.", own, *clusterID)
	}
	if _, err := c.leader(); err != nil {
		return m, false, err
	}
	if id < 0 || directory.IsZero() {
		return m, false, request.Refuse(kerr.InvalidRequest, "A voter is named by a node id and a directory id.")
	}
	members := raft.Members()
	if i := slices.IndexFunc(members, func(m raftnode.Member) bool { return m.ID == id }); i >= 0 {
		return members[i], true, nil
	}
	return m, false, nil
}

func (c *call) changedVoter(id int32, err error) error {
	if err == nil {
		c.audit("node "+strconv.Itoa(int(id)), 0)
	}
	return admin.MembershipRefusal(err)
}

// voterOutcome speaks as KRaft's Raft layer does, which knows of leaders and not of controllers.
func voterOutcome(err error) (code int16, message *string) {
	if errors.Is(err, kerr.NotController) {
		return kerr.NotLeaderForPartition.Code, new(err.Error())
	}
	return request.Outcome(err)
}
