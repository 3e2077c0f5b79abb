package stored

import (
	"archive/zip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/fsm"
	"github.com/controllerd/controllerd/internal/dev/simbroker"
	"github.com/controllerd/controllerd/internal/kafka/client"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/node"
	"github.com/controllerd/controllerd/internal/node/datadir"
	"github.com/controllerd/controllerd/internal/node/logging"
	"github.com/controllerd/controllerd/internal/node/settings"
	"github.com/controllerd/controllerd/raftnode"
	"github.com/controllerd/controllerd/tests/harness"
)

const (
	nodeID = 100
	// headerFields is the number of varints before an entry's records.
	headerFields = 6
)

var clusterID = uuid.UUID{0: 7, 15: 7}

func TestStoredDirectoriesOpen(t *testing.T) {
	for format := 1; format <= fsm.Format; format++ {
		if _, err := os.Stat(fixture(format) + ".zip"); err != nil {
			t.Errorf("format %d has no stored directory: %v", format, err)
		}
	}
	archives, err := filepath.Glob("testdata/*.zip")
	harness.Check(t, err)
	for _, archive := range archives {
		t.Run(filepath.Base(archive), func(t *testing.T) {
			t.Parallel()
			want, err := os.ReadFile(strings.TrimSuffix(archive, ".zip") + ".txt")
			harness.Check(t, err)
			machine := fsm.New(1<<20, func(err error) { t.Error(err) })
			replay(t, unpack(t, archive), machine)
			if machine.Restores() != 1 {
				t.Error("the snapshot was not used")
			}
			compare(t, machine.Image().State, string(want))
			if !machine.Image().Retired {
				serve(t, unpack(t, archive))
			}
		})
	}
}

func fixture(format int) string { return fmt.Sprintf("testdata/format-%d", format) }

func unpack(t *testing.T, path string) (dir string) {
	archive, err := zip.OpenReader(path)
	harness.Check(t, err)
	dir = t.TempDir()
	harness.Check(t, errors.Join(os.CopyFS(dir, archive), archive.Close()))
	return dir
}

// replay applies all that a directory holds. No controller runs, so nothing is added.
func replay(t *testing.T, path string, machine raft.FSM) {
	dir, err := datadir.Open(path, datadir.Options{NodeID: nodeID, ClusterID: clusterID.String()})
	harness.Check(t, err)
	n, err := raftnode.Open(raftnode.Config{
		NodeID: nodeID, Dir: dir.RaftDir(), ClusterID: dir.ClusterID(), Address: "127.0.0.1:1", Profile: raftnode.Profile{Format: fsm.Format},
		Dial: func(context.Context, string) (net.Conn, error) { return nil, errors.New("the node has no peers") },
	}, machine)
	harness.Check(t, err)
	defer func() { harness.Check(t, errors.Join(n.Close(), dir.Close())) }()
	harness.Eventually(t, func(context.Context) error {
		if !n.CaughtUp() {
			return errors.New(n.Status().Reason)
		}
		return nil
	})
}

// specimen is a record of the state, without our wrapper if it is one of Kafka's.
type specimen struct{ value reflect.Value }

func specimenOf(r metadata.Record) specimen {
	if kafka, ok := r.(*metadata.Kafka); ok {
		return specimen{reflect.ValueOf(kafka.Record)}
	}
	return specimen{reflect.ValueOf(r)}
}

func (s specimen) kind() string { return s.value.Type().Elem().String() }

func (s specimen) line(t *testing.T) string {
	fields, err := json.Marshal(s.value.Interface())
	harness.Check(t, err)
	return s.kind() + " " + string(fields) + "\n"
}

// renamed maps the Go names in the stored text to today's. No stored byte depends on them.
var renamed = strings.NewReplacer(`"Unsettled":`, `"Reconciling":`, `"SettledAt":`, `"ReconciledAt":`,
	`"Shares":`, `"Remaining":`, `"Mishap":`, `"LastError":`)

// compare passes the stored lines through this release's types, so that a later
// release may add fields and kinds of record.
func compare(t *testing.T, state *metadata.State, stored string) {
	have, want, types := map[string][]string{}, map[string][]string{}, map[string]reflect.Type{}
	for r := range state.Records() {
		s := specimenOf(r)
		have[s.kind()], types[s.kind()] = append(have[s.kind()], s.line(t)), s.value.Type().Elem()
	}
	for line := range strings.Lines(renamed.Replace(stored)) {
		kind, fields, _ := strings.Cut(line, " ")
		if types[kind] != nil {
			s := specimen{reflect.New(types[kind])}
			decoder := json.NewDecoder(strings.NewReader(fields))
			decoder.DisallowUnknownFields()
			harness.Check(t, decoder.Decode(s.value.Interface()))
			line = s.line(t)
		}
		want[kind] = append(want[kind], line)
	}
	for kind := range want {
		if diff := cmp.Diff(want[kind], have[kind]); diff != "" {
			t.Errorf("the state differs (-stored +opened):\n%s", diff)
		}
	}
}

// serve starts a whole node on a directory, under a new broker.
func serve(t *testing.T, dir string) {
	n, client := start(t, dir, nil)
	defer func() { harness.Check(t, n.Close()) }()
	ctx := harness.Context(t)
	brokers := startBrokers(t, n, 50, 1)
	defer brokers.Kill()
	harness.Check(t, harness.CreateTopics(ctx, client, 1, 1, "new"))
	harness.Check(t, harness.CatchUp(ctx, client, brokers...))
	for _, name := range []string{"snapshot-kept", "log-kept", "new"} {
		if _, known := brokers[0].Topic(name); !known {
			t.Errorf("a broker does not learn of topic %s", name)
		}
		if err := harness.CreateTopics(ctx, client, 1, 1, name); !errors.Is(err, kerr.TopicAlreadyExists) {
			t.Errorf("creating %s again gives %v", name, err)
		}
	}
}

// smallLimits make a topic of some size span entries. The stored directories were written with them.
func smallLimits() metadata.Limits {
	limits := metadata.DefaultLimits()
	limits.PartBytes, limits.BatchRecords = 256, 16
	return limits
}

func start(t *testing.T, dir string, tune func(*raftnode.Config)) (*node.Node, *client.Quorum) {
	cfg, err := settings.Load(settings.Sources{Standalone: true, Overrides: []string{
		fmt.Sprint("node.id=", nodeID), "cluster.id=" + clusterID.String(), "log.dirs=" + dir,
		"listeners=CONTROLLER://127.0.0.1:0", "http.listener=",
		"broker.session.timeout.ms=600000", "isr.change.report.interval.ms=0",
	}})
	harness.Check(t, err)
	n, err := node.Start(cfg, node.Options{
		Release: "test", Loggers: logging.New(io.Discard, hclog.Off, false), Limits: smallLimits(), TuneRaft: tune,
	})
	harness.Check(t, err)
	client := client.NewQuorum(client.Dialer{}, []string{n.Address()})
	t.Cleanup(client.Close)
	return n, client
}

func startBrokers(t *testing.T, n *node.Node, firstID int32, count int) simbroker.Fleet {
	q := harness.Quorum{ClusterID: clusterID, Voters: map[int32]string{nodeID: n.Address()}}
	return harness.StartSimBrokers(t, &q, count, simbroker.Config{ID: firstID})
}
