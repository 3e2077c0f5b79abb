package adminapi

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/deletion"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
)

// The commands about files that brokers may have kept of deleted topics.
var (
	LeftBehindCommand = describes[DeletionQuery, LeftBehind]("view.left.behind")
	// DeletedCommand returns those of some topic ids that the quorum remembers having removed.
	DeletedCommand = describes[[]uuid.UUID, []uuid.UUID]("view.deleted")
	// ClearLeftBehind returns the number of topics that it has cleared.
	ClearLeftBehind = Command[Clearance, int]{Name: "deletions.clear", Needs: kmsg.ACLOperationAlter}
)

// LeftBehind is a page of what brokers may have kept, by the name of the topic.
type LeftBehind struct {
	Total int `json:"total"` // whatever the query
	// Incomplete says why there may be more than is recorded.
	Incomplete string `json:"incomplete,omitempty"`
	Page[deletion.Left]
}

// Clearance says that a broker has nothing left of some deleted topics.
type Clearance struct {
	Broker int32 `json:"broker"`
	// Topics were not found in Searched, which must be all the broker's log directories.
	Topics   []uuid.UUID `json:"topics,omitempty"`
	Searched []uuid.UUID `json:"searched,omitempty"`
	// All takes the operator's word for every topic instead.
	All bool `json:"all,omitempty"`
}
