package adminapi

import "github.com/twmb/franz-go/pkg/kmsg"

// The operator commands that return the views. Any node answers them.
var (
	StatusCommand        = describes[None, Status]("view.status")
	QuorumCommand        = describes[None, Quorum]("view.quorum")
	BrokersCommand       = describes[Query, Brokers]("view.brokers")
	ISRCommand           = describes[None, ISR]("view.isr")
	DeletionsCommand     = describes[DeletionQuery, Deletions]("view.deletions")
	HistoryCommand       = describes[DeletionQuery, Page[CompletedDeletion]]("view.history")
	ReassignmentsCommand = describes[Query, Reassignments]("view.reassignments")
	TopicsCommand        = describes[TopicQuery, Topics]("view.topics")
	PartitionsCommand    = describes[PartitionQuery, Partitions]("view.partitions")

	// LeaderFactsCommand is how a follower asks for what only the leader knows.
	LeaderFactsCommand = describes[None, LeaderFacts]("view.leader")
)

func describes[Q, View any](name string) Command[Q, View] {
	return Command[Q, View]{Name: name, Needs: kmsg.ACLOperationDescribe}
}
