package adminapi

import (
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
)

// A backup holds every credential and secret setting. So it needs the right
// that brokers have, to whom the metadata log tells the same.
var (
	// TakeBackup makes a backup ready on the leader, or on any node that has retired.
	TakeBackup = Command[struct{}, BackupHandle]{Name: "backup.take", Needs: kmsg.ACLOperationClusterAction}
	// ReadBackup returns the next bytes of a backup, from the node that took it.
	ReadBackup = Command[BackupPosition, []byte]{Name: "backup.chunk", Needs: kmsg.ACLOperationClusterAction}
	// BackupSaved tells the leader that the backup which was taken at that time has been checked and stored.
	BackupSaved = Command[time.Time, None]{Name: "backup.saved", Needs: kmsg.ACLOperationClusterAction}
)

// Retire ends the quorum's work for good, after which no node leads. The
// argument is what the operator has agreed to give up.
var Retire = Command[Forgotten, struct{}]{Name: "retire", Needs: kmsg.ACLOperationAlter}

// BackupHandle names a backup that a node has ready.
type BackupHandle struct {
	ID   uuid.UUID
	Size int64
}

// BackupPosition is a byte of such a backup.
type BackupPosition struct {
	ID uuid.UUID
	At int64
}

// Forgotten is what KRaft has no place for, and so an export gives up.
type Forgotten struct {
	// QueuedDeletions wait for a reassignment or a grace. Under KRaft the topics stay.
	QueuedDeletions []string `json:"queued_deletions"`
	// ClosedTopics stay on the brokers that they are on, and never move back.
	ClosedTopics []string `json:"closed_topics"`
	// Plan names the drain or rebalance that is cancelled, if one is running.
	Plan string `json:"plan,omitempty"`
	// DrainedBrokers get new replicas again.
	DrainedBrokers []int32 `json:"drained_brokers,omitempty"`
}
