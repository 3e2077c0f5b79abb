// Package roster describes the members of a quorum, and how Raft's configuration
// stores them.
package roster

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/raft"
)

// Roster is a Raft configuration, sorted by node id. No id appears twice.
type Roster []Member

// Of reads a configuration.
func Of(configuration raft.Configuration) Roster {
	members := make(Roster, len(configuration.Servers))
	for i, server := range configuration.Servers {
		_ = json.Unmarshal([]byte(server.Address), &members[i]) // checked on arrival, and checksummed since
		members[i].Voter = server.Suffrage == raft.Voter
	}
	slices.SortFunc(members, func(a, b Member) int { return cmp.Compare(a.ID, b.ID) })
	return members
}

// Check refuses a configuration that Roster.Configuration could not have returned.
func Check(configuration raft.Configuration) error {
	seen := map[int32]bool{}
	for _, server := range configuration.Servers {
		var m Member
		if err := errors.Join(json.Unmarshal([]byte(server.Address), &m), m.Check()); err != nil {
			return err
		}
		if server.ID != m.ServerID() || seen[m.ID] || server.Suffrage != raft.Voter && server.Suffrage != raft.Nonvoter {
			return fmt.Errorf("node %d is listed twice, under another id, or with an unknown kind of vote", m.ID)
		}
		seen[m.ID] = true
	}
	if len(Of(configuration).Voters()) == 0 {
		return errors.New("there is no voter")
	}
	return nil
}

// OfEntry reads the data of a configuration entry.
func OfEntry(data []byte) Roster { return Of(raft.DecodeConfiguration(data)) }

// Configuration is the inverse of Of.
func (r Roster) Configuration() raft.Configuration {
	var configuration raft.Configuration
	for _, m := range r {
		suffrage := raft.Nonvoter
		if m.Voter {
			suffrage = raft.Voter
		}
		configuration.Servers = append(configuration.Servers, raft.Server{Suffrage: suffrage, ID: m.ServerID(), Address: m.Encode()})
	}
	return configuration
}

// Find returns the member with a node id, whatever its disk.
func (r Roster) Find(id int32) (Member, bool) {
	if i := slices.IndexFunc(r, func(m Member) bool { return m.ID == id }); i >= 0 {
		return r[i], true
	}
	return Member{}, false
}

// Has reports whether this very disk is a member.
func (r Roster) Has(node Member) bool {
	m, ok := r.Find(node.ID)
	return ok && m.Disk == node.Disk
}

// HasVoter reports whether this very disk is a voter.
func (r Roster) HasVoter(node Member) bool {
	m, _ := r.Find(node.ID)
	return m.Voter && m.Disk == node.Disk
}

// Filter returns the members for which keep holds.
func (r Roster) Filter(keep func(Member) bool) Roster {
	return slices.DeleteFunc(slices.Clone(r), func(m Member) bool { return !keep(m) })
}

// Voters returns the members that vote.
func (r Roster) Voters() Roster { return r.Filter(func(m Member) bool { return m.Voter }) }

// Without returns every member but one.
func (r Roster) Without(id int32) Roster { return r.Filter(func(m Member) bool { return m.ID != id }) }

// IDs returns the node ids.
func (r Roster) IDs() []int32 {
	var ids []int32
	for _, m := range r {
		ids = append(ids, m.ID)
	}
	return ids
}

// Majority returns how many of so many voters a decision needs.
func Majority(voters int) int { return voters/2 + 1 }
