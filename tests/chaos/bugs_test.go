package main

import (
	"slices"
	"testing"
	"time"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/tests/chaos/check"
	"github.com/controllerd/controllerd/tests/chaos/history"
	"github.com/controllerd/controllerd/tests/harness"
)

// bugs change a sound history into what a faulty controller would have left.
var bugs = []struct {
	name   string
	breaks check.Guarantee
	report string
	plant  func(*testing.T, *history.History)
}{
	{"a deposed leader answers from its old state", check.Linearizable, "no order explains", func(_ *testing.T, h *history.History) {
		created := history.Operation{Verb: history.Create, Outcome: history.Done}
		inTurn(h, created, history.Operation{Verb: history.Try, Outcome: history.Missing})
	}},
	{"a request with no answer takes effect twice", check.Linearizable, "no order explains", func(_ *testing.T, h *history.History) {
		deleted := history.Operation{Verb: history.Delete, Outcome: history.Done}
		inTurn(h, history.Operation{Verb: history.Create, Outcome: history.Unknown}, deleted, deleted)
	}},
	{"a write is acknowledged before it commits", check.Durable, "is not in the log", func(_ *testing.T, h *history.History) {
		inTurn(h, history.Operation{Verb: history.Create, Outcome: history.Done, ID: uuid.New()})
	}},
	{"a new leader repeats a block of producer ids", check.Durable, "given twice", func(_ *testing.T, h *history.History) {
		h.Blocks = append(h.Blocks, h.Blocks[0])
	}},
	{"a replica that lacks messages is elected", check.Durable, "1 are lost", func(_ *testing.T, h *history.History) {
		h.Messages = &history.Messages{Acknowledged: 100, Lost: 1}
	}},
	{"a node restores another state", check.Agreed, "different states", func(_ *testing.T, h *history.History) {
		other := h.Digests[len(h.Digests)-1]
		other.Node, other.Sum = other.Node+1, other.Sum+1
		h.Digests = append(h.Digests, other)
	}},
	{"a broker is shown a record that never commits", check.Agreed, "different records", func(t *testing.T, h *history.History) {
		write(t, h, h.Length, &kraft.NoOp{})
		h.Log[len(h.Log)-1].Offset = 0
	}},
	{"a gauge reads zero after a failover", check.TrueGauges, "a recount gives", func(t *testing.T, h *history.History) {
		awaiting(t, h).Gauges.Backlog = history.Backlog{}
	}},
	{"a deletion completes before brokers acknowledge it", check.TrueGauges, "had not acknowledged", func(_ *testing.T, h *history.History) {
		for i := range h.Heartbeats {
			h.Heartbeats[i].Acknowledges = -1
		}
	}},
	{"a deletion never completes", check.TrueGauges, "ends with the backlog", func(t *testing.T, h *history.History) {
		h.Samples = []history.Sample{*awaiting(t, h)}
	}},
	{"a leader changes and its epoch does not", check.OneLeader, "is led by", func(_ *testing.T, h *history.History) {
		rival := h.Sightings[0]
		rival.Leader, rival.Source = rival.Leader+1, "another broker"
		h.Sightings = append(h.Sightings, rival)
	}},
	{"a snapshot forgets epochs", check.OneLeader, "fell from", func(_ *testing.T, h *history.History) {
		last := h.Sightings[len(h.Sightings)-1]
		last.PartitionEpoch, last.Order = last.PartitionEpoch-1, last.Order+1
		h.Sightings = append(h.Sightings, last)
	}},
	{"a new leader grants no session", check.FairFencing, "broker 9 was fenced", func(t *testing.T, h *history.History) {
		newBrokerAndLeader(t, h)
		fence(t, h, h.Length+h.Session/2)
	}},
	{"heartbeats wait behind other work", check.FairFencing, "broker 9 was fenced", func(t *testing.T, h *history.History) {
		newBrokerAndLeader(t, h)
		for sent := h.Length; sent < h.Length+2*h.Session; sent += h.Session / 4 {
			h.Heartbeats = append(h.Heartbeats, history.Heartbeat{Broker: 9, Node: harness.FirstControllerID, Sent: sent})
		}
		fence(t, h, h.Length+2*h.Session)
	}},
	{"a session never expires", check.FairFencing, "without fencing it", func(t *testing.T, h *history.History) {
		newBrokerAndLeader(t, h)
		h.Outages = append(h.Outages, history.Outage{Broker: 9, At: h.Length + time.Second})
		h.Length += time.Minute
	}},
	{"a broker that reconnects is taken for crashed", check.FairFencing, "none had stopped", func(_ *testing.T, h *history.History) {
		h.Length += time.Minute
		last := h.Samples[len(h.Samples)-1]
		last.At = h.Length
		h.Samples = append(h.Samples, last)
		last.At, last.Crashes = last.At+time.Second, last.Crashes+1
		h.Samples = append(h.Samples, last)
	}},
	{"a grace goes on after an undelete", check.UndeletedWhole, "in spite of an undelete", func(t *testing.T, h *history.History) {
		write(t, h, h.Length, &kraft.RemoveTopic{TopicID: promise(t, h, history.Kept{By: history.Undelete})})
	}},
	{"a jump of the clock ends a grace", check.UndeletedWhole, "in spite of its grace", func(t *testing.T, h *history.History) {
		write(t, h, h.Length, &kraft.RemoveTopic{TopicID: promise(t, h, history.Kept{By: history.Grace, Until: h.Length + time.Second})})
	}},
	{"a grace drops replicas", check.UndeletedWhole, "replicas changed", func(t *testing.T, h *history.History) {
		write(t, h, h.Length, &kraft.PartitionChange{TopicID: promise(t, h, history.Kept{By: history.Undelete}), Replicas: []int32{1}})
	}},
	{"an undelete elects nobody", check.UndeletedWhole, "still offline", func(t *testing.T, h *history.History) {
		write(t, h, h.Length, &kraft.PartitionChange{TopicID: promise(t, h, history.Kept{By: history.Undelete}), Leader: kraft.NoLeader})
	}},
	{"an undelete elects a replica that lags", check.UndeletedWhole, "1 are lost", func(t *testing.T, h *history.History) {
		promise(t, h, history.Kept{By: history.Undelete, Messages: &history.Messages{Acknowledged: 100, Lost: 1}})
	}},
	{"a protected topic is deleted for inactivity", check.ProtectedKept, "matching was removed", func(t *testing.T, h *history.History) {
		write(t, h, h.Length, &kraft.RemoveTopic{TopicID: topicID(t, h, "matching")})
	}},
	{"a subscribed topic is deleted", check.ActiveKept, "subscribed was deleted", func(t *testing.T, h *history.History) {
		write(t, h, h.Length, &kraft.RemoveTopic{TopicID: topicID(t, h, "subscribed")})
	}},
	{"a closed topic is not reopened", check.ActiveKept, "still closed", func(t *testing.T, h *history.History) {
		aside := []int32{h.Activity.CloseBroker}
		write(t, h, h.Length, &kraft.Partition{TopicID: topicID(t, h, "waking"), Replicas: aside, ISR: aside, Leader: aside[0]})
	}},
	{"nobody is elected after a partition", check.Recovers, "no leader", func(_ *testing.T, h *history.History) {
		h.Recoveries[0].Failure = "no leader"
	}},
	{"a node panics", check.Recovers, "panic", func(_ *testing.T, h *history.History) {
		h.Incidents = append(h.Incidents, "panic: index out of range")
	}},
	{"a leader stops answering", check.Commits, "is allowed", stopWrites},
	{"a leader that has stopped answering says ready", check.TrulyReady, "said ready", stopWrites},
	{"a node has not loaded the ACLs", check.Guarded, "was allowed", func(_ *testing.T, h *history.History) {
		h.Access = &history.Access{RightlyDenied: 10, WronglyAllowed: 1}
	}},
	{"each request leaks a goroutine", check.LevelsOff, "goroutines", func(_ *testing.T, h *history.History) {
		h.Soak = true
		for i := range h.Samples {
			h.Samples[i].Usage = history.Usage{Goroutines: 50 + int(300*h.Samples[i].At/h.Length)}
		}
	}},
}

