package core_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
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
	"github.com/controllerd/controllerd/internal/rules/core"
	"github.com/controllerd/controllerd/internal/rules/topics"
	"github.com/controllerd/controllerd/isr"
)

// leadership is a Core over three brokers. It is its own log, with a follower that replays each draft, and its own queue.
type leadership struct {
	*core.Core
	t               testing.TB
	state, follower *metadata.State
	waiting         []core.Request
	now             time.Time
	warnings        bytes.Buffer
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func lead(t testing.TB, format metadata.Format, historyBytes int) *leadership {
	l := &leadership{t: t, state: metadata.Empty(), follower: metadata.Empty(), now: time.Unix(1_800_000_000, 0)}
	guards, err := deletion.NewGuards(nil)
	must(t, err)
	schema, err := configdef.New(nil, guards.Extension())
	must(t, err)
	log := hclog.New(&hclog.LoggerOptions{Output: &l.warnings, Level: hclog.Warn})
	shared := core.NewShared(core.Settings{
		NodeID: 100, Schema: schema, Limits: metadata.DefaultLimits(), HistoryBytes: historyBytes,
		SessionTimeout: 1000 * time.Hour, UncleanInterval: 1000 * time.Hour, Deletion: deletion.Settings{Enable: true, Guards: guards},
	}, func(string) hclog.Logger { return log })
	l.Core = core.New(shared, "cluster", l.state, l.now, rand.NewChaCha8([32]byte{}))
	must(t, l.Open(l, 1, core.Quorum{Format: format}, l.clock))
	l.run(core.Once(func(c *core.Core, d *metadata.Draft) {
		for id := range int32(3) {
			d.Publish(&kraft.RegisterBroker{BrokerID: id + 1, LogDirs: []uuid.UUID{{1, byte(id)}}})
		}
		l.hearAll(&d.State)
	}))
	return l
}

func (l *leadership) clock() time.Time       { return l.now }
func (l *leadership) State() *metadata.State { return l.state }
func (l *leadership) Urgent() []core.Request { return nil }

func (l *leadership) Next(int) (r core.Request) {
	if len(l.waiting) > 0 {
		r, l.waiting = l.waiting[0], l.waiting[1:]
	}
	return r
}

func (l *leadership) Commit(d *metadata.Draft) (err error) {
	var parts []metadata.Part
	l.state, parts, err = d.Finish()
	must(l.t, err)
	replay := metadata.NewDraft(l.follower, l.state.Time, metadata.Limits{})
	replay.Format = l.state.Format
	for _, part := range parts {
		if !part.Prepared {
			replay.Replay(part.Data)
		}
	}
	l.follower, _, err = replay.Finish()
	return err
}

type job core.Job

func (j job) Decide(c *core.Core, d *metadata.Draft) bool { return j(c, d) }
func (j job) Answer(error)                                {}

// run takes turns until the jobs, and all that follows from them, are done.
func (l *leadership) run(jobs ...core.Job) {
	for _, j := range jobs {
		l.waiting = append(l.waiting, job(j))
	}
	for more := true; more; {
		l.now = l.now.Add(time.Millisecond)
		batch, err := l.Turn(l, l, l.clock)
		must(l.t, err)
		more = batch.More || len(l.waiting) > 0
	}
}

func (l *leadership) hearAll(s *metadata.State) {
	for _, b := range s.Brokers() {
		req := kmsg.BrokerHeartbeatRequest{BrokerID: int32(b.ID), CurrentMetadataOffset: int64(s.End - 1)}
		l.Brokers.Hear(s, &req, new(kmsg.BrokerHeartbeatResponse), l.now)
	}
}

func asked(reason string, j core.Job) core.Job {
	return core.Because(metadata.Cause{Reason: reason, By: "User:admin", Client: "127.0.0.1"}, j)
}

func create(partitions int32, replicas int16, names ...string) core.Job {
	req := new(kmsg.CreateTopicsRequest)
	for _, name := range names {
		req.Topics = append(req.Topics, kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: partitions, ReplicationFactor: replicas})
	}
	decide := topics.CreateTopics(request.Trusted("User:admin"), req, new(kmsg.CreateTopicsResponse))
	return asked("CreateTopics", func(c *core.Core, d *metadata.Draft) bool { return decide(c.Topics, d) })
}

func remove(names ...string) core.Job {
	req := &kmsg.DeleteTopicsRequest{TopicNames: names}
	decide := deletion.DeleteTopics(request.Trusted("User:admin"), req, new(kmsg.DeleteTopicsResponse))
	return asked("DeleteTopics", func(c *core.Core, d *metadata.Draft) bool { return decide(c.Deletions, d) })
}

