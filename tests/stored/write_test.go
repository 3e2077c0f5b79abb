package stored

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"flag"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/raft"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/fsm"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/core"
	"github.com/controllerd/controllerd/raftnode"
	"github.com/controllerd/controllerd/tests/harness"
)

var write = flag.Bool("write", false, "store a directory of this release's format, unless there is one")

// TestWrite goes through the same life twice: one ends up in the snapshot, and one in the log.
func TestWrite(t *testing.T) {
	if !*write {
		t.Skip("it runs only with -write")
	}
	path, dir := fixture(fsm.Format), t.TempDir()
	if _, err := os.Stat(path + ".zip"); err == nil {
		t.Fatalf("%s.zip exists: what a release has written is never replaced", path)
	}
	live(t, dir, "snapshot", 1)
	takeSnapshot(t, dir)
	live(t, dir, "log", 11)
	files, _ := pack(t, dir, path)
	retire(t, dir)
	retired, machine := pack(t, dir, path+"-retired")
	machine.requireEveryKind()
	maps.Copy(files, retired)
	for name, content := range files {
		harness.Check(t, os.WriteFile(name, content, 0o600))
	}
}

// pack returns the files of a fixture: the directory, and the state that it holds.
func pack(t *testing.T, dir, path string) (map[string][]byte, *census) {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	harness.Check(t, errors.Join(archive.AddFS(os.DirFS(dir)), archive.Close()))
	machine := &census{FSM: fsm.New(1<<20, func(err error) { t.Error(err) }), t: t, kinds: map[string]bool{}}
	replay(t, dir, machine)
	var text strings.Builder
	for r := range machine.Image().Records() {
		text.WriteString(specimenOf(r).line(t))
	}
	return map[string][]byte{path + ".zip": packed.Bytes(), path + ".txt": []byte(text.String())}, machine
}

// live leaves a topic in each condition that the state can describe.
func live(t *testing.T, dir, prefix string, firstBroker int32) {
	n, client := start(t, dir, nil)
	defer func() { harness.Check(t, n.Close()) }()
	ctx, brokers := harness.Context(t), startBrokers(t, n, firstBroker, 3)
	defer brokers.Kill()
	send := func(req kmsg.Request) {
		_, err := client.Request(ctx, req)
		harness.Check(t, err)
	}
	create := func(name string, partitions int32) {
		topic := kmsg.CreateTopicsRequestTopic{Topic: prefix + name, NumPartitions: -1, ReplicationFactor: -1}
		topic.Configs = []kmsg.CreateTopicsRequestTopicConfig{{Name: "retention.ms", Value: new("3600000")}}
		for i := range partitions {
			topic.ReplicaAssignment = append(topic.ReplicaAssignment, kmsg.CreateTopicsRequestTopicReplicaAssignment{
				Partition: i, Replicas: []int32{firstBroker, firstBroker + 1},
			})
		}
		send(&kmsg.CreateTopicsRequest{Topics: []kmsg.CreateTopicsRequestTopic{topic}})
	}
	create("-deleted", 80)
	harness.Check(t, harness.DeleteTopics(ctx, client, prefix+"-deleted"))
	for _, name := range []string{"-kept", "-blocked", "-queued"} {
		create(name, 2)
	}
	harness.Eventually(t, func(context.Context) error {
		if counts := n.FSM.Image().Counts; counts.RemovedTopics > counts.BlockedTopics || counts.Replicas[metadata.ReplicaNew] > 0 {
			return errors.New("brokers have yet to acknowledge")
		}
		return nil
	})
	send(&kmsg.AllocateProducerIDsRequest{BrokerID: firstBroker, BrokerEpoch: brokers[0].Status().Epoch})
	send(&kmsg.AlterPartitionAssignmentsRequest{Topics: []kmsg.AlterPartitionAssignmentsRequestTopic{
		{Topic: prefix + "-queued", Partitions: []kmsg.AlterPartitionAssignmentsRequestTopicPartition{
			{Replicas: []int32{firstBroker, firstBroker + 2}},
		}},
	}})
	for _, b := range brokers {
		harness.Check(t, b.Shutdown(ctx))
	}
	send(&kmsg.UnregisterBrokerRequest{BrokerID: firstBroker + 2})
	harness.Check(t, harness.DeleteTopics(ctx, client, prefix+"-blocked", prefix+"-queued"))
	harness.Check(t, n.Controller.Leader().Do(core.Once(func(_ *core.Core, d *metadata.Draft) { writeTheRest(d, prefix, firstBroker) })))
}

