package metadata

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kraft"
)

func (r *Kafka) apply(s *State) error {
	switch r := r.Record.(type) {
	case *kraft.NoOp, *kraft.BeginTransaction, *kraft.EndTransaction:
	case *kraft.KRaftVersion:
		s.KRaftVersion = r.Level
	case *kraft.Voters:
		s.Voters, s.VotersAt = r.Voters, s.End
	case *kraft.FeatureLevel:
		s.setFeature(r.Name, r.Level)
	case *kraft.RegisterBroker:
		s.registerBroker(r)
	case *kraft.BrokerRegistrationChange:
		return s.changeBroker(r)
	case *kraft.UnregisterBroker:
		return s.unregisterBroker(r)
	case *kraft.Topic:
		return s.createTopic(r.TopicID, r.Name)
	case *kraft.Config:
		return s.setConfig(Resource{kmsg.ConfigResourceType(r.ResourceType), r.ResourceName}, r.Name, r.Value)
	case *kraft.ProducerIDs:
		if r.NextProducerID <= s.NextProducerID {
			return faultf("producer ids up to %d have been given out, not only %d", s.NextProducerID, r.NextProducerID)
		}
		s.NextProducerID = r.NextProducerID
	default:
		return faultf("a %s record has no place in this log", r.Type())
	}
	return nil
}
