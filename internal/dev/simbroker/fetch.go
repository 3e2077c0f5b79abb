package simbroker

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/client"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/wire"
)

// What a stock broker asks for.
const (
	fetchWaitMillis = 500
	fetchBytes      = 1 << 20
)

// errFault marks what a broker cannot survive.
var errFault = errors.New("the controller broke the protocol")

func fault(format string, args ...any) error {
	return fmt.Errorf("%w: %w", errFault, fmt.Errorf(format, args...))
}

// fetcher follows the metadata log, as an observer of the quorum.
type fetcher struct {
	*Broker
	channel  *channel
	req      kmsg.FetchRequest
	resp     kmsg.FetchResponse
	download *download // nil unless a snapshot is on its way
}

func newFetcher(b *Broker) *fetcher {
	f := &fetcher{Broker: b, channel: b.controllers.channel(b.config.RequestTimeout), req: kmsg.NewFetchRequest()}
	f.req.ClusterID = new(b.config.ClusterID.String())
	f.req.ReplicaID, f.req.ReplicaState.ID = b.ID(), b.ID()
	f.req.MaxWaitMillis, f.req.MaxBytes = int32(min(fetchWaitMillis, b.config.RequestTimeout.Milliseconds()/4)), fetchBytes
	partition := kmsg.NewFetchRequestTopicPartition()
	partition.ReplicaDirectoryID = b.config.LogDirs[0]
	f.req.Topics = []kmsg.FetchRequestTopic{
		{Topic: wire.MetadataTopic, TopicID: [16]byte{15: 1}, Partitions: []kmsg.FetchRequestTopicPartition{partition}},
	}
	return f
}

// run returns nil when ctx ends, and otherwise a fault.
func (f *fetcher) run(ctx context.Context) error {
	defer f.channel.close()
	failing := false
	for f.log.awaitUnpaused(ctx) {
		step := f.fetch
		if f.download != nil {
			step = f.fetchSnapshot
		}
		err := f.channel.try(ctx, step)
		if errors.Is(err, errFault) {
			return err
		}
		if ctx.Err() == nil && (err != nil || failing) {
			f.config.Logger.Debug("fetched", "controller", f.channel.address, "error", err)
			f.board.update(func(s *Status) { s.FetchErr = err })
		}
		failing = err != nil
	}
	return nil
}

func (f *fetcher) fetch(ctx context.Context, conn *client.Conn) error {
	ask := &f.req.Topics[0].Partitions[0]
	ask.CurrentLeaderEpoch, ask.HighWatermark = f.Status().LeaderEpoch, f.log.highWatermark
	ask.FetchOffset, ask.LastFetchedEpoch = f.log.end()
	if err := conn.RequestInto(ctx, &f.req, &f.resp); err != nil {
		return err
	}
	if err := kerr.ErrorForCode(f.resp.ErrorCode); err != nil {
		return err
	}
	if len(f.resp.Topics) != 1 || len(f.resp.Topics[0].Partitions) != 1 {
		return fault("a Fetch response does not hold exactly one partition")
	}
	for _, node := range f.resp.Brokers {
		f.controllers.learn(node.NodeID, net.JoinHostPort(node.Host, strconv.Itoa(int(node.Port))))
	}
	answer := &f.resp.Topics[0].Partitions[0]
	if err := f.follow(answer.CurrentLeader.LeaderID, answer.CurrentLeader.LeaderEpoch); err != nil {
		return err
	}
	return f.handle(answer)
}

func (f *fetcher) handle(answer *kmsg.FetchResponseTopicPartition) error {
	switch {
	case answer.ErrorCode == kerr.InvalidRequest.Code:
		return fault("Fetch was answered with %w", kerr.InvalidRequest)
	case answer.ErrorCode != 0:
		return f.redirect(answer.ErrorCode)
	case answer.DivergingEpoch.Epoch >= 0:
		return f.log.truncate(answer.DivergingEpoch.EndOffset, answer.DivergingEpoch.Epoch)
	case answer.SnapshotID.EndOffset >= 0:
		f.download = &download{id: kraft.SnapshotID{EndOffset: answer.SnapshotID.EndOffset, Epoch: answer.SnapshotID.Epoch}}
		return nil
	default:
		return f.log.append(answer.RecordBatches, answer.HighWatermark)
	}
}

// redirect keeps the connection if the leader itself only had news of its epoch.
func (f *fetcher) redirect(code int16) error {
	leader, known := f.controllers.after("", 0)
	news := f.Status().LeaderEpoch > f.req.Topics[0].Partitions[0].CurrentLeaderEpoch
	if code == kerr.FencedLeaderEpoch.Code && news && known && leader == f.channel.address {
		return nil
	}
	return kerr.ErrorForCode(code)
}

// follow takes note of the leader that a response names.
func (f *fetcher) follow(leader, epoch int32) error {
	known := f.Status()
	switch {
	case epoch < known.LeaderEpoch:
		return fmt.Errorf("%s is in epoch %d, and the broker has seen %d", f.channel.address, epoch, known.LeaderEpoch)
	case epoch == known.LeaderEpoch && leader < 0:
		return nil
	case epoch == known.LeaderEpoch && known.LeaderID >= 0 && leader != known.LeaderID:
		return fault("epoch %d has two leaders, %d and %d", epoch, known.LeaderID, leader)
	}
	f.controllers.setLeader(leader)
	if epoch != known.LeaderEpoch || leader != known.LeaderID {
		f.board.update(func(s *Status) { s.LeaderID, s.LeaderEpoch = leader, epoch })
	}
	return nil
}
