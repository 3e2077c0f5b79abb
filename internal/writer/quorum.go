package writer

import (
	"net"
	"slices"
	"strconv"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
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
		endpoints := c.raftEndpoint(m)
		if r := registration.Decode(m.Profile.Registration); r != nil && r.ControllerID == m.ID {
			quorum.Registrations = append(quorum.Registrations, r)
			endpoints = registration.VoterEndpoints(r)
		}
		if m.Voter && len(endpoints) > 0 {
			voter := kraft.Voter{ID: m.ID, DirectoryID: directoryOf(m, known), Endpoints: endpoints, MaxKRaftVersion: 1}
			quorum.Voters = append(quorum.Voters, voter)
		}
	}
	return quorum
}

// raftEndpoint stands in for the listeners of a member whose registration is not known.
func (c *Controller) raftEndpoint(m raftnode.Member) []kraft.VoterEndpoint {
	host, portText, err := net.SplitHostPort(m.Address)
	port, portErr := strconv.ParseUint(portText, 10, 16)
	if err != nil || portErr != nil {
		return nil
	}
	return []kraft.VoterEndpoint{{Name: c.config.Listener, Host: host, Port: uint16(port)}}
}

func directoryOf(m raftnode.Member, known []kraft.Voter) uuid.UUID {
	i := slices.IndexFunc(known, func(v kraft.Voter) bool { return v.ID == m.ID })
	if i >= 0 && m.Profile.Directory.IsZero() {
		return known[i].DirectoryID
	}
	return m.Profile.Directory
}
