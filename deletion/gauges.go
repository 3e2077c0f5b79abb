package deletion

import "github.com/controllerd/controllerd/internal/metadata"

// Gauges is the deletion backlog. Pending and ineligible never overlap, so the
// whole backlog is their sum.
type Gauges struct {
	// Topics are being deleted, and nothing blocks them.
	Topics int `json:"topics"`
	// Replicas are on a live broker that has not yet acknowledged.
	Replicas int `json:"replicas"`
	// IneligibleTopics are held by a reassignment or a grace, or have an ineligible replica.
	IneligibleTopics int `json:"ineligible_topics"`
	// IneligibleReplicas are in ReplicaDeletionIneligible, or of a held topic.
	IneligibleReplicas int `json:"ineligible_replicas"`
}

// Measure reads the gauges, in constant time.
func Measure(s *metadata.State) Gauges {
	c := &s.Counts
	return Gauges{
		Topics:             c.RemovedTopics - c.BlockedTopics,
		Replicas:           c.Replicas[metadata.ReplicaDeletionStarted],
		IneligibleTopics:   c.BlockedTopics + c.QueuedTopics,
		IneligibleReplicas: c.Replicas[metadata.ReplicaDeletionIneligible] + c.QueuedReplicas,
	}
}
