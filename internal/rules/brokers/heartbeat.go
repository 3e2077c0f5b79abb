package brokers

import (
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/deletion"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
)

// Hear renews a broker's session, and answers its heartbeat from a committed
// state. If the heartbeat calls for a change it returns false, and Heartbeat
// must decide it. Any goroutine may call it.
func (r *Rules) Hear(s *metadata.State, req *kmsg.BrokerHeartbeatRequest, resp *kmsg.BrokerHeartbeatResponse, now time.Time) bool {
	h, err := readHeartbeat(s, req)
	if err != nil {
		return false // only a commit proves that this node's state is the latest
	}
	r.Sessions.renew(h.Broker, h.offset, h.serving(), now)
	if h.opens() || h.failedDirs() != nil || h.cordons(s) || r.nextMove(s, h) != stay {
		return false
	}
	r.answer(s, h, resp)
	return true
}

// Heartbeat decides a heartbeat that Hear could not answer.
func (r *Rules) Heartbeat(d *metadata.Draft, req *kmsg.BrokerHeartbeatRequest, resp *kmsg.BrokerHeartbeatResponse) {
	h, err := readHeartbeat(&d.State, req)
	if err != nil {
		resp.ErrorCode = request.Code(err)
		return
	}
	because(d, h.ID, "a heartbeat of broker %d")
	if h.opens() {
		h.Broker = mark(d, h.ID, func(s *metadata.BrokerStatus) { s.OpenedAt = h.offset })
	}
	if failed := h.failedDirs(); failed != nil {
		because(d, h.ID, "a log directory of broker %d failed")
		r.failDirs(d, h.Broker, failed)
		h.Broker = d.Broker(h.ID)
	}
	if h.cordons(&d.State) {
		amend(d, h.Broker, kraft.BrokerRegistrationChange{CordonedLogDirs: ids(req.CordonedLogDirs)})
	}
	r.move(d, h)
	h.Broker = d.Broker(h.ID)
	if h.Broker == nil {
		resp.ErrorCode = kerr.StaleBrokerEpoch.Code // its unregistration has just ended
		return
	}
	r.answer(&d.State, h, resp)
}

// because states a cause that a broker has reported. The reason has a place for its id.
func because(d *metadata.Draft, id metadata.BrokerID, reason string) {
	d.Because(metadata.Cause{Reason: fmt.Sprintf(reason, id), By: fmt.Sprintf("broker %d", id)})
}

// heartbeat is a request beside the broker that sent it.
type heartbeat struct {
	*metadata.Broker
	req    *kmsg.BrokerHeartbeatRequest
	offset metadata.Offset
}

func readHeartbeat(s *metadata.State, req *kmsg.BrokerHeartbeatRequest) (heartbeat, error) {
	b, err := s.BrokerAt(metadata.BrokerID(req.BrokerID), req.BrokerEpoch)
	h := heartbeat{Broker: b, req: req, offset: metadata.Offset(req.CurrentMetadataOffset)}
	if h.offset >= s.End || h.offset < 0 {
		h.offset = -1 // not an offset of this log, so it proves nothing
	}
	return h, err
}

// serving reports whether the broker has opened its logs. Until then it
// reports offsets that it has read but not acted on.
func (h heartbeat) serving() bool { return !h.req.WantFence && h.offset >= 0 }

func (h heartbeat) opens() bool { return h.serving() && h.OpenedAt == metadata.NotOpened }

func (h heartbeat) failedDirs() (failed []uuid.UUID) {
	for _, dir := range h.Dirs {
		if slices.Contains(h.req.OfflineLogDirs, [16]byte(dir)) && !slices.Contains(h.FailedDirs, dir) {
			failed = append(failed, dir)
		}
	}
	return failed
}

func (h heartbeat) cordons(s *metadata.State) bool {
	if h.req.CordonedLogDirs == nil || s.Level() < kraft.LevelCordonedDirs {
		return false
	}
	reported, known := ids(h.req.CordonedLogDirs), slices.Clone(h.Cordoned)
	slices.SortFunc(reported, uuid.UUID.Compare)
	slices.SortFunc(known, uuid.UUID.Compare)
	return h.Cordoned == nil || !slices.Equal(reported, known)
}

// caughtUp reports whether the broker has read all that concerns its start.
func (h heartbeat) caughtUp() bool {
	return int64(h.offset) >= h.Epoch && (!h.Fenced || !h.Reconciling && h.offset >= h.ReconciledAt)
}

type move uint8

const (
	stay move = iota
	unfence
	fence
	shutDown
)

func (r *Rules) nextMove(s *metadata.State, h heartbeat) move {
	switch {
	case h.Leaving != metadata.Staying:
	case h.Fenced:
		if h.serving() && h.caughtUp() && !h.req.WantShutdown && !h.ShuttingDown {
			return unfence
		}
	case h.ShuttingDown:
		if !h.Reconciling && r.activeBrokersHaveRead(s, h.ReconciledAt) {
			return fence
		}
	case h.req.WantShutdown && !h.req.WantFence && s.Load(h.ID).Leaders > 0:
		return shutDown
	case h.req.WantShutdown || h.req.WantFence:
		return fence
	}
	return stay
}

// activeBrokersHaveRead reports whether the brokers that take over from one
// that is shutting down know that they lead.
func (r *Rules) activeBrokersHaveRead(s *metadata.State, offset metadata.Offset) bool {
	return !slices.ContainsFunc(s.Brokers(), func(b *metadata.Broker) bool {
		session, _ := r.Sessions.Of(b)
		return b.Active() && session.Offset < offset
	})
}

func (r *Rules) move(d *metadata.Draft, h heartbeat) {
	switch b := h.Broker; r.nextMove(&d.State, h) {
	case stay:
	case unfence:
		because(d, b.ID, "broker %d is ready")
		r.Log.Info("unfencing a broker", "broker", b.ID, "epoch", b.Epoch)
		amend(d, b, kraft.BrokerRegistrationChange{Fenced: kraft.Unfence})
		r.changeStatus(d, b.ID, func(*metadata.BrokerStatus) {})
	case shutDown:
		because(d, b.ID, "broker %d is shutting down")
		r.Log.Info("moving leaders off a broker that is shutting down", "broker", b.ID, "leaders", d.Load(b.ID).Leaders)
		amend(d, b, kraft.BrokerRegistrationChange{InControlledShutdown: kraft.EnterControlledShutdown})
		r.changeStatus(d, b.ID, func(*metadata.BrokerStatus) {})
	case fence:
		reason := "broker %d asked to be fenced"
		if h.req.WantShutdown {
			reason = "broker %d is shutting down"
		}
		because(d, b.ID, reason)
		r.Log.Info("fencing a broker at its own request", "broker", b.ID)
		r.depart(d, b, metadata.ToFence)
	}
}

func (r *Rules) answer(s *metadata.State, h heartbeat, resp *kmsg.BrokerHeartbeatResponse) {
	hold, held := deletion.Hold(s, h.ID, h.offset+1)
	resp.IsCaughtUp = h.caughtUp() || held && hold == h.offset+1
	resp.IsFenced = h.Fenced
	resp.ShouldShutdown = h.Fenced && (h.req.WantShutdown || h.ShuttingDown)
	if resp.ShouldShutdown {
		r.Sessions.end(h.ID) // so that its next incarnation need not wait
	}
}
