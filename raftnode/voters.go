package raftnode

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/controllerd/controllerd/raftnode/internal/roster"
)

// warnAfterTimeouts is for how many timeouts the voters must be amiss before that is
// logged. A replaced disk gets its vote back sooner.
const warnAfterTimeouts = 10

// compareVoters fills in the fields of Status that describe the voters.
func (s *Status) compareVoters(members roster.Roster, configured []int32) {
	s.Voters = members.Voters().IDs()
	if !s.CaughtUp {
		return // the members may be those of long ago
	}
	s.LostVoters = members.Filter(func(m roster.Member) bool { return m.Reserved && !m.Voter }).IDs()
	if len(configured) > 0 {
		s.MissingVoters = except(configured, s.Voters)
		s.UnlistedVoters = except(s.Voters, configured)
	}
	var warnings []string
	for _, id := range s.LostVoters {
		warnings = append(warnings, fmt.Sprintf("Node %d has lost its vote, and gets it back when it runs and has caught up; "+
			"if it is gone for good, run `controllerd quorum remove %[1]d`.", id))
	}
	for _, id := range except(s.MissingVoters, s.LostVoters) {
		warnings = append(warnings, fmt.Sprintf("Node %d is among the configured voters but has no vote; "+
			"run `controllerd quorum add %[1]d`, or take it out of the settings.", id))
	}
	for _, id := range s.UnlistedVoters {
		warnings = append(warnings, fmt.Sprintf("Node %d votes but is not among the configured voters; "+
			"add it to the settings, or run `controllerd quorum remove %[1]d`.", id))
	}
	s.VoterWarnings = warnings
}

func except(ids, others []int32) (rest []int32) {
	for _, id := range slices.Sorted(slices.Values(ids)) {
		if !slices.Contains(others, id) {
			rest = append(rest, id)
		}
	}
	return rest
}

// voterLog logs each warning about the voters once, when it has lasted.
type voterLog struct {
	log     hclog.Logger
	delay   time.Duration
	warning string
	since   time.Time
	logged  bool
}

func (v *voterLog) update(s Status) {
	if warning := strings.Join(s.VoterWarnings, " "); warning != v.warning {
		v.warning, v.since, v.logged = warning, time.Now(), false
	}
	if v.warning != "" && !v.logged && time.Since(v.since) >= v.delay {
		v.logged = true
		v.log.Warn("the voters are not what they should be", "voters", s.Voters, "advice", v.warning)
	}
}
