package console

import (
	"context"
	"slices"
	"time"

	"github.com/controllerd/controllerd/inactivity"
	"github.com/controllerd/controllerd/internal/cli"
	"github.com/controllerd/controllerd/internal/kafka/client"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/node/datadir"
	"github.com/controllerd/controllerd/internal/node/settings"
	"github.com/controllerd/controllerd/internal/recovery/backup"
	"github.com/controllerd/controllerd/internal/recovery/restore"
)

// brokerPatience bounds the wait for a running broker's answer.
const brokerPatience = time.Minute

// Rescue is what restore and recover are told.
type Rescue struct {
	*cli.Printer
	Consent
	Node       settings.Node
	Brokers    []string // running ones, as HOST:PORT
	BrokerDirs []string
	Dialer     client.Dialer
	// Unchecked lets a restore go on with no broker to compare with.
	Unchecked, DryRun bool
}

// Restore prepares a stopped node to found a quorum on a backup or a Kafka log.
func (r Rescue) Restore(ctx context.Context, from, release string) error {
	now := time.Now()
	h, err := restore.Open(from, now)
	if err != nil {
		return err
	}
	if h.FromKafkaLog && !slices.Contains(r.BrokerDirs, from) {
		r.BrokerDirs = append(r.BrokerDirs, from)
	}
	if len(r.Brokers)+len(r.BrokerDirs) == 0 && !r.Unchecked && !r.DryRun {
		return cli.Usagef("brokers delete what a backup does not name: " +
			"compare first with --bootstrap-server or --broker-dir, or say --unchecked")
	}
	state, err := r.review(ctx, h, now, func(page *cli.Page) {
		page.Linef("Any Raft data in %s is set aside. The lost quorum must never run again.", r.Node.Dir)
	})
	if state == nil {
		return err
	}
	dir, err := datadir.Open(r.Node.Dir, datadir.Options{NodeID: r.Node.ID, ClusterID: r.Node.ClusterID, ImportKRaft: true})
	if err != nil {
		return err
	}
	defer func() { _ = dir.Close() }()
	if err := restore.Seed(dir, backup.Header{ClusterID: h.ClusterID, Release: release, Taken: now.UTC()}, state, now); err != nil {
		return err
	}
	r.Notef("Restored. Start this node, and the other voters with empty directories.")
	return nil
}

// Recover makes a stopped node the only voter of a quorum that has lost its majority.
func (r Rescue) Recover(ctx context.Context) error {
	if _, _, err := datadir.Identify(r.Node.Dir); err != nil {
		return err
	}
	dir, err := datadir.Open(r.Node.Dir, datadir.Options{NodeID: r.Node.ID, ClusterID: r.Node.ClusterID})
	if err != nil {
		return err
	}
	defer func() { _ = dir.Close() }()
	h, stored, err := restore.Survivor(dir.RaftDir())
	if err != nil {
		return err
	}
	state, err := r.review(ctx, h, time.Now(), func(page *cli.Page) {
		page.Linef("Node %d becomes the only voter. Its Raft log ends at term %d, index %d: "+
			"recover one node only, the survivor with the highest term, then index.",
			stored.NodeID, stored.LastTerm, stored.LastIndex)
		page.Linef("Acknowledged writes that never reached it are lost, and writes that it holds take effect even if they never committed.")
	})
	if state == nil {
		return err
	}
	if err := restore.Recover(dir, state); err != nil {
		return err
	}
	r.Notef("Recovered. Start this node, and the other voters with empty directories.")
	return nil
}

// review shows the cost, and returns the state to go on from once that is accepted.
func (r Rescue) review(ctx context.Context, h *restore.History, now time.Time, risks func(*cli.Page)) (*metadata.State, error) {
	views, err := r.brokerViews(ctx, h, now)
	if err != nil {
		return nil, err
	}
	report, err := restore.Compare(h, views)
	if err != nil {
		return nil, err
	}
	err = r.Print(report, func(page *cli.Page) {
		drawCost(page, report, len(views) > 0)
		risks(page)
	})
	if err != nil || r.DryRun {
		return nil, err
	}
	if err := r.ask(r.Printer); err != nil {
		return nil, err
	}
	return restore.Advance(h, views, now)
}

func (r Rescue) brokerViews(ctx context.Context, h *restore.History, now time.Time) (views []*restore.BrokerView, err error) {
	for _, dir := range r.BrokerDirs {
		v, err := restore.ReadBrokerDir(dir, h, now)
		if err != nil {
			return nil, err
		}
		views = append(views, v)
	}
	ctx, cancel := context.WithTimeout(ctx, brokerPatience)
	defer cancel()
	for _, address := range r.Brokers {
		conn, err := r.Dialer.Connect(ctx, address)
		if err != nil {
			return nil, err
		}
		v, err := restore.AskBroker(ctx, address, conn)
		conn.Close()
		if err != nil {
			return nil, err
		}
		views = append(views, v)
	}
	return views, nil
}

var harmTexts = map[restore.Harm]string{
	restore.TopicLost:     "LOST: created since, so brokers discard the topic",
	restore.PartitionLost: "LOST: added since, so brokers discard these partitions",
	restore.ReplicaLost:   "AT RISK: moved since, so brokers discard the new replicas",
	restore.StaleISR:      "AT RISK: a replica that has fallen behind since may lead",
	restore.TopicRevived:  "deleted since, and comes back empty",
}

func drawCost(page *cli.Page, r restore.Report, compared bool) {
	page.Linef("Cluster %s at offset %d of epoch %d: %s, %s, %s.", r.ClusterID, r.End, r.Epoch,
		cli.Count(r.Brokers, "broker"), cli.Count(r.Topics, "topic"), cli.Count(r.Partitions, "partition"))
	if r.FromKafkaLog {
		page.Linef("Kafka's log does not hold the progress of deletions, or which topics are closed.")
		page.Linef("Brokers drop the configs that only controllerd knows, so topics may have lost their exemptions, protection and graces.")
	} else {
		page.Linef("Changes after %s are lost, those to configs, ACLs and users too.", r.Time.Format(time.RFC3339))
	}
	if r.DryRun {
		page.Linef("The cluster default %s is set to true, so that no topic is closed or deleted for want of an exemption.", inactivity.DryRunKey)
		page.Linef("Read `controllerd topics idle`, set the exemptions that are missing, and then set it to false.")
	}
	if len(r.Losses) > 0 {
		page.Row("TOPIC", "PARTITIONS", "WHAT HAPPENS")
	} else if compared {
		page.Linef("No topic, partition or replica that these brokers know of is lost.")
	}
	for _, loss := range r.Losses {
		page.Row(loss.Topic, loss.Partitions, harmTexts[loss.Harm])
	}
	for _, name := range r.Newer {
		page.Linef("The metadata log in %s goes further: a restore from there loses less.", name)
	}
	if len(r.Unchecked) > 0 {
		page.Linef("NOT CHECKED: brokers %s will discard every replica that this state does not name.", cli.List(r.Unchecked))
	}
}
