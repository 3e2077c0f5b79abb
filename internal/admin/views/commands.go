package views

import (
	"context"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/kafka/request"
)

// Commands returns the handlers of all of them.
func (r *Reader) Commands() []adminapi.Handler {
	return []adminapi.Handler{
		serve(adminapi.StatusCommand, r.Status),
		serve(adminapi.QuorumCommand, r.Quorum),
		serve(adminapi.BrokersCommand, r.Brokers),
		serve(adminapi.ISRCommand, r.ISR),
		serve(adminapi.DeletionsCommand, r.Deletions),
		serve(adminapi.HistoryCommand, r.History),
		serve(adminapi.LeftBehindCommand, r.LeftBehind),
		serve(adminapi.DeletedCommand, r.deleted),
		adminapi.PreviewDeletion.Handle(r.previewDeletion),
		serve(adminapi.EpisodesCommand, r.Episodes),
		serve(adminapi.ReassignmentsCommand, r.Reassignments),
		serve(adminapi.TopicsCommand, r.Topics),
		serve(adminapi.PartitionsCommand, r.Partitions),
		serve(adminapi.ViolationsCommand, r.Violations),
		serve(adminapi.LeaderFactsCommand, r.ownFacts),
	}
}

func serve[Q, View any](command adminapi.Command[Q, View], read func(context.Context, Q) (View, error)) adminapi.Handler {
	return command.Handle(func(ctx context.Context, _ request.Caller, q Q) (View, error) { return read(ctx, q) })
}
