package transport

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/kafka/wire"
)

// FetchSnapshot serves a chunk of a snapshot that Fetch has offered.
//
// The request has no position by which to tell a broker from another history.
// So a reply that has no chunk names no leader or epoch: it sends the broker
// back to Fetch.
func fetchSnapshot() api {
	return define(terms{max: 1, needs: kmsg.ACLOperationClusterAction}, serveFetchSnapshot,
		func(_ *kmsg.FetchSnapshotRequest, resp *kmsg.FetchSnapshotResponse, err error) {
			resp.ErrorCode = request.Code(err)
		})
}

func serveFetchSnapshot(c *call, req *kmsg.FetchSnapshotRequest, resp *kmsg.FetchSnapshotResponse) error {
	if ours := c.raft().ClusterID(); req.ClusterID != nil && ours != "" && *req.ClusterID != ours {
		return kerr.InconsistentClusterID
	}
	if len(req.Topics) != 1 || len(req.Topics[0].Partitions) != 1 {
		return kerr.InvalidRequest
	}
	ask := &req.Topics[0].Partitions[0]
	answer := kmsg.NewFetchSnapshotResponseTopicPartition()
	answer.Partition, answer.Bytes = ask.Partition, []byte{}
	answer.CurrentLeader.LeaderID, answer.CurrentLeader.LeaderEpoch = -1, ask.CurrentLeaderEpoch
	if req.Topics[0].Topic != wire.MetadataTopic || ask.Partition != 0 {
		answer.ErrorCode = kerr.UnknownTopicOrPartition.Code
	} else {
		answer.ErrorCode = request.Code(c.readSnapshot(ask, &answer, min(max(int(req.MaxBytes), 1), maxFetchBytes)))
	}
	resp.Topics = []kmsg.FetchSnapshotResponseTopic{{Topic: req.Topics[0].Topic, Partitions: []kmsg.FetchSnapshotResponseTopicPartition{answer}}}
	return nil
}

func (c *call) readSnapshot(ask *kmsg.FetchSnapshotRequestTopicPartition, answer *kmsg.FetchSnapshotResponseTopicPartition, maxBytes int) error {
	leader, state := c.controller().Leader(), c.state()
	if leader == nil || ask.CurrentLeaderEpoch != state.Epoch() {
		return kerr.SnapshotNotFound
	}
	answer.CurrentLeader.LeaderID = state.Leader
	snapshot, err := leader.Feed.Snapshots.Find(kraft.SnapshotID{EndOffset: ask.SnapshotID.EndOffset, Epoch: ask.SnapshotID.Epoch})
	if err != nil {
		return kerr.SnapshotNotFound
	}
	if ask.Position < 0 || ask.Position >= snapshot.Size {
		return kerr.PositionOutOfRange
	}
	chunk, err := snapshot.Read(ask.Position, maxBytes)
	if err != nil {
		c.server.complain("snapshot", "cannot read a snapshot for a broker", "error", err)
		return kerr.SnapshotNotFound
	}
	answer.SnapshotID.EndOffset, answer.SnapshotID.Epoch = snapshot.ID.EndOffset, snapshot.ID.Epoch
	answer.Size, answer.Position, answer.Bytes = snapshot.Size, ask.Position, chunk
	return nil
}