// alterISRs drops a follower from the ISR of each partition of "t" that a broker leads, or takes it back.
func alterISRs(s *metadata.State, leader metadata.BrokerID) core.Job {
	t := s.TopicNamed("t")
	topic := kmsg.AlterPartitionRequestTopic{TopicID: t.ID}
	for index, p := range t.Partitions() {
		if p.Leader != leader {
			continue
		}
		members := p.AppendBrokers(nil)
		if p.Count(metadata.InISR) == len(members) {
			members = members[:len(members)-1]
		}
		topic.Partitions = append(topic.Partitions, kmsg.AlterPartitionRequestTopicPartition{
			Partition: index, LeaderEpoch: p.LeaderEpoch, PartitionEpoch: p.PartitionEpoch, NewISR: members,
		})
	}
	req := &kmsg.AlterPartitionRequest{Version: 2, BrokerID: int32(leader), Topics: []kmsg.AlterPartitionRequestTopic{topic}}
	decide := isr.AlterPartition(req, new(kmsg.AlterPartitionResponse))
	return asked("AlterPartition", func(c *core.Core, d *metadata.Draft) bool { return decide(c.ISR, d) })
}

func crash(id metadata.BrokerID) core.Job {
	return core.Once(func(c *core.Core, d *metadata.Draft) { c.Brokers.FenceCrashed(d, id, 0) })
}

func names(prefix string, count int) (all []string) {
	for i := range count {
		all = append(all, fmt.Sprint(prefix, i))
	}
	return all
}

func (l *leadership) episodes(kind metadata.EventKind) (found []*metadata.Episode) {
	for e := l.follower.EpisodeBefore(1 << 62); e != nil; e = l.follower.EpisodeBefore(e.First) {
		if e.Kind == kind {
			found = append(found, e)
		}
	}
	return found
}

func encode(t testing.TB, s *metadata.State) (parts [][]byte) {
	for part, err := range s.Encode() {
		must(t, err)
		parts = append(parts, slices.Clone(part))
	}
	return parts
}

// restartFollower passes the follower through a snapshot, and fails unless it equals the leader before and after.
func (l *leadership) restartFollower() {
	l.t.Helper()
	want, d := encode(l.t, l.state), metadata.NewDraft(metadata.Empty(), 0, metadata.Limits{})
	if !slices.EqualFunc(want, encode(l.t, l.follower), bytes.Equal) {
		l.t.Fatal("the follower differs from the leader")
	}
	d.Format = l.state.Format
	for _, part := range want {
		d.Replay(part)
	}
	var err error
	l.follower, _, err = d.Finish()
	must(l.t, err)
	if !slices.EqualFunc(want, encode(l.t, l.follower), bytes.Equal) {
		l.t.Fatal("a snapshot changes the state")
	}
}

func TestALargeFailureIsOneEpisodeAndOneWarning(t *testing.T) {
	for _, format := range []metadata.Format{metadata.Format1, metadata.Format2} {
		l := lead(t, format, metadata.MinHistoryBytes)
		l.run(create(6000, 1, names("t", 10)...))
		lost := l.state.Load(2).Leaders
		l.run(crash(2))
		l.restartFollower()

		log := l.warnings.String()
		if strings.Count(log, "partitions have no leader") != 1 || !strings.Contains(log, fmt.Sprintf(`count=%d examples="t`, lost)) ||
			!strings.Contains(log, `cause="broker 2 crashed"`) {
			t.Errorf("under format %d, %d partitions went offline, and the log has:\n%s", format, lost, log)
		}
		offline := l.episodes(metadata.PartitionOffline)
		if format == metadata.Format1 {
			if bounds, _ := l.state.History(); bounds.Limit != 0 || len(offline) > 0 {
				t.Errorf("format 1 has a history: %+v", bounds)
			}
			continue
		}
		if len(offline) != 1 || offline[0].Count != lost || offline[0].Listed >= lost || offline[0].Cause.Reason != "broker 2 crashed" ||
			offline[0].Until == offline[0].At {
			t.Fatalf("%d partitions went offline in several slices, and the history has %d episodes of that", lost, len(offline))
		}
		if listed := len(slices.Collect(offline[0].Events())); listed != offline[0].Listed || listed == 0 {
			t.Errorf("the episode lists %d events, and has %d", offline[0].Listed, listed)
		}
		if fenced := l.episodes(metadata.BrokerFenced); len(fenced) != 1 || fenced[0].Cause != offline[0].Cause {
			t.Errorf("the fencing, which ends the last slice, is %+v", fenced)
		}
	}
}

