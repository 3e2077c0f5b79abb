package simulation

import (
	"fmt"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
)

// clients is the truth about how topics are used, against which closing and
// deleting them is checked. Its moments are counts of the surveys begun.
type clients struct {
	w          *world
	quiet      map[string]bool // topics that producers leave alone
	subscribed map[string]int  // topics that a group reads, and since when

	surveyed map[metadata.PartitionID]int      // the furthest end that any survey has seen
	unseen   map[metadata.PartitionID]*message // written to a closed topic, beyond that end
	deleted  int64                             // topics, for inactivity
}

func newClients(w *world) *clients {
	return &clients{
		w: w, quiet: map[string]bool{}, subscribed: map[string]int{},
		surveyed: map[metadata.PartitionID]int{}, unseen: map[metadata.PartitionID]*message{},
	}
}

func (c *clients) subscribe(topic string) {
	if _, already := c.subscribed[topic]; !already {
		c.subscribed[topic] = c.w.report.Surveys
	}
}

// expire lets the retention of all of a topic's present messages pass.
func (c *clients) expire(topic string) {
	t := c.w.state().TopicNamed(topic)
	for _, b := range c.w.brokers {
		for id, r := range b.logs {
			if t != nil && id.Topic == t.ID {
				r.last.expire()
			}
		}
	}
}

func closed(s *metadata.State, topic uuid.UUID) bool {
	stage := s.Usage(topic).Closure.Stage
	return stage == metadata.StageClosing || stage == metadata.StageClosed
}

// noteWrite is for an acknowledged message. One that takes the place of a
// message that was surveyed and then lost changes no offset, and may go unnoticed.
func (c *clients) noteWrite(r *replica) {
	if closed(c.w.state(), r.id.Topic) && r.last.length() > c.surveyed[r.id] {
		c.unseen[r.id] = r.last
	}
}

// forgetReopened runs after every commit.
func (c *clients) forgetReopened(s *metadata.State) {
	for id := range c.unseen {
		if !closed(s, id.Topic) {
			delete(c.unseen, id)
		}
	}
}

// checkUnused is for a topic that is being removed for inactivity. Use that began
// during the last survey is the one kind that the controller cannot know of.
func (c *clients) checkUnused(id uuid.UUID) {
	w, t := c.w, c.w.audit.truth.TopicsByID[id]
	if since, subscribed := c.subscribed[t.Name]; subscribed && since < w.report.Surveys {
		w.violate(UsedTopicsStay, "topic %q is deleted for inactivity, though a group subscribes to it", t.Name)
	}
	for index := range t.Partitions {
		acked := w.audit.messages.acked[metadata.PartitionID{Topic: id, Index: int32(index)}]
		for m := acked; m != nil && !m.expired; m = m.previous {
			if m.surveys < w.report.Surveys {
				w.violate(UsedTopicsStay, "topic %q is deleted for inactivity, though partition %d holds messages", t.Name, index)
			}
		}
	}
}

// unfinished returns a topic that has yet to be closed or to come back, if there is one.
func (c *clients) unfinished(s *metadata.State) (Guarantee, string) {
	for id, t := range s.Topics() {
		_, used := c.subscribed[t.Name]
		for index := range t.Size() {
			partition := metadata.PartitionID{Topic: id, Index: index}
			m := c.unseen[partition]
			used = used || m != nil && c.w.audit.messages.acked[partition].holds(m)
		}
		switch closure := s.Usage(id).Closure; {
		case used && !closure.Open(), closure.Stage == metadata.StageReopening:
			return UsedTopicsReopen, fmt.Sprintf("topic %q should be open, and is %s", t.Name, closure.Stage)
		case closure.Moving():
			return Heals, fmt.Sprintf("topic %q is still %s", t.Name, closure.Stage)
		}
	}
	return "", ""
}
