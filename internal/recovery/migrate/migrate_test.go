package migrate

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/controllerd/controllerd/internal/feed"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
)

var orders = uuid.UUID{1}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func level(name string, level int16) kraft.Record {
	return &kraft.FeatureLevel{Name: name, Level: level}
}

func topicConfig(topic, key, value string) kraft.Record {
	return &kraft.Config{ResourceType: kraft.ConfigTopic, ResourceName: topic, Name: key, Value: &value}
}

func changed(index int32, edit func(*kraft.PartitionChange)) kraft.Record {
	r := kraft.NewPartitionChange(orders, index)
	edit(&r)
	return &r
}

// segment holds a small cluster, and then more records.
func segment(t testing.TB, more ...kraft.Record) []byte {
	t.Helper()
	partition := func(index int32) kraft.Record {
		return &kraft.Partition{
			TopicID: orders, PartitionID: index, Replicas: []int32{1, 2}, ISR: []int32{1, 2}, Leader: 1, LeaderEpoch: 5, PartitionEpoch: 9,
		}
	}
	w := kraft.NewWriter(nil, kraft.WriterOptions{Epoch: 7, Level: kraft.MaxLevel})
	for _, r := range slices.Concat([]kraft.Record{
		level(kraft.MetadataVersion, int16(kraft.MaxLevel)),
		&kraft.RegisterBroker{BrokerID: 1, BrokerEpoch: 1, Fenced: true}, &kraft.UnfenceBroker{BrokerID: 1, BrokerEpoch: 1},
		&kraft.Topic{Name: "orders", TopicID: orders}, partition(1), partition(0),
	}, more) {
		must(t, w.Append(r))
	}
	return w.Bytes()
}

func importSegment(t testing.TB, data []byte) (*metadata.State, error) {
	t.Helper()
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "00000000000000000000.log"), data, 0o600))
	log, err := kraft.OpenLog(dir)
	must(t, err)
	return Import(log, time.Now())
}

func TestImportCountsEpochsAsBrokersDo(t *testing.T) {
	s, err := importSegment(t, segment(t,
		changed(0, func(r *kraft.PartitionChange) { r.Leader = 1 }),
		changed(0, func(r *kraft.PartitionChange) { r.ISR, r.ELR = []int32{1}, []int32{2} }),
		&kraft.ClearELR{}, &kraft.ClearELR{TopicName: "orders"},
	))
	must(t, err)
	for index, want := range [][2]int32{{6, 12}, {5, 9}} {
		p := s.Topic(orders).Partition(int32(index))
		if p.LeaderEpoch != want[0] || p.PartitionEpoch != want[1] || p.Count(metadata.InELR) != 0 {
			t.Errorf("partition %d is %+v, want epochs %v", index, p, want)
		}
	}
	if p := s.Topic(orders).Partition(1); p.Replicas[0].State != metadata.ReplicaOnline || p.Replicas[1].State != metadata.ReplicaOffline {
		t.Errorf("with only broker 1 live, the replicas are %+v", p.Replicas)
	}
	if s.Provenance(10, 7) != metadata.Ours || s.Provenance(9, 7) != metadata.Inherited {
		t.Errorf("brokers cannot go on: %+v", s.Inherited)
	}
}

func TestImportKeepsOnlyEndedTransactions(t *testing.T) {
	config := func(key string) kraft.Record {
		return &kraft.Config{ResourceType: kraft.ConfigTopic, ResourceName: "orders", Name: key, Value: new("1")}
	}
	begin := &kraft.BeginTransaction{}
	s, err := importSegment(t, segment(t,
		begin, config("ended"), &kraft.EndTransaction{}, begin, config("aborted"), &kraft.AbortTransaction{}, begin, config("open"),
	))
	must(t, err)
	if got := s.Topic(orders).Config; len(got) != 1 || got[0].Key != "ended" {
		t.Errorf("the config is %v", got)
	}
	if s.Provenance(s.End, 7) != metadata.Inherited {
		t.Error("a broker inside the open transaction would get no snapshot")
	}
}

