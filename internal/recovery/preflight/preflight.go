// Package preflight says what a move from KRaft would run into, while KRaft still
// serves. It writes nothing and takes no lock.
package preflight

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/node/datadir"
	"github.com/controllerd/controllerd/internal/node/settings"
	"github.com/controllerd/controllerd/internal/recovery/migrate"
)

// Input is what there is to check.
type Input struct {
	// Sources give the settings of one KRaft controller, whose directory is on this host.
	Sources settings.Sources
	// CheckStart makes a node's own checks of its keys and logins.
	CheckStart func(*settings.Config) (warnings []string, err error)
	// BrokerFiles are the properties files of any of the brokers.
	BrokerFiles []string
	// Timeout bounds the wait for each controller's answer.
	Timeout time.Duration
}

// Report is the outcome of a check.
type Report struct {
	// Blockers would stop the import, or the cluster after it.
	Blockers migrate.Findings `json:"blockers"`
	// Warnings are what will behave differently, or break later.
	Warnings  migrate.Findings `json:"warnings"`
	Unchecked migrate.Findings `json:"unchecked"`
	// Import is nil unless the log could be imported.
	Import *Import `json:"import"`
}

// Import is what the log held when it was read.
type Import struct {
	ClusterID       string          `json:"cluster_id"`
	Epoch           int32           `json:"epoch"`
	End             metadata.Offset `json:"end_offset"`
	MetadataVersion string          `json:"metadata_version"`
	migrate.Summary
}

// checker gathers a report. Each of its steps may rely on what earlier ones found.
type checker struct {
	Report
	cfg       *settings.Config
	clusterID string          // empty if the directory is unfit
	state     *metadata.State // nil if the log cannot be read
	voters    []voter         // those that the import would wait for
}

// Check goes as far as it can. Whatever it cannot reach is in the report, too.
func Check(ctx context.Context, in Input) Report {
	c := &checker{Report: Report{Blockers: migrate.Findings{}, Warnings: migrate.Findings{}, Unchecked: migrate.Findings{}}}
	if !c.loadSettings(in) {
		c.Unchecked.Add(allElse, "the directory, its log, the quorum and the brokers")
		return c.Report
	}
	c.checkDirectory()
	c.findVoters()
	c.checkCluster()
	c.askQuorum(ctx, in.Timeout)
	c.checkBrokerFiles(in.BrokerFiles)
	c.noteDifferences()
	return c.Report
}

// loadSettings reports whether there are settings to go on with.
func (c *checker) loadSettings(in Input) bool {
	var warnings []string
	cfg, err := settings.Load(in.Sources)
	if err == nil {
		warnings, err = in.CheckStart(cfg)
	}
	if err != nil {
		for problem := range strings.SplitSeq(err.Error(), "\n") {
			c.Blockers.Add(refusedSetting, "%s", problem)
		}
	}
	for _, warning := range warnings {
		c.Warnings.Add(doubtfulSetting, "%s", warning)
	}
	c.cfg = cfg
	return cfg != nil
}

func (c *checker) checkDirectory() {
	node := c.cfg.Node
	clusterID, err := datadir.Inspect(node.Dir, datadir.Options{NodeID: node.ID, ClusterID: node.ClusterID})
	switch {
	case errors.Is(err, datadir.ErrTakenOver):
		c.Blockers.Add(takenOver, "%s", node.Dir)
	case err != nil:
		c.Blockers.Add(wrongDirectory, "%v", err)
	default:
		c.clusterID = clusterID
		c.checkWritable(node.Dir)
		c.rehearse(filepath.Join(node.Dir, kraft.LogDirName))
	}
	if c.state == nil {
		c.Unchecked.Add(allElse, "the cluster's features, brokers, topics and configs")
	}
}

func (c *checker) checkWritable(dir string) {
	const mayWrite = 2 // W_OK
	for _, path := range []string{dir, filepath.Join(dir, ".lock"), filepath.Join(dir, kraft.LogDirName)} {
		if err := syscall.Access(path, mayWrite); err != nil && !errors.Is(err, syscall.ENOENT) {
			c.Warnings.Add(readOnlyDirectory, "%s: %v", path, err)
		}
	}
}

func (c *checker) rehearse(logDir string) {
	r, err := migrate.RehearseLive(logDir, time.Now())
	if err != nil {
		c.Blockers.Add(unreadableLog, "%v", err)
		return
	}
	c.state = r.State
	c.Blockers, c.Warnings = append(c.Blockers, r.Blockers...), append(c.Warnings, r.Warnings...)
	if len(r.Blockers) > 0 {
		return
	}
	summary, err := migrate.Summarize(c.state)
	if err != nil {
		c.Blockers.Add(unreadableLog, "%v", err)
		return
	}
	c.Import = &Import{
		ClusterID: c.clusterID, Epoch: c.state.Inherited.Epoch, End: c.state.End, MetadataVersion: c.state.Level().String(), Summary: summary,
	}
}
