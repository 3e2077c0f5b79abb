package preflight

import (
	"slices"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/node/settings"
)

// voter is a controller that the import waits for.
type voter struct {
	id      int32
	address settings.Address // of its first listener
}

func (c *checker) voterIDs() (ids []int32) {
	for _, v := range c.voters {
		ids = append(ids, v.id)
	}
	slices.Sort(ids)
	return ids
}

// findVoters chooses as a starting node does: the settings' voters, or else the log's.
func (c *checker) findVoters() {
	for _, v := range c.cfg.Quorum.Voters {
		c.voters = append(c.voters, voter{v.ID, v.Address})
	}
	if c.state == nil {
		return
	}
	var logged []int32
	for _, v := range c.state.Voters {
		logged = append(logged, v.ID)
		if len(c.cfg.Quorum.Voters) == 0 && len(v.Endpoints) > 0 {
			i := slices.IndexFunc(v.Endpoints, func(e kraft.VoterEndpoint) bool { return e.Name == c.cfg.Listeners[0].Name })
			endpoint := v.Endpoints[max(i, 0)]
			c.voters = append(c.voters, voter{v.ID, settings.Address{Host: endpoint.Host, Port: endpoint.Port}})
		}
	}
	switch {
	case len(c.voters) == 0:
		c.Blockers.Add(noVoters, "controller.quorum.voters")
	case len(logged) > 0:
		c.compareVoters("the log", logged)
	}
	if len(c.voters) > 0 && !slices.Contains(c.voterIDs(), c.cfg.Node.ID) {
		c.Warnings.Add(notAVoter, "controller %d", c.cfg.Node.ID)
	}
}

func (c *checker) compareVoters(source string, ids []int32) {
	slices.Sort(ids)
	if !slices.Equal(ids, c.voterIDs()) {
		c.Blockers.Add(otherVoters, "the import would take %v, and %s has %v", c.voterIDs(), source, ids)
	}
}
