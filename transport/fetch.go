package transport

import (
	"fmt"
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/feed"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/kafka/wire"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/core"
	"github.com/controllerd/controllerd/internal/writer"
)

const (
	maxFetchWait  = 10 * time.Second
	maxFetchBytes = 8 << 20
	// doubtWait is how long a follower waits for an election before it sends a
	// broker back to the leader that the broker has just lost.
	doubtWait = 100 * time.Millisecond
)

var metadataTopicID = uuid.UUID{15: 1}

// Fetch serves the metadata log, and is how brokers find the leader.
//
// Package feed decides the answer. Here it is waited for: a request that cannot be
// answered yet is parked, because a broker retries errors at once.
func fetch() api {
	return define(terms{min: 12, max: 18, needs: kmsg.ACLOperationClusterAction}, serveFetch,
		func(_ *kmsg.FetchRequest, resp *kmsg.FetchResponse, err error) { resp.ErrorCode = request.Code(err) })
}

// fetcher is one Fetch in progress.
type fetcher struct {
	*call
	ask    feed.Fetch
	resp   *kmsg.FetchResponse
	answer *kmsg.FetchResponseTopicPartition // in resp

	arrived, deadline time.Time
	confirmed         bool // this node's state was the latest at some time since the request arrived
}

func serveFetch(c *call, req *kmsg.FetchRequest, resp *kmsg.FetchResponse) error {
	if len(req.Topics) != 1 || len(req.Topics[0].Partitions) != 1 || req.Topics[0].Partitions[0].Partition != 0 ||
		req.Topics[0].Topic != wire.MetadataTopic && req.Topics[0].TopicID != metadataTopicID {
		return kerr.InvalidRequest
	}
	resp.Topics = []kmsg.FetchResponseTopic{{
		Topic: req.Topics[0].Topic, TopicID: req.Topics[0].TopicID,
		Partitions: []kmsg.FetchResponseTopicPartition{kmsg.NewFetchResponseTopicPartition()},
	}}
	f := fetcher{call: c, ask: readFetch(req), resp: resp, answer: &resp.Topics[0].Partitions[0], arrived: time.Now()}
	f.deadline = f.arrived.Add(min(time.Duration(req.MaxWaitMillis)*time.Millisecond, maxFetchWait))
	f.answer.HighWatermark = -1

	for answered := false; !answered; {
		var err error
		if leader := c.controller().Leader(); leader != nil {
			answered, err = f.asLeader(leader)
		} else {
			answered, err = f.asFollower()
		}
		if err != nil {
			return err
		}
	}
	resp.Brokers = f.leaderEndpoint()
	return nil
}

func readFetch(req *kmsg.FetchRequest) feed.Fetch {
	p := &req.Topics[0].Partitions[0]
	ask := feed.Fetch{
		Broker: metadata.BrokerID(req.ReplicaState.ID), Directory: p.ReplicaDirectoryID, ClusterID: req.ClusterID,
		From: metadata.Offset(p.FetchOffset), LastEpoch: p.LastFetchedEpoch, LeaderEpoch: p.CurrentLeaderEpoch,
		HighWatermark: metadata.Offset(p.HighWatermark), MaxBytes: min(int(req.MaxBytes), maxFetchBytes),
	}
	if req.Version < 15 {
		ask.Broker = metadata.BrokerID(req.ReplicaID)
	}
	if req.Version < 18 {
		ask.HighWatermark = math.MaxInt64
	}
	return ask
}

// asLeader answers, or waits for a change and returns false.
func (f *fetcher) asLeader(leader *writer.Leader) (answered bool, err error) {
	if f.wait(leader.ReadsFrom(f.ask.Broker), leader.Done(), nil, nil) {
		return false, nil
	}
	more := leader.Feed.Released()
	d := leader.Feed.Decide(f.ask, time.Now())
	if d.Idle {
		f.noteCaughtUp(int32(f.ask.Broker), d.State.Epoch())
	}
	switch {
	case d.Verdict == feed.Ahead && !f.confirmed:
		f.confirmed = leader.Do(core.Barrier) == nil
		return false, nil
	case d.Verdict == feed.Ahead, d.Verdict == feed.Foreign:
		return false, f.turnAway(d.State)
	case d.Verdict == feed.UnknownEpoch && f.wait(f.deadline, leader.Done(), nil, nil):
		return false, nil
	case d.Idle && f.wait(f.deadline, more, leader.Done(), nil):
		return false, nil
	}
	return true, f.failed(f.tell(d, leader.Feed))
}

