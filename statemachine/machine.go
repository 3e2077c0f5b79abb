// Package statemachine is the one path by which a replica changes state and a
// partition changes its leader, ISR or replicas.
//
// It writes records to a draft and knows nothing of Raft, sockets or the
// clock. A draft commits whole or not at all, so when leadership is lost every
// change in it is abandoned together.
package statemachine

import (
	"slices"
	"sync/atomic"

	"github.com/hashicorp/go-hclog"

	"github.com/controllerd/controllerd/internal/metadata"
)

// notDeleting are the states of a replica that exists, and that no broker is deleting.
var notDeleting = []metadata.ReplicaState{
	metadata.ReplicaNew, metadata.ReplicaOnline, metadata.ReplicaOffline, metadata.ReplicaDeletionIneligible,
}

// validPrevious lists, for each state, those from which a replica may enter it.
var validPrevious = [...][]metadata.ReplicaState{
	metadata.ReplicaNew:                {metadata.ReplicaNonExistent},
	metadata.ReplicaOnline:             notDeleting,
	metadata.ReplicaOffline:            notDeleting,
	metadata.ReplicaDeletionStarted:    {metadata.ReplicaOffline},
	metadata.ReplicaDeletionSuccessful: {metadata.ReplicaDeletionStarted},
	metadata.ReplicaDeletionIneligible: {metadata.ReplicaOffline, metadata.ReplicaDeletionStarted},
	metadata.ReplicaNonExistent:        {metadata.ReplicaDeletionSuccessful},
}

// Defaults are the node's own settings, which apply where neither a topic nor
// the cluster has one.
type Defaults struct {
	NodeID          int32
	MinISR          int
	UncleanElection bool
}

// Machine checks, logs and records transitions. The states themselves are
// replicated, so a Machine remembers nothing that a failover could lose.
type Machine struct {
	defaults Defaults
	self     metadata.Resource // this node's dynamic configuration
	log      hclog.Logger
	invalid  atomic.Int64
}

// New returns a machine that reports to the state.change logger.
func New(defaults Defaults, stateChange hclog.Logger) *Machine {
	return &Machine{defaults: defaults, self: metadata.NodeResource(defaults.NodeID), log: stateChange}
}

// InvalidTransitions returns how many transitions the machine has refused.
func (m *Machine) InvalidTransitions() int64 { return m.invalid.Load() }

// ReplicaID names a replica of a live topic.
type ReplicaID struct {
	metadata.PartitionID
	Broker metadata.BrokerID
}

// Change moves replicas to a state, one broker after another, and elects the
// leaders that this calls for. A replica that may not make the move keeps its
// state and does not stop the rest. Change reorders its argument.
func (m *Machine) Change(d *metadata.Draft, replicas []ReplicaID, to metadata.ReplicaState) {
	if len(replicas) == 0 {
		return
	}
	slices.SortStableFunc(replicas, func(a, b ReplicaID) int { return a.Broker.Compare(b.Broker) })
	reused := new(Edit)
	for _, r := range replicas {
		edit := reused.start(m, d, r.PartitionID)
		if edit == nil {
			m.refuse(replicaName{r.Topic.String(), r.Index, r.Broker}, metadata.ReplicaNonExistent, to, "its partition does not exist")
		} else if edit.move(r.Broker, to) {
			edit.Commit()
		}
	}
}

// Acknowledge brings a broker's new replicas of a topic online, once the
// broker has created them.
func (m *Machine) Acknowledge(d *metadata.Draft, t *metadata.Topic, broker metadata.BrokerID) {
	found, traced := false, m.log.IsTrace()
	for index := int32(0); index < t.Size() && (!found || traced); index++ {
		if r := t.Partition(index).Replica(broker); r != nil && r.State == metadata.ReplicaNew {
			found = m.step(replicaName{t.Name, index, broker}, r.State, metadata.ReplicaOnline)
		}
	}
	d.Spend(int(t.Size()))
	if found {
		d.Append(&metadata.OnlineReplicas{Topic: t.ID, Broker: broker})
	}
}

// Remove takes every replica of a topic offline and the topic out of the
// metadata, and returns the deletion that tracks the replicas from then on.
func (m *Machine) Remove(d *metadata.Draft, t *metadata.Topic, request metadata.DeleteRequest) *metadata.Deletion {
	traced := m.log.IsTrace()
	for index := int32(0); index < t.Size() && traced; index++ { // any replica of a live topic may go offline
		for _, r := range t.Partition(index).Replicas {
			m.step(replicaName{t.Name, index, r.Broker}, r.State, metadata.ReplicaOffline)
		}
	}
	d.Spend(4 * t.Replicas())
	offset := d.End
	d.Append(&metadata.RemoveTopic{Topic: t.ID, Request: request, KeepShape: d.Format >= metadata.Format2})
	return d.NextDeletion(offset)
}

// Advance leads a broker's replicas of a removed topic through states, and returns
// the one that they reach. The caller records that.
func (m *Machine) Advance(topic string, replicas metadata.BrokerReplicas, path ...metadata.ReplicaState) metadata.ReplicaState {
	state := replicas.State
	for _, to := range path {
		valid := isValid(state, to)
		if !valid || m.log.IsTrace() {
			for _, index := range replicas.Partitions {
				m.step(replicaName{topic, index, replicas.Broker}, state, to)
			}
		}
		if !valid {
			break
		}
		state = to
	}
	return state
}

// replicaName is how the log refers to a replica.
type replicaName struct {
	topic     string
	partition int32
	broker    metadata.BrokerID
}

func isValid(from, to metadata.ReplicaState) bool { return slices.Contains(validPrevious[to], from) }

// step reports whether one transition is valid, and logs it.
func (m *Machine) step(r replicaName, from, to metadata.ReplicaState) bool {
	if !isValid(from, to) {
		m.refuse(r, from, to, "the transition is not valid")
		return false
	}
	if m.log.IsTrace() {
		m.log.Trace("replica changed state", "topic", r.topic, "partition", r.partition, "broker", r.broker, "from", from, "to", to)
	}
	return true
}

func (m *Machine) refuse(r replicaName, from, to metadata.ReplicaState, cause string) {
	m.invalid.Add(1)
	m.log.Error("replica cannot change state", "topic", r.topic, "partition", r.partition, "broker", r.broker,
		"from", from, "to", to, "valid_previous", validPrevious[to], "cause", cause)
}
