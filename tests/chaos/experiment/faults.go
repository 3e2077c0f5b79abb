package experiment

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"syscall"
)

// kind is one kind of fault.
type kind struct {
	name   string
	weight int // slow faults are rare
	needs  need
	// strike returns the nodes or brokers that it has hit: none, if it missed.
	strike func(*round, context.Context) ([]int32, error)
	about  string
}

// need is what must be sound before a fault strikes.
type need int

const (
	nothing     need = iota
	wholeQuorum      // or two such faults could take a majority's data, which no quorum survives
	allBrokers
)

func allKinds() []kind {
	return []kind{
		{"kill", 10, nothing, (*round).kill, "SIGKILL to a node"},
		{"freeze", 8, nothing, (*round).freeze, "SIGSTOP to a node"},
		{"terminate", 6, nothing, (*round).terminate, "SIGTERM to a node"},
		{"kill-all", 3, nothing, (*round).killAll, "SIGKILL to all nodes at once"},
		{"isolate", 6, nothing, (*round).isolate, "a node is cut from peers, simulated brokers and clients"},
		{"cut-leader", 6, nothing, (*round).cutLeader, "the leader is cut from its peers, but not from brokers or clients"},
		{"one-way", 6, nothing, (*round).cutOneWay, "a node cannot be heard, or cannot hear"},
		{"split", 6, nothing, (*round).split, "a random half of the links between nodes is cut"},
		{"delay", 4, nothing, (*round).delay, "a node's links take up to 150 ms each way"},
		{"slow-disk", 4, nothing, (*round).slowDisk, "each write takes up to 200 ms"},
		{"hung-disk", 2, nothing, (*round).hangDisk, "writes hang, at times until the node gives up"},
		{"full-disk", 3, nothing, (*round).fillDisk, "writes fail with ENOSPC"},
		{"crash-in-vote", 2, wholeQuorum, (*round).crashInVote, "a node dies as it stores a term or a vote"},
		{"crash-in-snapshot", 1, wholeQuorum, (*round).crashInSnapshot, "a node dies as it takes a snapshot, or compacts its log"},
		{"crash-in-operation", 2, wholeQuorum, (*round).crashInOperation, "a node dies between the entries of a large operation"},
		{"wipe", 2, wholeQuorum, (*round).wipe, "a node comes back with an empty disk"},
		{"damage", 2, wholeQuorum, (*round).damage, "bytes of a node's log or snapshot are changed"},
		{"membership", 2, wholeQuorum, (*round).removeVoter, "a voter is removed, and later added again"},
		{"broker-kill", 2, allBrokers, (*round).killBroker, "a broker is killed, and returns before or after it is fenced"},
		{"broker-stop", 2, allBrokers, (*round).stopBroker, "a broker shuts down cleanly, and returns"},
		{"broker-lag", 2, allBrokers, (*round).lagBroker, "a simulated broker stops fetching"},
	}
}

// Kinds describes each kind of fault on a line.
func Kinds() string {
	var text strings.Builder
	for _, k := range allKinds() {
		fmt.Fprintf(&text, "  %-20s%s\n", k.name, k.about)
	}
	return text.String()
}

func chooseKinds(o Options) (chosen []kind, err error) {
	all := allKinds()
	if len(o.Kinds) == 0 {
		return all, nil
	}
	for _, name := range o.Kinds {
		i := slices.IndexFunc(all, func(k kind) bool { return k.name == name })
		if i < 0 {
			return nil, fmt.Errorf("%q is no kind of fault; these are:\n%s", name, Kinds())
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}

// signal misses a node that has ended already.
func signal(sig syscall.Signal, nodes ...*node) (hit []int32) {
	for _, n := range nodes {
		if n.Signal(sig) == nil {
			hit = append(hit, n.ID)
		}
	}
	return hit
}

func (r *round) kill(context.Context) ([]int32, error) {
	return signal(syscall.SIGKILL, r.victim()), nil
}

func (r *round) freeze(context.Context) ([]int32, error) {
	return signal(syscall.SIGSTOP, r.victim()), nil
}

func (r *round) terminate(context.Context) ([]int32, error) {
	return signal(syscall.SIGTERM, r.victim()), nil
}

func (r *round) killAll(context.Context) ([]int32, error) {
	return signal(syscall.SIGKILL, r.quorum.nodes...), nil
}

func (r *round) removeVoter(ctx context.Context) ([]int32, error) {
	n := r.victim()
	r.mending = append(r.mending, func(ctx context.Context) error {
		// The removal may commit late, so the node's own word is not enough.
		if err := r.admin.commit(ctx); err != nil {
			return err
		}
		return r.quorum.changeVoter(ctx, http.MethodPut, n)
	})
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if refusal := r.quorum.changeVoter(ctx, http.MethodDelete, n); refusal != nil {
		return nil, nil //nolint:nilerr // a leader may refuse, and then the fault has missed
	}
	return ids(n), nil
}
