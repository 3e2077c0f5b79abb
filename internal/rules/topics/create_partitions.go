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
	ahead := new(preparer)
	for i, ask := range asks {
		records += max(0, int64(ask.Count))
		if !req.ValidateOnly {
			ahead.expect(i, int64(ask.Count))
		}
	}
	items.Expect(records)
	spenders := map[bool]*spender{false: {Caller: caller}, true: {Caller: caller, dryRun: true}}
	return func(r *Rules, d *metadata.Draft) bool {
		batch := func(s *spender) *growthBatch {
			return &growthBatch{
				Rules: r, spender: s, draft: d, placer: r.placer(&d.State), ahead: ahead,
				policy:       r.Policy.For(&d.State, caller, s.dryRun || req.ValidateOnly),
				validateOnly: req.ValidateOnly, asks: asks, repeated: repeated, results: resp.Topics,
			}
		}
		admit := func(i int) (addition, error) { return batch(&spender{Caller: caller, dryRun: true}).admit(i) }
		return ahead.decide(r, d, items, admit, func(dryRun bool) metadata.Batch { return batch(spenders[dryRun]) })
	}
}

// growthBatch gathers the topics that grow together. It implements metadata.Batch.
type growthBatch struct {
	*Rules
	*spender
	draft  *metadata.Draft
	placer *placer
	policy *policy.Policy
	ahead  *preparer

	validateOnly bool
	asks         []*kmsg.CreatePartitionsRequestTopic
	repeated     map[string]bool
	results      []kmsg.CreatePartitionsResponseTopic

	admitted []addition
	records  int
}

func (b *growthBatch) Decide(i int) (records int) {
	ask, result := b.asks[i], &b.results[i]
	b.draft.Spend(len(ask.Assignment) * assignmentEffort)
	a, err := b.admit(i)
	result.Topic = ask.Topic
	result.ErrorCode, result.ErrorMessage = request.Outcome(err)
	if err != nil {
		return 0
	}
	b.admitted = append(b.admitted, a)
	b.records += int(a.count)
	return int(a.count)
}

func (b *growthBatch) Write() {
	if b.validateOnly {
		return
	}
	b.draft.Atomically(b.records, func() {
		for _, a := range b.admitted {
			b.ahead.write(b.Rules, b.draft, a, b.placer)
		}
	})
}

func (b *growthBatch) admit(item int) (a addition, err error) {
	ask := b.asks[item]
	t := b.draft.TopicNamed(ask.Topic)
	switch {
	case b.repeated[ask.Topic]:
		return a, errRepeated
	case !b.May(kmsg.ACLOperationAlter, kmsg.ACLResourceTypeTopic, ask.Topic):
		return a, request.Refuse(kerr.TopicAuthorizationFailed, "%s may not alter this topic.", b.Name())
	case t == nil:
		return a, request.Refuse(kerr.UnknownTopicOrPartition, "Topic %q does not exist.", ask.Topic)
	case t.Queued != nil:
		return a, request.Refuse(kerr.InvalidTopicException, "Topic %q is queued for deletion.", t.Name)
	case ask.Count <= t.Size():
		return a, request.Refuse(kerr.InvalidPartitions, "Topic %q has %d partitions, so %d is no increase.", t.Name, t.Size(), ask.Count)
	}
	first := t.Partition(0) // in mid-move its target says how wide it is meant to be
	a = addition{item: item, id: t.ID, name: t.Name, first: t.Size()}
	a.layout = layout{count: ask.Count - t.Size(), width: len(first.Replicas) - first.Count(metadata.Removing)}
	if ask.Assignment == nil {
		err = b.placer.check(a.width)
	} else {
		a.manual, err = checkAssignments(&b.draft.State, ask.Assignment, a.layout)
	}
	if err != nil {
		return a, err
	}
	if err := b.policy.Grow(t.Name, ask.Count, a.width); err != nil {
		return a, err
	}
	return a, b.spend(a.layout)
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
