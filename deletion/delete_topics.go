package deletion

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
)

// DeleteTopics returns a function that decides a DeleteTopics request, filling
// in the response. It works until a draft is full and returns false, so that
// a request for thousands of topics lets others through; call it with later
// drafts until it returns true.
func (r Rules) DeleteTopics(by request.Caller, req *kmsg.DeleteTopicsRequest, resp *kmsg.DeleteTopicsResponse) func(*metadata.Draft) bool {
	decide := DeleteTopics(by, req, resp)
	return func(d *metadata.Draft) bool { return decide(r, d) }
}

// DeleteTopics is Rules.DeleteTopics for a goroutine other than the writer's,
// which it spares the work that needs no state.
func DeleteTopics(by request.Caller, req *kmsg.DeleteTopicsRequest, resp *kmsg.DeleteTopicsResponse) func(Rules, *metadata.Draft) bool {
	targets, repeated := metadata.Distinct(targetsOf(req), func(t *target) target { return *t })
	resp.Topics = make([]kmsg.DeleteTopicsResponseTopic, 0, len(targets))
	mixed := slices.ContainsFunc(targets, func(t *target) bool { return t.named != targets[0].named })
	answered := map[target]bool{} // along with the topic's name or id
	steppedAside := false
	return func(r Rules, d *metadata.Draft) bool {
		for len(targets) > 0 {
			t := *targets[0]
			if !steppedAside && t.isLarge(&d.State) {
				steppedAside = true // so that it takes turns with other large work, and not a place ahead of small requests
				return false
			}
			targets = targets[1:]
			var twice *metadata.Topic
			if mixed {
				twice = t.givenBothWays(&d.State, by, repeated)
			}
			switch {
			case answered[t]:
			case twice != nil:
				answered[target{named: true, name: twice.Name}], answered[target{id: twice.ID}] = true, true
				resp.Topics = append(resp.Topics, r.deleteOne(d, by, target{named: true, name: twice.Name, id: twice.ID}, req.Version))
			case repeated[t]:
				resp.Topics = append(resp.Topics, t.result(errRepeated))
			default:
				resp.Topics = append(resp.Topics, r.deleteOne(d, by, t, req.Version))
			}
			d.Spend(targetEffort)
			if d.Full() {
				break
			}
		}
		return len(targets) == 0
	}
}

var errRepeated = request.Refuse(kerr.InvalidRequest, "The request names this topic more than once.")

// targetEffort is what looking up a topic takes from a slice.
const targetEffort = 50

// target is a topic as a request gives it: by name or by id.
type target struct {
	named bool
	name  string
	id    uuid.UUID
}

func targetsOf(req *kmsg.DeleteTopicsRequest) (targets []target) {
	if req.Version < 6 {
		for _, name := range req.TopicNames {
			targets = append(targets, target{named: true, name: name})
		}
		return targets
	}
	for _, topic := range req.Topics {
		t := target{id: topic.TopicID}
		if topic.Topic != nil {
			t.named, t.name = true, *topic.Topic
		}
		targets = append(targets, t)
	}
	return targets
}

func (t target) find(s *metadata.State) *metadata.Topic {
	if t.named {
		return s.TopicNamed(t.name)
	}
	return s.Topic(t.id)
}

func (t target) isLarge(s *metadata.State) bool {
	topic := t.find(s)
	return topic != nil && topic.Size() > metadata.AtomicRecords
}

// givenBothWays returns the target's topic if the keys of given have it both
// by name and by id. It is then refused once, for having both.
func (t target) givenBothWays(s *metadata.State, caller request.Caller, given map[target]bool) *metadata.Topic {
	topic := t.find(s)
	if topic == nil {
		return nil
	}
	_, byName := given[target{named: true, name: topic.Name}]
	_, byID := given[target{id: topic.ID}]
	if !byName || !byID || !mayDelete(caller, topic.Name) {
		return nil
	}
	return topic
}

func mayDelete(caller request.Caller, topic string) bool {
	return caller.May(kmsg.ACLOperationDelete, kmsg.ACLResourceTypeCluster, request.ClusterResource) ||
		caller.May(kmsg.ACLOperationDelete, kmsg.ACLResourceTypeTopic, topic)
}

func (t target) result(err error) kmsg.DeleteTopicsResponseTopic {
	result := kmsg.DeleteTopicsResponseTopic{TopicID: t.id}
	if t.named {
		result.Topic = &t.name
	}
	result.ErrorCode, result.ErrorMessage = request.Outcome(err)
	return result
}

func (r Rules) deleteOne(d *metadata.Draft, caller request.Caller, t target, version int16) kmsg.DeleteTopicsResponseTopic {
	if !r.Enable && version < 3 {
		return t.result(request.Refuse(kerr.InvalidRequest, "Topic deletion is disabled by delete.topic.enable."))
	} else if !r.Enable {
		return t.result(errDisabled)
	}
	topic, err := t.resolve(&d.State, caller)
	if err != nil {
		return t.result(err)
	}
	t = target{named: true, name: topic.Name, id: topic.ID}
	if err := r.Check(&d.State, topic); err != nil {
		return t.result(err)
	}
	if err := caller.Charge(int(topic.Size())); err != nil {
		return t.result(err)
	}
	r.Delete(d, topic, caller.Name())
	return t.result(nil)
}

// resolve finds the topic that the caller may delete. A caller who may not
// describe a topic does not learn whether it exists, nor its name.
func (t *target) resolve(s *metadata.State, caller request.Caller) (*metadata.Topic, error) {
	if t.named != t.id.IsZero() {
		return nil, request.Refuse(kerr.InvalidRequest, "Give either the topic's name or its id.")
	}
	topic, name := s.TopicNamed(t.name), t.name
	if !t.named {
		topic = s.Topic(t.id)
		if topic == nil {
			return nil, request.Refuse(kerr.UnknownTopicID, "No topic has the id %s.", t.id)
		}
		name = topic.Name
	}
	anyTopic := caller.May(kmsg.ACLOperationDelete, kmsg.ACLResourceTypeCluster, request.ClusterResource)
	visible := anyTopic || caller.May(kmsg.ACLOperationDescribe, kmsg.ACLResourceTypeTopic, name)
	switch {
	case visible && topic == nil:
		return nil, request.Refuse(kerr.UnknownTopicOrPartition, "Topic %q does not exist.", name)
	case topic != nil && mayDelete(caller, name):
		return topic, nil
	case visible:
		t.named, t.name = true, name
	}
	return nil, request.Refuse(kerr.TopicAuthorizationFailed, "%s may not delete this topic.", caller.Name())
}

// Preview returns the topic that a caller's DeleteTopics would delete, or its refusal.
func (r Rules) Preview(s *metadata.State, caller request.Caller, name string) (*metadata.Topic, error) {
	topic, err := (&target{named: true, name: name}).resolve(s, caller)
	if err != nil {
		return nil, err
	}
	return topic, r.Check(s, topic)
}
