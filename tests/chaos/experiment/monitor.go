package experiment

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"path/filepath"
	"time"

	"github.com/controllerd/controllerd/tests/chaos/history"
	"github.com/controllerd/controllerd/tests/chaos/subject"
)

const scrapeInterval = 400 * time.Millisecond

// monitor scrapes each node, as Prometheus would.
type monitor struct {
	*recorder
	quorum *quorum
	sparse bool
}

func (m *monitor) run(ctx context.Context) {
	interval := scrapeInterval
	if m.sparse {
		interval = time.Second
	}
	var watchers []func(context.Context)
	for i, n := range m.quorum.nodes {
		watchers = append(watchers, func(ctx context.Context) {
			for wait := interval * time.Duration(i) / time.Duration(len(m.quorum.nodes)); sleep(ctx, wait); wait = interval {
				if s, err := m.sample(ctx, n); err == nil { // otherwise it is down, or catching up
					_, _ = m.account(ctx, m.quorum.nodes[(i+1)%len(m.quorum.nodes)], s.Position)
				}
			}
		})
	}
	together(ctx, watchers...)
}

// drained returns nil if all nodes are at one position, with no deletion left.
func (m *monitor) drained(ctx context.Context) error {
	var position uint64
	for i, n := range m.quorum.nodes {
		s, err := m.sample(ctx, n)
		if err != nil {
			return err
		}
		if s.Gauges.Backlog != (history.Backlog{}) || s.Private == nil || i > 0 && s.Position != position {
			return fmt.Errorf("node %d is at position %d with the backlog %+v", n.ID, s.Position, s.Gauges.Backlog)
		}
		position = s.Position
	}
	return nil
}

func (m *monitor) sample(ctx context.Context, n *node) (history.Sample, error) {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	series, err := n.Metrics(ctx)
	if err != nil {
		return history.Sample{}, err
	}
	if _, caughtUp := series["controllerd_position"]; !caughtUp {
		return history.Sample{}, fmt.Errorf("node %d shows no gauges", n.ID)
	}
	s := sampleOf(series)
	s.Node, s.At, s.Usage.DiskBytes = n.ID, m.now(), bytesUnder(n.DataDir)
	if account, err := m.account(ctx, n, s.Position); err == nil {
		s.Private = &account.Private
	}
	m.record(func(h *history.History) { h.Samples = append(h.Samples, s) })
	return s, nil
}

func sampleOf(series map[string]float64) history.Sample {
	kafka := func(name string) int {
		if value, shown := series["kafka_controller_kafkacontroller_"+name]; shown {
			return int(value)
		}
		return -1 // which no recount gives
	}
	return history.Sample{
		Position: uint64(series["controllerd_position"]), End: int64(kafka("lastappliedrecordoffset")) + 1,
		Crashes: int(series["controllerd_broker_crashes_fenced_total"]),
		Gauges: history.Gauges{
			Topics: kafka("globaltopiccount"), Partitions: kafka("globalpartitioncount"), OfflinePartitions: kafka("offlinepartitionscount"),
			ActiveBrokers: kafka("activebrokercount"), FencedBrokers: kafka("fencedbrokercount"),
			Backlog: history.Backlog{
				TopicsToDelete: kafka("topicstodeletecount"), ReplicasToDelete: kafka("replicastodeletecount"),
				IneligibleTopics: kafka("ineligibletopicstodeletecount"), IneligibleReplicas: kafka("ineligiblereplicastodeletecount"),
			},
		},
		Usage: history.Usage{
			MemoryBytes: int(series["process_resident_memory_bytes"]),
			Goroutines:  int(series["go_goroutines"]),
			Files:       int(series["process_open_fds"]),
		},
	}
}

// account fetches and records a node's state at a position.
func (m *monitor) account(ctx context.Context, n *node, position uint64) (account subject.Account, err error) {
	ctx, cancel := context.WithTimeout(ctx, scrapeInterval)
	defer cancel()
	body, err := n.ask(ctx, http.MethodGet, fmt.Sprint("/accounts/", position))
	if err == nil {
		err = json.Unmarshal(body, &account)
	}
	if err != nil {
		return account, err
	}
	m.sight(n.ID, "the quorum", int64(position), account.Leaderships)
	m.record(func(h *history.History) {
		h.Digests = append(h.Digests, history.Digest{Node: n.ID, Position: position, Sum: account.Digest})
	})
	return account, nil
}

// bytesUnder passes over the files that vanish meanwhile.
func bytesUnder(dir string) (size int) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().IsRegular() {
			size += int(info.Size())
		}
		return nil
	})
	return size
}
