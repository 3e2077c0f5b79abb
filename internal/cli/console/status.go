package console

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/cli"
)

type status struct {
	adminapi.Status
	Quorum adminapi.Quorum `json:"quorum"`
}

// Status sums the cluster up. With no leader it prints what one node knows, and fails.
func Status(ctx context.Context, s cli.Session) (err error) {
	var st status
	st.Status, err = askLeaderOrAny(ctx, s.Client, adminapi.StatusCommand)
	if err != nil {
		return err
	}
	if st.Leader < 0 {
		st.Quorum, err = cli.CallNode(ctx, s.Client, s.Contact, adminapi.QuorumCommand, adminapi.None{})
	} else {
		st.Quorum, err = askLeaderOrAny(ctx, s.Client, adminapi.QuorumCommand)
	}
	if err != nil {
		return err
	}
	st.Warnings = gatherWarnings(ctx, s.Client, st)
	unavailable := leaderless(ctx, s, st.Quorum)
	if unavailable == nil && !st.Ready {
		unavailable = cli.WithExit(cli.ExitUnavailable, fmt.Errorf("node %d is not ready: %s", st.NodeID, st.Reason))
	}
	return errors.Join(s.Print(st, st.draw), unavailable)
}

// gatherWarnings adds those of the other members, since each has its own settings and disk.
// It asks only the ones that the leader hears from.
func gatherWarnings(ctx context.Context, c *cli.Client, st status) []string {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	others := make([]adminapi.Status, len(st.Quorum.Nodes))
	var asking sync.WaitGroup
	for i, m := range st.Quorum.Nodes {
		if p := m.Progress; m.ID != st.NodeID && p != nil && p.LastContactAgeMs != nil && *p.LastContactAgeMs < 1000 {
			asking.Go(func() {
				others[i], _ = cli.CallNode(ctx, c, m.Address, adminapi.StatusCommand, adminapi.None{}) // the user may not reach them all
			})
		}
	}
	asking.Wait()
	warnings := append([]string{}, st.Warnings...)
	for _, other := range others {
		warnings = append(warnings, other.Warnings...)
		if other.Reason != "" && other.Reason != st.Reason {
			warnings = append(warnings, fmt.Sprintf("Node %d is not ready: %s.", other.NodeID, other.Reason))
		}
	}
	slices.Sort(warnings)
	return slices.Compact(warnings)
}

func (st status) draw(page *cli.Page) {
	st.drawFigures(page)
	for _, warning := range st.Warnings {
		page.Linef("Warning: %s", warning)
	}
}

func (st status) drawFigures(page *cli.Page) {
	page.Row("Cluster", st.ClusterID)
	page.Row("Quorum", summarizeQuorum(st.Quorum))
	if !st.Ready {
		page.Row(fmt.Sprint("Node ", st.NodeID), "not ready: "+st.Reason)
	}
	c := st.Cluster
	if c == nil {
		return
	}
	page.Row("Metadata", fmt.Sprintf("version %s, end offset %d", c.MetadataVersion, c.EndOffset))
	page.Row("Brokers", fmt.Sprintf("%d active, %d fenced", c.ActiveBrokers, c.FencedBrokers))
	if c.TopicStages[unsurveyed] == c.Topics {
		page.Row("Topics", c.Topics)
	} else {
		page.Row("Topics", fmt.Sprintf("%d: %s", c.Topics, Tally(c.TopicStages)))
	}
	page.Row("Partitions", fmt.Sprintf("%d: %d offline, %d off their preferred leader, %d being reassigned",
		c.Partitions, c.OfflinePartitions, c.ImbalancedPartitions, c.Reassignments))
	page.Row("Replication",
		fmt.Sprintf("%d under-replicated, %d under their minimum ISR", c.UnderReplicatedPartitions, c.UnderMinISRPartitions))
	page.Row("Replicas", Tally(c.Replicas))
	page.Row("Deletions", summarizeBacklog(c.Deletions, c.TopicsInGrace))
	if st.Format != nil {
		page.Row("Format", summarizeFormat(st.Format))
	}
	if len(st.Fetchers) > 0 {
		page.Row("Broker lag", summarizeFetchers(st.Fetchers))
	}
}

func summarizeFetchers(fetchers []adminapi.Fetcher) string {
	var blind []string
	var lag, age int64
	for _, f := range fetchers {
		lag, age = max(lag, f.Lag), max(age, f.LastFetchAgeMs)
		if f.Blind {
			blind = append(blind,
				fmt.Sprintf("broker %d last fetched %s and lacks %s", f.Broker, ago(&f.LastFetchAgeMs), cli.Count(int(f.Lag), "record")))
		}
	}
	if len(blind) > 0 {
		return strings.Join(blind, "; ") + "; check that the leader is in its controller.quorum.voters, and restart it"
	}
	return fmt.Sprintf("at most %s; the oldest last fetch was %s", cli.Count(int(lag), "record"), ago(&age))
}
