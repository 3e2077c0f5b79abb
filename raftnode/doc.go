// Package raftnode makes hashicorp/raft safe to run unattended. It owns a node's
// Raft data, the connections between nodes, forming and joining a quorum,
// membership, failover and log compaction.
//
// It knows nothing of Kafka's protocol or of what the entries mean. The caller
// supplies the FSM, dials and accepts authenticated connections, and writes
// through [Node.Lead]. Of our packages it imports only durable, signal and uuid.
// DESIGN.md gives the reasons for its departures from the library's defaults.
package raftnode
