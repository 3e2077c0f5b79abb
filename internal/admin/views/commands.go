package views

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/kafka/request"
)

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

	leaderFactsCommand = describes[None, leaderFacts]("view.leader")
)

// Commands returns the handlers of all of them.
func (r *Reader) Commands() []adminapi.Handler {
	return []adminapi.Handler{
		serve(StatusCommand, r.Status), serve(QuorumCommand, r.Quorum), serve(BrokersCommand, r.Brokers), serve(ISRCommand, r.ISR),
		serve(DeletionsCommand, r.Deletions), serve(HistoryCommand, r.History), serve(ReassignmentsCommand, r.Reassignments),
		serve(TopicsCommand, r.Topics), serve(PartitionsCommand, r.Partitions), serve(leaderFactsCommand, r.ownFacts),
	}
}

func describes[Q, View any](name string) adminapi.Command[Q, View] {
	return adminapi.Command[Q, View]{Name: name, Needs: kmsg.ACLOperationDescribe}
}

func serve[Q, View any](command adminapi.Command[Q, View], read func(context.Context, Q) (View, error)) adminapi.Handler {
	return command.Handle(func(ctx context.Context, _ request.Caller, q Q) (View, error) { return read(ctx, q) })
}
