package topics

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/policy"
)

// CreatePartitions returns the job that decides a request (KIP-195), filling in the response.
func CreatePartitions(caller request.Caller, req *kmsg.CreatePartitionsRequest, resp *kmsg.CreatePartitionsResponse) Job {
	asks, repeated := metadata.Distinct(req.Topics, func(t *kmsg.CreatePartitionsRequestTopic) string { return t.Topic })
	resp.Topics = make([]kmsg.CreatePartitionsResponseTopic, len(asks))
	items, records := metadata.NewItems(len(asks)), int64(0)
	for _, ask := range asks {
		records += max(0, int64(ask.Count))
	}
	items.Expect(records)
	spenders := map[bool]*spender{false: {Caller: caller}, true: {Caller: caller, dryRun: true}}
	return func(r *Rules, d *metadata.Draft) bool {
		return items.Decide(d, func(dryRun bool) metadata.Batch {
			return &growthBatch{
				Rules: r, spender: spenders[dryRun], draft: d, placer: r.placer(&d.State),
				policy:       r.Policy.For(&d.State, caller, dryRun || req.ValidateOnly),
				validateOnly: req.ValidateOnly, asks: asks, repeated: repeated, results: resp.Topics,
			}
		})
	}
}

// growth is more partitions for a topic, which have passed every check.
type growth struct {
	name string
	layout
}

// growthBatch gathers the topics that grow together. It implements metadata.Batch.
type growthBatch struct {
	*Rules
	*spender
	draft  *metadata.Draft
	placer *placer
	policy *policy.Policy

	validateOnly bool
	asks         []*kmsg.CreatePartitionsRequestTopic
	repeated     map[string]bool
	results      []kmsg.CreatePartitionsResponseTopic

	admitted []growth
	records  int
}

func (b *growthBatch) Decide(i int) (records int) {
	ask, result := b.asks[i], &b.results[i]
	b.draft.Spend(len(ask.Assignment) * assignmentEffort)
	l, err := b.admit(ask)
	result.Topic = ask.Topic
	result.ErrorCode, result.ErrorMessage = request.Outcome(err)
	if err != nil {
		return 0
	}
	b.admitted = append(b.admitted, growth{ask.Topic, l})
	b.records += int(l.count)
	return int(l.count)
}

func (b *growthBatch) Write() {
	if b.validateOnly {
		return
	}
	b.draft.Atomically(b.records, func() {
		for _, g := range b.admitted {
			b.addPartitions(b.draft, b.draft.TopicNamed(g.name), g.layout, b.placer)
		}
	})
}

func (b *growthBatch) admit(ask *kmsg.CreatePartitionsRequestTopic) (l layout, err error) {
	t := b.draft.TopicNamed(ask.Topic)
	switch {
	case b.repeated[ask.Topic]:
		return l, errRepeated
	case !b.May(kmsg.ACLOperationAlter, kmsg.ACLResourceTypeTopic, ask.Topic):
		return l, request.Refuse(kerr.TopicAuthorizationFailed, "%s may not alter this topic.", b.Name())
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
		err = b.placer.check(l.width)
	} else {
		l.manual, err = checkAssignments(&b.draft.State, ask.Assignment, l)
	}
	if err != nil {
		return l, err
	}
	if err := b.policy.Grow(t.Name, ask.Count, l.width); err != nil {
		return l, err
	}
	return l, b.spend(l)
}

func checkAssignments(s *metadata.State, asked []kmsg.CreatePartitionsRequestTopicAssignment, l layout) ([][]metadata.BrokerID, error) {
	if len(asked) != int(l.count) {
		return nil, request.Refuse(kerr.InvalidReplicaAssignment, "The request adds %d partitions, but assigns %d.", l.count, len(asked))
	}
	manual := make([][]metadata.BrokerID, len(asked))
	for i, assignment := range asked {
		brokers, err := checkNewPartition(s, assignment.Replicas, l.width)
		if err != nil {
			return nil, err
		}
		manual[i] = brokers
	}
	return manual, nil
}
