package backup

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/recovery/migrate"
)

// A backup holds every credential and secret setting. So it needs the right
// that brokers have, to whom the metadata log tells the same.
var (
	// Take makes a backup ready on the leader, or on any node that has retired.
	Take = adminapi.Command[struct{}, Handle]{Name: "backup.take", Needs: kmsg.ACLOperationClusterAction}
	// Chunk returns the next bytes of a backup, from the node that took it.
	Chunk = adminapi.Command[Position, []byte]{Name: "backup.chunk", Needs: kmsg.ACLOperationClusterAction}
)

// Retire ends the quorum's work for good, after which no node leads. The
// argument is what the operator has agreed to give up.
var Retire = adminapi.Command[migrate.Forgotten, struct{}]{Name: "retire", Needs: kmsg.ACLOperationAlter}

// Handle names a backup that a node has ready.
type Handle struct {
	ID   uuid.UUID
	Size int64
}

// Position is a byte of such a backup.
type Position struct {
	ID uuid.UUID
	At int64
}
