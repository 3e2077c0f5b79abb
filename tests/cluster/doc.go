// Package cluster tests whole quorums of real controllerd processes, under
// simulated brokers. It needs only Go.
package cluster
