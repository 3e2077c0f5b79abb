package roster

import (
	"encoding/json"
	"fmt"

	"github.com/hashicorp/raft"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
)

// NoNode stands for the lack of a node id, or for any node.
const NoNode int32 = -1

// maxTextBytes bounds the text that a member adds to every configuration.
const maxTextBytes = 32 << 10

// Profile is raftnode.Profile, which documents it.
type Profile struct {
	Release      string
	Format       int
	HTTPAddress  string
	Directory    uuid.UUID
	Registration string `json:",omitempty"`
}

// Reads reports whether the node reads a format. Every node reads the first.
func (p Profile) Reads(format int) bool { return format <= max(p.Format, 1) }

// Member describes one disk of one node. Raft's configuration stores it where an
// address would go, so a member's profile is known even while it is down.
type Member struct {
	ID      int32
	Disk    uuid.UUID
	Address string
	Profile Profile
	// Reserved marks a node that is owed a vote: it had one, and no operator took it
	// away. It gets it back when it has caught up, on this disk or on a new one.
	Reserved bool `json:",omitempty"`
	// Voter is stored beside the rest, as the server's suffrage.
	Voter bool `json:"-"`
}

// ServerID names the disk as well as the node, so that a node which has lost
// its disk is unknown to Raft, and its vote counts for nothing.
func (m Member) ServerID() raft.ServerID { return raft.ServerID(fmt.Sprintf("%d/%s", m.ID, m.Disk)) }

// Encode returns what the configuration stores as the server's address.
func (m Member) Encode() raft.ServerAddress {
	text, _ := json.Marshal(m) // no field can fail
	return raft.ServerAddress(text)
}

// Check refuses a description that no node would give of itself.
func (m Member) Check() error {
	p := m.Profile
	switch {
	case m.ID < 0 || m.Disk.IsZero():
		return fmt.Errorf("a node cannot have id %d and disk %s", m.ID, m.Disk)
	case len(m.Address)+len(p.Release)+len(p.HTTPAddress)+len(p.Registration) > maxTextBytes:
		return fmt.Errorf("the description of node %d is longer than %d bytes", m.ID, maxTextBytes)
	}
	return nil
}

// NodeOf returns the node id within a server id, or NoNode.
func NodeOf(id raft.ServerID) int32 {
	node := NoNode
	_, _ = fmt.Sscanf(string(id), "%d/", &node) // the empty id stands for no node
	return node
}

// Contact is where to look for a node. Its ID is NoNode if any node will do.
type Contact struct {
	ID      int32
	Address string
}

// Contacts is a list of nodes from the settings.
type Contacts []Contact

// IDs returns the node ids.
func (cs Contacts) IDs() []int32 {
	ids := make([]int32, len(cs))
	for i, c := range cs {
		ids[i] = c.ID
	}
	return ids
}
