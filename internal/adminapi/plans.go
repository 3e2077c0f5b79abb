package adminapi

import (
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
)

// The commands that drain and rebalance brokers. They need the right that a reassignment needs.
var (
	// ProposePlan changes nothing. The leader remembers its latest proposal, for BeginPlan.
	ProposePlan = Command[PlanRequest, Proposal]{Name: "plan.propose", Needs: kmsg.ACLOperationAlter}
	BeginPlan   = Command[uuid.UUID, Plan]{Name: "plan.begin", Needs: kmsg.ACLOperationAlter}
	PacePlan    = Command[PaceChange, Plan]{Name: "plan.pace", Needs: kmsg.ACLOperationAlter}
	CancelPlan  = Command[uuid.UUID, Plan]{Name: "plan.cancel", Needs: kmsg.ACLOperationAlter}
	Undrain     = Command[[]int32, None]{Name: "brokers.undrain", Needs: kmsg.ACLOperationAlter}
)

// PlanRequest asks for a drain or, with no broker, for a rebalance.
type PlanRequest struct {
	Drain []int32 `json:"drain"`
	Pace
	AllowFewerRacks bool `json:"allow_fewer_racks"`
	DryRun          bool `json:"dry_run"` // the proposal is not remembered
}

// Pace bounds what a plan costs the brokers.
type Pace struct {
	MaxMoves int `json:"max_moves"` // partitions that copy at a time
	// Throttle is what each broker may send for them, and receive. Zero is no limit.
	Throttle int64 `json:"throttle_bytes_per_second"`
}

// PaceChange has the parts of a Pace that are to change.
type PaceChange struct {
	MaxMoves *int   `json:"max_moves"`
	Throttle *int64 `json:"throttle_bytes_per_second"`
}

// Proposal is a plan that has not begun.
type Proposal struct {
	ID   uuid.UUID `json:"id"`
	Name string    `json:"name"`
	Pace
	Brokers []BrokerOutlook `json:"brokers"`
	// Partitions counts those that change, if only in who leads, and Copies their new replicas.
	Partitions int `json:"partitions"`
	Copies     int `json:"copies"`
	// PausedWrites counts those that take no write with acks=all while they are copied: their
	// min.insync.replicas is above their replication factor, and brokers count the new replica at once.
	PausedWrites int `json:"paused_writes"`
	// FewerRacks counts the partitions that end up in fewer racks.
	FewerRacks int           `json:"fewer_racks"`
	Moves      []PlannedMove `json:"moves"` // the first MaxLimit
	// Waits are topics that a drain cannot move yet. It moves them when it can.
	Waits []PlanWait `json:"waits"`
}

// BrokerOutlook is what a broker holds before and after a plan.
type BrokerOutlook struct {
	ID            int32   `json:"id"`
	Rack          *string `json:"rack"`
	Replicas      int     `json:"replicas"`
	ReplicasAfter int     `json:"replicas_after"`
	Leaders       int     `json:"leaders"`
	LeadersAfter  int     `json:"leaders_after"`
}

// PlannedMove is one partition's part in a plan. The first broker of a list is the preferred leader.
type PlannedMove struct {
	Topic     string  `json:"topic"`
	Partition int32   `json:"partition"`
	From      []int32 `json:"from"`
	To        []int32 `json:"to"`
}

// PlanState says how far a plan is.
type PlanState string

// The states.
const (
	PlanRunning   PlanState = "running"
	PlanFinished  PlanState = "finished"
	PlanCancelled PlanState = "cancelled"
)

// Plan is a drain or a rebalance that has begun.
type Plan struct {
	ID     uuid.UUID `json:"id"`
	Name   string    `json:"name"`
	Drains []int32   `json:"drains"`
	State  PlanState `json:"state"`
	By     string    `json:"by"`
	Pace
	StartedAt time.Time  `json:"started_at"`
	EndedAt   *time.Time `json:"ended_at"`

	// These count partitions. A move is skipped if the cluster has changed under it, or the plan is cancelled.
	Waiting int `json:"waiting"`
	Moving  int `json:"moving"`
	Done    int `json:"done"`
	Skipped int `json:"skipped"`
	// ReplicasLeft is what the drained brokers still hold.
	ReplicasLeft int `json:"replicas_left"`
	// Waits are some of the things that will not pass by the plan's own doing.
	Waits []PlanWait `json:"waits"`
}

// PlanWait is something that keeps partitions of a topic from moving.
type PlanWait struct {
	Topic  string `json:"topic"`
	Reason string `json:"reason"`
	Broker *int32 `json:"broker,omitempty"` // that the reason is about
}
