package history

import "time"

// Timers are what the times that a quorum may take are stated in.
type Timers struct {
	Raft time.Duration // raft.heartbeat.timeout.ms
	Disk time.Duration // after which a write counts as hung
	// Partitions is how many the cluster was given beside those of its load.
	Partitions int
}

// Condition is what the faults leave of the quorum, from one moment until the next Condition.
type Condition struct {
	At    time.Duration
	Nodes []NodeCondition
}

// NodeCondition is what the faults leave of a node. Those that should hinder no
// write are not in it: a blocked log, a wrong clock, a flood.
type NodeCondition struct {
	ID      int32
	Process int `json:",omitempty"` // zero if it has ended or is frozen
	// Unfit means that its disk is full or failing, or that it may have no vote.
	Unfit bool          `json:",omitempty"`
	Hung  bool          `json:",omitempty"` // its disk
	Sync  time.Duration `json:",omitempty"` // added to each one
	Delay time.Duration `json:",omitempty"` // of its slowest link
	Cut   []int32       `json:",omitempty"` // the peers to which it has no link
}

// Stall is a time in which the machine would not run the experiment, or sync its disk.
type Stall struct{ From, To time.Duration }

// Write is a small change that one client, which can reach every node, sent again
// and again until it was acknowledged. Each follows the one before.
type Write struct {
	Sent         time.Duration
	Acknowledged time.Duration // zero if it has not been
	Leader       int32         // that acknowledged it
}

// Ready is one answer of /readyz that said so.
type Ready struct {
	Node            int32
	Asked, Answered time.Duration
}

// ReadyInterval is the pause between two requests for a node's /readyz.
const ReadyInterval = 100 * time.Millisecond
