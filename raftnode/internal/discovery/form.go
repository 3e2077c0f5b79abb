package discovery

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/raftnode/internal/roster"
	"github.com/controllerd/controllerd/raftnode/internal/store"
	"github.com/controllerd/controllerd/raftnode/internal/wait"
	"github.com/controllerd/controllerd/raftnode/internal/wire"
)

// findBootstrap makes one attempt at getting a bootstrap record: from any node
// that has one, or else, on the lowest founder, by making one.
func (s *Seeker) findBootstrap() (*store.Bootstrap, error) {
	self := s.cfg.Self
	answers := s.probe(s.cfg.configured(self))
	for _, a := range answers {
		if a.err == nil && a.greeting.Bootstrap != nil {
			return a.greeting.Bootstrap, s.cfg.checkOrigin(self.ID, a.greeting.Bootstrap)
		}
	}
	founders := s.cfg.Founders.IDs()
	if !slices.Contains(founders, self.ID) {
		return nil, fmt.Errorf("waiting to join: this node is not a first voter, and has found no quorum%s", failures(answers))
	}
	answers = slices.DeleteFunc(answers, func(a answer) bool { return a.ID == roster.NoNode })
	bootstrap, err := s.newBootstrap(answers)
	if err == nil && founders[0] != self.ID {
		return nil, fmt.Errorf("waiting for node %d to form the quorum", founders[0])
	}
	return bootstrap, err
}

// newBootstrap needs every founder to have answered that it is new. A mere
// majority could be nodes that have lost their disks.
func (s *Seeker) newBootstrap(others []answer) (*store.Bootstrap, error) {
	members, clusterID, founders := roster.Roster{s.cfg.Self}, s.cfg.ClusterID, s.cfg.Founders.IDs()
	var missing []int32
	for _, a := range others {
		switch g := a.greeting; {
		case a.err != nil:
			missing = append(missing, a.ID)
		case !slices.Equal(g.Founders, founders):
			return nil, fmt.Errorf("%w: the first voters are %v here, and %v on node %d", wire.ErrMismatch, founders, g.Founders, a.ID)
		case g.ClusterID != "" && clusterID != "" && g.ClusterID != clusterID:
			return nil, fmt.Errorf("%w: the first voters disagree on the cluster id: %s, and %s on node %d",
				wire.ErrMismatch, clusterID, g.ClusterID, a.ID)
		default:
			members = append(members, g.From)
			clusterID = cmp.Or(clusterID, g.ClusterID)
		}
	}
	if len(missing) > 0 {
		return nil, fmt.Errorf("waiting for first voters %v, because a quorum forms only when all have answered%s", missing, failures(others))
	}
	for i := range members {
		members[i].Voter = true
	}
	bootstrap := &store.Bootstrap{
		ClusterID: cmp.Or(clusterID, uuid.New().String()), Quorum: store.NewQuorumID(time.Now()), Founders: members.Configuration(),
	}
	return bootstrap, s.chooseOrigin(bootstrap, others)
}

// adopt binds this disk to a quorum for good. If the record names the disk,
// the node votes from the start; any other node has yet to join.
func (s *Seeker) adopt(bootstrap *store.Bootstrap) error {
	founder := roster.Of(bootstrap.Founders).HasVoter(s.cfg.Self)
	err := s.cfg.Store.Update(store.StepBootstrap, func(state *store.State) { state.Bootstrap, state.HasVoted = bootstrap, founder })
	if err == nil && founder {
		err = wait.For(s.ctx, func() error { return s.cfg.Engine.BootstrapCluster(bootstrap.Founders).Error() })
	}
	if err != nil {
		return err
	}
	s.bootstrap.Store(bootstrap)
	s.cfg.Log.Info("found the quorum", "cluster_id", bootstrap.ClusterID, "founder", founder, "raft_disk_id", s.cfg.Self.Disk)
	s.cfg.Changed.Raise()
	return nil
}

// Prepare makes sure that a store is this node's, and fit for Raft to start on.
func (s Settings) Prepare(node int32, st *store.Store) error {
	state := st.State()
	if state.Node != node {
		return fmt.Errorf("%w: %s belongs to node %d, and this is node %d", wire.ErrMismatch, st.Dir(), state.Node, node)
	}
	bootstrap := state.Bootstrap
	if bootstrap == nil {
		return nil
	}
	if s.ClusterID != "" && bootstrap.ClusterID != s.ClusterID {
		return fmt.Errorf("%w: %s belongs to cluster %s, and the configured cluster id is %s",
			wire.ErrMismatch, st.Dir(), bootstrap.ClusterID, s.ClusterID)
	}
	if err := s.checkOrigin(node, bootstrap); err != nil {
		return err
	}
	return finishFounding(st)
}

// finishFounding writes the first term and entry for a founder that crashed
// after it had stored the bootstrap record. Raft has not run on such a disk.
func finishFounding(st *store.Store) error {
	state := st.State()
	founders := state.Bootstrap.Founders
	if last, _ := st.Last(); last != 0 || !roster.Of(founders).HasVoter(roster.Member{ID: state.Node, Disk: state.Disk}) {
		return nil
	}
	return errors.Join(
		st.Update(store.StepTerm, func(state *store.State) { state.Term = max(state.Term, 1) }),
		st.Append([]*raft.Log{{Index: 1, Term: 1, Type: raft.LogConfiguration, Data: raft.EncodeConfiguration(founders)}}),
	)
}
