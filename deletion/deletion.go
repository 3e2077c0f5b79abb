// Package deletion decides when a topic is removed, and follows each of its
// replicas until the broker has given it up.
//
// All progress is replicated, so the gauges read the same on every node and
// across a failover. The package writes records to a draft and knows nothing
// of Raft, sockets or the clock.
package deletion

import (
	"slices"

	"github.com/hashicorp/go-hclog"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/statemachine"
)

// Settings are the delete.topic.* settings.
type Settings struct {
	Enable              bool
	WaitForReassignment bool
	Guards              Guards
}

// Rules are the rules of deletion.
type Rules struct {
	Settings
	Machine *statemachine.Machine
	Log     hclog.Logger
}

// Check refuses to delete a topic that is protected, or whose grace cannot be kept.
func (r Rules) Check(s *metadata.State, t *metadata.Topic) error {
	if !r.Enable {
		return errDisabled
	}
	if why := r.Guards.Protection(s, t); why != "" {
		return request.Refuse(kerr.PolicyViolation, "Topic %q is protected from deletion: %s.", t.Name, why)
	}
	if s.Format < metadata.Format2 && r.Guards.Grace(s, t) > 0 {
		return s.Format.Allows("Deleting a topic with "+GraceKey, metadata.Format2)
	}
	return nil
}

var errDisabled = request.Refuse(kerr.TopicDeletionDisabled, "Topic deletion is disabled by delete.topic.enable.")

// Delete removes a topic that has passed Check, or queues it if a reassignment or a grace has to end first.
func (r Rules) Delete(d *metadata.Draft, t *metadata.Topic, by string) {
	switch request := (metadata.DeleteRequest{At: d.Time, By: by}); {
	case t.Grace != nil || r.spare(d, t):
	case !t.Reassigning() || !r.WaitForReassignment:
		r.begin(d, t, request)
	case t.Queued == nil:
		r.Log.Info("deletion waits for a reassignment, and the topic stays writable until then", "topic", t.Name)
		d.Append(&metadata.MarkTopic{Topic: t.ID, GrownAt: t.GrownAt, Queued: &request})
	}
}

// RemoveDue goes on with the queued topics whose reassignments have ended, and
// reports whether the draft filled up before the last of them.
func (r Rules) RemoveDue(d *metadata.Draft) (more bool) {
	if d.Counts.DueTopics == 0 {
		return false
	}
	for _, t := range slices.Collect(d.QueuedWithoutGrace()) {
		if !t.Reassigning() && !d.Full() && !r.spare(d, t) {
			r.begin(d, t, *t.Queued)
		}
	}
	return d.Counts.DueTopics > 0
}

// spare reports whether a topic is protected. If it became so while it was queued, its deletion is withdrawn.
func (r Rules) spare(d *metadata.Draft, t *metadata.Topic) bool {
	why := r.Guards.Protection(&d.State, t)
	if why != "" && t.Queued != nil {
		r.Log.Warn("undeleting a topic that has been protected since it was deleted", "topic", t.Name, "protection", why)
		cause := d.Cause()
		d.Because(metadata.Cause{Reason: "its protection: " + why})
		r.Withdraw(d, t)
		d.Because(cause)
	}
	return why != ""
}

// begin starts a topic's grace, or removes it if it gets none.
func (r Rules) begin(d *metadata.Draft, t *metadata.Topic, request metadata.DeleteRequest) {
	guards, _ := r.Guards.of(&d.State, t) // spare has seen that they can be read
	if guards.grace == 0 || d.Format < metadata.Format2 {
		r.remove(d, t, request)
		return
	}
	d.Append(&metadata.MarkTopic{Topic: t.ID, GrownAt: t.GrownAt, Queued: new(request)})
	r.Machine.SetGrace(d, d.Topic(t.ID), &metadata.Grace{
		Phase: metadata.GraceWaiting, Due: d.GraceClock + graceTime(guards.transactionWait), Length: graceTime(guards.grace),
	})
}

func (r Rules) remove(d *metadata.Draft, t *metadata.Topic, request metadata.DeleteRequest) {
	r.Review(d, r.Machine.Remove(d, t, request))
}

