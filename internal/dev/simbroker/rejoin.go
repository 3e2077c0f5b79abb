package simbroker

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
)

const (
	// maxRejoins keeps a request far below KRaft's 10,000 records.
	maxRejoins = 2000
	// rejoinPause stands for the time that a follower takes to catch up. It also
	// bounds how often the degraded partitions are walked.
	rejoinPause = 20 * time.Millisecond
)

// rejoiner plays the partition leader: it asks for active replicas to be put
// back in the ISR.
type rejoiner struct {
	*Broker
	// answered holds what AlterPartition returned and the log has not yet shown.
	// Like a stock leader, the broker goes on from there.
	answered map[partitionID]kmsg.AlterPartitionResponseTopicPartition
}

func newRejoiner(b *Broker) *rejoiner {
	return &rejoiner{Broker: b, answered: map[partitionID]kmsg.AlterPartitionResponseTopicPartition{}}
}

func (r *rejoiner) run(ctx context.Context) {
	ch := r.controllers.channel(forwardTimeout)
	defer ch.close()
	for ; ctx.Err() == nil; sleep(ctx, rejoinPause) {
		status, changed := r.board.watch()
		req := &kmsg.AlterPartitionRequest{BrokerID: r.ID(), BrokerEpoch: status.Epoch}
		if status.Phase == Running {
			r.View(func(image *Image) { req.Topics = r.proposals(image) })
		}
		if len(req.Topics) == 0 {
			select {
			case <-changed:
			case <-ctx.Done():
			}
		} else if resp, err := req.RequestWith(ctx, ch); err == nil {
			r.remember(resp)
		}
	}
}

func (r *rejoiner) remember(resp *kmsg.AlterPartitionResponse) {
	for _, topic := range resp.Topics {
		for _, p := range topic.Partitions {
			if p.ErrorCode == 0 {
				r.answered[partitionID{topic.TopidID, p.Partition}] = p
			}
		}
	}
}

func (r *rejoiner) proposals(image *Image) (topics []kmsg.AlterPartitionRequestTopic) {
	maps.DeleteFunc(r.answered, func(id partitionID, answer kmsg.AlterPartitionResponseTopicPartition) bool {
		p := image.partition(id)
		return p == nil || p.PartitionEpoch >= answer.PartitionEpoch
	})
	byTopic, count := map[uuid.UUID][]kmsg.AlterPartitionRequestTopicPartition{}, 0
	for id := range image.degraded {
		if proposal, ok := r.propose(image, id); ok {
			byTopic[id.topic] = append(byTopic[id.topic], proposal)
			count++
			if count == cmp.Or(r.config.RejoinLimit, maxRejoins) {
				break
			}
		}
	}
	for id, partitions := range byTopic {
		topics = append(topics, kmsg.AlterPartitionRequestTopic{TopicID: id, Partitions: partitions})
	}
	return topics
}

func (r *rejoiner) propose(image *Image, id partitionID) (proposal kmsg.AlterPartitionRequestTopicPartition, ok bool) {
	p := *image.partition(id)
	if answer, ok := r.answered[id]; ok {
		p.Leader, p.LeaderEpoch, p.PartitionEpoch = answer.LeaderID, answer.LeaderEpoch, answer.PartitionEpoch
		p.ISR, p.LeaderRecoveryState = answer.ISR, answer.LeaderRecoveryState
	}
	if p.Leader != r.ID() {
		return proposal, false
	}
	isr := slices.Clip(p.ISR)
	if p.LeaderRecoveryState == kraft.Recovered { // a recovering leader first reports that it is done
		for _, replica := range p.Replicas {
			if image.Active(replica) && !slices.Contains(isr, replica) {
				isr = append(isr, replica)
			}
		}
		if len(isr) == len(p.ISR) {
			return proposal, false
		}
	}
	proposal = kmsg.AlterPartitionRequestTopicPartition{
		Partition: id.index, LeaderEpoch: p.LeaderEpoch, PartitionEpoch: p.PartitionEpoch, NewISR: isr,
	}
	for _, member := range isr {
		entry := kmsg.AlterPartitionRequestTopicPartitionNewEpochISR{BrokerID: member, BrokerEpoch: -1}
		if registration := image.Brokers[member]; registration != nil {
			entry.BrokerEpoch = registration.BrokerEpoch
		}
		proposal.NewEpochISR = append(proposal.NewEpochISR, entry)
	}
	return proposal, true
}
