package transport

import (
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/kafka/wire"
	"github.com/controllerd/controllerd/internal/metadata"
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
// A broker stores any epoch that it hears, and can then no longer go back to a
// quorum with a lower one. So its position is judged first, and it hears of no
// epoch or leader until a node that has caught up knows it for one of ours.
// Meanwhile the request is parked, because a broker retries errors at once.
func fetch() api {
	return define(terms{min: 12, max: 18, needs: kmsg.ACLOperationClusterAction}, serveFetch,
		func(_ *kmsg.FetchRequest, resp *kmsg.FetchResponse, err error) { resp.ErrorCode = request.Code(err) })
}

// fetcher is one Fetch in progress.
type fetcher struct {
	*call
	req    *kmsg.FetchRequest
	ask    *kmsg.FetchRequestTopicPartition
	answer *kmsg.FetchResponseTopicPartition
	broker metadata.BrokerID
	from   metadata.Offset

	arrived, deadline time.Time
	confirmed         bool // this node's state was the latest at some time since the request arrived
}

func serveFetch(c *call, req *kmsg.FetchRequest, resp *kmsg.FetchResponse) error {
	if len(req.Topics) != 1 || len(req.Topics[0].Partitions) != 1 || req.Topics[0].Partitions[0].Partition != 0 ||
		req.Topics[0].Topic != wire.MetadataTopic && req.Topics[0].TopicID != metadataTopicID {
		return kerr.InvalidRequest
	}
	topic := &req.Topics[0]
	resp.Topics = []kmsg.FetchResponseTopic{{
		Topic: topic.Topic, TopicID: topic.TopicID,
		Partitions: []kmsg.FetchResponseTopicPartition{kmsg.NewFetchResponseTopicPartition()},
	}}
	f := fetcher{call: c, req: req, ask: &topic.Partitions[0], answer: &resp.Topics[0].Partitions[0], arrived: time.Now()}
	f.broker, f.from = metadata.BrokerID(req.ReplicaState.ID), metadata.Offset(f.ask.FetchOffset)
	if req.Version < 15 {
		f.broker = metadata.BrokerID(req.ReplicaID)
	}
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

// asLeader answers with records, or waits for a change and returns false.
func (f *fetcher) asLeader(leader *writer.Leader) (answered bool, err error) {
	more := leader.Released()
	released := leader.ISR.Throttle.Released()
	image := f.controller().FSM.Image()
	provenance := f.provenance(image.State)
	switch {
	case provenance == metadata.Ahead && !f.confirmed:
		f.confirmed = leader.Do(func(*metadata.Draft) bool { return true }) == nil
		return false, nil
	case provenance == metadata.Ahead || provenance == metadata.Foreign:
		return false, f.turnAway(image.State)
	case image.Leader != leader.NodeID:
		<-leader.Done() // deposed, and about to notice
		return false, nil
	}
	f.name(image.State)
	if f.ask.CurrentLeaderEpoch != image.Epoch() {
		return f.wrongEpoch(image.State, leader.Done()), nil
	}
	f.answer.LogStartOffset = int64(image.Feed.Start())
	if provenance == metadata.Inherited || f.from < image.Feed.Start() {
		leader.ISR.Throttle.NoteReload(image.Broker(f.broker), time.Now())
		id, err := leader.OfferSnapshot(image)
		f.answer.SnapshotID.EndOffset, f.answer.SnapshotID.Epoch = id.EndOffset, id.Epoch
		return true, f.failed(err)
	}

	now := time.Now()
	horizon := leader.Readers.Fetched(f.broker, f.ask.ReplicaDirectoryID, f.from, released, now, func(seen metadata.Offset) metadata.Offset {
		return leader.Horizon(image.State, released, f.broker, seen, now)
	})
	knowsHorizon := f.req.Version < 18 || f.ask.HighWatermark >= int64(horizon)
	if horizon == f.from && knowsHorizon && f.wait(f.deadline, more, leader.Done(), nil) {
		return false, nil
	}
	f.answer.HighWatermark = int64(horizon)
	f.answer.RecordBatches, err = leader.Encoder.Read(image.State, image.Feed, f.from, horizon, min(int(f.req.MaxBytes), maxFetchBytes))
	if f.answer.RecordBatches == nil {
		f.answer.RecordBatches = []byte{}
	}
	return true, f.failed(err)
}

func (f *fetcher) wrongEpoch(s *metadata.State, deposed <-chan struct{}) (answered bool) {
	if f.ask.CurrentLeaderEpoch < s.Epoch() {
		f.answer.ErrorCode = kerr.FencedLeaderEpoch.Code
		return true
	}
	if f.wait(f.deadline, deposed, nil, nil) {
		return false
	}
	f.server.complain(fmt.Sprint("epoch ", f.broker), "a broker has heard of a later epoch than this leader's, from a newer leader or from another quorum",
		"broker", f.broker, "its_epoch", f.ask.CurrentLeaderEpoch, "our_epoch", s.Epoch())
	f.answer.ErrorCode = kerr.UnknownLeaderEpoch.Code
	return true
}

// asFollower names the leader, or waits for a change and returns false.
func (f *fetcher) asFollower() (answered bool, err error) {
	c := f.controller()
	applied, elected, leading := c.FSM.Changed(), c.Raft.Changed(), c.Changed()
	if c.Leader() != nil {
		return false, nil
	}
	state, until := f.state(), f.deadline
	provenance := f.provenance(state)
	if c.Raft.CaughtUp() && provenance == metadata.Foreign {
		return false, f.turnAway(state)
	}
	id, term, known := c.Raft.Leader()
	canName := c.Raft.CaughtUp() && provenance != metadata.Ahead && f.ask.CurrentLeaderEpoch <= state.Epoch() &&
		known && id != c.Shared.NodeID && id == state.Leader && state.EpochBase+int32(term) == state.Epoch()
	if doubt := f.arrived.Add(doubtWait); canName && doubt.Before(until) {
		until = doubt
	}
	switch {
	case canName && f.ask.CurrentLeaderEpoch < state.Epoch():
		f.answer.ErrorCode = kerr.FencedLeaderEpoch.Code
	case f.wait(until, applied, elected, leading):
		return false, nil
	case canName:
		f.answer.ErrorCode = kerr.NotLeaderForPartition.Code
	default:
		return false, kerr.BrokerNotAvailable // a broker takes this for a lost connection, and tries another node
	}
	f.name(state)
	return true, nil
}

func (f *fetcher) provenance(s *metadata.State) metadata.Provenance {
	if ours := f.controller().Raft.ClusterID(); f.req.ClusterID != nil && ours != "" && *f.req.ClusterID != ours {
		return metadata.Foreign
	}
	if f.missedByRestore(s) {
		return metadata.Foreign
	}
	return s.Provenance(f.from, f.ask.LastFetchedEpoch)
}

// missedByRestore reports whether the broker joined the earlier quorum after
// the state that was restored, which then names none of its logs.
func (f *fetcher) missedByRestore(s *metadata.State) bool {
	return s.Inherited.Restored && !s.EverRegistered(f.broker) && s.Provenance(f.from, f.ask.LastFetchedEpoch) == metadata.Inherited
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

func (f *fetcher) name(s *metadata.State) {
	f.answer.CurrentLeader.LeaderID, f.answer.CurrentLeader.LeaderEpoch = s.Leader, s.Epoch()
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
	f.server.complain("feed", "cannot serve the metadata log", "broker", f.broker, "error", err)
	f.wait(f.deadline, nil, nil, nil)
	return kerr.BrokerNotAvailable
}

func (f *fetcher) turnAway(s *metadata.State) error {
	reason := fmt.Sprintf("its metadata log ends at offset %d in epoch %d, which this quorum (epochs %d to %d) never wrote",
		f.from, f.ask.LastFetchedEpoch, s.EpochBase, s.Epoch())
	if f.missedByRestore(s) {
		reason = "the state that this quorum was restored from is older than the broker's first registration"
	}
	if ours := f.controller().Raft.ClusterID(); f.req.ClusterID != nil && *f.req.ClusterID != ours {
		reason = fmt.Sprintf("it belongs to cluster %.100q, and this is %q", *f.req.ClusterID, ours)
	}
	f.refuseStranger(int32(f.broker), reason)
	f.wait(f.deadline, nil, nil, nil)
	return kerr.InconsistentClusterID
}
