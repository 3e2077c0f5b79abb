package adminapi

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/inactivity"
)

// The operator's commands. Closing and reopening reassign a topic, and need
// the same right.
var (
	ReportCommand = Command[inactivity.Page, inactivity.Report]{Name: "topics.idle", Needs: kmsg.ACLOperationDescribe}
	CloseCommand  = Command[string, inactivity.TopicReport]{Name: "topics.close", Needs: kmsg.ACLOperationAlter}
	ReopenCommand = Command[string, inactivity.TopicReport]{Name: "topics.reopen", Needs: kmsg.ACLOperationAlter}

	// WatchCommand is how a follower tells the leader that the report is wanted.
	WatchCommand = Command[struct{}, struct{}]{Name: "topics.watch", Needs: kmsg.ACLOperationClusterAction}
)