// writeTheRest writes the records that only a secured or long-lived cluster would.
func writeTheRest(d *metadata.Draft, prefix string, firstBroker int32) {
	topic, broker := d.TopicNamed(prefix+"-kept").ID, metadata.BrokerID(firstBroker)
	if d.Format >= metadata.Format2 {
		queued := d.TopicNamed(prefix + "-queued").ID
		d.Because(metadata.Cause{Reason: "a sample", By: "User:admin", Client: "127.0.0.1"})
		d.Remark(broker, "a remark")
		d.Append(&metadata.MarkSize{Topic: topic, Bytes: 4096})
		d.Append(&metadata.TickGraces{Clock: 1000})
		d.Append(&metadata.MarkBackup{TakenAt: d.Time})
		for _, key := range []metadata.Preparation{1, 2} {
			d.Prepare(key, slices.Values([]*metadata.AddPartitions{
				{Topic: topic, First: d.Topic(topic).Size(), Partitions: []metadata.Partition{d.Topic(topic).Partition(0)}},
			}))
		}
		d.Append(&metadata.EndPreparation{Preparation: 1})
		d.Append(&metadata.MarkGrace{Topic: queued, Grace: &metadata.Grace{Phase: metadata.GraceWaiting, Due: 1 << 40, Length: 1 << 40}})
		left := metadata.LeftKey{Name: prefix + "-left", Topic: uuid.New(), Broker: broker}
		d.Append(&metadata.MarkLeftBehind{LeftBehind: metadata.LeftBehind{LeftKey: left, Replicas: 2, Cause: metadata.LeftStray}})
	}
	d.Append(&metadata.MarkWatch{Watch: metadata.Watch{Clock: 5000, SweptAt: d.Time, WholeAt: d.Time, Closed: 1}})
	d.Append(&metadata.MarkUse{
		Topic: topic, Use: metadata.Use{Verdict: metadata.StageInactive, Reason: "it is unused", Ends: 42, QuietSince: 1000},
	})
	route := &metadata.Route{Home: [][]metadata.BrokerID{{broker + 2}, {broker + 2}}, Aside: [][]metadata.BrokerID{{broker}, {broker + 1}}}
	d.Append(&metadata.MarkClosure{Topic: topic, Closure: metadata.Closure{Stage: metadata.StageClosed, Route: route}})
	writePlan(d, topic, broker)

	for i, name := range []string{prefix + "-kept", prefix + "-removed"} {
		id, key, controllerID := uuid.New(), bytes.Repeat([]byte{1}, 32), 200+firstBroker+int32(i)
		d.Publish(&kraft.AccessControlEntry{
			ID: id, ResourceType: int8(kmsg.ACLResourceTypeTopic), ResourceName: name, PatternType: int8(kmsg.ACLResourcePatternTypeLiteral),
			Principal: "User:reader", Host: "*", Operation: int8(kmsg.ACLOperationRead), PermissionType: int8(kmsg.ACLPermissionTypeAllow),
		})
		d.Publish(&kraft.UserScramCredential{
			Name: name, Mechanism: kraft.ScramSHA256, Salt: key, StoredKey: key, ServerKey: key, Iterations: 4096,
		})
		d.Publish(&kraft.DelegationToken{
			TokenID: name, Owner: "User:reader", Requester: "User:admin", IssueTimestamp: d.Time, MaxTimestamp: 1 << 50,
			ExpirationTimestamp: 1 << 50,
		})
		d.Publish(&kraft.ClientQuota{Entity: []kraft.QuotaEntity{{Type: "user", Name: &name}}, Key: "producer_byte_rate", Value: 1024})
		d.Publish(&kraft.RegisterController{ControllerID: controllerID, IncarnationID: id})
		if i > 0 {
			d.Publish(&kraft.RemoveAccessControlEntry{ID: id})
			d.Publish(&kraft.RemoveUserScramCredential{Name: name, Mechanism: kraft.ScramSHA256})
			d.Publish(&kraft.RemoveDelegationToken{TokenID: name})
			d.Publish(&kraft.UnregisterController{ControllerID: controllerID})
		}
	}
}

