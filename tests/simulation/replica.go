package simulation

import (
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/dev/simbroker"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/isr"
)

// replica is one log on a broker's disk.
type replica struct {
	b    *broker
	id   metadata.PartitionID
	dir  uuid.UUID
	last *message
	role
}

// role is what a running broker holds in memory for a log.
type role struct {
	known                       bool
	leader                      int32
	leaderEpoch, partitionEpoch int32
	isr                         []int32
	recovering                  bool
	followers                   map[int32]follower

	// asked counts towards acknowledgement until it is answered, or until a
	// record for the partition makes the leader forget it.
	asked    *ask
	inFlight *ask
}

// follower is what a leader has seen of another replica, in this leader epoch.
type follower struct {
	brokerEpoch int64
	last        *message
}

type ask struct {
	isr []int32
	req *kmsg.AlterPartitionRequest
}

func (r *replica) online() bool { return r.b.serving() && !slices.Contains(r.b.failed, r.dir) }
func (r *replica) leads() bool {
	return r != nil && r.known && r.leader == r.b.id && r.online() && !r.b.stale
}

// learn applies the partition's metadata, unless a reply has brought later.
func (r *replica) learn(p *kraft.Partition) {
	if r.known && p.PartitionEpoch < r.partitionEpoch {
		return
	}
	if !r.known || p.LeaderEpoch != r.leaderEpoch {
		r.followers = nil
	}
	r.known, r.leader, r.leaderEpoch, r.partitionEpoch = true, p.Leader, p.LeaderEpoch, p.PartitionEpoch
	r.isr, r.recovering, r.asked = p.ISR, p.LeaderRecoveryState == kraft.Recovering, nil
	if r.leads() {
		r.b.w.audit.checkLeader(r)
	}
}

// follow copies the leader's log, if both are in the same leader epoch.
func (r *replica) follow() {
	if !r.online() || !r.known || r.leader < 0 || r.leader == r.b.id {
		return
	}
	leader := r.b.w.brokers[r.leader-1].logs[r.id]
	if !leader.leads() || leader.leaderEpoch != r.leaderEpoch || leader.recovering {
		return
	}
	if leader.followers == nil {
		leader.followers = map[int32]follower{}
	}
	r.last = leader.last
	leader.followers[r.b.id] = follower{r.b.epoch, r.last}
}

// produce appends a message, lets some followers fetch, and reports whether
// the leader then acknowledges it under acks=all.
//
// Under KRaft too, a leader that has forgotten an expansion is unsafe until the
// request has committed and one fetch has brought its record. That window is
// left out, so that any loss is the controller's doing.
func (r *replica) produce(fetches func(broker int32) bool) bool {
	if !r.b.sync() || !r.leads() || r.recovering || r.inFlight != nil && r.asked == nil || len(r.isr) < r.minISR() {
		return false
	}
	r.last = r.last.next(r.b.w.report.Surveys)
	members := r.isr
	if r.asked != nil {
		members = slices.Concat(members, r.asked.isr)
	}
	for _, b := range r.b.w.brokers {
		if other := b.logs[r.id]; other != nil && fetches(b.id) {
			other.follow()
		}
	}
	if slices.ContainsFunc(members, func(id int32) bool { return id != r.b.id && r.followers[id].last != r.last }) {
		return false
	}
	r.b.w.audit.messages.acknowledge(r)
	return true
}

func (r *replica) minISR() int {
	const key = "min.insync.replicas"
	image, minimum := r.b.image, r.b.w.minISR
	if value, set := image.Configs[simbroker.Resource{Type: kraft.ConfigTopic, Name: image.TopicsByID[r.id.Topic].Name}][key]; set {
		minimum, _ = strconv.Atoi(value)
	}
	return min(minimum, len(r.b.assigned(r.id).Replicas))
}

// expand reports the end of recovery, or asks for one follower that has caught up.
func (r *replica) expand() {
	if !r.leads() {
		return
	}
	if r.recovering {
		r.ask(r.isr)
		return
	}
	for _, id := range r.b.assigned(r.id).Replicas {
		f, seen := r.followers[id]
		if seen && f.last == r.last && !slices.Contains(r.isr, id) && r.b.image.Active(id) && r.b.image.Brokers[id].BrokerEpoch == f.brokerEpoch {
			r.ask(append(slices.Clone(r.isr), id))
			return
		}
	}
}

// shrink asks to drop a follower.
func (r *replica) shrink(id int32) {
	if r.leads() && id != r.b.id && slices.Contains(r.isr, id) {
		r.ask(slices.DeleteFunc(slices.Clone(r.isr), func(member int32) bool { return member == id }))
	}
}

func (r *replica) ask(isr []int32) {
	if r.asked != nil || r.inFlight != nil || !r.b.inTouch() {
		return
	}
	p := kmsg.AlterPartitionRequestTopicPartition{Partition: r.id.Index, LeaderEpoch: r.leaderEpoch, PartitionEpoch: r.partitionEpoch}
	for _, id := range isr {
		member := kmsg.AlterPartitionRequestTopicPartitionNewEpochISR{BrokerID: id, BrokerEpoch: -1}
		if f, seen := r.followers[id]; seen {
			member.BrokerEpoch = f.brokerEpoch
		}
		p.NewEpochISR = append(p.NewEpochISR, member)
	}
	r.asked = &ask{isr: isr, req: alterRequest(r.b, r.id.Topic, p)}
	r.inFlight = r.asked
	r.send(r.asked)
}

func alterRequest(b *broker, topic uuid.UUID, partitions ...kmsg.AlterPartitionRequestTopicPartition) *kmsg.AlterPartitionRequest {
	return &kmsg.AlterPartitionRequest{
		Version: 3, BrokerID: b.id, BrokerEpoch: b.epoch, Topics: []kmsg.AlterPartitionRequestTopic{{TopicID: topic, Partitions: partitions}},
	}
}

// send repeats the request until a reply gets through, or the process ends.
func (r *replica) send(a *ask) {
	w := r.b.w
	w.send(func() {
		l, resp := w.quorum.leader, new(kmsg.AlterPartitionResponse)
		w.quorum.submitSliced(with(l.ISR, isr.AlterPartition(a.req, resp)), func(ok bool) {
			w.send(func() {
				switch {
				case r.inFlight != a:
				case !ok || w.losesReply():
					r.send(a)
				default:
					r.answered(a, resp)
				}
			})
		})
	})
}

func (r *replica) answered(a *ask, resp *kmsg.AlterPartitionResponse) {
	r.inFlight = nil
	if r.asked != a || resp.ErrorCode != 0 {
		return
	}
	// After any other answer the leader waits for the record.
	switch result := resp.Topics[0].Partitions[0]; {
	case result.ErrorCode == kerr.IneligibleReplica.Code:
		r.asked = nil
	case result.ErrorCode == 0 && result.LeaderEpoch == r.leaderEpoch:
		r.asked, r.isr, r.partitionEpoch, r.recovering = nil, result.ISR, result.PartitionEpoch, false
	}
}
