package topics

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
)

// CreatePartitions decides a request, filling in the response.
func (r *Rules) CreatePartitions(d *metadata.Draft, caller request.Caller, req *kmsg.CreatePartitionsRequest, resp *kmsg.CreatePartitionsResponse) {
	type growth struct {
		name string
		layout
	}
	var (
		growths []growth
		taken   allowance
	)
	placer := r.placer(&d.State)
	repeated := request.Repeated(req.Topics, func(t *kmsg.CreatePartitionsRequestTopic) string { return t.Topic })
	answered := map[string]bool{}
	for _, ask := range req.Topics {
		if answered[ask.Topic] {
			continue
		}
		answered[ask.Topic] = true
		l, err := layout{}, request.Refuse(kerr.InvalidRequest, "The request names this topic more than once.")
		if !repeated[ask.Topic] {
			l, err = checkGrowth(&d.State, caller, ask, placer, &taken)
		}
		if err == nil && !req.ValidateOnly {
			growths = append(growths, growth{ask.Topic, l})
		}
		result := kmsg.CreatePartitionsResponseTopic{Topic: ask.Topic}
		result.ErrorCode, result.ErrorMessage = request.Outcome(err)
		resp.Topics = append(resp.Topics, result)
	}
	if len(growths) > 0 {
		d.Atomically(int(taken.partitions), func() {
			for _, g := range growths {
				r.addPartitions(d, d.TopicNamed(g.name), g.layout, placer)
			}
		})
	}
}

func checkGrowth(s *metadata.State, caller request.Caller, ask kmsg.CreatePartitionsRequestTopic, p *placer, taken *allowance) (l layout, err error) {
	t := s.TopicNamed(ask.Topic)
	switch {
	case !caller.May(kmsg.ACLOperationAlter, kmsg.ACLResourceTypeTopic, ask.Topic):
		return l, request.Refuse(kerr.TopicAuthorizationFailed, "%s may not alter this topic.", caller.Name())
	case t == nil:
		return l, request.Refuse(kerr.UnknownTopicOrPartition, "Topic %q does not exist.", ask.Topic)
	case t.Queued != nil:
		return l, request.Refuse(kerr.InvalidTopicException, "Topic %q is queued for deletion.", t.Name)
	case ask.Count <= t.Size():
		return l, request.Refuse(kerr.InvalidPartitions, "Topic %q has %d partitions, so %d is no increase.", t.Name, t.Size(), ask.Count)
	}
	first := t.Partition(0) // in mid-move its target says how wide it is meant to be
	l = layout{count: ask.Count - t.Size(), width: len(first.Replicas) - first.Count(metadata.Removing)}
	if ask.Assignment == nil {
		err = p.check(l.width)
	} else {
		l.manual, err = checkAssignments(s, ask.Assignment, l)
	}
	if err != nil {
		return l, err
	}
	if err := taken.take(l.count, l.width); err != nil {
		return l, err
	}
	return l, caller.Charge(int(l.count))
}

func checkAssignments(s *metadata.State, asked []kmsg.CreatePartitionsRequestTopicAssignment, l layout) (manual [][]metadata.BrokerID, err error) {
	if len(asked) != int(l.count) {
		return nil, request.Refuse(kerr.InvalidReplicaAssignment, "The request adds %d partitions, but assigns %d.", l.count, len(asked))
	}
	manual = make([][]metadata.BrokerID, len(asked))
	for i, assignment := range asked {
		if manual[i], err = checkNewPartition(s, assignment.Replicas, l.width); err != nil {
			return nil, err
		}
	}
	return manual, nil
}
