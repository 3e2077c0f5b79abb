package check

import (
	"fmt"
	"slices"
	"time"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/tests/chaos/history"
)

// undeletedWhole wants a topic to outlast its grace or its undelete on all its replicas, and to serve again.
func undeletedWhole(h *history.History, log *metadataLog) (string, error) {
	losses := log.losses()
	var problems findings
	var graces, undeletes, messages int
	for _, k := range h.Kept {
		if k.By == history.Protection {
			continue
		}
		graces, undeletes = graces+count(k.By == history.Grace), undeletes+count(k.By == history.Undelete)
		if l, lost := losses[k.Topic]; lost && breaks(l, k) {
			problems.add("%s %s at %v, in spite of %s", k.Topic, l.what, l.at, k.By)
		}
		if t := log.final.Topics[k.Topic]; h.Drained && k.Until == 0 && t != nil && slices.ContainsFunc(t.Partitions, leaderless) {
			problems.add("%s was undeleted, and is still offline", k.Topic)
		}
		if m := k.Messages; m != nil {
			messages += m.Acknowledged
			if m.Lost+m.Repeated > 0 {
				problems.add("of %d messages in the undeleted %s %d are lost, and %d were read twice", m.Acknowledged, k.Topic, m.Lost, m.Repeated)
			}
		}
	}
	return fmt.Sprintf("%d graces, %d undeletes, %d acks=all messages", graces, undeletes, messages), problems.first()
}

func leaderless(p kraft.Partition) bool { return p.Leader == kraft.NoLeader }

// protectedKept allows a protected topic to be closed, which moves its replicas.
func protectedKept(h *history.History, log *metadataLog) (string, error) {
	removals := log.removals()
	var problems findings
	var topics, refusals int
	for _, k := range h.Kept {
		if k.By != history.Protection {
			continue
		}
		topics, refusals = topics+1, refusals+k.Refusals
		if l, removed := removals[k.Topic]; removed && breaks(l, k) {
			problems.add("%s %s at %v, in spite of %s", k.Topic, l.what, l.at, k.By)
		}
	}
	return fmt.Sprintf("%d protected topics, %d refusals", topics, refusals), problems.first()
}

// loss is a record that has brokers drop logs of a topic.
type loss struct {
	what string
	at   time.Duration
}

// breaks allows for a record's time being in whole milliseconds.
func breaks(l loss, k history.Kept) bool { return k.Until == 0 || l.at+time.Millisecond < k.Until }

// removals returns the first removal under each name.
func (l *metadataLog) removals() map[string]loss { return l.firstLosses(false) }

// losses also counts a change of replicas.
func (l *metadataLog) losses() map[string]loss { return l.firstLosses(true) }

func (l *metadataLog) firstLosses(moves bool) map[string]loss {
	names, first := map[uuid.UUID]string{}, map[string]loss{}
	note := func(topic uuid.UUID, found loss) {
		if _, earlier := first[names[topic]]; !earlier {
			first[names[topic]] = found
		}
	}
	for _, r := range l.records {
		switch change := r.Record.(type) {
		case *kraft.Topic:
			names[change.TopicID] = change.Name
		case *kraft.RemoveTopic:
			note(change.TopicID, loss{"was removed", r.at})
		case *kraft.PartitionChange:
			if moves && change.Replicas != nil {
				note(change.TopicID, loss{"had its replicas changed", r.at})
			}
		}
	}
	return first
}
