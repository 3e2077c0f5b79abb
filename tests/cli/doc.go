// Package cli tests the operator commands, dev and changes of membership, by
// running the binary as a user would.
package cli