// stopWrites adds ten seconds in which all nodes run and one says ready, and no write is acknowledged.
func stopWrites(_ *testing.T, h *history.History) {
	began := h.Length
	h.Length += 10 * time.Second
	h.Conditions = append(h.Conditions, history.Condition{At: began, Nodes: []history.NodeCondition{{ID: 1, Process: 1}}})
	h.Writes = append(h.Writes, history.Write{Sent: began})
	h.Ready = append(h.Ready, history.Ready{Node: 1, Asked: began + 5*time.Second, Answered: began + 5*time.Second})
}

// inTurn adds operations on a new name, each after the one before has ended.
func inTurn(h *history.History, operations ...history.Operation) {
	for i, op := range operations {
		op.Topic, op.Partitions, op.Call, op.Return = "planted", 1, time.Duration(2*i), time.Duration(2*i+1)
		h.Operations = append(h.Operations, op)
	}
}

// write appends a record to the log.
func write(t *testing.T, h *history.History, at time.Duration, r kraft.Record) {
	data, err := kraft.Marshal(r)
	harness.Check(t, err)
	h.Log = append(h.Log, history.Entry{Offset: int64(len(h.Log)), At: at, Record: data})
}

func newBrokerAndLeader(t *testing.T, h *history.History) {
	write(t, h, h.Length, &kraft.LeaderChange{LeaderID: harness.FirstControllerID})
	write(t, h, h.Length+time.Millisecond, &kraft.RegisterBroker{BrokerID: 9}) // unfenced
}

func fence(t *testing.T, h *history.History, at time.Duration) {
	write(t, h, at, &kraft.BrokerRegistrationChange{BrokerID: 9, Fenced: kraft.Fence})
	h.Length = at
}

func topicID(t *testing.T, h *history.History, name string) uuid.UUID {
	for _, e := range h.Log {
		r, err := kraft.Unmarshal(e.Record)
		harness.Check(t, err)
		if topic, ok := r.(*kraft.Topic); ok && topic.Name == name {
			return topic.TopicID
		}
	}
	t.Fatalf("the log has no topic %s", name)
	return uuid.UUID{}
}

// promise adds a topic that the quorum is to keep.
func promise(t *testing.T, h *history.History, k history.Kept) uuid.UUID {
	id, replicas := uuid.New(), []int32{1, 2}
	k.Topic = "planted"
	h.Kept = append(h.Kept, k)
	write(t, h, h.Length, &kraft.Topic{Name: k.Topic, TopicID: id})
	write(t, h, h.Length, &kraft.Partition{TopicID: id, Replicas: replicas, ISR: replicas, Leader: 1})
	return id
}

// awaiting returns a sample in which a deletion waits for a broker.
func awaiting(t *testing.T, h *history.History) *history.Sample {
	i := slices.IndexFunc(h.Samples, func(s history.Sample) bool { return s.Private != nil && len(s.Private.Awaited) > 0 })
	if i < 0 {
		t.Fatal("no scrape showed a deletion in progress")
	}
	return &h.Samples[i]
}
