package metadata

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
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
		return s.applyAdministrative(r)
	}
	return nil
}

func (s *State) applyAdministrative(r kraft.Record) error {
	switch r := r.(type) {
	case *kraft.AccessControlEntry:
		return s.addACL(r)
	case *kraft.RemoveAccessControlEntry:
		return s.removeACL(r.ID)
	case *kraft.UserScramCredential:
		s.credentials.scram.Set(s.editor, scramKey{r.Name, r.Mechanism}, r)
	case *kraft.RemoveUserScramCredential:
		s.credentials.scram.Delete(s.editor, scramKey{r.Name, r.Mechanism})
	case *kraft.DelegationToken:
		s.credentials.tokens.Set(s.editor, tokenID(r.TokenID), r)
	case *kraft.RemoveDelegationToken:
		s.credentials.tokens.Delete(s.editor, tokenID(r.TokenID))
	case *kraft.ClientQuota:
		return s.setQuota(r)
	case *kraft.RegisterController:
		s.controllers.Set(s.editor, controllerID(r.ControllerID), r)
	case *kraft.UnregisterController:
		return s.unregisterController(r.ControllerID)
	default:
		return faultf("a %s record has no place in this log", r.Type())
	}
	return nil
}
