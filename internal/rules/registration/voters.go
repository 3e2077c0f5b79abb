package registration

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
)

// VoterEndpoints returns all of a controller's listeners. A broker looks the leader
// up by the name of the one that it uses, and exits if the leader's record lacks it.
func VoterEndpoints(r *kraft.RegisterController) (endpoints []kraft.VoterEndpoint) {
	for _, e := range r.Endpoints {
		endpoints = append(endpoints, kraft.VoterEndpoint{Name: e.Name, Host: e.Host, Port: e.Port})
	}
	return endpoints
}

// PublishVoters writes the records that lead from the voters that brokers know to
// the given ones, which are sorted by id. KIP-853 lets a record add or remove one
// voter only, and brokers of some releases hold the log to that. A voter is a
// node id together with a directory id.
func PublishVoters(d *metadata.Draft, voters []kraft.Voter) {
	if len(voters) == 0 {
		return
	}
	if len(d.Voters) > 0 {
		for _, step := range stepsBetween(d.Voters, voters) {
			d.Publish(&kraft.Voters{Voters: step})
		}
	}
	if !reflect.DeepEqual(voters, d.Voters) {
		d.Publish(&kraft.Voters{Voters: voters})
	}
}

// stepsBetween returns the sets that lie between two sets of voters. It adds
// before it removes, so that no set is empty.
func stepsBetween(from, to []kraft.Voter) (steps [][]kraft.Voter) {
	set := from
	for _, voter := range to {
		if i := slices.IndexFunc(set, hasID(voter.ID)); i < 0 || set[i].DirectoryID != voter.DirectoryID {
			set = append(without(set, voter.ID), voter)
			slices.SortFunc(set, func(a, b kraft.Voter) int { return cmp.Compare(a.ID, b.ID) })
			steps = append(steps, set)
		}
	}
	for _, voter := range from {
		if !slices.ContainsFunc(to, hasID(voter.ID)) {
			set = without(set, voter.ID)
			steps = append(steps, set)
		}
	}
	return steps[:max(len(steps)-1, 0)] // the last has the members of to
}

func without(voters []kraft.Voter, id int32) []kraft.Voter {
	return slices.DeleteFunc(slices.Clone(voters), hasID(id))
}

func hasID(id int32) func(kraft.Voter) bool {
	return func(v kraft.Voter) bool { return v.ID == id }
}

// IsVoter reports whether brokers have been told of a voter with the given id.
func IsVoter(s *metadata.State, id int32) bool { return slices.ContainsFunc(s.Voters, hasID(id)) }

// CheckNewVoter refuses a vote to a node that has a broker's id. That broker would
// take itself for the leader, and exit, when the node is elected.
func CheckNewVoter(s *metadata.State, id int32) error {
	if s.Broker(metadata.BrokerID(id)) != nil && !IsVoter(s, id) {
		return request.Refuse(kerr.InvalidRequest, "A broker has the id %d. Give the controller another node.id.", id)
	}
	return nil
}
