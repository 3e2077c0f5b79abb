package simulation

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/brokers"
	"github.com/controllerd/controllerd/internal/rules/topics"
)

const operator = request.Trusted("operator")

// request queues a client's request. answered runs only if the client hears back.
func (w *world) request(decide func(*metadata.Draft) bool, answered func()) {
	w.quorum.submitSliced(decide, func(ok bool) {
		if ok {
			answered()
		} else {
			w.logf("NOT_CONTROLLER")
		}
	})
}

func once(decide func(*metadata.Draft)) func(*metadata.Draft) bool {
	return func(d *metadata.Draft) bool {
		decide(d)
		return true
	}
}

// with gives a decision the rules that it needs.
func with[Rules any](rules Rules, decide func(Rules, *metadata.Draft) bool) func(*metadata.Draft) bool {
	return func(d *metadata.Draft) bool { return decide(rules, d) }
}

func (w *world) createTopics(req *kmsg.CreateTopicsRequest) {
	l, resp := w.quorum.leader, new(kmsg.CreateTopicsResponse)
	w.request(with(l.Topics, topics.CreateTopics(operator, req, resp)), func() {
		for _, t := range resp.Topics {
			w.logf("create %.40s: %s", t.Topic, codeName(t.ErrorCode))
			if t.ErrorCode == 0 && !req.ValidateOnly {
				w.audit.created = append(w.audit.created, t.TopicID)
			}
		}
	})
}

func (w *world) deleteTopics(req *kmsg.DeleteTopicsRequest) {
	for _, ask := range req.Topics {
		w.audit.doomed[ask.TopicID] = true
		if ask.Topic != nil && w.state().TopicNamed(*ask.Topic) != nil {
			w.audit.doomed[w.state().TopicNamed(*ask.Topic).ID] = true
		}
	}
	resp := new(kmsg.DeleteTopicsResponse)
	w.request(w.quorum.leader.Deletions.DeleteTopics(operator, req, resp), func() {
		for _, t := range resp.Topics {
			w.logf("delete: %s", codeName(t.ErrorCode))
			if t.ErrorCode == 0 {
				w.audit.deleted = append(w.audit.deleted, t.TopicID)
			}
		}
	})
}

func (w *world) createPartitions(asks ...kmsg.CreatePartitionsRequestTopic) {
	l, req, resp := w.quorum.leader, &kmsg.CreatePartitionsRequest{Topics: asks}, new(kmsg.CreatePartitionsResponse)
	w.request(with(l.Topics, topics.CreatePartitions(operator, req, resp)), func() {
		for _, t := range resp.Topics {
			w.logf("grow %s: %s", t.Topic, codeName(t.ErrorCode))
		}
	})
}

// reassign moves a partition, or with no target cancels its move.
func (w *world) reassign(topic string, index int32, target []int32, mayChangeWidth bool) {
	req := &kmsg.AlterPartitionAssignmentsRequest{Version: 1, AllowReplicationFactorChange: mayChangeWidth}
	req.Topics = []kmsg.AlterPartitionAssignmentsRequestTopic{
		{Topic: topic, Partitions: []kmsg.AlterPartitionAssignmentsRequestTopicPartition{{Partition: index, Replicas: target}}},
	}
	l, resp := w.quorum.leader, new(kmsg.AlterPartitionAssignmentsResponse)
	job := topics.AlterReassignments(operator, req, resp)
	w.request(func(d *metadata.Draft) bool {
		if t := d.TopicNamed(topic); t != nil {
			w.audit.plans.unplanned[metadata.PartitionID{Topic: t.ID, Index: index}] = true
		}
		return job(l.Topics, d)
	}, func() {
		w.logf("reassign %s-%d: %s", topic, index, codeName(resp.Topics[0].Partitions[0].ErrorCode))
	})
}

// elect holds elections in some partitions, or with none in all.
func (w *world) elect(unclean bool, partitions []kmsg.ElectLeadersRequestTopic) {
	req, resp := &kmsg.ElectLeadersRequest{ElectionType: int8(count(unclean)), Topics: partitions}, new(kmsg.ElectLeadersResponse)
	w.request(topics.ElectLeaders(w.quorum.leader.Machine, req, resp), func() {
		for _, t := range resp.Topics {
			for _, p := range t.Partitions {
				w.logf("elect %s-%d: %s", t.Topic, p.Partition, codeName(p.ErrorCode))
			}
		}
	})
}

func (w *world) unregister(id int32) {
	var err error
	l := w.quorum.leader
	w.request(once(func(d *metadata.Draft) { err = l.Brokers.Unregister(d, metadata.BrokerID(id)) }), func() {
		w.logf("unregister %d: %s", id, codeName(request.Code(err)))
	})
}

func (b *broker) allocateProducerIDs() {
	if !b.inTouch() {
		return
	}
	req, resp := &kmsg.AllocateProducerIDsRequest{BrokerID: b.id, BrokerEpoch: b.epoch}, new(kmsg.AllocateProducerIDsResponse)
	b.w.request(once(func(d *metadata.Draft) { brokers.AllocateProducerIDs(d, req, resp) }), func() {
		if resp.ErrorCode == 0 {
			b.w.audit.checkProducerIDs(resp.ProducerIDStart, resp.ProducerIDLen)
		}
	})
}
