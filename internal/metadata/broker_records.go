package metadata

import (
	"slices"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
)

func (s *State) registerBroker(r *kraft.RegisterBroker) {
	b := &Broker{
		ID: BrokerID(r.BrokerID), Epoch: r.BrokerEpoch, Incarnation: r.IncarnationID,
		Endpoints: r.Endpoints, Features: r.Features, Rack: r.Rack,
		Fenced: r.Fenced, ShuttingDown: r.InControlledShutdown, Dirs: r.LogDirs, Cordoned: r.CordonedLogDirs,
		BrokerStatus: BrokerStatus{FencedAt: s.End, OpenedAt: NotOpened},
	}
	before := s.Broker(b.ID)
	b.Drained = before != nil && before.Drained
	switch {
	case before == nil:
	case before.Incarnation == b.Incarnation:
		b.BrokerStatus = before.BrokerStatus
	default:
		b.Reconciling, b.Unclean = before.Reconciling, before.Unclean
		if before.Fenced {
			b.FencedAt = before.FencedAt
		}
	}
	s.brokers.put(b.ID, b)
	s.brokers.known.Set(s.editor, b.ID, struct{}{})
	s.AwaitsFirstBroker = false
}

func (s *State) changeBroker(r *kraft.BrokerRegistrationChange) error {
	before, err := s.BrokerAt(BrokerID(r.BrokerID), r.BrokerEpoch)
	if err != nil {
		return faultf("%v", err)
	}
	b := *before
	if r.Fenced != 0 {
		b.Fenced = r.Fenced == kraft.Fence
	}
	if b.Fenced && !before.Fenced {
		b.FencedAt = s.End
	}
	b.ShuttingDown = b.ShuttingDown || r.InControlledShutdown == kraft.EnterControlledShutdown
	if len(r.LogDirs) > 0 {
		b.Dirs = r.LogDirs
	}
	if r.CordonedLogDirs != nil {
		b.Cordoned = r.CordonedLogDirs
	}
	s.brokers.put(b.ID, &b)
	return nil
}

func (s *State) unregisterBroker(r *kraft.UnregisterBroker) error {
	b, err := s.BrokerAt(BrokerID(r.BrokerID), r.BrokerEpoch)
	if err != nil {
		return faultf("%v", err)
	}
	s.brokers.put(b.ID)
	return nil
}

// MarkBroker sets a broker's status.
type MarkBroker struct {
	Broker BrokerID
	BrokerStatus
}

func (r *MarkBroker) kind() kind   { return kindMarkBroker }
func (r *MarkBroker) offsets() int { return 0 }

func (r *MarkBroker) walk(c *codec) {
	number(c, &r.Broker)
	flags(c, &r.Reconciling, &r.Unclean)
	number(c, &r.Leaving)
	number(c, &r.FencedAt)
	number(c, &r.ReconciledAt)
	number(c, &r.OpenedAt)
	list(c, &r.FailedDirs, c.id)
}

func (r *MarkBroker) apply(s *State) error {
	before := s.Broker(r.Broker)
	if before == nil {
		return faultf("broker %d is not registered", r.Broker)
	}
	b := *before
	b.BrokerStatus = r.BrokerStatus
	b.FailedDirs = slices.Clip(b.FailedDirs) // so that appending to it copies
	s.brokers.put(b.ID, &b)
	return nil
}
