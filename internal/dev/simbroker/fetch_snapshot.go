package simbroker

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/client"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/wire"
)

// download is a snapshot that has arrived up to position.
type download struct {
	id       kraft.SnapshotID
	position int64
	data     []byte // stays empty if nobody will read it
}

// fetchSnapshot gets one chunk. Any failure drops the download, and the next
// Fetch learns which snapshot to ask for then.
func (f *fetcher) fetchSnapshot(ctx context.Context, conn *client.Conn) error {
	d := f.download
	f.download = nil
	var resp kmsg.FetchSnapshotResponse
	if err := conn.RequestInto(ctx, f.snapshotRequest(d), &resp); err != nil {
		return err
	}
	if err := kerr.ErrorForCode(resp.ErrorCode); err != nil {
		return err
	}
	if len(resp.Topics) != 1 || len(resp.Topics[0].Partitions) != 1 {
		return fault("a FetchSnapshot response does not hold exactly one partition")
	}
	chunk := &resp.Topics[0].Partitions[0]
	if err := f.follow(chunk.CurrentLeader.LeaderID, chunk.CurrentLeader.LeaderEpoch); err != nil {
		return err
	}
	if err := kerr.ErrorForCode(chunk.ErrorCode); err != nil {
		return err
	}
	id := kraft.SnapshotID{EndOffset: chunk.SnapshotID.EndOffset, Epoch: chunk.SnapshotID.Epoch}
	if id != d.id || chunk.Position != d.position {
		return fault("asked for snapshot %v at byte %d, and got %v at %d", d.id, d.position, id, chunk.Position)
	}
	d.position += int64(len(chunk.Bytes))
	if f.log.readsRecords() {
		d.data = append(d.data, chunk.Bytes...)
	}
	if d.position < chunk.Size {
		f.download = d
		return nil
	}
	return f.log.load(d.id, d.data)
}

func (f *fetcher) snapshotRequest(d *download) *kmsg.FetchSnapshotRequest {
	return &kmsg.FetchSnapshotRequest{
		ClusterID: f.req.ClusterID,
		ReplicaID: f.ID(),
		MaxBytes:  fetchBytes,
		Topics: []kmsg.FetchSnapshotRequestTopic{{
			Topic: wire.MetadataTopic,
			Partitions: []kmsg.FetchSnapshotRequestTopicPartition{{
				CurrentLeaderEpoch: f.Status().LeaderEpoch,
				SnapshotID:         kmsg.FetchSnapshotRequestTopicPartitionSnapshotID{EndOffset: d.id.EndOffset, Epoch: d.id.Epoch},
				Position:           d.position,
				ReplicaDirectoryID: f.config.LogDirs[0],
			}},
		}},
	}
}
