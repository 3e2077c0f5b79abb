package adminapi

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/deletion"
)

// The commands for a deletion that is queued. Each takes a topic's name.
var (
	Undelete = Command[string, Undeleted]{Name: "topics.undelete", Needs: kmsg.ACLOperationAlter}
	// Purge also needs the right to delete the topic.
	Purge = Command[string, Purged]{Name: "topics.purge", Needs: kmsg.ACLOperationAlter}
)

// PreviewDeletion says what DeleteTopics would do with each of some names, and changes nothing.
var PreviewDeletion = describes[[]string, []DeletionPreview]("view.deletion.preview")

// Undeleted is a topic that is back, and what is left for the operator to do.
type Undeleted struct {
	Topic string `json:"topic"`
	// Leaderless are the partitions that wait for a broker.
	Leaderless []int32 `json:"leaderless_partitions"`
	// Hanging transactions stop read_committed consumers, and no coordinator will end them.
	Hanging []Transaction `json:"hanging_transactions"`
	// Unchecked says why there may be more of them.
	Unchecked string `json:"unchecked,omitempty"`
}

// Transaction is one that is open on a partition.
type Transaction struct {
	Partition   int32 `json:"partition"`
	ProducerID  int64 `json:"producer_id"`
	StartOffset int64 `json:"start_offset"`
}

// Purged is a topic whose grace was cut short.
type Purged struct {
	Topic string `json:"topic"`
	// Grace is nil unless the topic is tiered, and so has its last seconds to go.
	Grace *deletion.Grace `json:"grace,omitempty"`
}

// DeletionPreview is what would become of one topic.
type DeletionPreview struct {
	Topic string `json:"topic"`
	// Error is Kafka's name for the refusal, and Message its reason.
	Error   string `json:"error,omitempty"`
	Message string `json:"message,omitempty"`

	Partitions           int32 `json:"partitions"`
	Replicas             int   `json:"replicas"`
	Queued               bool  `json:"queued"` // already
	WaitsForReassignment bool  `json:"waits_for_reassignment"`
	GraceMs              int64 `json:"grace_ms"`
}

// ProtectPatterns changes the patterns that protect topics, and returns those then in force.
var ProtectPatterns = Command[PatternChange, []string]{Name: "topics.protect", Needs: kmsg.ACLOperationAlterConfigs}

// PatternChange is patterns to add, or to remove.
type PatternChange struct {
	Patterns []string `json:"patterns"`
	Remove   bool     `json:"remove,omitempty"`
}
