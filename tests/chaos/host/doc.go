// Package host makes the faults that lie beneath a node's program: in its syncs,
// its file system, its log's pipe and its clock. Each touches only this process
// and its children. It imports nothing of ours.
package host
