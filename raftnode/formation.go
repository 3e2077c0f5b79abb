package raftnode

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/raft"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/raftnode/internal/store"
)

// contact is the outcome of greeting one address.
type contact struct {
	Peer
	greeting *greeting
	err      error
}

// survey greets every address at once.
func (n *Node) survey(targets []Peer) []contact {
	contacts := make([]contact, len(targets))
	var dials sync.WaitGroup
	for i, target := range targets {
		dials.Go(func() {
			l, g, err := n.dial(n.ctx, target.Address, target.ID, uuid.UUID{})
			if contacts[i] = (contact{target, g, err}); err == nil {
				l.close()
			}
		})
	}
	dials.Wait()
	return contacts
}

// acquaintances lists the other founders and the seeds.
func (n *Node) acquaintances() []Peer {
	targets := slices.DeleteFunc(slices.Clone(n.cfg.Founders), func(p Peer) bool { return p.ID == n.self.ID })
	for _, seed := range n.cfg.Seeds {
		if seed != n.self.Address && !slices.ContainsFunc(n.cfg.Founders, func(p Peer) bool { return p.Address == seed }) {
			targets = append(targets, Peer{ID: NoNode, Address: seed})
		}
	}
	return targets
}

// findCharter makes one attempt at getting a charter: from any node that has
// one, or else, on the lowest founder, by drawing one up.
func (n *Node) findCharter() (*store.Charter, error) {
	contacts := n.survey(n.acquaintances())
	for _, c := range contacts {
		if c.err == nil && c.greeting.Charter != nil {
			return c.greeting.Charter, n.checkOrigin(c.greeting.Charter)
		}
	}
	founders := n.cfg.founderIDs()
	if !slices.Contains(founders, n.self.ID) {
		return nil, fmt.Errorf("waiting to join: this node is not a first voter, and has found no quorum%s", troubles(contacts))
	}
	contacts = slices.DeleteFunc(contacts, func(c contact) bool { return c.ID == NoNode })
	charter, err := n.drawCharter(contacts)
	if err == nil && founders[0] != n.self.ID {
		return nil, fmt.Errorf("waiting for node %d to form the quorum", founders[0])
	}
	return charter, err
}

// drawCharter needs every founder to have answered that it is new. A mere
// majority could be nodes that have lost their disks.
func (n *Node) drawCharter(others []contact) (*store.Charter, error) {
	members, clusterID := roster{{card: n.self, voter: true}}, n.cfg.ClusterID
	var missing []int32
	for _, c := range others {
		switch g := c.greeting; {
		case c.err != nil:
			missing = append(missing, c.ID)
		case !slices.Equal(g.Founders, n.cfg.founderIDs()):
			return nil, fmt.Errorf("%w: the first voters are %v here, and %v on node %d", ErrMismatch, n.cfg.founderIDs(), g.Founders, c.ID)
		case g.ClusterID != "" && clusterID != "" && g.ClusterID != clusterID:
			return nil, fmt.Errorf("%w: the first voters disagree on the cluster id: %s, and %s on node %d", ErrMismatch, clusterID, g.ClusterID, c.ID)
		default:
			members, clusterID = append(members, member{card: g.From, voter: true}), cmp.Or(clusterID, g.ClusterID)
		}
	}
	if len(missing) > 0 {
		return nil, fmt.Errorf("waiting for first voters %v, because a quorum forms only when all have answered%s", missing, troubles(others))
	}
	charter := &store.Charter{ClusterID: cmp.Or(clusterID, uuid.New().String()), Quorum: uuid.New(), Founders: members.configuration()}
	return charter, n.chooseOrigin(charter, others)
}

// troubles describes the contacts that failed, as the end of a sentence.
func troubles(contacts []contact) string {
	var text strings.Builder
	for _, c := range contacts {
		if c.err != nil {
			fmt.Fprintf(&text, "; %s: %v", c.Address, c.err)
		}
	}
	return text.String()
}

// adopt binds this disk to a quorum for good. If the charter names the disk,
// the node votes from the start; any other node has yet to join.
func (n *Node) adopt(charter *store.Charter) error {
	_, founder := rosterOf(charter.Founders).seat(n.self)
	err := n.store.Update("charter", func(state *store.State) { state.Charter, state.HasVoted = charter, founder })
	if err == nil && founder {
		err = await(n.ctx, func() error { return n.raft.BootstrapCluster(charter.Founders).Error() })
	}
	if err != nil {
		return err
	}
	n.charter.Store(charter)
	n.log.Info("found the quorum", "cluster_id", charter.ClusterID, "founder", founder, "disk", n.self.Disk)
	n.changed.Raise()
	return nil
}

// finishFounding writes the first term and entry for a founder that crashed
// after it had stored the charter. Raft has not run on such a disk.
func (n *Node) finishFounding() error {
	charter := n.store.State().Charter
	if last, _ := n.store.Last(); charter == nil || last != 0 {
		return nil
	}
	if _, founder := rosterOf(charter.Founders).seat(n.self); !founder {
		return nil
	}
	return errors.Join(
		n.store.Update("term", func(state *store.State) { state.Term = max(state.Term, 1) }),
		n.store.Append([]*raft.Log{{Index: 1, Term: 1, Type: raft.LogConfiguration, Data: raft.EncodeConfiguration(charter.Founders)}}),
	)
}
