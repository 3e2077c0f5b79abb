package transport

import (
	"fmt"
	"io"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/feed"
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
	resp.Topics = []kmsg.FetchSnapshotResponseTopic{{
		Topic: req.Topics[0].Topic, Partitions: []kmsg.FetchSnapshotResponseTopicPartition{kmsg.NewFetchSnapshotResponseTopicPartition()},
	}}
	answer := &resp.Topics[0].Partitions[0]
	answer.Partition, answer.Bytes = ask.Partition, []byte{}
	answer.CurrentLeader.LeaderID, answer.CurrentLeader.LeaderEpoch = -1, ask.CurrentLeaderEpoch
	if req.Topics[0].Topic != wire.MetadataTopic || ask.Partition != 0 {
		answer.ErrorCode = kerr.UnknownTopicOrPartition.Code
		return nil
	}
	snapshot, err := c.findSnapshot(ask, answer)
	if err != nil {
		answer.ErrorCode = request.Code(err)
		return nil
	}
	answer.SnapshotID.EndOffset, answer.SnapshotID.Epoch = snapshot.ID.EndOffset, snapshot.ID.Epoch
	answer.Size, answer.Position = snapshot.Size, ask.Position
	size := min(max(int64(req.MaxBytes), 1), maxFetchBytes, snapshot.Size-ask.Position)
	c.streamBytes(resp, &answer.Bytes, snapshotPart(snapshot, ask.Position, size))
	return nil
}

func (c *call) findSnapshot(
	ask *kmsg.FetchSnapshotRequestTopicPartition, answer *kmsg.FetchSnapshotResponseTopicPartition,
) (feed.Snapshot, error) {
	leader, state := c.controller().Leader(), c.state()
	if leader == nil || ask.CurrentLeaderEpoch != state.Epoch() {
		return feed.Snapshot{}, kerr.SnapshotNotFound
	}
	answer.CurrentLeader.LeaderID = state.Leader
	snapshot, err := leader.Feed.Snapshots.Find(kraft.SnapshotID{EndOffset: ask.SnapshotID.EndOffset, Epoch: ask.SnapshotID.Epoch})
	if err != nil {
		return snapshot, kerr.SnapshotNotFound
	}
	if ask.Position < 0 || ask.Position >= snapshot.Size {
		return snapshot, kerr.PositionOutOfRange
	}
	return snapshot, nil
}

// snapshotPart reads the file as it is sent. If the snapshot is dropped meanwhile the
// connection closes, and the broker's next request learns that it is gone.
func snapshotPart(snapshot feed.Snapshot, from, size int64) wire.Stream {
	return wire.Stream{Size: int(size), Write: func(w io.Writer) error {
		for at, end := from, from+size; at < end; at += wire.ChunkBytes {
			chunk, err := snapshot.Read(at, int(min(end-at, wire.ChunkBytes)))
			if err != nil {
				return fmt.Errorf("read a snapshot for a broker: %w", err)
			}
			if _, err := w.Write(chunk); err != nil {
				return err
			}
		}
		return nil
	}}
}
