package adminapi

import "github.com/twmb/franz-go/pkg/kmsg"

// Node names the node that a command is about.
type Node struct {
	ID int32 `json:"id"`
}

// AnyNode lets the leader choose its successor.
const AnyNode int32 = -1

// Roster is the quorum after a change.
type Roster struct {
	Voters []int32 `json:"voters"`
	Leader int32   `json:"leader"` // -1 while a successor is being elected
	// BrokersAtRisk, after an addition, are those of Kafka 3.9 and 4.0. They can stop
	// fetching from a leader that their controller.quorum.voters does not list.
	BrokersAtRisk []int32 `json:"brokers_at_risk,omitempty"`
}

// Safety says whether the quorum would go on committing without a node.
type Safety struct {
	ID     int32  `json:"id"`
	Safe   bool   `json:"safe"`
	Reason string `json:"reason,omitempty"` // why not
}

// The commands, which only the leader answers. REQUEST_TIMED_OUT is a refusal
// that may pass: the node lags, or another change is under way.
var (
	Add        = Command[Node, Roster]{Name: "quorum.add", Needs: kmsg.ACLOperationAlter}
	Remove     = Command[Node, Roster]{Name: "quorum.remove", Needs: kmsg.ACLOperationAlter}
	Transfer   = Command[Node, Roster]{Name: "quorum.transfer", Needs: kmsg.ACLOperationAlter}
	SafeToStop = Command[Node, Safety]{Name: "quorum.safe-to-stop", Needs: kmsg.ACLOperationDescribe}
)
