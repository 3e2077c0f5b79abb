// Package console is the operator's side of the commands that look at a quorum
// and change its topics: what they ask, and how the answers read in a terminal.
// It imports cli, and the packages that declare commands and their results.
package console