// asFollower names the leader, or waits for a change and returns false.
func (f *fetcher) asFollower() (answered bool, err error) {
	applied, elected, leading := f.server.config.FSM.Changed(), f.raft().Changed(), f.controller().Changed()
	if f.controller().Leader() != nil {
		return false, nil
	}
	node := feed.Follower{ClusterID: f.raft().ClusterID(), CaughtUp: f.raft().CaughtUp(), State: f.state(), Leader: -1}
	if id, term, known := f.raft().Leader(); known && id != f.server.config.Rules.NodeID {
		node.Leader, node.Term = id, term
	}
	d, until := node.Decide(f.ask), f.deadline
	if doubt := f.arrived.Add(doubtWait); d.Verdict == feed.NotLeader && doubt.Before(until) {
		until = doubt
	}
	switch {
	case d.Verdict == feed.Foreign:
		return false, f.turnAway(d.State)
	case d.Verdict != feed.FencedEpoch && f.wait(until, applied, elected, leading):
		return false, nil
	case d.Verdict == feed.NoLeader:
		return false, kerr.BrokerNotAvailable // a broker takes this for a lost connection, and tries another node
	}
	return true, f.tell(d, nil)
}

// tell writes a decision that names the leader. Only the leader's need its log.
func (f *fetcher) tell(d feed.Decision, log *feed.Server) (err error) {
	a := f.answer
	a.CurrentLeader.LeaderID, a.CurrentLeader.LeaderEpoch = d.State.Leader, d.State.Epoch()
	switch d.Verdict {
	case feed.NotLeader:
		a.ErrorCode = kerr.NotLeaderForPartition.Code
	case feed.FencedEpoch:
		a.ErrorCode = kerr.FencedLeaderEpoch.Code
	case feed.UnknownEpoch:
		a.ErrorCode = kerr.UnknownLeaderEpoch.Code
		f.server.complain(fmt.Sprint("epoch ", f.ask.Broker),
			"a broker has heard of a later epoch than this leader's, from a newer leader or from another quorum",
			"broker", f.ask.Broker, "its_epoch", f.ask.LeaderEpoch, "our_epoch", d.State.Epoch())
	case feed.Reload:
		var id kraft.SnapshotID
		id, err = log.OfferSnapshot(d, time.Now())
		a.LogStartOffset, a.SnapshotID.EndOffset, a.SnapshotID.Epoch = int64(d.LogStart), id.EndOffset, id.Epoch
	case feed.Records:
		a.LogStartOffset, a.HighWatermark = int64(d.LogStart), int64(d.HighWatermark)
		err = f.attachRecords(d, log)
	}
	return err
}

// attachRecords sends all but a few records from the bytes that brokers share.
func (f *fetcher) attachRecords(d feed.Decision, log *feed.Server) error {
	batches, err := log.Batches(f.ask, d)
	if err != nil {
		return err
	}
	f.sent = batches.Release
	switch {
	case batches.Size == 0:
		f.answer.RecordBatches = []byte{}
	case batches.Size <= wire.ChunkBytes:
		f.answer.RecordBatches = batches.Bytes()
	default:
		f.streamBytes(f.resp, &f.answer.RecordBatches, wire.StreamOf(batches.Pieces...))
	}
	return nil
}

// wait reports whether one of the channels is closed before a time.
func (f *fetcher) wait(until time.Time, a, b, c <-chan struct{}) bool {
	patience := time.Until(until)
	if patience <= 0 {
		return false
	}
	timer := time.NewTimer(patience)
	defer timer.Stop()
	select {
	case <-a:
	case <-b:
	case <-c:
	case <-timer.C:
		return false
	case <-f.ctx.Done():
		return false
	}
	return true
}

// leaderEndpoint gives the leader's address to a broker that may know only
// bootstrap servers.
func (f *fetcher) leaderEndpoint() []kmsg.FetchResponseBroker {
	id := f.answer.CurrentLeader.LeaderID
	for _, voter := range f.state().Voters {
		if endpoint, ok := f.endpointOf(voter); ok && voter.ID == id {
			return []kmsg.FetchResponseBroker{{NodeID: id, Host: endpoint.Host, Port: int32(endpoint.Port)}}
		}
	}
	return nil
}

// failed turns a fault of ours into an error after which the broker tries again.
func (f *fetcher) failed(err error) error {
	if err == nil {
		return nil
	}
	f.server.complain("feed", "cannot serve the metadata log", "broker", f.ask.Broker, "error", err)
	f.wait(f.deadline, nil, nil, nil)
	return kerr.BrokerNotAvailable
}

func (f *fetcher) turnAway(s *metadata.State) error {
	f.refuseForeign(int32(f.ask.Broker), f.ask.WhyForeign(s, f.raft().ClusterID()))
	f.wait(f.deadline, nil, nil, nil)
	return kerr.InconsistentClusterID
}
