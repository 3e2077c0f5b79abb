package transport

import (
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/fsm"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/kafka/wire"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/raftnode"
)

type replicaState = kmsg.DescribeQuorumResponseTopicPartitionReplicaState

// DescribeQuorum is answered by the leader, in the offsets that brokers have
// been allowed to see.
func describeQuorum() api {
	return define(terms{max: 2, needs: kmsg.ACLOperationDescribe, forwarded: true}, serveDescribeQuorum,
		func(_ *kmsg.DescribeQuorumRequest, resp *kmsg.DescribeQuorumResponse, err error) {
			if !errors.Is(err, kerr.NotController) {
				resp.ErrorCode, resp.ErrorMessage = request.Outcome(err)
				return
			}
			log := kmsg.NewDescribeQuorumResponseTopicPartition()
			log.ErrorCode, log.ErrorMessage = kerr.NotLeaderForPartition.Code, new(err.Error())
			resp.Topics = []kmsg.DescribeQuorumResponseTopic{
				{Topic: wire.MetadataTopic, Partitions: []kmsg.DescribeQuorumResponseTopicPartition{log}},
			}
		})
}

func serveDescribeQuorum(c *call, req *kmsg.DescribeQuorumRequest, resp *kmsg.DescribeQuorumResponse) error {
	if len(req.Topics) != 1 || req.Topics[0].Topic != wire.MetadataTopic ||
		len(req.Topics[0].Partitions) != 1 || req.Topics[0].Partitions[0].Partition != 0 {
		refuseOtherLogs(req, resp)
		return nil
	}
	leader, err := c.leader()
	if err != nil {
		return err
	}
	released, image, now := leader.Feed.Throttle.Released(), c.server.config.FSM.Image(), time.Now()
	log := kmsg.DescribeQuorumResponseTopicPartition{LeaderID: image.Leader, LeaderEpoch: image.Epoch(), HighWatermark: int64(released)}
	for _, m := range c.raft().Members() {
		if m.ID == c.server.config.Rules.NodeID {
			m.LastContact, m.LastCaughtUp = now, now
		}
		state := replicaState{
			ReplicaID: m.ID, ReplicaDirectoryID: m.Profile.Directory, LogEndOffset: int64(min(released, memberOffset(image, m))),
			LastFetchTimestamp: millis(m.LastContact), LastCaughtUpTimestamp: millis(m.LastCaughtUp),
		}
		if m.Voter {
			log.CurrentVoters = append(log.CurrentVoters, state)
		} else {
			log.Observers = append(log.Observers, state)
		}
	}
	for _, r := range leader.Feed.Readers.List(now) {
		log.Observers = append(log.Observers, replicaState{
			ReplicaID: int32(r.ID), ReplicaDirectoryID: r.Directory, LogEndOffset: int64(r.End),
			LastFetchTimestamp: millis(r.LastFetch), LastCaughtUpTimestamp: millis(r.LastCaughtUp),
		})
	}
	resp.Topics = []kmsg.DescribeQuorumResponseTopic{{Topic: wire.MetadataTopic, Partitions: []kmsg.DescribeQuorumResponseTopicPartition{log}}}
	for _, voter := range image.Voters {
		node := kmsg.DescribeQuorumResponseNode{NodeID: voter.ID}
		for _, e := range voter.Endpoints {
			node.Listeners = append(node.Listeners, kmsg.DescribeQuorumResponseNodeListener{Name: e.Name, Host: e.Host, Port: e.Port})
		}
		resp.Nodes = append(resp.Nodes, node)
	}
	return nil
}

func refuseOtherLogs(req *kmsg.DescribeQuorumRequest, resp *kmsg.DescribeQuorumResponse) {
	for _, topic := range req.Topics {
		result := kmsg.DescribeQuorumResponseTopic{Topic: topic.Topic}
		for _, p := range topic.Partitions {
			result.Partitions = append(result.Partitions,
				kmsg.DescribeQuorumResponseTopicPartition{Partition: p.Partition, ErrorCode: kerr.UnknownTopicOrPartition.Code})
		}
		resp.Topics = append(resp.Topics, result)
	}
}

// memberOffset is an offset that a member has at least reached. It lags by
// Raft entries, of which not all have records for brokers.
func memberOffset(image *fsm.Image, m raftnode.Member) metadata.Offset {
	segments := image.Feed.Segments()
	switch {
	case m.Lag == 0:
		return image.End
	case m.Lag > uint64(len(segments)):
		return -1
	}
	return segments[len(segments)-int(m.Lag)].Start
}

func millis(t time.Time) int64 {
	if t.IsZero() {
		return -1
	}
	return t.UnixMilli()
}

// endpointOf returns a voter's address for the listener that a call came in on.
func (c *call) endpointOf(voter kraft.Voter) (kraft.VoterEndpoint, bool) {
	i := slices.IndexFunc(voter.Endpoints, func(e kraft.VoterEndpoint) bool { return e.Name == c.listener })
	if i < 0 {
		return kraft.VoterEndpoint{}, false
	}
	return voter.Endpoints[i], true
}
