// Package idle tests the closing and deleting of inactive topics on whole
// quorums: under simulated brokers, and with the tag kafka under stock ones.
package idle
