package inactivity

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/deletion"
	"github.com/controllerd/controllerd/internal/kafka/configdef"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/topics"
	"github.com/controllerd/controllerd/statemachine"
)

type properties = map[string]string

// world is a cluster on a fake clock: brokers 1 to 3 serve, and 8 and 9 are
// there to be set aside. Sweeps come every second, and topics are inactive after five.
type world struct {
	*testing.T
	state  *metadata.State
	rules  *Rules
	config Config
	limits metadata.Limits
	random *rand.ChaCha8

	now   time.Duration // monotonic
	skew  time.Duration // of the time of day
	bytes int           // committed so far

	logs     map[string][]Log
	groups   map[string]map[string]map[int32]int64 // by topic, then group
	sizes    map[string]int64
	cleanups []string // in the brokers' files
}

func newWorld(t *testing.T, settings properties) *world {
	static := properties{intervalKey: "1000", limitKey: "5000", noticeKey: "0"}
	for key, value := range settings {
		static[key] = value
		if value == "" {
			delete(static, key)
		}
	}
	w := &world{
		T: t, state: metadata.Empty(), limits: metadata.DefaultLimits(), random: rand.NewChaCha8([32]byte{}),
		logs: map[string][]Log{}, groups: map[string]map[string]map[int32]int64{},
	}
	var err error
	w.config, err = NewConfig(static)
	w.check(err)
	w.commit(func(d *metadata.Draft) {
		d.Publish(&kraft.FeatureLevel{Name: kraft.MetadataVersion, Level: int16(kraft.MinLevel)})
		for _, id := range []int32{1, 2, 3, 8, 9} {
			d.Publish(&kraft.RegisterBroker{BrokerID: id})
		}
	})
	w.state.Format, w.sizes = metadata.Format2, map[string]int64{}
	w.failOver()
	return w
}

func (w *world) check(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// commit goes on from the encoded records, as a follower does.
func (w *world) commit(decide func(*metadata.Draft)) {
	w.Helper()
	at := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC).Add(w.now + w.skew).UnixMilli()
	d, follower := metadata.NewDraft(w.state, at, w.limits), metadata.NewDraft(w.state, at, w.limits)
	decide(d)
	_, parts, err := d.Finish()
	w.check(err)
	for _, part := range parts {
		w.bytes += len(part.Data)
		follower.Replay(part.Data)
	}
	w.state, _, err = follower.Finish()
	w.check(err)
}

// failOver starts a leader that has only a snapshot to go by.
func (w *world) failOver() {
	d := metadata.NewDraft(metadata.Empty(), 0, w.limits)
	d.Format = w.state.Format
	for part, err := range w.state.Encode() {
		w.check(err)
		d.Replay(slices.Clone(part))
	}
	var err error
	w.state, _, err = d.Finish()
	w.check(err)
	schema, err := configdef.New(nil, w.config.Extension())
	w.check(err)
	log := hclog.NewNullLogger()
	machine := statemachine.New(statemachine.Defaults{MinISR: 1}, log)
	w.rules = &Rules{
		Config: w.config, Log: log,
		Topics:    &topics.Rules{Schema: schema, Machine: machine, Random: w.random, Reserved: w.config.CloseBrokers},
		Deletions: deletion.Rules{Settings: deletion.Settings{Enable: true, WaitForReassignment: true}, Machine: machine, Log: log},
	}
}

func (w *world) create(name string, partitions int32, replicas int16) {
	w.Helper()
	var resp kmsg.CreateTopicsResponse
	w.commit(func(d *metadata.Draft) {
		req := kmsg.CreateTopicsRequest{
			Topics: []kmsg.CreateTopicsRequestTopic{{Topic: name, NumPartitions: partitions, ReplicationFactor: replicas}},
		}
		topics.CreateTopics(request.Trusted("test"), &req, &resp)(w.rules.Topics, d)
	})
	if resp.Topics[0].ErrorCode != 0 {
		w.Fatalf("create %s: %s", name, *resp.Topics[0].ErrorMessage)
	}
	w.logs[name], w.groups[name] = slices.Repeat([]Log{{Known: true}}, int(partitions)), map[string]map[int32]int64{}
}

// set changes a topic's config, or with no name the cluster's. An empty value removes the key.
func (w *world) set(topic, key, value string) {
	r := &kraft.Config{ResourceType: kraft.ConfigTopic, ResourceName: topic, Name: key}
	if topic == "" {
		r.ResourceType = kraft.ConfigBroker
	}
	if value != "" {
		r.Value = &value
	}
	w.commit(func(d *metadata.Draft) { d.Publish(r) })
}

func (w *world) write(topic string, partition int) { w.logs[topic][partition].End++ }

func (w *world) expire(topic string) {
	for i, log := range w.logs[topic] {
		w.logs[topic][i].Start = log.End
	}
}