// writePlan leaves a drain that never ends, since too few brokers are left.
func writePlan(d *metadata.Draft, topic uuid.UUID, broker metadata.BrokerID) {
	if d.Format < metadata.Format2 {
		return
	}
	if earlier := d.Plan(); earlier.Running() {
		earlier.Ended = true
		d.Append(&metadata.MarkPlan{Plan: earlier})
	}
	d.Append(&metadata.MarkDrained{Broker: broker, Drained: true})
	d.Append(&metadata.MarkPlan{Plan: metadata.Plan{
		ID: uuid.New(), Drains: []metadata.BrokerID{broker}, By: "User:admin", Pace: metadata.Pace{MaxMoves: 2, Throttle: 1 << 20},
		StartedAt: d.Time, Leftovers: []metadata.Leftover{{Topic: "queued", Reason: "deletion_queued"}},
	}})
	move := metadata.Move{From: []metadata.BrokerID{broker, broker + 1}, Leader: broker + 1}
	move.Swaps = []metadata.Swap{{Out: broker, In: broker + 2}}
	for index := range int32(2) {
		d.Append(&metadata.MarkMove{ID: metadata.PartitionID{Topic: topic, Index: index}, Move: move})
	}
	d.Append(&metadata.EndMove{ID: metadata.PartitionID{Topic: topic}})
	d.Append(&metadata.MarkOverride{
		Setting:  metadata.Setting{Broker: broker, Key: "leader.replication.throttled.rate"},
		Override: &metadata.Override{Value: "1048576", Before: new("2048")},
	})
}

// retire makes the one record after which a quorum no longer serves.
func retire(t *testing.T, dir string) {
	n, _ := start(t, dir, nil)
	defer func() { harness.Check(t, n.Close()) }()
	harness.Eventually(t, func(ctx context.Context) error {
		leader, err := n.Controller.Await(ctx)
		if err != nil {
			return err
		}
		return leader.Do(core.Once(func(_ *core.Core, d *metadata.Draft) { d.Append(&metadata.Retire{}) }))
	})
}

func takeSnapshot(t *testing.T, dir string) {
	n, _ := start(t, dir, func(c *raftnode.Config) { c.SnapshotBytes = 1 })
	defer func() { harness.Check(t, n.Close()) }()
	harness.Eventually(t, func(context.Context) error {
		if n.Raft.Status().SnapshotIndex == 0 {
			return errors.New("there is no snapshot")
		}
		return nil
	})
}

// census notes the kinds of record that a directory holds.
type census struct {
	*fsm.FSM
	t     *testing.T
	kinds map[string]bool
}

func (c *census) Apply(log *raft.Log) any {
	records := log.Data
	for range headerFields {
		_, n := binary.Uvarint(records)
		records = records[n:]
	}
	c.note(records)
	return c.FSM.Apply(log)
}

func (c *census) note(records []byte) {
	for r, err := range metadata.Decode(records) {
		if err != nil {
			c.t.Error(err)
			return
		}
		c.kinds[kindOf(r)] = true
	}
}

func (c *census) requireEveryKind() {
	for r := range c.Image().Records() {
		c.kinds[kindOf(r)] = true
	}
	for _, segment := range c.Image().Feed.Segments() {
		c.note(segment.Data)
	}
	for r := range metadata.Kinds() {
		if !c.kinds[kindOf(r)] {
			c.t.Fatalf("no %s was written: add one to live or writeTheRest", kindOf(r))
		}
	}
}

func kindOf(r metadata.Record) string { return reflect.TypeOf(r).String() }
