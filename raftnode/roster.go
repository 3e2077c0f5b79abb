package raftnode

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/hashicorp/raft"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
)

// card describes one disk of one node. Raft's configuration stores it where an
// address would go, so a member's profile is known even while it is down.
type card struct {
	ID      int32
	Disk    uuid.UUID
	Address string
	Profile Profile
	// Reserved marks a voter that Recover set aside. The node gets its seat back
	// when it returns with an empty disk.
	Reserved bool `json:",omitempty"`
}

// serverID names the disk as well as the node, so that a node which has lost
// its disk is a stranger to Raft, and its vote counts for nothing.
func (c card) serverID() raft.ServerID { return raft.ServerID(fmt.Sprintf("%d/%s", c.ID, c.Disk)) }

func (c card) encode() raft.ServerAddress {
	text, _ := json.Marshal(c) // no field can fail
	return raft.ServerAddress(text)
}

// nodeOf returns the node id within a server id, or NoNode.
func nodeOf(id raft.ServerID) int32 {
	node := NoNode
	_, _ = fmt.Sscanf(string(id), "%d/", &node) // the empty id stands for no node
	return node
}

type member struct {
	card
	voter bool
}

// roster is a Raft configuration, sorted by node id. No id appears twice.
type roster []member

func rosterOf(configuration raft.Configuration) roster {
	members := make(roster, len(configuration.Servers))
	for i, server := range configuration.Servers {
		members[i].voter = server.Suffrage == raft.Voter
		_ = json.Unmarshal([]byte(server.Address), &members[i].card) // written by encode, and checksummed since
	}
	slices.SortFunc(members, func(a, b member) int { return cmp.Compare(a.ID, b.ID) })
	return members
}

func (r roster) configuration() raft.Configuration {
	var configuration raft.Configuration
	for _, m := range r {
		suffrage := raft.Nonvoter
		if m.voter {
			suffrage = raft.Voter
		}
		configuration.Servers = append(configuration.Servers, raft.Server{Suffrage: suffrage, ID: m.serverID(), Address: m.encode()})
	}
	return configuration
}

func (r roster) find(id int32) (member, bool) {
	if i := slices.IndexFunc(r, func(m member) bool { return m.ID == id }); i >= 0 {
		return r[i], true
	}
	return member{}, false
}

// seat reports whether this very disk is a member, and whether it votes.
func (r roster) seat(c card) (present, voter bool) {
	m, ok := r.find(c.ID)
	present = ok && m.Disk == c.Disk
	return present, present && m.voter
}

func (r roster) voters() roster {
	return slices.DeleteFunc(slices.Clone(r), func(m member) bool { return !m.voter })
}

func (r roster) without(id int32) roster {
	return slices.DeleteFunc(slices.Clone(r), func(m member) bool { return m.ID == id })
}

func majority(voters int) int { return voters/2 + 1 }