func TestAFloodPushesOutOnlyItsOwnKind(t *testing.T) {
	l := lead(t, metadata.Format2, metadata.MinHistoryBytes)
	l.run(create(3, 3, "kept"), crash(3))
	for round := range 100 {
		l.run(create(1, 1, names(fmt.Sprint(strings.Repeat("x", 200), round, "-"), 30)...))
		if round%3 == 0 {
			l.now = l.now.Add(time.Minute)
		}
		if round%25 == 1 {
			l.restartFollower() // in the middle of an episode
		}
		l.now = l.now.Add(time.Duration(round%2) * time.Minute)
	}
	l.restartFollower()
	bounds, size := l.state.History()
	if size > metadata.MinHistoryBytes || bounds.DroppedUntil[metadata.TopicCreated] == 0 {
		t.Errorf("the history has %d bytes, and has dropped %v", size, bounds.DroppedUntil)
	}
	if len(l.episodes(metadata.BrokerFenced)) != 1 || len(l.episodes(metadata.LeaderChanged)) != 1 {
		t.Error("the flood has pushed out the crash")
	}

	l.HistoryBytes = 0
	l.run(create(1, 1, "unrecorded"))
	l.restartFollower()
	if _, size := l.state.History(); size > 0 || l.state.EpisodeBefore(1<<62) != nil {
		t.Error("a history that was turned off is still there")
	}
}

func TestAFaultyRuleLeavesNoEventAndLendsNoCause(t *testing.T) {
	l := lead(t, metadata.Format2, metadata.MinHistoryBytes)
	l.run(create(3, 1, "t"))
	faulty := func(c *core.Core, d *metadata.Draft) bool {
		crash(1)(c, d)
		panic("planted")
	}
	unexplained := core.Once(func(_ *core.Core, d *metadata.Draft) { d.Remark(metadata.NoBroker, "a step") })
	l.run(crash(2), faulty, create(1, 1, "u"), unexplained)
	l.restartFollower()
	if log := l.warnings.String(); strings.Count(log, "partitions have no leader") != 2 || !strings.Contains(log, "broker 2 crashed") {
		// The second is real: the faulty rule has ended broker 1's session, which is not taken back.
		t.Errorf("the log has:\n%s", log)
	}
	for _, e := range l.episodes(metadata.PartitionOffline) {
		if e.Cause.Reason == "broker 1 crashed" {
			t.Errorf("the history has %+v", e)
		}
	}
	if remarks := l.episodes(metadata.Remarked); len(remarks) != 1 || remarks[0].Cause.By != "" {
		t.Errorf("the remarks are %+v", remarks)
	}
}

func cpuTime(t testing.TB) time.Duration {
	var usage syscall.Rusage
	must(t, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkHistory shows what the history adds to deciding and replaying, which
// is a part of the work of each request. Run it with -benchtime=1x.
func BenchmarkHistory(b *testing.B) {
	churn := func(clients int) func(*leadership) {
		return func(l *leadership) {
			for round := range 6400 / clients {
				var creations, removals []core.Job
				for i, name := range names(fmt.Sprint(round, "-"), clients) {
					creations, removals = append(creations, create(1, 3, name)), append(removals, remove(name))
					if i%2 == 1 { // clients are at different steps
						creations, removals = append(creations, removals[0]), removals[1:]
					}
				}
				l.run(creations...)
				l.run(removals...)
				if round%(6400/clients/10) == 0 {
					l.hearAll(l.state)
				}
			}
		}
	}
	flap := func(l *leadership) {
		l.run(create(600, 3, "t"))
		for range 2000 {
			l.run(alterISRs(l.state, 1), alterISRs(l.state, 2), alterISRs(l.state, 3))
		}
	}
	for _, workload := range []struct {
		name string
		run  func(*leadership)
	}{
		{"nothing", func(*leadership) {}},
		{"churn-1", churn(1)},
		{"churn-64", churn(64)},
		{"isr", flap},
		{"topics", func(l *leadership) { l.run(create(1, 3, names("t", 50_000)...)) }},
		{"partitions", func(l *leadership) { l.run(create(5000, 3, names("t", 40)...)); l.run(crash(1)) }},
	} {
		for _, size := range []int{0, 8 << 20} {
			b.Run(fmt.Sprintf("%s/bytes=%d", workload.name, size), func(b *testing.B) {
				b.ReportAllocs()
				var l *leadership
				before := cpuTime(b)
				for b.Loop() {
					l = lead(b, metadata.Format2, size)
					workload.run(l)
				}
				bounds, kept := l.state.History()
				b.ReportMetric(float64((cpuTime(b)-before).Milliseconds())/float64(b.N), "cpu-ms/op")
				b.ReportMetric(float64(bounds.Events), "events")
				b.ReportMetric(float64(kept), "kept-bytes")
			})
		}
	}
}