func (w *world) fence(id metadata.BrokerID, fenced bool) {
	change, to := &kraft.BrokerRegistrationChange{BrokerID: int32(id), Fenced: kraft.Unfence}, metadata.ReplicaOnline
	if fenced {
		change.Fenced, to = kraft.Fence, metadata.ReplicaOffline
	}
	var replicas []statemachine.ReplicaID
	for _, t := range w.state.Topics() {
		for index, p := range t.Partitions() {
			if p.Replica(id) != nil {
				replicas = append(replicas, statemachine.ReplicaID{PartitionID: metadata.PartitionID{Topic: t.ID, Index: index}, Broker: id})
			}
		}
	}
	w.commit(func(d *metadata.Draft) {
		d.Publish(change)
		w.rules.Topics.Machine.Change(d, replicas, to)
	})
}

// replicate lets every live replica catch up, which ends reassignments.
func (w *world) replicate() {
	before := w.state
	w.commit(func(d *metadata.Draft) {
		for _, t := range before.Topics() {
			for index, p := range t.Partitions() {
				var isr []int32
				for _, r := range p.Replicas {
					if before.CanServe(r) {
						isr = append(isr, int32(r.Broker))
					}
				}
				if p.Leader != metadata.NoLeader {
					edit := w.rules.Topics.Machine.Edit(d, metadata.PartitionID{Topic: t.ID, Index: index})
					edit.Report(isr, false)
					edit.Commit()
				}
			}
		}
		w.rules.Deletions.RemoveDue(d)
	})
}

// survey is the whole truth.
func (w *world) survey() *Survey {
	v := &Survey{Base: w.state, Began: w.now, Logs: map[uuid.UUID][]Log{}, Subscriptions: map[string][]Subscription{}}
	v.Sizes, v.DefaultCleanups = map[uuid.UUID]int64{}, w.cleanups
	for id, t := range w.state.Topics() {
		if size, known := w.sizes[t.Name]; known {
			v.Sizes[id] = size
		}
		v.Logs[id] = slices.Clone(w.logs[t.Name])
		for group, committed := range w.groups[t.Name] {
			v.Subscriptions[t.Name] = append(v.Subscriptions[t.Name], Subscription{group, committed})
		}
	}
	return v
}

func (w *world) judge(v *Survey) (expired []uuid.UUID) {
	sweep := w.rules.Sweep(v, w.now)
	for done := false; !done; {
		w.commit(func(d *metadata.Draft) { done = sweep.Step(d) })
	}
	return sweep.Expired
}

func (w *world) lastLook(expired []uuid.UUID, v *Survey) {
	for _, id := range expired {
		w.commit(func(d *metadata.Draft) { w.rules.Delete(d, id, v, w.now) })
	}
}

// sweep lets seconds pass, with a sweep at the end of each. No replica catches up.
func (w *world) sweep(seconds int) {
	for range seconds {
		w.now += time.Second
		w.lastLook(w.judge(w.survey()), w.survey())
		w.commit(w.rules.Move)
	}
}

// run is sweep with replicas that catch up at once.
func (w *world) run(seconds int) {
	for range seconds {
		w.sweep(1)
		w.replicate()
		w.commit(w.rules.Move)
	}
}

func (w *world) report(topic string) TopicReport {
	if page := w.config.Report(w.state, Page{From: topic, Limit: 1}).Topics; len(page) > 0 && page[0].Name == topic {
		return page[0]
	}
	return TopicReport{State: "deleted"}
}

func (w *world) want(topic, state string) {
	w.Helper()
	if got := w.report(topic); got.State != state {
		w.Fatalf("at %v, %s is %+v, want %s", w.now, topic, got, state)
	}
}

func (w *world) placement(topic string) (brokers [][]int32) {
	for _, p := range w.state.TopicNamed(topic).Partitions() {
		brokers = append(brokers, p.AppendBrokers(nil))
	}
	return brokers
}

func (w *world) wantPlacement(topic string, want [][]int32) {
	w.Helper()
	if got := w.placement(topic); fmt.Sprint(got) != fmt.Sprint(want) {
		w.Fatalf("at %v, %s is on %v, want %v", w.now, topic, got, want)
	}
}

// aside counts a topic's replicas on brokers 8 and 9.
func (w *world) aside(topic string) (n int) {
	for _, id := range slices.Concat(w.placement(topic)...) {
		if id >= 8 {
			n++
		}
	}
	return n
}

func (w *world) reassign(topic string, index int32, to ...int32) {
	w.commit(func(d *metadata.Draft) { w.check(w.rules.Topics.Reassign(d, d.TopicNamed(topic), index, to, true)) })
}

var (
	deleting = properties{deleteKey: "true"}
	closing  = properties{closeKey: "true", closeBrokersKey: "8,9"}
)
