package inactivity

import (
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
)

// sizeSlack is the fraction by which a topic in use may change before its size is written again.
const sizeSlack = 10

// markSize keeps the size of an unused topic exact, and that of any other near enough.
func markSize(d *metadata.Draft, topic uuid.UUID, bytes int64) {
	usage := d.Usage(topic)
	slack := usage.Bytes / sizeSlack
	if usage.Ends != 0 {
		slack = 0
	}
	if d.Format >= metadata.Format2 && (!usage.Measured || bytes < usage.Bytes-slack || bytes > usage.Bytes+slack) {
		d.Append(&metadata.MarkSize{Topic: topic, Bytes: bytes})
	}
}

// Total is what the topics hold that have been unused for long enough: the inactive, retained and due ones.
type Total struct {
	Topics     int   `json:"topics"`
	Partitions int   `json:"partitions"`
	Replicas   int   `json:"replicas"`
	Bytes      int64 `json:"bytes"`
	Unmeasured int   `json:"unmeasured_topics"` // those that Bytes leaves out
}

func freeable(s *metadata.State) (total Total) {
	for id, usage := range s.Usages() {
		if stage := shown(usage.Stage(), s.Watch()); stage < metadata.StageInactive || stage > metadata.StageDue {
			continue
		}
		t := s.Topic(id)
		if t.Queued != nil {
			continue
		}
		total.Topics++
		total.Partitions += int(t.Size())
		total.Replicas += t.Replicas()
		total.Bytes += usage.Bytes
		if !usage.Measured {
			total.Unmeasured++
		}
	}
	return total
}
