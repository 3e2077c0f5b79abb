package writer

import (
	"net"
	"slices"
	"strconv"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/core"
	"github.com/controllerd/controllerd/internal/rules/registration"
	"github.com/controllerd/controllerd/raftnode"
)

// Quorum describes Raft's members as Kafka's controllers, given the voters that
// brokers know now. Each member carries its registration in its Raft profile, so
// none has to ask for it.
func (c *Controller) Quorum(known []kraft.Voter) core.Quorum {
	quorum := core.Quorum{Format: metadata.Format(c.config.Raft.Format())}
	for _, m := range c.config.Raft.Members() {
		quorum.Members = append(quorum.Members, m.ID)
		if r := registration.Decode(m.Profile.Registration); r != nil && r.ControllerID == m.ID {
			quorum.Registrations = append(quorum.Registrations, r)
		}
		if voter, ok := c.voterOf(m, known); ok {
			quorum.Voters = append(quorum.Voters, voter)
		}
	}
	return quorum
}

func (c *Controller) voterOf(m raftnode.Member, known []kraft.Voter) (kraft.Voter, bool) {
	host, portText, err := net.SplitHostPort(m.Address)
	port, portErr := strconv.ParseUint(portText, 10, 16)
	if !m.Voter || err != nil || portErr != nil {
		return kraft.Voter{}, false
	}
	voter := kraft.Voter{
		ID: m.ID, DirectoryID: m.Profile.Directory, MaxKRaftVersion: 1,
		Endpoints: []kraft.VoterEndpoint{{Name: c.config.Listener, Host: host, Port: uint16(port)}},
	}
	if i := slices.IndexFunc(known, func(v kraft.Voter) bool { return v.ID == m.ID }); i >= 0 && voter.DirectoryID.IsZero() {
		voter.DirectoryID = known[i].DirectoryID
	}
	return voter, true
}
