package adminapi

import "github.com/controllerd/controllerd/internal/kafka/uuid"

// Quorum is the nodes, and how well each keeps up.
type Quorum struct {
	Leader int32    `json:"leader"` // -1 if none is known
	Term   uint64   `json:"term"`
	Nodes  []Member `json:"nodes"`
	// Format is nil until the node has caught up since it started.
	Format *Format `json:"format"`
	FromLeader
}

// Member is one node of the quorum.
type Member struct {
	ID           int32     `json:"id"`
	Address      string    `json:"address"`
	HTTPAddress  string    `json:"http_address"`
	Release      string    `json:"release"`
	NewestFormat int       `json:"newest_format"` // that its release reads
	DirectoryID  uuid.UUID `json:"directory_id"`
	Voter        bool      `json:"voter"`
	// Connected means that it is the node that answers, or that this has a connection to it.
	Connected bool `json:"connected"`
	// Progress is nil if the leader could not be asked.
	Progress *Progress `json:"progress"`
}

// Progress is the leader's account of a node's log, in Raft entries.
type Progress struct {
	Match  uint64 `json:"match"`
	Lag    uint64 `json:"lag"`
	InSync bool   `json:"in_sync"`
	// The ages are nil if there was no such moment in this term.
	LastContactAgeMs  *int64 `json:"last_contact_age_ms"`
	LastCaughtUpAgeMs *int64 `json:"last_caught_up_age_ms"`
}