// Review brings a deletion in line with the state of its brokers: it starts
// what can start, suspends what cannot, and drops what no broker will answer for.
func (r Rules) Review(d *metadata.Draft, del *metadata.Deletion) {
	if del == nil {
		return // a topic with no replica, or a draft that has failed
	}
	r.advance(d, del, 0, func(replicas metadata.BrokerReplicas) metadata.ReplicaState {
		switch obstacleTo(&d.State, replicas) {
		case none:
			return metadata.ReplicaDeletionStarted
		case unregistered:
			noteLeft(d, del, replicas, metadata.LeftUnregistered)
			return metadata.ReplicaNonExistent
		case dirGone:
			noteLeft(d, del, replicas, metadata.LeftDirectory)
			return metadata.ReplicaNonExistent
		default:
			return metadata.ReplicaDeletionIneligible
		}
	})
}

// Acknowledge completes the replicas that some brokers were deleting, now that
// they have applied the removal. The brokers are in order of id.
func (r Rules) Acknowledge(d *metadata.Draft, del *metadata.Deletion, brokers ...*metadata.Broker) {
	done := func(replicas metadata.BrokerReplicas) bool {
		return replicas.State == metadata.ReplicaDeletionStarted && metadata.FindBroker(brokers, replicas.Broker) != nil
	}
	if !slices.ContainsFunc(del.Remaining, done) {
		return
	}
	leftBehind := 0
	for _, replicas := range del.Remaining {
		if done(replicas) && del.Offset <= metadata.FindBroker(brokers, replicas.Broker).OpenedAt {
			leftBehind += len(replicas.Partitions)
			noteLeft(d, del, replicas, metadata.LeftStray)
			r.Log.Warn("the broker opened its logs after it had read of a deletion, "+
				"so it may keep the topic's directories with the suffix -stray; `controllerd strays` on its host removes them",
				"broker", replicas.Broker, "topic", del.Name, "topic_id", del.Topic, "replicas", len(replicas.Partitions))
		}
	}
	r.advance(d, del, leftBehind, func(replicas metadata.BrokerReplicas) metadata.ReplicaState {
		if done(replicas) {
			return metadata.ReplicaNonExistent
		}
		return replicas.State
	})
}

// advance takes each broker's replicas to their goal, and records the step if any moved.
func (r Rules) advance(d *metadata.Draft, del *metadata.Deletion, leftBehind int,
	goal func(metadata.BrokerReplicas) metadata.ReplicaState,
) {
	states, moved := make([]metadata.ReplicaState, len(del.Remaining)), false
	for i, replicas := range del.Remaining {
		states[i] = r.Machine.Advance(del.Name, replicas, route(replicas.State, goal(replicas))...)
		moved = moved || states[i] != replicas.State
	}
	d.Spend(8 * len(states))
	if moved {
		d.Append(&metadata.AdvanceDeletion{Offset: del.Offset, States: states, LeftBehind: leftBehind})
	}
}

// deletionPath is the way from a suspended deletion to its end.
var deletionPath = []metadata.ReplicaState{
	metadata.ReplicaDeletionIneligible,
	metadata.ReplicaOffline,
	metadata.ReplicaDeletionStarted,
	metadata.ReplicaDeletionSuccessful,
	metadata.ReplicaNonExistent,
}

// route returns the states that lead from one state to another.
func route(from, to metadata.ReplicaState) []metadata.ReplicaState {
	if to == metadata.ReplicaDeletionIneligible && from != to {
		return deletionPath[:1]
	}
	return deletionPath[slices.Index(deletionPath, from)+1 : slices.Index(deletionPath, to)+1]
}

// obstacle is what keeps a broker from deleting its replicas.
type obstacle uint8

const (
	none obstacle = iota
	brokerFenced
	dirFailed
	unregistered
	dirGone // the broker has come back without the directory
)

func obstacleTo(s *metadata.State, replicas metadata.BrokerReplicas) obstacle {
	switch b := s.Broker(replicas.Broker); {
	case b == nil || b.Leaving == metadata.ToUnregister:
		return unregistered
	case !b.Live():
		return brokerFenced
	case slices.Contains(b.FailedDirs, s.DirID(replicas.Dir)):
		return dirFailed
	case !s.DirOnline(b, replicas.Dir):
		return dirGone
	}
	return none
}
