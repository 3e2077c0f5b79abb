package raftnode

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestNodeWithoutAMajorityNamesTheMissingVoters(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, quick)
	c.kill(2, 3)
	c.node(1).says(t, "an election needs 2 of the 3 voters, and voters [2 3] are missing")
}

func TestFollowersShareTheirLeadersTrouble(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, quick)
	c.each(func(n *testNode) error {
		for _, id := range c.running() {
			c.node(id).SetTrouble(fmt.Sprint("trouble on node ", id))
		}
		if s := n.Status(); s.Reason != fmt.Sprint("trouble on node ", s.Leader) {
			return fmt.Errorf("says %q", s.Reason)
		}
		return nil
	})
	for _, id := range c.running() {
		c.node(id).SetTrouble("")
	}
	c.ready()
}

func TestFollowerThatCannotBeHeardIsNotReady(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, quick)
	follower := c.others(c.leader().cfg.NodeID)[0]
	c.muted.Store(follower)
	c.node(follower).says(t, fmt.Sprint("gets no answers from node ", follower))
	c.muted.Store(0)
	c.ready()
}

func TestVotersThatDifferFromTheConfiguredOnesAreNamed(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, quick)
	longer := func(cfg *Config) { cfg.Voters = []int32{1, 2} }
	c.kill(1)
	c.start(1, func(cfg *Config) { cfg.Voters = []int32{1} })
	c.start(2, longer)
	warns := func(id int32, missing, unlisted []int32, advice string) {
		t.Helper()
		eventually(t, func() error {
			s := c.node(id).Status()
			differs := !slices.Equal(s.MissingVoters, missing) || !slices.Equal(s.UnlistedVoters, unlisted)
			warning := strings.Join(s.VoterWarnings, " ")
			if !s.Ready || differs || !strings.Contains(warning, advice) || advice == "" && warning != "" {
				return fmt.Errorf("got %+v", s)
			}
			return nil
		})
	}
	warns(1, nil, nil, "")
	warns(2, []int32{2}, nil, "controllerd quorum add 2")
	c.insist(c.addVoter, 2, ErrDuplicateVoter)
	warns(1, nil, []int32{2}, "controllerd quorum remove 2")
	warns(2, nil, nil, "")
}
