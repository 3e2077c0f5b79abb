package console

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/controllerd/controllerd/deletion"
	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/cli"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/recovery/strays"
)

// strayLog is a stray log, with the quorum's word on its topic.
type strayLog struct {
	strays.Stray
	Deleted bool `json:"topic_deleted"`
	Removed bool `json:"removed"`
}

// Strays lists the logs that a broker has set aside in the directories given. With remove,
// it removes those of topics that the quorum remembers having deleted.
func Strays(ctx context.Context, s cli.Session, remove bool) error {
	recorded, err := leftBehind(ctx, s.Client, "") // first, so that all of it is on the disk by the search
	if err != nil {
		return err
	}
	broker, err := strays.Search(s.Args)
	if err != nil {
		return err
	}
	logs, err := judgeStrays(ctx, s.Client, broker)
	if err != nil {
		return err
	}
	var failures []error
	for i, log := range logs {
		if remove && log.Deleted {
			err := os.RemoveAll(log.Path)
			logs[i].Removed, failures = err == nil, append(failures, err)
		}
	}
	if remove {
		failures = append(failures, reportCleared(ctx, s.Client, broker, logs, recorded.Items))
	}
	return errors.Join(append(failures, s.Print(logs, func(page *cli.Page) { drawStrays(page, logs) }))...)
}

func judgeStrays(ctx context.Context, c *cli.Client, broker *strays.Broker) ([]strayLog, error) {
	status, err := cli.Call(ctx, c, adminapi.StatusCommand, adminapi.None{})
	if err != nil {
		return nil, err
	}
	if status.ClusterID != broker.ClusterID {
		return nil, fmt.Errorf("the directories belong to cluster %s, and the quorum is that of %s", broker.ClusterID, status.ClusterID)
	}
	deleted := map[uuid.UUID]bool{}
	for _, stray := range broker.Strays {
		deleted[stray.TopicID] = false
	}
	ids, err := cli.Call(ctx, c, adminapi.DeletedCommand, slices.Collect(maps.Keys(deleted)))
	for _, id := range ids {
		deleted[id] = true
	}
	logs := []strayLog{}
	for _, stray := range broker.Strays {
		logs = append(logs, strayLog{Stray: stray, Deleted: deleted[stray.TopicID]})
	}
	return logs, err
}

// reportCleared tells the quorum which of the topics that it thinks are left on the broker are not.
func reportCleared(ctx context.Context, c *cli.Client, broker *strays.Broker, logs []strayLog, recorded []deletion.Left) error {
	kept := maps.Clone(broker.Others)
	for _, log := range logs {
		kept[log.TopicID] = kept[log.TopicID] || !log.Removed
	}
	clearance := adminapi.Clearance{Broker: broker.ID, Searched: broker.Dirs}
	for _, left := range recorded {
		if left.Broker == broker.ID && left.Cause == deletion.Stray && !kept[left.TopicID] {
			clearance.Topics = append(clearance.Topics, left.TopicID)
		}
	}
	if len(clearance.Topics) == 0 {
		return nil
	}
	if _, err := cli.Call(ctx, c, adminapi.ClearLeftBehind, clearance); err != nil {
		return fmt.Errorf("the quorum still thinks that files are left: %w", err)
	}
	return nil
}

func drawStrays(page *cli.Page, logs []strayLog) {
	if len(logs) == 0 {
		page.Linef("No log has been set aside.")
		return
	}
	var removable int64
	var removables int
	page.Row("DIRECTORY", "BYTES", "TOPIC ID", "STATE")
	for _, log := range logs {
		state := "kept: the quorum does not remember deleting its topic"
		if log.Removed {
			state = "removed"
		} else if log.Deleted {
			state, removable, removables = "of a deleted topic", removable+log.Bytes, removables+1
		}
		page.Row(log.Path, log.Bytes, log.TopicID, state)
	}
	if removables > 0 {
		page.Linef("--remove frees %s, in %s of deleted topics.", cli.Count(removable, "byte"), cli.Count(removables, "log"))
	}
}