func TestImportStopsByName(t *testing.T) {
	for want, record := range map[string]kraft.Record{
		`"metadata.version" is at level 20`: level(kraft.MetadataVersion, 20),
		`"future.version"`:                  level("future.version", 1),
		"migration from ZooKeeper":          &kraft.ZkMigrationState{State: 1},
		"broker 4 is registered in ZooK":    &kraft.RegisterBroker{BrokerID: 4, IsMigratingZkBroker: true},
		`"ghost" has configs`:               topicConfig("ghost", "a", "b"),
		"partition 2 is missing":            &kraft.Partition{TopicID: orders, PartitionID: 3},
		"brokers [8]":                       changed(0, func(r *kraft.PartitionChange) { r.ISR = []int32{1, 8} }),
		"EndTransaction record at offset 6": &kraft.EndTransaction{},
	} {
		if _, err := importSegment(t, segment(t, record)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestExportLeavesOutWhatIsOurs(t *testing.T) {
	before, err := importSegment(t, segment(t))
	must(t, err)
	d := metadata.NewDraft(before, before.Time, metadata.DefaultLimits())
	d.Publish(&kraft.Config{ResourceType: kraft.ConfigTopic, ResourceName: "orders", Name: "inactive.topics.exempt", Value: new("true")})
	d.Append(&metadata.MarkTopic{Topic: orders, Queued: &metadata.DeleteRequest{}})
	d.Append(&metadata.MarkClosure{Topic: orders, Closure: metadata.Closure{Stage: metadata.StageClosed}})
	s, _, err := d.Finish()
	must(t, err)
	if f := Forgets(s); !slices.Equal(f.QueuedDeletions, []string{"orders"}) || !slices.Equal(f.ClosedTopics, []string{"orders"}) {
		t.Errorf("it would forget %+v", f)
	}
	path, err := ExportSnapshot(t.TempDir(), s)
	must(t, err)
	got, err := os.ReadFile(path)
	must(t, err)
	var want bytes.Buffer
	must(t, feed.WriteSnapshot(&want, before))
	if !bytes.Equal(got, want.Bytes()) {
		t.Error("the export differs from the state without our own additions")
	}
}

func FuzzImport(f *testing.F) {
	shrink := changed(0, func(r *kraft.PartitionChange) { r.ISR = []int32{1} })
	f.Add(segment(f, &kraft.BeginTransaction{}, shrink, &kraft.EndTransaction{}, &kraft.ClearELR{}))
	f.Fuzz(func(t *testing.T, data []byte) {
		const checksumAt, checkedFrom = 17, 21
		data = slices.Clone(data)
		if len(data) > checkedFrom { // so that changes reach the records
			binary.BigEndian.PutUint32(data[checksumAt:], crc32.Checksum(data[checkedFrom:], crc32.MakeTable(crc32.Castagnoli)))
		}
		if s, err := importSegment(t, data); err == nil {
			must(t, feed.WriteSnapshot(io.Discard, s))
		}
	})
}

func TestDigestFollowsOnlyWhatAdministratorsChange(t *testing.T) {
	digest := func(more ...kraft.Record) string {
		s, err := importSegment(t, segment(t, more...))
		must(t, err)
		summary, err := Summarize(s)
		must(t, err)
		return summary.Digest
	}
	password := func(value string) kraft.Record {
		return &kraft.Config{ResourceType: kraft.ConfigBroker, ResourceName: "1", Name: "listener.name.a.ssl.key.password", Value: &value}
	}
	election := changed(0, func(r *kraft.PartitionChange) { r.Leader, r.ISR = 2, []int32{2} })
	if digest() != digest(election, &kraft.FenceBroker{BrokerID: 1, BrokerEpoch: 1}, &kraft.NoOp{}) {
		t.Error("the digest of a running cluster would not hold still")
	}
	if digest(password("one")) != digest(password("two")) {
		t.Error("the digest depends on a secret")
	}
	seen := map[string]kraft.Record{digest(): nil}
	for _, r := range []kraft.Record{
		level("group.version", 1), &kraft.RegisterBroker{BrokerID: 2}, &kraft.RegisterBroker{BrokerID: 2, Rack: new("east")},
		changed(0, func(r *kraft.PartitionChange) { r.Replicas = []int32{2, 1} }), &kraft.RemoveTopic{TopicID: orders},
		topicConfig("orders", "retention.ms", "1"), topicConfig("orders", "retention.ms", "2"), password("one"),
		&kraft.AccessControlEntry{ID: uuid.UUID{2}, ResourceType: 2, ResourceName: "orders", PatternType: 3, Principal: "User:a", Host: "*"},
		&kraft.ClientQuota{Entity: []kraft.QuotaEntity{{Type: "user"}}, Key: "producer_byte_rate", Value: 1},
		&kraft.UserScramCredential{Name: "a", Mechanism: 1, Iterations: 4096},
	} {
		if other, same := seen[digest(r)]; same {
			t.Errorf("%+v has the digest of %+v", r, other)
		}
		seen[digest(r)] = r
	}
}

func TestALiveLogIsDamagedOnlyIfItStaysSo(t *testing.T) {
	readings := func(outcomes ...error) error {
		_, err := untilSteady(func() (Rehearsal, error) {
			next := outcomes[0]
			outcomes = outcomes[1:]
			return Rehearsal{}, next
		})
		return err
	}
	must(t, readings(os.ErrNotExist, io.ErrUnexpectedEOF, nil))
	if err := readings(os.ErrNotExist, io.ErrUnexpectedEOF, io.ErrUnexpectedEOF); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %v, want the error that stayed", err)
	}
}
