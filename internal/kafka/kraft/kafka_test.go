//go:build kafka

package kraft_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/tests/harness"
)

// releaseLevels gives the highest level of each release.
var releaseLevels = map[string]kraft.Level{"3.9.2": kraft.Level39IV0, "4.0.2": kraft.Level40IV3, "4.4.0": kraft.Level44IV2}

func TestKafkaReadsEveryRecord(t *testing.T) {
	for release, level := range releaseLevels {
		t.Run(release, func(t *testing.T) {
			data := kraft.EveryVersion(t, level)
			path := filepath.Join(t.TempDir(), kraft.SegmentAt(0))
			harness.Check(t, os.WriteFile(path, data, 0o600))
			dump := harness.Tool(t, release, "DumpLogSegments", "--cluster-metadata-decoder", "--files", path)
			for entry, err := range kraft.Entries(data) {
				harness.Check(t, err)
				wantDumped(t, dump, entry)
			}
		})
	}
}

// wantDumped compares the values that Kafka and we read from an entry. Our
// structs have Kafka's order of fields, if not always its names.
func wantDumped(t *testing.T, dump string, entry kraft.Entry) {
	t.Helper()
	pattern := `(?m)^\| offset: %d .*?"data":(\{.*\})\}$`
	if entry.Type.IsControl() {
		pattern = `(?m)^\| offset: %d .*?(\{.*\})$`
	}
	theirs := regexp.MustCompile(fmt.Sprintf(pattern, entry.Offset)).FindStringSubmatch(dump)
	if theirs == nil {
		t.Fatalf("Kafka cannot read %s version %d at offset %d:\n%s", entry.Type, entry.Version, entry.Offset, dump)
	}
	record, err := entry.Decode()
	harness.Check(t, err)
	ours, err := json.Marshal(record)
	harness.Check(t, err)
	if !slices.Equal(setValues(string(ours)), setValues(theirs[1])) {
		t.Errorf("%s version %d\n   we read %s\nKafka reads %s", entry.Type, entry.Version, ours, theirs[1])
	}
}

var jsonToken = regexp.MustCompile(`"[^"]*":?|\[\]|[-.\w]+`)

// setValues lists a JSON object's values, but for the defaults that Kafka
// leaves out of its output.
func setValues(object string) []string {
	object = strings.ReplaceAll(object, `"LeaderRecoveryState":-1`, "")
	return slices.DeleteFunc(jsonToken.FindAllString(object, -1), func(token string) bool {
		return strings.HasSuffix(token, ":") || slices.Contains([]string{"0", "false", "null", `"` + uuid.UUID{}.String() + `"`}, token)
	})
}

func TestWeWriteWhatKRaftWrites(t *testing.T) {
	for release, level := range releaseLevels {
		t.Run(release, func(t *testing.T) {
			q := harness.StartQuorum(t, harness.QuorumConfig{KRaft: release, Size: 1, Properties: harness.Properties{
				"metadata.log.max.record.bytes.between.snapshots": "1000",
				"broker.session.timeout.ms":                       "600000",
			}})
			exercise(t, q, level)
			dir := filepath.Join(q.Nodes[0].DataDir, kraft.LogDirName)
			harness.Eventually(t, func(context.Context) error {
				if log, err := kraft.OpenLog(dir); err != nil || log.Snapshot == nil || log.Snapshot.EndOffset == 0 {
					return errors.Join(errors.New("no snapshot yet"), err)
				}
				return nil
			})
			harness.Check(t, q.Stop(t.Context()))
			kraft.CheckKRaftLog(t, dir, level)
		})
	}
}

// exercise plays two brokers, of which one shuts down, and an administrator.
func exercise(t *testing.T, q *harness.Quorum, level kraft.Level) {
	t.Helper()
	client := q.Client()
	defer client.Close()
	ask := func(req kmsg.Request) kmsg.Response {
		resp, err := client.Request(t.Context(), req)
		harness.Check(t, err)
		return resp
	}
	var heartbeat *kmsg.BrokerHeartbeatRequest
	for id := range int32(2) {
		registered := ask(registration(q.ClusterID, id, level)).(*kmsg.BrokerRegistrationResponse)
		heartbeat = kmsg.NewPtrBrokerHeartbeatRequest()
		heartbeat.BrokerID, heartbeat.BrokerEpoch, heartbeat.CurrentMetadataOffset = id, registered.BrokerEpoch, registered.BrokerEpoch
		ask(heartbeat)
	}
	ask(&kmsg.AllocateProducerIDsRequest{BrokerID: heartbeat.BrokerID, BrokerEpoch: heartbeat.BrokerEpoch})
	ask(&kmsg.CreateTopicsRequest{TimeoutMillis: 60000, Topics: []kmsg.CreateTopicsRequestTopic{{
		Topic: "orders", NumPartitions: 4, ReplicationFactor: 2,
		Configs: []kmsg.CreateTopicsRequestTopicConfig{{Name: "min.insync.replicas", Value: new("2")}},
	}}})
	heartbeat.WantShutdown = true
	ask(heartbeat)
	ask(&kmsg.DeleteTopicsRequest{TimeoutMillis: 60000, Topics: []kmsg.DeleteTopicsRequestTopic{{Topic: new("orders")}}})
	ask(&kmsg.UnregisterBrokerRequest{BrokerID: heartbeat.BrokerID})
}

func registration(cluster uuid.UUID, id int32, level kraft.Level) *kmsg.BrokerRegistrationRequest {
	req := kmsg.NewPtrBrokerRegistrationRequest()
	req.BrokerID, req.ClusterID, req.IncarnationID, req.LogDirs = id, cluster.String(), uuid.New(), [][16]byte{uuid.New()}
	req.Listeners = []kmsg.BrokerRegistrationRequestListener{{Name: "PLAINTEXT", Host: "localhost", Port: 9092}}
	for _, name := range []string{"metadata", "kraft", "group", "transaction", "eligible.leader.replicas", "share", "streams"} {
		req.Features = append(req.Features,
			kmsg.BrokerRegistrationRequestFeature{Name: name + ".version", MaxSupportedVersion: int16(level)})
	}
	return req
}
