package simbroker

import (
	"context"
	"math"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
)

const (
	noCeiling = math.MaxInt64
	// eagerInterval is the pace while the broker waits to be let in or out.
	eagerInterval = 20 * time.Millisecond
)

// heart registers the broker and keeps its session alive.
type heart struct {
	*Broker
	ceiling     atomic.Int64 // on the offset that heartbeats report
	offlineDirs atomic.Pointer[[][16]byte]
	hurry       chan struct{}
	cleanEpoch  int64 // what Kafka's clean-shutdown file holds, or -1
}

func newHeart(b *Broker) *heart {
	h := &heart{Broker: b, hurry: make(chan struct{}, 1), cleanEpoch: -1}
	h.ceiling.Store(noCeiling)
	h.offlineDirs.Store(new([][16]byte))
	return h
}

func (h *heart) run(ctx context.Context) {
	ch := h.controllers.channel(h.config.RequestTimeout)
	ch.onError, ch.onExchange = h.report, h.config.OnExchange
	defer ch.close()
	if h.Await(ctx, func(s Status) bool { return s.LeaderID >= 0 }) != nil || !h.register(ctx, ch) {
		return
	}
	for ctx.Err() == nil {
		h.beat(ctx, ch)
		status, wait := h.Status(), h.config.HeartbeatInterval
		if status.Phase == Stopped {
			return
		}
		if status.HeartbeatErr == nil && (status.Phase != Running || status.Fenced) {
			wait = min(wait, eagerInterval)
		}
		select {
		case <-time.After(wait):
		case <-h.hurry:
		case <-ctx.Done():
		}
	}
}

func (h *heart) report(err error) {
	if err != nil {
		h.config.Logger.Debug("no session with the controller", "error", err)
	}
	h.board.update(func(s *Status) { s.HeartbeatErr = err })
}

// register reports false if ctx ended first.
func (h *heart) register(ctx context.Context, ch *channel) bool {
	const refusedBackoff = 100 * time.Millisecond
	for req := h.registration(); ; sleep(ctx, refusedBackoff) {
		resp, err := req.RequestWith(ctx, ch)
		if err != nil {
			return false
		}
		h.report(kerr.ErrorForCode(resp.ErrorCode))
		if resp.ErrorCode == 0 {
			h.board.update(func(s *Status) { s.Epoch = resp.BrokerEpoch })
			return true
		}
	}
}

func (h *heart) registration() *kmsg.BrokerRegistrationRequest {
	req := &kmsg.BrokerRegistrationRequest{
		BrokerID:            h.ID(),
		ClusterID:           h.config.ClusterID.String(),
		IncarnationID:       uuid.New(),
		Listeners:           []kmsg.BrokerRegistrationRequestListener{h.server.endpoint},
		LogDirs:             rawIDs(h.config.LogDirs),
		PreviousBrokerEpoch: h.cleanEpoch,
	}
	if h.config.Rack != "" {
		req.Rack = &h.config.Rack
	}
	for _, f := range h.features {
		req.Features = append(req.Features, kmsg.BrokerRegistrationRequestFeature{
			Name: f.Name, MinSupportedVersion: f.MinVersion, MaxSupportedVersion: f.MaxVersion,
		})
	}
	return req
}

func (h *heart) beat(ctx context.Context, ch *channel) {
	status, start := h.Status(), time.Now()
	req := &kmsg.BrokerHeartbeatRequest{
		BrokerID:              h.ID(),
		BrokerEpoch:           status.Epoch,
		CurrentMetadataOffset: min(status.Applied, h.ceiling.Load()),
		WantFence:             status.Phase == Starting,
		WantShutdown:          status.Phase == Stopping,
		OfflineLogDirs:        *h.offlineDirs.Load(),
	}
	resp, err := req.RequestWith(ctx, ch)
	if err != nil {
		return
	}
	if h.config.OnHeartbeat != nil {
		h.config.OnHeartbeat(time.Since(start))
	}
	if resp.ErrorCode != 0 {
		h.report(kerr.ErrorForCode(resp.ErrorCode))
		return
	}
	h.board.update(func(s *Status) { h.advance(s, req, resp) })
}

func (h *heart) advance(s *Status, req *kmsg.BrokerHeartbeatRequest, resp *kmsg.BrokerHeartbeatResponse) {
	s.Fenced, s.HeartbeatErr = resp.IsFenced, nil
	if !req.WantFence {
		s.Acknowledged = req.CurrentMetadataOffset
	}
	switch {
	case s.Phase == Starting && resp.IsCaughtUp:
		s.Phase, h.cleanEpoch = Running, -1 // a stock broker deletes the file as it opens its logs
	case s.Phase == Stopping && resp.ShouldShutdown:
		s.Phase, h.cleanEpoch = Stopped, s.Epoch
	}
}

func rawIDs(ids []uuid.UUID) (raw [][16]byte) {
	for _, id := range ids {
		raw = append(raw, id)
	}
	return raw
}
